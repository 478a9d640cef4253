// A real kubeadm cluster grows to three control planes behind HAProxy and keepalived, loses a
// worker and has its first control plane replaced, while a client writes. Also the real helm.
import { expect, test } from 'vitest';
import { haproxyConfig, keepalivedConfig } from '../../src/services/balancer';
import { MINUTE, NotYet, SECOND, sleep, waitFor } from '../../src/support/wait';
import { powerOnContainer } from './guests/container';
import { LAB_IMAGES, nodesOf } from './kubernetes/cluster';
import { etcdMembers } from './kubernetes/etcd';
import { runGuardedPod } from './kubernetes/pods';
import { Writer } from './kubernetes/writer';
import type { Lab } from './lab/lab';
import { storyInLab } from './lab/story';

const API_ADDRESS = '192.0.2.69';
const SERVER = `https://${API_ADDRESS}:6443`;
const CONTROL_PLANES = ['plain-cp-1', 'plain-cp-2', 'plain-cp-3'];
const CHART = {
  'Chart.yaml': 'apiVersion: v2\nname: greeter\nversion: 1.0.0\n',
  'templates/greeting.yaml': `apiVersion: v1
kind: ConfigMap
metadata:
  name: greeting
data:
  text: {{ printf "%s from revision %d" .Values.word .Release.Revision | quote }}
`,
};

let lab: Lab;
storyInLab(powerOnContainer, (started) => (lab = started));

let writer: Writer;

const useSpec = (changes) =>
  lab.useExample('kubeadm-minimal', { network: { cni: 'none' }, kubeadm: LAB_IMAGES, ...changes });

function grown(word) {
  return {
    api: { address: API_ADDRESS, haproxy: { count: 2 } },
    controlPlane: { count: 3 },
    addons: { charts: { greeter: { chart: './greeter', namespace: 'shop', values: { word } } } },
  };
}

const textOf = (...configMap) =>
  lab.kubectl(['get', 'configmap', ...configMap, '--output=jsonpath={.data.text}']);

const holdersAmong = (balancers) => lab.holdersOf(API_ADDRESS, balancers);

/** Writes a ConfigMap and reads it back, as soon as the cluster has got over a loss. */
function writeAndRead(text) {
  const object = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: text }, data: { text } };
  const patience = '--request-timeout=10s';
  const apply = ['apply', '--server-side', '--validate=false', '--filename=-', patience];
  return waitFor({ what: 'the API to take a write', timeoutMs: 3 * MINUTE }, () =>
    lab
      .kubectl(apply, JSON.stringify(object))
      .then(() => textOf(text, patience))
      .catch((error) => new NotYet(error.message)),
  );
}

test('apply builds one control plane and a worker, with no API address', async () => {
  await useSpec({});
  await lab.slipway('apply', '--yes');
  expect((await nodesOf(lab)).map(({ name }) => name)).toEqual(['plain-cp-1', 'plain-general-1']);
  writer = new Writer(lab.computer);
  await runGuardedPod(lab, 'till', 'plain-general-1');
});

test('it grows to three control planes behind the address that one balancer holds', async () => {
  for (const [path, text] of Object.entries(CHART))
    await lab.saveBesideSpec(`greeter/${path}`, text);
  await useSpec(grown('hello'));
  await writer.during(() => lab.slipway('apply', '--yes'));

  const server = await lab.kubectl(['config', 'view', '-o=jsonpath={.clusters[0].cluster.server}']);
  expect(server).toBe(SERVER);
  expect((await nodesOf(lab)).map(({ name }) => name)).toEqual([
    ...CONTROL_PLANES,
    'plain-general-1',
  ]);
  expect(lab.machinesIn('balancer')).toHaveLength(2);
  expect(await holdersAmong(lab.machinesIn('balancer'))).toHaveLength(1);
});

test('keepalived and HAProxy accept the files of a pair, and of a balancer alone', async () => {
  const [balancer] = lab.machinesIn('balancer');
  const check = (command, config) =>
    lab.ssh(balancer, `cat >/tmp/config <<'END'\n${config}END\n${command} -f /tmp/config`);
  const backends = {
    self: balancer.record,
    siblings: [],
    controlPlanes: [lab.machine('plain-cp-1').record],
    api: { address: API_ADDRESS, port: 6443, healthPath: '/readyz' },
  };
  const files = [
    ['keepalived -t', keepalivedConfig(backends)],
    ['keepalived -t', `${await lab.outputOf(balancer, 'cat /etc/keepalived/keepalived.conf')}\n`],
    ['haproxy -c', haproxyConfig(backends)],
  ];
  for (const [command, config] of files) {
    expect(await check(command, config)).toMatchObject({ exitCode: 0, stderr: '' });
    const spoilt = await check(command, config.replace(/advert_int|balance /, 'misspelt '));
    expect(spoilt.stderr).toContain('misspelt');
    expect(spoilt.exitCode).not.toBe(0);
  }
});

test('helm installed the local chart, and a second plan is empty', async () => {
  expect(await textOf('greeting', '--namespace=shop')).toBe('hello from revision 1');
  expect(JSON.parse(await lab.slipway('plan', '--json')).changes).toEqual([]);
});

test('the worker goes only once its disruption budget allows, and helm upgrades', async () => {
  const nodesOfTill = () =>
    lab.kubectl(['get', 'pods', '--selector=app=till', '-o=jsonpath={.items[*].spec.nodeName}']);
  await useSpec({ ...grown('ahoy'), workers: undefined });
  const { exitCode, stderr } = await writer.during(async () => {
    const applying = lab.attemptSlipway('apply', '--yes', '--allow-delete', '--verbose');
    const cordoned = '--for=jsonpath={.spec.unschedulable}=true';
    await lab.kubectl(['wait', cordoned, '--timeout=2m', 'node/plain-general-1']);
    await sleep(3 * SECOND);
    expect(await nodesOfTill()).toBe('plain-general-1');
    await lab.kubectl(['scale', '--replicas=2', 'deployment/till']);
    return applying;
  });

  expect(exitCode, stderr).toBe(0);
  expect(stderr).toMatch(/the pod default\/till-.*The disruption budget till needs 1/);
  expect(lab.machine('plain-general-1')).toBeUndefined();
  expect((await nodesOf(lab)).map(({ name }) => name)).toEqual(CONTROL_PLANES);
  expect(await textOf('greeting', '--namespace=shop')).toBe('ahoy from revision 2');
});

test('the first control plane is replaced', { tags: ['slow'] }, async () => {
  const { hostKey } = lab.machine('plain-cp-1').record.ssh;
  await writer.during(() => lab.slipway('replace', 'plain-cp-1', '--yes'));
  expect(lab.machine('plain-cp-1').record.ssh.hostKey).not.toBe(hostKey);

  expect(await writeAndRead('replaced')).toBe('replaced');
});

test('no acknowledged write is lost', async () => {
  expect(await writer.stop()).toEqual([]);
  console.log(`${writer.acknowledged.length} writes acknowledged, ${writer.refused} refused`);
  expect(JSON.parse(await lab.slipway('plan', '--json')).changes).toEqual([]);
});

test('etcd has three voting members', async () => {
  expect(await etcdMembers(lab, lab.machine('plain-cp-1'))).toEqual(CONTROL_PLANES);
});

test("every control plane's certificate covers the floating address", async () => {
  for (const name of CONTROL_PLANES) {
    const own = `--server=https://${lab.machine(name).record.address}:6443`;
    const args = ['get', '--raw=/livez/ping', own, `--tls-server-name=${API_ADDRESS}`];
    expect(await lab.kubectl(args)).toBe('ok');
  }
});

test('a second spec joins a worker to the running cluster', { tags: ['slow'] }, async () => {
  const invite = 'kubeadm token create --print-join-command';
  await lab.saveBesideSpec('invitation', await lab.outputOf(lab.machine('plain-cp-1'), invite));
  await lab.useExample('kubeadm-minimal', {
    name: 'extra',
    network: { addresses: '192.0.2.80-192.0.2.89/24' },
    join: { server: SERVER, token: { file: './invitation' } },
    controlPlane: undefined,
    workers: { general: { labels: { tier: 'extra' } } },
  });
  await lab.slipway('apply', '--yes');

  await lab.kubectl(['wait', '--for=create', '--timeout=2m', 'node/extra-general-1']);
  const labelled = await lab.kubectl(['get', 'nodes', '--selector=tier=extra', '--output=name']);
  expect(labelled).toBe('node/extra-general-1\n');
  expect(JSON.parse(await lab.slipway('plan', '--json')).changes).toEqual([]);
});

test('kubectl still writes when the balancer that holds the address loses power', async () => {
  const [holder] = await holdersAmong(lab.machinesIn('balancer'));
  await lab.power(holder, 'stop');

  expect(await writeAndRead('one-balancer')).toBe('one-balancer');
  const others = lab.machinesIn('balancer').filter(({ vmid }) => vmid !== holder.vmid);
  expect(await holdersAmong(others)).toHaveLength(1);
});

test('and when the first control plane does too', async () => {
  await lab.power(lab.machine('plain-cp-1'), 'stop');
  expect(await writeAndRead('two-control-planes')).toBe('two-control-planes');
});
