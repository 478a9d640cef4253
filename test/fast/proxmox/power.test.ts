import { expect, test } from 'vitest';
import { changePower, getStatus } from '../../../src/proxmox/guests';
import { migrateGuest } from '../../../src/proxmox/migrate';
import { createSnapshot, rollBackSnapshot } from '../../../src/proxmox/snapshots';
import { failureOf } from '../net/servers';
import { simulated } from './simulated';

const vm = { vmid: 104, host: 'pve2', type: 'qemu' };
const container = { vmid: 102, host: 'pve3', type: 'lxc' };

function removeBridges(simulator, { host }) {
  simulator.state.host(host).bridges = [];
}

test.each([vm, container])(
  'a $type rollback whose start fails gives the cause',
  { tags: ['e2e'] },
  async (guest) => {
    const { simulator, client } = await simulated({});
    await createSnapshot(client, guest, { name: 'before' });
    await rollBackSnapshot(client, guest, { name: 'before', start: true });
    expect((await getStatus(client, guest)).status).toBe('running');

    removeBridges(simulator, guest);
    const error = await failureOf(rollBackSnapshot(client, guest, { name: 'before', start: true }));
    expect(error.message).toMatch(
      /rolled back to before, but did not start.*'vmbr0' does not exist/,
    );
    expect(error.evidence).toContain('TASK ERROR');
  },
);

test.each([vm, container])('a $type reboot whose start fails gives the cause', async (guest) => {
  const { simulator, client } = await simulated({});
  removeBridges(simulator, guest);
  const error = await failureOf(changePower(client, guest, 'reboot'));
  expect(error.message).toContain("'vmbr0' does not exist");
  expect(error.evidence).toContain('TASK ERROR');
});

test.each([vm, container])('Stop interrupts a $type shutdown that hangs', async (guest) => {
  const { simulator, client } = await simulated({});
  simulator.state.guests.get(guest.vmid).ignoresShutdown = true;
  const shutdown = failureOf(changePower(client, guest, 'shutdown'));
  await expect.poll(() => simulator.state.tasks.newestFirst()).toHaveLength(1);
  await changePower(client, guest, 'stop');
  expect((await shutdown).message).toContain('received interrupt');
  const results = simulator.state.tasks.newestFirst().map(({ exitStatus }) => exitStatus);
  expect(results).toEqual(['OK', 'received interrupt']);
});

test('Stop works on a guest under high availability, which takes no overruling', async () => {
  const { simulator, client } = await simulated({});
  simulator.state.haResources.set('vm:104', {});
  await changePower(client, vm, 'stop');
  expect((await getStatus(client, vm)).status).toBe('stopped');
});

test('a migration that Proxmox aborts gives the cause from its log', async () => {
  const { client } = await simulated({});
  await createSnapshot(client, vm, { name: 'before' });
  await expect(migrateGuest(client, vm, { target: 'pve3', online: true })).rejects.toThrow(
    /migration aborted: can't migrate local disk .*non-replicated snapshot exists/,
  );
});
