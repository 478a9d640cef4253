import { expect, test } from 'vitest';
import { findGuest } from '../../../src/machines/access/guest';
import { startWorld } from '../../support/world';

const find = (world, name) => world.withSession((session) => findGuest(session, name));

test('a guest is found by a name that the resource list does not show yet', async () => {
  const world = await startWorld();
  world.proxmox.freezeResourceList();
  world.proxmox.addGuest({ vmid: 500, name: 'fresh' });
  expect(await find(world, 'fresh')).toMatchObject({ vmid: 500, name: 'fresh' });
});

test('a name that only the resource list still shows finds no guest', async () => {
  const world = await startWorld();
  world.proxmox.freezeResourceList();
  world.proxmox.changeGuest(101, { name: 'other' });
  await expect(find(world, 'nas')).rejects.toThrow(
    'cannot see a guest with the VMID or name "nas"',
  );
});
