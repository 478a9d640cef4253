// @module-tag e2e
import { expect, it } from 'vitest';
import { adoptableGuests, planAdoption } from '../../../../src/operations/adoption/plan';
import { writeRecord } from '../../../../src/machines/record';
import { planCluster } from '../../../../src/operations/apply';
import { quietActivity } from '../../../../src/support/activity';
import { messagesOf, startWorld } from '../../../support/world';
import { cluster, expectSettled, inProxmox, kubernetesOf, workers } from './helpers';
import { planOf } from './maintenanceHelpers';
import { replace } from '../../../../src/operations/replace';

const [CP1, CP2, CP3, WORKER] = ['cp-1', 'cp-2', 'cp-3', 'general-1'].map(
  (name) => `homelab-${name}`,
);
const three = (name, changes) => cluster(name, { controlPlane: { count: 3 }, ...changes });
const membersOf = (world) => [...kubernetesOf(world, CP2).etcdMembers.keys()].sort();

function planReplacing(world, spec, replace) {
  return world.withSession((session) =>
    planCluster(session, spec, quietActivity(), world.folder, { replace }),
  );
}

it.each(['k3s', 'kubeadm'])(
  '%s gets back a first control plane and a worker that were deleted',
  async (name) => {
    const world = await startWorld();
    const spec = three(name, workers(1));
    await world.apply(spec);
    const kubernetes = kubernetesOf(world, CP1);
    for (const machine of [CP1, WORKER]) await inProxmox(world, machine).delete();

    await world.apply(spec);
    expect(kubernetesOf(world, CP1)).toBe(kubernetes);
    expect(membersOf(world)).toEqual([CP1, CP2, CP3]);
    await expectSettled(world, spec);
  },
);

it(
  'clears out a deleted control plane that the spec gave up too, but needs a quorum',
  { tags: ['slow'] },
  async () => {
    const world = await startWorld();
    await world.apply(three('kubeadm'));
    await inProxmox(world, CP3).delete();
    const two = cluster('kubeadm', { controlPlane: { count: 2 } });
    const plan = await world.plan(two);
    expect(plan.changes).toMatchObject([{ action: 'delete', target: `node/${CP3}` }]);
    await world.run(plan);
    expect(membersOf(world)).toEqual([CP1, CP2]);
    await expectSettled(world, two);

    await inProxmox(world, CP2).delete();
    const failure = await world.apply(two).catch((error) => error);
    expect(failure.hint).toContain(`Without ${CP2}, etcd has lost its quorum`);
    expect(world.guest(CP2)).toBeUndefined();
  },
);

it('replaces the first control plane under the same name, address and VMID', async () => {
  const world = await startWorld();
  await world.apply(three('kubeadm'));
  const before = world.record(CP1);
  const spec = three('kubeadm', {
    defaults: { disk: '24GiB', cloudInit: { packages: ['nfs-common'] } },
  });
  const plan = await planReplacing(world, spec, CP1);
  expect(plan.machines.filter(({ action }) => action !== 'keep')).toMatchObject([
    { name: CP1, action: 'create' },
    { name: CP1, action: 'delete' },
  ]);
  await world.run(plan);

  const { vmid, address, mac } = before;
  expect(world.record(CP1)).toMatchObject({ vmid, address, mac, settings: { diskGiB: 24 } });
  expect(world.record(CP1).ssh.hostKey).not.toBe(before.ssh.hostKey);
  expect(world.guests.guest(CP1).packages.has('nfs-common')).toBe(true);
  expect(membersOf(world)).toEqual([CP1, CP2, CP3]);
  expect((await world.status(spec)).state).toBe('ready');
});

it('replaces a k3s control plane whose SSH is dead', async () => {
  const world = await startWorld();
  await world.apply(three('k3s'));
  world.guests.guest(CP3).system.systemd.stop('ssh.service');
  await world.run(await planReplacing(world, three('k3s'), CP3));
  await expectSettled(world, three('k3s'));
});

it('replaces nothing that holds the only copy of the data, or that does not exist', async () => {
  const world = await startWorld();
  const spec = cluster('k3s', { datastore: { postgres: { count: 1 } } });
  await world.apply(spec);
  const refusalFor = async (name) => messagesOf(await planReplacing(world, spec, name))[0];
  expect(await refusalFor(CP1)).toContain(
    "no remaining control-plane node would have the cluster's data",
  );
  expect(await refusalFor('homelab-db-1')).toContain("holds the cluster's data");
  expect(messagesOf(await planOf(world, replace('cp-1'), spec))).toEqual([
    expect.stringMatching(/has no machine or pool "cp-1"\. (Did you mean|Specify a machine)/),
  ]);
});

it('adopts a machine that was restored under another VMID, and nothing else', async () => {
  const world = await startWorld();
  const spec = cluster('k3s', workers(1));
  await world.apply(spec);
  const adoption = (name, vmid) =>
    world.withSession((session) =>
      planAdoption({ session, spec, specFolder: world.folder }, name, vmid, quietActivity()),
    );
  const { vmid, config } = world.guest(WORKER);
  const [foreign] = world.proxmox.state.guests.values();
  expect(messagesOf(await adoption(WORKER, foreign.vmid))[0]).toContain('is not a copy');

  // A restored guest is the same machine, with a record that names its earlier VMID.
  const description = writeRecord(
    { ...world.record(WORKER), vmid: 777 },
    `My notes\n${config.description}`,
  );
  await inProxmox(world, WORKER).edit({ description });
  expect(messagesOf(await world.plan(spec)).join()).toContain(
    `restored ${WORKER} as guest ${vmid}, adopt that guest`,
  );
  expect(messagesOf(await adoption(CP1, vmid))[0]).toContain('is not a copy');
  expect(
    await world.withSession((session) => adoptableGuests(session, spec, quietActivity())),
  ).toMatchObject([{ name: WORKER, vmid }]);

  await world.run(await adoption(WORKER, vmid));
  expect(world.guest(WORKER).config.description).toMatch(/^My notes/);
  await expectSettled(world, spec);
  expect(await adoption(WORKER, vmid)).toMatchObject({ problems: [], changes: [] });
});
