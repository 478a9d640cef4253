// examples/kubeadm-minimal on container guests, with real kubeadm, containerd and kubectl.
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { persistentVolume, storageClass } from '../../src/addons/csi/objects';
import { flannelObjects } from '../../src/addons/flannel';
import { kubeVipObjects } from '../../src/addons/kubeVip';
import { addTroubles } from '../support/troubledProxmox';
import { powerOnContainer } from './guests/container';
import { installBridgeCni } from './kubernetes/bridgeCni';
import { awaitNodes, LAB_IMAGES, nodesOf } from './kubernetes/cluster';
import { sendBetweenPods } from './kubernetes/pods';
import type { Lab } from './lab/lab';
import { storyInLab } from './lab/story';

const controlPlane = { name: 'plain-cp-1', address: '192.0.2.70' };
const worker = { name: 'plain-general-1', address: '192.0.2.71' };

let lab: Lab;
storyInLab(powerOnContainer, (started) => (lab = started));

test('one apply builds the cluster on a troubled Proxmox, and leaves no boot ISO', async () => {
  const troubles = addTroubles(lab.simulator, { cluster: 'plain', seed: 8 });
  lab.simulator.env.PROXMOX_VE_API_TOKEN = troubles.token;
  await lab.useExample('kubeadm-minimal', { network: { cni: 'none' }, kubeadm: LAB_IMAGES });
  await lab.slipway('apply', '--yes');
  await troubles.expectAllStruck();

  expect(await lab.kubectl(['config', 'current-context'])).toBe('plain\n');
  expect(await nodesOf(lab)).toMatchObject([controlPlane, worker]);
  expect(lab.bootIsos()).toEqual([]);
});

test('cloud-init had neither an error nor a warning', async () => {
  for (const machine of lab.machines()) {
    const { stdout } = await lab.ssh(machine, 'cloud-init status --format json');
    const { errors, recoverable_errors: warnings } = JSON.parse(stdout);
    expect({ errors, warnings }).toEqual({ errors: [], warnings: {} });
  }
});

test('with a CNI, both nodes are Ready and run pods', async () => {
  await installBridgeCni(lab);
  expect(await awaitNodes(lab, 'Ready', (node) => node.ready)).toHaveLength(2);
  expect(await sendBetweenPods(lab, worker.name, controlPlane.name, 'before')).toBe('before');
});

test('they are and do again after both guests reboot', { tags: ['slow'] }, async () => {
  const earlierBoots = (await nodesOf(lab)).map((node) => node.bootId);
  await Promise.all(lab.machines().map((machine) => lab.reboot(machine)));

  const isBack = (node) => node.ready && !earlierBoots.includes(node.bootId);
  expect(await awaitNodes(lab, 'Ready again', isBack)).toMatchObject([controlPlane, worker]);
  expect(await sendBetweenPods(lab, controlPlane.name, worker.name, 'after')).toBe('after');
  for (const machine of lab.machines()) {
    const { stdout } = await lab.ssh(machine, 'hostname; ls /var/lib/cloud/seed/nocloud');
    expect(stdout, 'the same name, and no seed').toBe(`${machine.record.name}\n`);
  }
});

test('a second plan is empty, and status says ready', async () => {
  expect(JSON.parse(await lab.slipway('plan', '--json'))).toMatchObject({
    problems: [{ severity: 'warning', message: expect.stringContaining('old-nas') }],
    changes: [],
  });
  expect(JSON.parse(await lab.slipway('status', '--json')).state).toBe('ready');
});

test('a plan lists the keys that change, and those that were edited by hand', async () => {
  const kubelet = '/var/lib/kubelet/config.yaml';
  const useKubelet = (kubeletConfiguration) => {
    const kubeadm = { ...LAB_IMAGES, kubeletConfiguration };
    return lab.useExample('kubeadm-minimal', { network: { cni: 'none' }, kubeadm });
  };
  const plan = async () => {
    const { problems, changes } = JSON.parse(await lab.slipway('plan', '--json'));
    const edits = problems.filter(({ code }) => code === 'hand-edit').map(({ message }) => message);
    return { edits, details: changes.map(({ details }) => details) };
  };
  await useKubelet({ maxPods: 99 });
  const details = [{ key: 'kubeadm.kubeletConfiguration.maxPods', to: 99 }];
  expect(await plan()).toEqual({ edits: [], details: [details, details] });

  await lab.outputOf(lab.machine(worker.name), `sed -i '$a podPidsLimit: 4096' ${kubelet}`);
  const { data } = JSON.parse(
    await lab.kubectl(['get', '-nkube-system', 'cm/kube-proxy', '-ojson']),
  );
  const patch = {
    data: { 'config.conf': data['config.conf'].replace('mode: ""', 'mode: iptables') },
  };
  await lab.kubectl([
    'patch',
    '-nkube-system',
    'cm/kube-proxy',
    `--patch=${JSON.stringify(patch)}`,
  ]);
  expect((await plan()).edits).toEqual([
    expect.stringContaining('ConfigMap kube-proxy: mode.'),
    expect.stringContaining(`${kubelet} of ${worker.name}: podPidsLimit.`),
  ]);
  await useKubelet({});
});

test('the API server accepts the objects of Flannel, kube-vip and volumes', async () => {
  const apply = (object, ...options) =>
    lab.kubectl(
      ['apply', '--server-side', '--validate=strict', '--filename=-', ...options],
      JSON.stringify(object),
    );
  const onHost = {
    name: 'media',
    storage: 'local-lvm',
    host: 'pve1',
    volid: 'local-lvm:vm-9999-plain_pv-media_disk',
  };
  const shared = {
    name: 'files',
    storage: 'My_NFS',
    volid: 'My_NFS:9999/vm-9999-plain_pv-files_disk.raw',
  };
  const objects = [
    ...[onHost, shared].flatMap((disk) => [
      storageClass(disk.storage),
      persistentVolume('plain', { ...disk, sizeGiB: 4 }),
    ]),
    ...flannelObjects('10.244.0.0/16'),
    ...kubeVipObjects('192.0.2.69', 6443),
  ];
  for (const object of objects) {
    // Even a dry run needs the object's namespace.
    const options = object.kind === 'Namespace' ? [] : ['--dry-run=server'];
    expect(await apply(object, ...options)).toContain(
      `/${object.metadata.name} serverside-applied`,
    );
  }

  const misspelt = JSON.parse(JSON.stringify(objects.at(-1)).replace('hostNetwork', 'hostNet'));
  await expect(apply(misspelt, '--dry-run=server')).rejects.toThrow(/hostNet/);
});

test(
  'a backup restores, also when the control plane has lost its PKI',
  { tags: ['slow'] },
  async () => {
    const configMap = ['--namespace=kube-system', 'configmap', 'kubeadm-config'];
    const readSettings = () => lab.kubectl(['get', ...configMap, '--output=jsonpath={.data.*}']);
    const settings = await readSettings();
    await lab.kubectl(['create', 'secret', 'generic', 'before']);
    const { file } = JSON.parse(await lab.slipway('backup', '--json'));
    await lab.kubectl(['delete', 'secret', 'before']);
    await lab.kubectl(['create', 'secret', 'generic', 'after']);
    await lab.outputOf(
      lab.machine(controlPlane.name),
      'rm -r /etc/kubernetes/pki /etc/kubernetes/*.conf',
    );

    await lab.slipway('restore', file, '--yes', '--no-merge');
    expect(await lab.kubectl(['get', 'secrets', '--output=name'])).toBe('secret/before\n');
    expect(await readSettings()).toBe(settings);
    expect(await awaitNodes(lab, 'Ready', (node) => node.ready)).toHaveLength(2);
  },
);

test('destroy removes the guests and the context', async () => {
  await lab.slipway('destroy', '--yes');
  expect(lab.machines()).toEqual([]);
  expect(lab.backend.guests.size).toBe(0);
  expect(readFileSync(lab.computer.kubeconfig, 'utf8')).not.toContain('plain');
});
