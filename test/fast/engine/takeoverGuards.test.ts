// What a takeover refuses, and what it leaves alone.
import { expect, it } from 'vitest';
import { foreignNodesAmong } from '../../../src/engine/model/foreign';
import { nodePath, OWNER_ANNOTATION } from '../../../src/kubernetes/nodes';
import { writeRecord } from '../../../src/machines/record';
import { restart } from '../../../src/operations/restart';
import { runCommand } from '../../support/mishaps';
import { CP, joinedCluster, OLD_CP, OLD_WORKER, powerOff, WORKER } from '../../support/takeover';
import { messagesOf } from '../../support/world';
import { planOf } from './dayTwo/maintenanceHelpers';
import { planRestore, takeBackup, write, written } from './restore/helpers';

const containing = (words) => expect.stringContaining(words);
const slow = { tags: ['slow'] };
const errorsOf = async (world, spec, options?) => messagesOf(await world.plan(spec, options));
const kubeletConf = (world, name) => world.read(name, '/etc/kubernetes/kubelet.conf');

it('recognizes foreign nodes by more than their names', () => {
  const node = (name, address, owner?) => ({
    name,
    address,
    owner,
    labels: {},
    ready: true,
    isAlive: true,
    isCordoned: false,
  });
  const machine = (name, address, stage) => ({
    record: { name, address, stage, cluster: { name: 'new' }, peers: ['lost', 'peer'] },
  });
  const nodes = [
    ...[node('joined', '192.0.2.1'), node('joining', '192.0.2.2'), node('namesake', '192.0.2.9')],
    ...[node('lost', '192.0.2.4', 'new'), node('peer', '192.0.2.5', 'other')],
  ];
  const machines = [
    machine('joined', '192.0.2.1', 'ready'),
    machine('joining', '192.0.2.2', 'created'),
    machine('namesake', '192.0.2.3', 'created'),
  ];
  expect(foreignNodesAmong(nodes, ['joined', 'lost', 'stale'], machines as never)).toMatchObject([
    { name: 'namesake' },
    { name: 'peer' },
    { name: 'stale', node: 'absent', isEtcdMember: true, isAlive: false },
  ]);
});

it('plans no change for machines that joined before Slipway had credentials', slow, async () => {
  const { world, own, joined, retire } = await joinedCluster('kubeadm');
  for (const name of [CP, WORKER]) {
    const { config } = world.guest(name);
    const later = { founder: undefined, peers: undefined, configs: undefined, spec: undefined };
    config.description = writeRecord({ ...world.record(name), ...later }, config.description);
    const patch = { metadata: { annotations: { [OWNER_ANNOTATION]: null } } };
    await world.withApi(own(), (api) => api.patch(nodePath(name), patch));
    const content = 'server: https://api.old.slipway.internal:6443\n';
    await world.onGuest(name, (shell) =>
      shell.writeFile({ path: '/etc/kubernetes/kubelet.conf', content, mode: '0600' }),
    );
  }
  expect(await world.plan(joined())).toMatchObject({ problems: [], changes: [], steps: [] });

  // Their kubelets lose the API with the old control plane, and the takeover brings it back.
  await retire(OLD_WORKER, OLD_CP);
  expect((await world.status(joined())).state).toBe('not-ready');
  await world.apply(own());
  expect((await world.status(own())).state).toBe('ready');
  expect(await world.plan(own())).toMatchObject({ problems: [], changes: [] });
});

it('refuses to lose `join` without a control plane', slow, async () => {
  const { world, own } = await joinedCluster('k3s', { controlPlane: undefined });
  expect(await errorsOf(world, own())).toEqual([containing('needs a control plane')]);
});

it(
  'refuses a member of etcd that has no Node, and a node that came after the plan',
  slow,
  async () => {
    const { world, own, joined, retire, deleteNode } = await joinedCluster('kubeadm');
    await deleteNode(OLD_CP);
    await deleteNode(OLD_WORKER);
    expect(await errorsOf(world, own())).toEqual([containing('etcd member without a Node')]);
    await retire(OLD_CP);
    expect(await errorsOf(world, joined({ workers: { general: { count: 2 } } }))).toEqual([
      containing('does not respond. No node can join'),
    ]);
    expect(messagesOf(await world.planDestroy(joined()))).toEqual([
      containing('would destroy that cluster too'),
    ]);

    const planned = await world.plan(own());
    const before = world.snapshot();
    world.guests.guest(CP).membership.cluster.register({
      ...world.guests.guest(CP).membership.cluster.kubelet(WORKER),
      name: 'late',
    });
    await expect(world.run(planned)).rejects.toThrow('has not begun');
    expect(world.snapshot()).toEqual(before);
  },
);

it("keeps the cluster's networks, settings, version and CNI", slow, async () => {
  const kubeadm = {
    clusterConfiguration: {
      networking: { dnsDomain: 'old.local' },
      apiServer: { extraArgs: [{ name: 'oidc-client-id', value: 'hunter2' }] },
    },
    kubeletConfiguration: { clusterDomain: 'old.local', maxPods: 200 },
  };
  const network = { podCidr: '10.32.0.0/16' };
  const site = await joinedCluster('kubeadm', {}, { kubeadm, network });
  const { world, own } = site;
  await site.retire(OLD_WORKER, OLD_CP);
  const errors = await errorsOf(world, own({ network: { cni: 'cilium', kubeProxy: false } }));
  expect(errors.toSorted()).toEqual([
    containing('`kubeadm.clusterConfiguration.networking.dnsDomain`, which cannot change'),
    containing('custom settings that the spec would reset: `apiServer.extraArgs`'),
    containing('`maxPods`'),
    containing('no Cilium'),
    containing('with kube-proxy'),
    containing('Set `network.podCidr` to "10.32.0.0/16"'),
  ]);
  expect(errors.join()).not.toContain('hunter2');
  expect(await errorsOf(world, own({ kubeadm, network, version: 'v1.35.0' }))).toContainEqual(
    containing('upgrade after the takeover'),
  );
  expect(await errorsOf(world, own({ kubeadm, network }), { only: [CP] })).toContainEqual(
    containing('every node in one run'),
  );

  const spec = own({ kubeadm, network });
  await world.apply(spec);
  expect(await world.plan(spec)).toMatchObject({ problems: [], changes: [] });
  await world.apply(own({ kubeadm, network, version: 'v1.35.0' }));
  expect((await world.status(spec)).version).toBe('v1.35.0');
});

it("keeps k3s's networks and its encryption, and gives every node the new name", slow, async () => {
  const { world, own, retire } = await joinedCluster('k3s');
  await retire(OLD_WORKER, OLD_CP);
  expect(await errorsOf(world, own({ network: { podCidr: '10.32.0.0/16' } }))).toEqual([
    containing('cluster-cidr "10.42.0.0/16"'),
  ]);
  expect(await errorsOf(world, own({ k3s: { config: { 'cluster-domain': 'a.b' } } }))).toEqual([
    containing('cluster-domain'),
  ]);
  await world.apply(own());
  const configOf = (name) => world.read(name, '/etc/rancher/k3s/config.yaml');
  expect(await configOf(CP)).toContain('secrets-encryption: true');
  for (const name of [CP, WORKER])
    expect(await configOf(name)).toContain('server: https://api.new.slipway.internal:6443');
});

it('does not take `join` back once a takeover has begun', slow, async () => {
  const { world, own, joined, retire } = await joinedCluster('k3s');
  await retire(OLD_WORKER, OLD_CP);
  const killOnceBegun = async (write, send) =>
    world.record(CP).takingOver ? write.kill() : send();
  await expect(
    runCommand(world, { command: 'apply', spec: own() }, killOnceBegun),
  ).rejects.toThrow();
  expect(await errorsOf(world, joined())).toEqual([containing('the takeover has begun')]);
});

it('leaves a node alone that has the name of a machine', slow, async () => {
  const { world, own, joined } = await joinedCluster('kubeadm');
  await powerOff(world, OLD_WORKER);
  const workers = { general: { count: 1 }, more: { machines: [{ name: OLD_WORKER }] } };
  expect(await errorsOf(world, joined({ workers }))).toEqual([containing('did not create')]);
  await world.apply(joined({ workers: { general: { count: 2 } } }));
  expect(await world.nodeNames(own())).toContain(OLD_WORKER);
});

it('restarts and removes control planes within the quorum of all members', slow, async () => {
  const three = { controlPlane: { count: 3 } };
  const { world, joined, etcdMembers } = await joinedCluster('kubeadm', three);
  const larger = { controlPlane: { count: 3, memory: '6GiB' } };
  await world.apply(joined(larger));
  expect(world.guest(CP).config.memory).toBe('6144');

  expect(await kubeletConf(world, WORKER)).toContain('https://192.0.2.150:');
  await world.run(await world.plan(joined(larger), { replace: CP }));
  expect(await kubeletConf(world, WORKER)).toContain('https://192.0.2.151:');
  expect(etcdMembers(OLD_CP)).toEqual([CP, 'new-cp-2', 'new-cp-3', OLD_CP]);

  await powerOff(world, OLD_CP);
  expect((await world.status(joined(larger))).notes).toContainEqual(containing('3 of 4'));
  expect(await errorsOf(world, joined(three))).toContainEqual(containing('2 of 4 members'));
});

it('restores a backup from before the takeover, but only after it', slow, async () => {
  const network = { podCidr: '10.32.0.0/16' };
  const { world, own, joined, retire } = await joinedCluster('kubeadm', {}, { network });
  await retire(OLD_WORKER, OLD_CP);
  write(world, 'kept', CP);
  const request = { world, spec: own({ network }), file: await takeBackup(world, joined()) };
  write(world, 'later', CP);
  expect(messagesOf(await planRestore(request))).toEqual([containing('a restore would harm')]);

  await world.apply(request.spec);
  await world.run(await planRestore(request));
  expect(written(world, CP)).toEqual(['kept']);
  expect((await world.status(request.spec)).state).toBe('ready');
});

it(
  'reboots a worker before, and gains load balancers and a worker with the takeover',
  slow,
  async () => {
    const three = { controlPlane: { count: 3 } };
    const { world, own, joined, retire } = await joinedCluster('kubeadm', three);
    const bootOf = (name) => world.guests.guest(name).system.bootId;
    const before = [WORKER, OLD_WORKER].map(bootOf);
    await world.run(await planOf(world, restart([WORKER]), joined(three)));
    expect(bootOf(WORKER)).not.toBe(before[0]);
    expect(bootOf(OLD_WORKER)).toBe(before[1]);

    await retire(OLD_WORKER, OLD_CP);
    const api = { address: '192.0.2.149', haproxy: { count: 2 } };
    const spec = own({ ...three, api, workers: { general: { count: 2 } } });
    await world.apply(spec);
    expect(await world.plan(spec)).toMatchObject({ problems: [], changes: [] });
    expect(await world.status(spec)).toMatchObject({
      state: 'ready',
      server: 'https://192.0.2.149:6443',
    });
  },
);
