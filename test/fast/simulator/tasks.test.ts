import { expect, test } from 'vitest';
import { rawProxmox } from '../../support/rawProxmox';

const vms = '/nodes/pve1/qemu';

test("a task's status and log are its owner's, and the log is paged", async () => {
  const { simulator, api, granted } = await rawProxmox();
  simulator.addFault({
    path: vms,
    effect: { kind: 'warn-task', message: 'thin pool overcommitted' },
  });
  const upid = await api.data('POST', vms, { vmid: 500, scsi0: 'local-lvm:1' });
  expect(await api.finish(upid)).toBe('WARNINGS: 1');
  const task = `/nodes/pve1/tasks/${encodeURIComponent(upid)}`;
  expect(await api.get(`${task}/status`)).toMatchObject({
    status: 'stopped',
    user: 'slipway@pve',
    tokenid: 'demo',
  });
  expect(await api.call('GET', `${task}/log`, { start: 1, limit: 1 })).toMatchObject({
    total: 3,
    data: [{ n: 2, t: 'WARN: thin pool overcommitted' }],
  });
  expect((await granted({ role: 'PVEVMAdmin' }).call('GET', `${task}/status`)).status).toBe(403);
});

test('a creation that fails or is stopped gives its VMID back', async () => {
  const { simulator, api } = await rawProxmox();
  simulator.addFault({ path: vms, effect: { kind: 'fail-task', message: 'disk on fire' } });
  expect(await api.task('POST', vms, { vmid: 500 })).toBe('disk on fire');

  simulator.addFault({ path: vms, effect: { kind: 'hold-task', until: new Promise(() => {}) } });
  const upid = await api.data('POST', vms, { vmid: 500 });
  expect(await api.get('/nodes/pve1/tasks', { source: 'active' })).toMatchObject([{ upid }]);
  await api.data('DELETE', `/nodes/pve1/tasks/${upid}`);
  expect(await api.finish(upid)).toBe('received interrupt');
  expect(await api.get('/cluster/nextid', { vmid: 500 })).toBe('500');
});

test(
  'config and storage locks time out in their own words, and then serve the next',
  { tags: ['e2e'] },
  async () => {
    const { simulator, api } = await rawProxmox();
    const releases = await Promise.all([
      simulator.holdConfigLock(100),
      simulator.holdStorageLock('pve1', 'local-lvm'),
      simulator.holdStorageLock('pve1', 'shared'),
    ]);
    const attempt = () =>
      Promise.all([
        api.call('PUT', `${vms}/100/config`, { name: 'a' }).then((reply) => reply.reason),
        api.task('POST', vms, { vmid: 500, scsi0: 'local-lvm:1' }),
        api.task('POST', '/nodes/pve2/qemu', { vmid: 501, scsi0: 'shared:1' }),
      ]);
    expect(await attempt()).toEqual([
      "can't lock file '/var/lock/qemu-server/lock-100.conf' - got timeout",
      expect.stringContaining("pve-storage-local-lvm' - got timeout"),
      expect.stringContaining("cfs-lock 'storage-shared' error: got lock request timeout"),
    ]);
    for (const release of releases) release();
    expect(await attempt()).toEqual(['OK', 'OK', 'OK']);
  },
);

test('many creations on one storage all get their turn', async () => {
  const { api } = await rawProxmox();
  const create = (_, index) => api.task('POST', vms, { vmid: 500 + index, scsi0: 'local-lvm:1' });
  expect(new Set(await Promise.all(Array.from({ length: 20 }, create)))).toEqual(new Set(['OK']));
});
