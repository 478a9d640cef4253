// Real kubeadm certificates that last minutes expire, and are renewed. Not part of CI.
import { X509Certificate } from 'node:crypto';
import { expect, test } from 'vitest';
import { MINUTE, SECOND, sleep } from '../../src/support/wait';
import { powerOnContainer } from './guests/container';
import { awaitNodes, LAB_IMAGES } from './kubernetes/cluster';
import { installBridgeCni } from './kubernetes/bridgeCni';
import { etcdMembers, isEtcdHealthy } from './kubernetes/etcd';
import { sendBetweenPods } from './kubernetes/pods';
import { Writer } from './kubernetes/writer';
import type { Lab } from './lab/lab';
import { storyInLab } from './lab/story';

// The first control plane's certificates must last until the third has joined.
const VALIDITY_MINUTES = 7;
const CONTROL_PLANES = ['plain-cp-1', 'plain-cp-2', 'plain-cp-3'];
const PKI = '/etc/kubernetes/pki';
const LEAVES = ['apiserver', 'apiserver-etcd-client', 'etcd/peer', 'etcd/server'];

let lab: Lab;
storyInLab(powerOnContainer, (started) => (lab = started));

let written: string[];
let lastExpiry: number;

const controlPlanes = () => lab.machinesIn('control-plane');
const listConfigMaps = () =>
  lab.kubectl(['get', 'configmaps', '--output=name', '--request-timeout=10s']);

async function expiryOf(machine, name) {
  const pem = await lab.outputOf(machine, `cat ${PKI}/${name}.crt`);
  return Date.parse(new X509Certificate(pem).validTo);
}

const expiries = () =>
  Promise.all(controlPlanes().flatMap((one) => LEAVES.map((name) => expiryOf(one, name))));

function useSpec(settings) {
  const clusterConfiguration = { ...LAB_IMAGES.clusterConfiguration, ...settings };
  return lab.useExample('kubeadm-minimal', {
    network: { cni: 'none' },
    kubeadm: { clusterConfiguration },
    api: { address: '192.0.2.69' },
    controlPlane: { count: 3 },
    workers: undefined,
  });
}

test('apply builds three control planes whose certificates last minutes', async () => {
  await useSpec({ certificateValidityPeriod: `${VALIDITY_MINUTES}m` });
  await lab.slipway('apply', '--yes');
  const writer = new Writer(lab.computer);
  await installBridgeCni(lab);
  await awaitNodes(lab, 'Ready', (node) => node.ready);
  expect(await writer.stop()).toEqual([]);
  written = writer.acknowledged.map((name) => `configmap/${name}`);
  expect(written).not.toEqual([]);

  lastExpiry = Math.max(...(await expiries()));
  expect(lastExpiry).toBeLessThan(Date.now() + VALIDITY_MINUTES * MINUTE);
});

test('`certs` lists the dates that the files have', async () => {
  const { certificates } = JSON.parse(await lab.slipway('certs', '--json'));
  for (const machine of controlPlanes()) {
    const listed = certificates.find(
      (one) => one.machine === machine.record.name && one.name === 'apiserver',
    );
    expect(Date.parse(listed.expires)).toBe(await expiryOf(machine, 'apiserver'));
  }
});

test('they expire, and kubectl fails', async () => {
  await sleep(lastExpiry + 2 * SECOND - Date.now());
  await expect(listConfigMaps()).rejects.toThrow('certificate has expired');
});

// Until then, connections that were opened in time keep etcd together.
test("after a reboot etcd's members refuse each other, and the API is down", async () => {
  await Promise.all(controlPlanes().map((machine) => lab.reboot(machine)));
  const [first] = controlPlanes();
  const complaints = "grep -h 'rejected connection on peer' /var/log/pods/*_etcd-*/etcd/*.log";
  await expect
    .poll(async () => (await lab.ssh(first, complaints)).stdout, {
      timeout: 2 * MINUTE,
      interval: SECOND,
    })
    .toMatch(/bad certificate|certificate has expired/);
  await expect(listConfigMaps()).rejects.toThrow();
  expect(await lab.slipway('status')).toMatch(/Certificates of .* have expired.*certs --renew/);
});

test('`certs --renew` brings the cluster back, with the merged kubeconfig and the data', async () => {
  await lab.slipway('certs', '--renew', '--yes');

  expect((await listConfigMaps()).split('\n')).toEqual(expect.arrayContaining(written));
  expect(Math.min(...(await expiries()))).toBeGreaterThan(Date.now());
  for (const machine of controlPlanes()) {
    expect(await etcdMembers(lab, machine)).toEqual(CONTROL_PLANES);
    expect(await isEtcdHealthy(lab, machine)).toBe(true);
    const own = `--server=https://${machine.record.address}:6443`;
    expect(await lab.kubectl(['get', '--raw=/readyz', own])).toBe('ok');
  }
});

test('the controllers, the scheduler and the kubelets work again', async () => {
  expect(await sendBetweenPods(lab, 'plain-cp-1', 'plain-cp-3', 'renewed')).toBe('renewed');
  expect(JSON.parse(await lab.slipway('status', '--json')).state).toBe('ready');
});

test('they are renewed for a year before they expire again, while a client writes', async () => {
  const writer = new Writer(lab.computer);
  await useSpec({});
  await writer.during(() => lab.slipway('certs', '--renew', '--yes'));
  expect(await writer.stop()).toEqual([]);

  const nextYear = Date.now() + 364 * 24 * 60 * MINUTE;
  expect(Math.min(...(await expiries()))).toBeGreaterThan(nextYear);
  const path = '--output=jsonpath={.users[0].user.client-certificate-data}';
  const merged = Buffer.from(await lab.kubectl(['config', 'view', '--raw', path]), 'base64');
  expect(Date.parse(new X509Certificate(merged).validTo)).toBeGreaterThan(nextYear);
});
