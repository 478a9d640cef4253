// Real kubeadm from one minor version to the next, and then new settings. Not part of CI.
import { expect, test } from 'vitest';
import { powerOnContainer } from './guests/container';
import { installBridgeCni } from './kubernetes/bridgeCni';
import { awaitNodes, LAB_IMAGES } from './kubernetes/cluster';
import { runGuardedPod } from './kubernetes/pods';
import { Writer } from './kubernetes/writer';
import type { Lab } from './lab/lab';
import { storyInLab } from './lab/story';

let lab: Lab;
storyInLab(powerOnContainer, (started) => (lab = started));

const specOf = (version) => ({ version, network: { cni: 'none' }, kubeadm: LAB_IMAGES });

async function apply(version, changes = {}) {
  await lab.useExample('kubeadm-minimal', { ...specOf(version), ...changes });
  await lab.slipway('apply', '--yes');
}

const get = (kind, path) => lab.kubectl(['get', ...kind.split(' '), `--output=jsonpath=${path}`]);
const kubelets = () => get('nodes', '{.items[*].status.nodeInfo.kubeletVersion}');
const changesLeft = async () => JSON.parse(await lab.slipway('plan', '--json')).changes;

test('a cluster of 1.33 runs a pod', async () => {
  await apply('v1.33.4');
  await installBridgeCni(lab);
  await awaitNodes(lab, 'Ready', (node) => node.ready);
  expect(await kubelets()).toBe('v1.33.4 v1.33.4');
  await runGuardedPod(lab, 'shop', 'plain-general-1');
  await lab.kubectl(['delete', 'poddisruptionbudget', 'shop']);
});

test("what kubeadm's checks refuse leaves the version free to go back", async () => {
  // The lab's CoreDNS is older than the `disable` lines in kubeadm's Corefile.
  await expect(apply('v1.34.3')).rejects.toThrow('CoreDNSUnsupportedPlugins');
  await lab.useExample('kubeadm-minimal', specOf('v1.33.4'));
  expect(await changesLeft()).toMatchObject([
    { summary: expect.stringContaining('reinstall v1.33.4') },
  ]);

  const corefile = await get('--namespace=kube-system configmap coredns', '{.data.Corefile}');
  const data = { Corefile: corefile.replace(/^ *disable .*\n/gm, '') };
  const patch = `--patch=${JSON.stringify({ data })}`;
  await lab.kubectl(['patch', '--namespace=kube-system', 'configmap/coredns', patch]);
});

test('editing `version` takes it to 1.34, and no acknowledged write is lost', async () => {
  const writer = new Writer(lab.computer);
  await apply('v1.34.3');
  expect(await writer.stop()).toEqual([]);
  expect(writer.acknowledged.length).toBeGreaterThan(10);

  expect(await kubelets()).toBe('v1.34.3 v1.34.3');
  const { serverVersion } = JSON.parse(await lab.kubectl(['version', '--output=json']));
  expect(serverVersion.gitVersion).toBe('v1.34.3');
  expect(await get('nodes', '{.items[*].spec.unschedulable}')).toBe('');
  expect(await get('pods --selector=app=shop', '{.items[*].spec.nodeName}')).toBe('plain-cp-1');
  expect(await lab.outputOf(lab.machine('plain-general-1'), 'apt-mark showhold')).toBe(
    'kubeadm\nkubectl\nkubelet',
  );
  expect(await changesLeft()).toEqual([]);
});

test('a backup leaves out the copy of etcd that the upgrade made', async () => {
  const size = await lab.outputOf(lab.machine('plain-cp-1'), 'du -sm /etc/kubernetes/tmp');
  expect(parseInt(size)).toBeGreaterThan(32);
  expect(JSON.parse(await lab.slipway('backup', '--json')).holds).toBe('etcd');
});

test("new settings reach the API server and the kubelets, and a worker's memory grows", async () => {
  const extraArgs = [{ name: 'event-ttl', value: '2h' }];
  const clusterConfiguration = { ...LAB_IMAGES.clusterConfiguration, apiServer: { extraArgs } };
  const bootId = () => get('node plain-general-1', '{.status.nodeInfo.bootID}');
  const before = await bootId();
  await apply('v1.34.3', {
    kubeadm: { clusterConfiguration, kubeletConfiguration: { maxPods: 77 } },
    workers: { general: { memory: '5GiB', labels: { tier: 'data' }, taints: ['data:NoSchedule'] } },
  });

  const apiServer = 'tr "\\0" " " < /proc/$(pidof kube-apiserver)/cmdline';
  expect(await lab.outputOf(lab.machine('plain-cp-1'), apiServer)).toContain('--event-ttl=2h');
  expect(await get('nodes', '{.items[*].status.capacity.pods}')).toBe('77 77');
  expect(await bootId()).not.toBe(before);
  expect(await get('nodes --selector=tier=data', '{.items[*].spec.taints[*].key}')).toContain(
    'data',
  );
  expect(await changesLeft()).toEqual([]);
});
