// A kubeadm cluster that a plain script made is taken over while a client writes. Not part of CI.
import { writeFile } from 'node:fs/promises';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { mergeConfig } from '../../src/support/config';
import { MINUTE, SECOND } from '../../src/support/wait';
import { powerOnContainer } from './guests/container';
import { installBridgeCni } from './kubernetes/bridgeCni';
import { OldMachine } from './kubernetes/byHand';
import { awaitNodes, LAB_IMAGES, nodesOf } from './kubernetes/cluster';
import { etcdMembers } from './kubernetes/etcd';
import { sendBetweenPods } from './kubernetes/pods';
import { Writer } from './kubernetes/writer';
import type { Computer } from './lab/computer';
import type { Lab } from './lab/lab';
import { storyInLab } from './lab/story';

const CP = 'plain-cp-1';
const WORKER = 'plain-general-1';
const OLD_API = '192.0.2.40:6443';
const API_ADDRESS = '192.0.2.69';
const JOIN = { server: `https://${OLD_API}`, token: { file: './invitation' } };
const OWN = { network: { cni: 'none' }, kubeadm: LAB_IMAGES, api: { address: API_ADDRESS } };

let lab: Lab;
storyInLab(powerOnContainer, (started) => (lab = started));

let oldControlPlane: OldMachine;
let oldWorker: OldMachine;
/** Has the kubeconfig that `kubeadm init` wrote. */
let administrator: Computer;
let oldWriter: Writer;
let writer: Writer;

const useSpec = (changes) => lab.useExample('kubeadm-minimal', changes);
const useJoin = (changes = {}) => useSpec({ network: { cni: 'none' }, join: JOIN, ...changes });
const plan = async () => JSON.parse((await lab.attemptSlipway('plan', '--json')).stdout);
const apply = () => lab.slipway('apply', '--yes');
const nodeNames = async () => (await nodesOf(lab)).map(({ name }) => name);

async function invite() {
  const key = await oldControlPlane.run('kubeadm certs certificate-key');
  const upload = `kubeadm init phase upload-certs --upload-certs --config /root/upload.yaml`;
  const init = { apiVersion: 'kubeadm.k8s.io/v1beta4', kind: 'InitConfiguration' };
  const config = stringify({ ...init, certificateKey: key });
  await oldControlPlane.run(
    `(cat /root/kubeadm.yaml; echo '---\n${config}') >/root/upload.yaml; ${upload}`,
  );
  const command = await oldControlPlane.run('kubeadm token create --print-join-command');
  await lab.saveBesideSpec('invitation', `${command} --certificate-key ${key}`);
}

test('a script makes a cluster on two machines outside Proxmox', async () => {
  oldControlPlane = new OldMachine(lab, 'old-master', 40);
  oldWorker = new OldMachine(lab, 'old-worker', 41);
  await Promise.all([oldControlPlane.start(), oldWorker.start()]);
  const config = stringify({
    apiVersion: 'kubeadm.k8s.io/v1beta4',
    kind: 'ClusterConfiguration',
    kubernetesVersion: 'v1.34.3',
    controlPlaneEndpoint: OLD_API,
    networking: { podSubnet: '10.32.0.0/16' },
    ...LAB_IMAGES.clusterConfiguration,
  });
  await oldControlPlane.run(
    `echo '${config}' >/root/kubeadm.yaml; kubeadm init --config /root/kubeadm.yaml`,
  );
  await oldWorker.run(await oldControlPlane.run('kubeadm token create --print-join-command'));
  administrator = lab.newComputer();
  await writeFile(
    administrator.kubeconfig,
    await oldControlPlane.run('cat /etc/kubernetes/admin.conf'),
  );
  oldWriter = new Writer(administrator);
});

test('a control plane joins, and destroy leaves the cluster as it was', async () => {
  await invite();
  await useJoin({ workers: undefined });
  await oldWriter.during(apply);
  expect(await etcdMembers(lab, lab.machine(CP))).toEqual(['old-master', CP]);

  await oldWriter.during(() => lab.slipway('destroy', '--yes'));
  // With two members, etcd would take no write now.
  await administrator.kubectl(['create', 'configmap', 'after-destroy']);
  expect(await administrator.kubectl(['get', 'nodes', '--output=name'])).toBe(
    'node/old-master\nnode/old-worker\n',
  );
});

test('with a control plane in it, Slipway sees the cluster and backs it up', async () => {
  await invite();
  await useJoin();
  await oldWriter.during(apply);
  writer = new Writer(lab.computer);
  await lab.saveBesideSpec('invitation', 'expired');

  expect(await nodeNames()).toEqual(['old-master', 'old-worker', CP, WORKER]);
  expect(JSON.parse(await lab.slipway('status', '--json')).foreignNodes).toMatchObject([
    { name: 'old-master', role: 'control-plane', isEtcdMember: true, isAlive: true },
    { name: 'old-worker', role: 'worker', isEtcdMember: false, isAlive: true },
  ]);
  const { changes, notes } = await plan();
  expect(changes).toEqual([]);
  for (const words of ['old-master', '10.32.0.0/16', 'etcd.local.imageTag'])
    expect(notes.join()).toContain(words);
  expect(JSON.parse(await lab.slipway('backup', '--json')).file).toContain('plain');
});

test('`join` cannot go while the old nodes remain, or with other settings', async () => {
  await useSpec({});
  const errors = (await plan()).problems.filter(({ severity }) => severity === 'error');
  expect(errors.map(({ message }) => message)).toEqual([
    expect.stringContaining('old-master (control plane, etcd member'),
    expect.stringContaining('`dns.imageTag` and `etcd.local.imageTag`'),
    expect.stringContaining('Set `network.podCidr` to "10.32.0.0/16"'),
    expect.stringContaining('Set `network.cni` to none'),
  ]);
});

test('the old nodes are retired, and the new ones go on reporting', async () => {
  expect(await oldWriter.stop()).toEqual([]);
  for (const machine of [oldWorker, oldControlPlane]) {
    await lab.kubectl(['drain', machine.name, '--ignore-daemonsets']);
    await machine.run('kubeadm reset --force');
    await machine.powerOff();
    await lab.kubectl(['delete', 'node', machine.name]);
  }
  expect(await etcdMembers(lab, lab.machine(CP))).toEqual([CP]);

  const lease = ['get', '-nkube-node-lease', 'lease', WORKER, '-ojsonpath={.spec.renewTime}'];
  const before = await lab.kubectl(lease);
  await expect
    .poll(() => lab.kubectl(lease), { timeout: MINUTE, interval: SECOND })
    .not.toBe(before);
  await useJoin({ workers: { general: { count: 2 } } });
  expect((await plan()).problems).toMatchObject([
    { severity: 'error', message: expect.stringContaining(`${OLD_API}, does not respond`) },
  ]);
});

const takenOver = (changes = {}) =>
  useSpec(mergeConfig(mergeConfig(OWN, { network: { podCidr: '10.32.0.0/16' } }), changes));

test('without `join`, nothing names the old address any more', async () => {
  await takenOver();
  await writer.during(apply);
  expect(await plan()).toMatchObject({ problems: [], changes: [] });
  expect(await lab.kubectl(['config', 'view', '--minify'])).toContain(`${API_ADDRESS}:6443`);
  expect(await lab.kubectl(['get', 'configmaps', '-A', '-oyaml'])).not.toContain('192.0.2.40');
  for (const machine of lab.machines())
    expect(await lab.outputOf(machine, 'cat /etc/kubernetes/*.conf')).not.toContain(OLD_API);
});

test('Slipway scales the cluster, and its Services work', async () => {
  await takenOver({ controlPlane: { count: 3 } });
  await writer.during(apply);
  expect(await etcdMembers(lab, lab.machine(CP))).toEqual([CP, 'plain-cp-2', 'plain-cp-3']);
  await installBridgeCni(lab);
  expect(await awaitNodes(lab, 'Ready', (node) => node.ready)).toHaveLength(4);
  expect(await sendBetweenPods(lab, 'plain-cp-2', WORKER, 'ours')).toBe('ours');
});

test('it is backed up, and no acknowledged write was lost', async () => {
  expect(JSON.parse(await lab.slipway('backup', '--json')).file).toContain('plain');
  expect(await writer.stop()).toEqual([]);
  const stored = (await lab.kubectl(['get', 'configmaps', '--output=name'])).split('\n');
  expect(stored).toEqual(
    expect.arrayContaining(oldWriter.acknowledged.map((name) => `configmap/${name}`)),
  );
});
