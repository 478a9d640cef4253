import { expect, test } from 'vitest';
import { rawProxmox } from '../../support/rawProxmox';

const noWorker = 'got no worker upid - start worker failed';
const vms = '/nodes/pve1/qemu';
const vm = `${vms}/100`;

test('a create without a worker leaves a locked guest that only root can remove', async () => {
  const { api, simulator } = await rawProxmox({ stock: true });
  simulator.addFault({ path: vms, effect: { kind: 'no-worker' } });
  const reply = await api.call('POST', vms, { vmid: 100, name: 'one' });
  expect([reply.status, reply.reason]).toEqual([500, noWorker]);
  expect(simulator.state.tasks.newestFirst()).toEqual([]);
  expect(await api.get(`${vm}/config`)).toEqual({ lock: 'create', digest: expect.any(String) });
  expect((await api.call('POST', vms, { vmid: 100 })).reason).toContain('already exists');
  expect(await api.task('DELETE', vm)).toBe('VM is locked (create)');
  expect((await api.call('DELETE', vm, { skiplock: 1 })).status).toBe(400);
});

test('a clone without a worker, and a write without a user, leave nothing', async () => {
  const { api, simulator } = await rawProxmox();
  simulator.addFault({ path: /clone$/, effect: { kind: 'no-worker' } });
  simulator.addFault({ path: vms, effect: { kind: 'no-user' } });
  expect((await api.call('POST', `${vms}/9000/clone`, { newid: 500 })).reason).toBe(noWorker);
  expect((await api.call('POST', vms, { vmid: 500 })).reason).toBe('user name not set');
  expect(simulator.state.guests.has(500)).toBe(false);
});

test('a seeded share of writes fails, the same ones each time, and no read', async () => {
  async function reasons() {
    const { api, simulator } = await rawProxmox();
    const fault = simulator.failWrites({ fraction: 0.5, seed: 1 });
    const seen = [];
    for (let count = 0; count < 12; count += 1) {
      seen.push((await api.call('POST', `${vm}/config`, { description: count })).reason);
      await api.get('/version');
    }
    expect(fault.hits).toBe(seen.filter((reason) => reason !== 'OK').length);
    return seen;
  }
  const first = await reasons();
  expect(new Set(first)).toEqual(new Set(['OK', noWorker, 'user name not set']));
  expect(await reasons()).toEqual(first);
});

test('another client takes a VMID before a create, or before the task of a clone', async () => {
  const { api, simulator } = await rawProxmox();
  simulator.takeNextVmid();
  expect((await api.call('POST', vms, { vmid: 500 })).reason).toContain('VM 500 already exists');
  simulator.takeNextVmid({ before: 'task' });
  expect(await api.task('POST', `${vms}/9000/clone`, { newid: 501 })).toContain('already exists');
  expect(simulator.state.guests.get(501).config.name).toBe('rival-501');
});

test.for([
  [9, [100], "can't lock file '/var/lock/qemu-server/lock-100.conf' - got timeout"],
  [8, [], 'OK'],
])(
  'on PVE %i, a start before qm cleanup stalls %j',
  { tags: ['e2e'] },
  async ([pve, stalled, result]) => {
    const { api, simulator } = await rawProxmox({ pve });
    const release = await simulator.holdConfigLock(100);
    // Both tasks queue for the lock ahead of the cleanup.
    const stopping = await api.data('POST', `${vm}/status/stop`);
    const starting = await api.data('POST', `${vm}/status/start`);
    release();
    expect([await api.finish(stopping), await api.finish(starting)]).toEqual(['OK', 'OK']);
    expect(await api.task('POST', `${vm}/config`, { description: 'x' })).toBe(result);
    expect(simulator.cleanups.stalled).toEqual(stalled);
  },
);

test("a VM's reboot ends when it is off, and a task of root's starts it", async () => {
  const { api, simulator } = await rawProxmox();
  expect(await api.task('POST', `${vm}/status/reboot`)).toBe('OK');
  const tasks = await api.get('/nodes/pve1/tasks', { source: 'all' });
  expect(tasks.map(({ type, user }) => `${type} ${user}`)).toEqual([
    'qmstart root@pam',
    'qmreboot slipway@pve',
  ]);
  expect(await api.finish(tasks[0].upid)).toBe('OK');
  expect(simulator.cleanups.stalled).toEqual([]);
});
