// A k3s server that etcd has dropped joins again by itself, unless it is stopped first.
// @module-tag e2e
import { expect, it } from 'vitest';
import { startWorld } from '../../support/world';
import { cluster, expectSettled, kubernetesOf } from '../engine/dayTwo/helpers';

const [CP1, CP2, CP3] = [1, 2, 3].map((number) => `homelab-cp-${number}`);
const servers = (count) => cluster('k3s', { controlPlane: { count } });
const membersOf = (world) => [...kubernetesOf(world, CP1).etcdMembers.keys()].sort();

async function withoutSshOnLast(count) {
  const world = await startWorld();
  await world.apply(servers(count));
  const last = world.guests.guest(`homelab-cp-${count}`);
  last.system.systemd.stop('ssh.service');
  return { world, last };
}

it('stops a server without SSH before etcd drops it, where the others have a quorum', async () => {
  const { world, last } = await withoutSshOnLast(3);
  let membersAtStop;
  last.system
    .process()
    .lifetime.addEventListener('abort', () => (membersAtStop = membersOf(world)));
  await world.apply(servers(2));
  expect(membersAtStop).toEqual([CP1, CP2, CP3]);
  expect(membersOf(world)).toEqual([CP1, CP2]);
  await expectSettled(world, servers(2));
});

it('stops one of a pair only after that', async () => {
  const { world } = await withoutSshOnLast(2);
  // A real server takes many seconds to come back.
  world.guests.failCommand({ machine: CP2, command: /k3s server$/, times: 'always' });
  await world.apply(servers(1));
  expect(membersOf(world)).toEqual([CP1]);
  await expectSettled(world, servers(1));
});

it('starts one of a pair again if it was back before it was off', async () => {
  const { world, last } = await withoutSshOnLast(2);
  const { stop } = world.guests;
  world.guests.stop = async (vmid, how) => {
    world.guests.stop = stop;
    await expect.poll(() => membersOf(world), { timeout: 20_000 }).toEqual([CP1, CP2]);
    await stop(vmid, how);
  };
  await expect(world.apply(servers(1))).rejects.toThrow(`${CP2} was started again`);

  await last.system.booted;
  await expect.poll(() => kubernetesOf(world, CP1).hasQuorum, { timeout: 20_000 }).toBe(true);
  await world.apply(servers(1));
  await expectSettled(world, servers(1));
});
