import { expect, test, vi } from 'vitest';
import { rawProxmox } from '../../support/rawProxmox';

// It runs, and its disk is on ZFS.
const vm = '/nodes/pve2/qemu/101';
const replication = { id: '101-0', type: 'local', target: 'pve1' };

async function withStoppedVm(options) {
  const proxmox = await rawProxmox(options);
  proxmox.simulator.changeGuest(101, { protection: null });
  await proxmox.api.task('POST', `${vm}/status/stop`);
  return { ...proxmox, admin: proxmox.granted({ role: 'Administrator' }) };
}

test('purge takes a guest out of jobs, HA and rules, and removes what is left empty', async () => {
  const { admin, simulator } = await withStoppedVm();
  const job = (id, guests) =>
    admin.data('POST', '/cluster/backup', { id, schedule: 'daily', ...guests });
  await job('alone', { vmid: '101' });
  await job('both', { vmid: '100,101' });
  await job('others', { all: 1, exclude: '101' });
  await admin.data('POST', '/cluster/replication', replication);
  await admin.data('POST', '/cluster/ha/resources', { sid: 'vm:101', state: 'stopped' });
  const rule = { rule: 'home', type: 'node-affinity', resources: 'vm:101', nodes: 'pve2' };
  await admin.data('POST', '/cluster/ha/rules', rule);

  expect(await admin.task('DELETE', vm, { purge: 1 })).toBe('OK');
  const jobs = await admin.get('/cluster/backup');
  expect(jobs.map(({ id, vmid, exclude }) => [id, vmid, exclude])).toEqual([
    ['both', '100', undefined],
    ['others', undefined, undefined],
  ]);
  for (const path of ['replication', 'ha/resources', 'ha/rules']) {
    expect(await admin.get(`/cluster/${path}`)).toEqual([]);
  }
  expect(simulator.violations).toEqual([]);
});

test('without purge, HA and replication refuse a removal, and a backup job stays', async () => {
  const { admin } = await withStoppedVm();
  await admin.data('POST', '/cluster/backup', { id: 'job', schedule: 'daily', vmid: '101' });
  await admin.data('POST', '/cluster/replication', replication);
  await admin.data('POST', '/cluster/ha/resources', { sid: '101', state: 'ignored' });
  expect((await admin.call('DELETE', vm)).reason).toContain('used in HA resources');
  await admin.data('DELETE', '/cluster/ha/resources/vm:101');
  expect((await admin.call('DELETE', vm)).reason).toContain("replication job '101-0'");
  await admin.data('DELETE', '/cluster/replication/101-0', { force: 1 });
  expect(await admin.task('DELETE', vm)).toBe('OK');
  expect(await admin.get('/cluster/backup/job')).toMatchObject({ vmid: '101' });
});

test('permissions, pool and firewall go with a guest, and unreferenced disks only if asked', async () => {
  const { admin, granted, simulator } = await withStoppedVm();
  const owner = granted({ path: '/vms/101', role: 'PVEVMAdmin' });
  await admin.data('POST', '/pools', { poolid: 'lab' });
  await admin.data('PUT', '/pools', { poolid: 'lab', vms: '101' });
  await admin.data('POST', `${vm}/firewall/rules`, { type: 'in', action: 'ACCEPT' });
  expect(await owner.get(`${vm}/firewall/rules`)).toMatchObject([{ pos: 0, action: 'ACCEPT' }]);
  const spare = { vmid: 101, filename: 'vm-101-spare', size: '1G' };
  await admin.data('POST', '/nodes/pve2/storage/local-zfs/content', spare);
  const volumes = () => simulator.state.volumes.filter(({ vmid }) => vmid === 101);

  await admin.task('DELETE', vm);
  expect(volumes()).toMatchObject([{ volid: 'local-zfs:vm-101-spare' }]);
  await admin.task('POST', '/nodes/pve2/qemu', { vmid: 101 });
  expect((await owner.call('GET', `${vm}/config`)).status).toBe(403);
  expect(await admin.get(`${vm}/firewall/rules`)).toEqual([]);
  expect((await admin.get('/pools/lab')).members).toEqual([]);
  await admin.task('DELETE', vm, { 'destroy-unreferenced-disks': 1 });
  expect(volumes()).toEqual([]);
});

test('the power calls of an HA guest end before HA has acted', async () => {
  const { api, simulator } = await rawProxmox();
  await api.data('POST', '/cluster/ha/resources', { sid: 'vm:101' });
  simulator.haManager.delayMs = 60_000;
  const upid = await api.data('POST', `${vm}/status/stop`);
  expect([upid.split(':')[5], await api.finish(upid)]).toEqual(['hastop', 'OK']);
  const status = () => api.get(`${vm}/status/current`);
  expect(await status()).toMatchObject({ status: 'running', ha: { managed: 1, state: 'stopped' } });

  simulator.haManager.delayMs = undefined;
  await api.task('POST', `${vm}/status/stop`);
  await vi.waitFor(async () => expect((await status()).status).toBe('stopped'));
});

test.for([
  [8, 'Datastore.Allocate', 200],
  [9, 'VM.Replicate', 500],
])(
  'PVE %i asks %s to replicate, and answers %i for HA groups',
  async ([pve, privilege, status]) => {
    const { api, granted } = await rawProxmox({ pve });
    const add = (client, job) => client.call('POST', '/cluster/replication', job);
    expect((await add(granted({ role: 'PVEAuditor' }), replication)).reason).toContain(privilege);
    const allowed = granted({ privileges: [privilege] });
    expect((await add(allowed, replication)).status).toBe(200);
    const onLvm = { ...replication, id: '100-0', target: 'pve2' };
    expect((await add(allowed, onLvm)).reason).toContain('missing replicate feature');
    const group = { group: 'home', nodes: 'pve1' };
    expect((await api.call('POST', '/cluster/ha/groups', group)).status).toBe(status);
  },
);
