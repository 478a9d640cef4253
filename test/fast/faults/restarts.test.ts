// @module-tag e2e
import { setTimeout as delay } from 'node:timers/promises';
import { expect, it } from 'vitest';
import { changePower, getStatus } from '../../../src/proxmox/guests';
import { smallCluster, startWorld } from '../../support/world';
import { cannedProxmox, upid } from '../proxmox/cannedProxmox';
import { simulated } from '../proxmox/simulated';

const CLEANUP_MS = 700;
const vm = { host: 'pve1', type: 'qemu', vmid: 500 };

async function withSlowCleanup() {
  const lab = await simulated({});
  lab.simulator.addGuest({ vmid: vm.vmid, name: 'web' });
  lab.simulator.cleanups.delayMs = CLEANUP_MS;
  return lab;
}

it('restarts a machine for new memory without stalling qm cleanup', async () => {
  const world = await startWorld();
  await world.apply(smallCluster({ workers: undefined }));
  world.proxmox.cleanups.delayMs = CLEANUP_MS;
  const larger = smallCluster({ workers: undefined, defaults: { memory: '6GiB' } });
  await world.apply(larger);
  await delay(CLEANUP_MS);
  expect(world.proxmox.cleanups.stalled).toEqual([]);
  expect(world.guests.guest('homelab-cp-1').memoryMiB).toBe(6144);
  expect((await world.plan(larger)).changes).toEqual([]);
});

it('lets qm cleanup run before a start, also after a stop by another command', async () => {
  const { simulator, client, withToken } = await withSlowCleanup();
  await changePower(client, vm, 'shutdown');
  await changePower(withToken(simulator.env.PROXMOX_VE_API_TOKEN), vm, 'start');
  await delay(CLEANUP_MS);
  expect(simulator.cleanups.stalled).toEqual([]);
  expect((await getStatus(client, vm)).status).toBe('running');
});

it('ends a reboot only when the VM runs again', async () => {
  const { client } = await withSlowCleanup();
  await changePower(client, vm, 'reboot');
  expect((await getStatus(client, vm)).status).toBe('running');
});

it('fails a reboot with the cause when the VM does not start again', async () => {
  const reason = 'cannot allocate memory';
  const rootsStart = upid('qmstart', 500, { user: 'root@pam' });
  const history = [
    { upid: rootsStart, starttime: 11, endtime: 12, status: reason },
    { upid: upid('qmreboot', 500), starttime: 5, endtime: 10, status: 'OK' },
  ];
  const { client } = await cannedProxmox(({ method, path }) => {
    if (method === 'POST') return { data: upid(`qm${path.split('/').at(-1)}`, 500) };
    if (path.endsWith('/tasks')) return { data: history };
    if (path.endsWith('/log')) return { data: [] };
    return { data: { status: 'stopped', exitstatus: path.includes('qmstart') ? reason : 'OK' } };
  });
  await expect(changePower(client, vm, 'reboot')).rejects.toThrow(reason);
});
