import { expect, test } from 'vitest';
import { rawProxmox } from '../../support/rawProxmox';

const vms = '/nodes/pve1/qemu';

test('a VM with a larger MTU than its bridge is created, and does not start', async () => {
  const { api, simulator } = await rawProxmox();
  const net0 = 'virtio,bridge=vmbr1,mtu=9000';
  expect(await api.task('POST', vms, { vmid: 500, net0 })).toBe('OK');
  expect(await api.task('POST', `${vms}/500/status/start`)).toContain("bridge MTU '1500'");

  simulator.state.host('pve1').interfaces.vmbr1 = { mtu: 9000, cidr: '198.51.100.5/24' };
  const bridges = await api.get('/nodes/pve1/network', { type: 'any_bridge' });
  expect(bridges.map(({ mtu, address }) => [mtu, address])).toEqual([
    [undefined, '192.0.2.221'],
    ['9000', '198.51.100.5'],
  ]);
  expect(await api.task('POST', `${vms}/500/status/start`)).toBe('OK');
});

test('without a quorum, reads work and writes to the cluster fail', async () => {
  const { api, simulator } = await rawProxmox();
  simulator.setQuorum(false);
  expect((await api.get('/cluster/status'))[0]).toMatchObject({ type: 'cluster', quorate: 0 });
  expect((await api.call('POST', vms, { vmid: 500 })).reason).toContain('no quorum');
  expect((await api.call('POST', '/pools', { poolid: 'lab' })).reason).toContain('no quorum');
  simulator.setQuorum(true);
  expect(await api.task('POST', vms, { vmid: 500 })).toBe('OK');
});

test('a storage can be listed as available while its content fails', async () => {
  const { api, simulator } = await rawProxmox();
  simulator.state.storage('shared').unreachableFrom = ['pve1'];
  const rows = await api.get('/cluster/resources', { type: 'storage' });
  expect(rows.find(({ id }) => id === 'storage/pve1/shared').status).toBe('available');
  expect((await api.call('GET', '/nodes/pve1/storage/shared/content')).status).toBe(500);
  expect((await api.call('GET', '/nodes/pve2/storage/shared/content')).status).toBe(200);
});

test('a VM takes the CPU models that are listed, and no other', async () => {
  const { api, simulator } = await rawProxmox();
  simulator.state.customCpuModels.push('lab');
  const names = (await api.get('/nodes/pve1/capabilities/qemu/cpu')).map(({ name }) => name);
  expect(names).toEqual(expect.arrayContaining(['host', 'x86-64-v3', 'custom-lab']));
  const statusFor = async (cpu) => (await api.call('PUT', `${vms}/100/config`, { cpu })).status;
  expect([await statusFor('custom-lab'), await statusFor('EPYC')]).toEqual([200, 200]);
  expect([await statusFor('custom-other'), await statusFor('Epyc')]).toEqual([400, 400]);
});

test('a host whose pvestatd hangs is unknown in the resource list, and still answers', async () => {
  const { api, simulator } = await rawProxmox();
  simulator.hangStatusDaemon('pve2');
  const rows = (await api.get('/cluster/resources')).filter(({ node }) => node === 'pve2');
  expect(new Set(rows.map(({ status }) => status))).toEqual(new Set(['unknown']));
  expect(await api.get('/cluster/status')).toContainEqual(
    expect.objectContaining({ name: 'pve2', online: 1 }),
  );
  expect((await api.get('/nodes/pve2/qemu/101/status/current')).status).toBe('running');
});

test("a task's log and exit status arrive as bytes", async () => {
  const { api, simulator } = await rawProxmox();
  simulator.addFault({ path: vms, effect: { kind: 'fail-task', message: 'é' } });
  const upid = await api.data('POST', vms, { vmid: 500 });
  expect(await api.finish(upid)).toBe('Ã©');
  expect(await api.get(`/nodes/pve1/tasks/${upid}/log`)).toEqual([{ n: 1, t: 'TASK ERROR: Ã©' }]);
});

test('a LINSTOR disk has its owner in the content list, and goes with its guest', async () => {
  const { api, simulator } = await rawProxmox();
  const settings = { id: 'linstor', type: 'drbd', content: ['images'], capacityBytes: 2 ** 40 };
  simulator.state.addStorage(settings);
  await api.task('POST', vms, { vmid: 507, scsi0: 'linstor:8' });
  const content = () => api.get('/nodes/pve2/storage/linstor/content');
  expect(await content()).toMatchObject([
    { vmid: 507, volid: expect.stringMatching(/^linstor:pm-[\da-f]{8}_507$/) },
  ]);
  simulator.changeGuest(507, { template: '1' });
  const linked = await api.call('POST', `${vms}/507/clone`, { newid: 508 });
  expect(linked.reason).toContain('Linked clone feature is not supported');
  await api.task('DELETE', `${vms}/507`);
  expect(await content()).toEqual([]);
});

test('at time scale 0, three reads of the resource list miss a change', async () => {
  const { api, simulator } = await rawProxmox();
  const listed = async (vmid) =>
    (await api.get('/cluster/resources', { type: 'vm' })).find((row) => row.vmid === vmid);
  await api.task('POST', `${vms}/100/status/stop`);
  const statuses = [];
  for (let read = 0; read < 4; read += 1) statuses.push((await listed(100)).status);
  expect(statuses).toEqual(['running', 'running', 'running', 'stopped']);

  await api.task('POST', vms, { vmid: 500, name: 'new', tags: 'seen' });
  expect(await listed(500)).toMatchObject({ status: 'unknown', tags: 'seen' });
  simulator.refreshResourceList();
  expect(await listed(500)).toMatchObject({ status: 'stopped', name: 'new' });
});
