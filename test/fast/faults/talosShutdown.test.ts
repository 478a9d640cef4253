// @module-tag e2e
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, vi } from 'vitest';
import { planStop } from '../../../src/operations/power/plan';
import { quietActivity } from '../../../src/support/activity';
import { smallCluster, startWorld } from '../../support/world';
import { addBudget, addPod, inProxmox, kubernetesOf } from '../engine/dayTwo/helpers';

// Each call of talosctl starts a process, which is slow on a busy computer.
vi.setConfig({ testTimeout: 300_000 });

const WORKER = 'homelab-general-1';
const smallTalos = (changes = {}) =>
  smallCluster({ distribution: 'talos', version: 'v1.12.6', ...changes });
const isOn = (world, name) => world.guest(name).startedAt !== undefined;

async function stop(world, spec) {
  await world.run(await world.withSession((session) => planStop(session, spec, quietActivity())));
}

async function withGuardedPod(spec) {
  const world = await startWorld();
  await world.apply(spec);
  const kubernetes = kubernetesOf(world, WORKER);
  addPod(kubernetes, 'shop', WORKER);
  addBudget(kubernetes, 'shop');
  return { world, kubernetes };
}

it('stops a Talos cluster without evicting a pod', async () => {
  const { world, kubernetes } = await withGuardedPod(smallTalos());
  await expect(inProxmox(world, WORKER).power('shutdown')).rejects.toThrow('powerdown failed');

  await stop(world, smallTalos());
  expect([isOn(world, WORKER), isOn(world, 'homelab-cp-1')]).toEqual([false, false]);
  expect(kubernetes.get('Pod', 'shop', 'default').metadata.uid).toBe('shop');
});

it('destroys a Talos machine that holds a volume, whatever its disruption budgets', async () => {
  const spec = smallTalos({
    defaults: { storage: 'local-lvm' },
    workers: { general: { hosts: ['pve1'] } },
    addons: { proxmoxCsi: {} },
    volumes: { media: { host: 'pve1', size: '4GiB' } },
  });
  const { world } = await withGuardedPod(spec);
  const scsi2 = 'local-lvm:vm-9999-homelab_pv-media_disk,size=4G';
  world.proxmox.changeGuest(world.guest(WORKER).vmid, { scsi2 });
  await world.destroy(spec);
  expect(world.guest(WORKER)).toBeUndefined();
});

it('stops it through Proxmox, and says so, on a computer without its secrets', async () => {
  const world = await startWorld();
  const spec = smallTalos({ workers: undefined });
  await world.apply(spec);
  rmSync(join(world.env.SLIPWAY_HOME, 'talos'), { recursive: true });
  await stop(world, spec);
  expect(isOn(world, 'homelab-cp-1')).toBe(false);
  expect(world.events.filter(({ type }) => type === 'warning')).toMatchObject([
    { text: expect.stringContaining('makes the node drain itself first') },
  ]);
});
