import { expect, it } from 'vitest';
import { messagesOf, smallCluster, startWorld } from '../../support/world';

const withGpus = (pool) => smallCluster({ workers: { gpu: { pci: ['igpu'], ...pool } } });

async function worldWithGpuUser() {
  const world = await startWorld();
  world.proxmox.state.pciMappings.get('igpu').hosts = ['pve1', 'pve3'];
  world.proxmox.addGuest({
    vmid: 700,
    name: 'jellyfin',
    host: 'pve1',
    config: { hostpci0: 'mapping=igpu' },
  });
  return world;
}

it('places a machine on the host whose device is free', async () => {
  const { machines } = await (await worldWithGpuUser()).plan(withGpus({ count: 1 }));
  expect(machines.at(-1).host).toBe('pve3');
});

it.each([
  [{ count: 2 }, 'no free device'],
  [{ hosts: ['pve1'] }, 'in use by jellyfin'],
  [{ hosts: ['pve2'] }, 'Use pve1 or pve3'],
  [{ count: 1, pci: ['gpu'] }, 'Use igpu'],
])('refuses %j', async (pool, words) => {
  expect(messagesOf(await (await worldWithGpuUser()).plan(withGpus(pool)))).toEqual([
    expect.stringContaining(words),
  ]);
});
