import { once } from 'node:events';
import { request } from 'node:http';
import { expect, test } from 'vitest';
import { startSimulator } from '../../../src/simulator/simulator';
import { rawProxmox } from '../../support/rawProxmox';

const guestRows = (api) => api.get('/cluster/resources', { type: 'vm' });
const guestRow = async (api, vmid) => (await guestRows(api)).find((row) => row.vmid === vmid);

test('the demo has its hosts, storages, bridges, mapping and template', async () => {
  const { api } = await rawProxmox();
  const column = async (path, key, params) =>
    (await api.get(path, params)).map((row) => row[key]).sort();
  expect(await column('/nodes', 'node')).toEqual(['pve1', 'pve2', 'pve3']);
  expect(await column('/nodes/pve3/storage', 'storage')).toEqual([
    'local',
    'local-lvm',
    'local-zfs',
    'shared',
  ]);
  expect(await column('/nodes/pve2/network', 'iface', { type: 'any_bridge' })).toEqual([
    'vmbr0',
    'vmbr1',
  ]);
  expect(await column('/cluster/mapping/pci', 'id')).toEqual(['igpu']);
  expect(await guestRow(api, 9000)).toMatchObject({
    name: 'ubuntu-24.04-cloud',
    template: 1,
    status: 'stopped',
  });
  expect(await api.get('/cluster/nextid')).toBe('107');
});

test.for([
  [8, 'iso,vztmpl,backup'],
  [9, 'iso,vztmpl,backup,import'],
])('a stock PVE %i is one empty host whose local storage takes %s', async ([pve, content]) => {
  const { api } = await rawProxmox({ pve, stock: true });
  expect(await api.get('/nodes')).toMatchObject([{ maxmem: 64 * 1024 ** 3 }]);
  expect(await api.get('/cluster/status')).toMatchObject([{ type: 'node', local: 1 }]);
  expect(await api.get('/storage')).toMatchObject([
    { storage: 'local', content },
    { storage: 'local-lvm' },
  ]);
  expect(await guestRows(api)).toEqual([]);
});

test('lists 10,000 guests on 32 hosts without booting any', { tags: ['e2e'] }, async () => {
  const { api, backend } = await rawProxmox({ hosts: 32, guests: 10_000 });
  const rows = await guestRows(api);
  expect(rows).toHaveLength(10_008);
  expect(new Set(rows.map((row) => row.node)).size).toBe(32);
  expect(backend.calls).toEqual([]);
});

test('names the option that is out of range', async () => {
  await expect(startSimulator({ hosts: 0 })).rejects.toThrow('number of hosts');
  await expect(startSimulator({ timeScale: NaN })).rejects.toThrow('time scale');
  await expect(startSimulator({ pve: 7 })).rejects.toThrow('8 or 9');
});

test('the resource list lags in name and status, but not in existence and tags', async () => {
  const { simulator, api } = await rawProxmox();
  const thaw = simulator.freezeResourceList();
  await api.task('POST', '/nodes/pve1/qemu', { vmid: 500, name: 'new', tags: 'a' });
  await api.task('POST', '/nodes/pve1/qemu/100/status/stop');
  expect(await guestRow(api, 500)).toEqual({
    id: 'qemu/500',
    vmid: 500,
    node: 'pve1',
    type: 'qemu',
    status: 'unknown',
    tags: 'a',
  });
  expect((await guestRow(api, 100)).status).toBe('running');
  thaw();
  expect((await guestRow(api, 500)).name).toBe('new');
  expect((await guestRow(api, 100)).status).toBe('stopped');
});

test('with modelled delays, the resource list catches up by itself', async () => {
  const { simulator, api } = await rawProxmox({ timeScale: 0.01 });
  simulator.changeGuest(100, { name: 'renamed' });
  await expect
    .poll(async () => (await guestRow(api, 100)).name, { timeout: 20_000 })
    .toBe('renamed');
});

test('an offline host answers 595, and two of three cost the quorum', async () => {
  const { simulator, api } = await rawProxmox();
  await simulator.setHostOnline('pve2', false);
  expect(await api.call('GET', '/nodes/pve2/qemu')).toMatchObject({ status: 595, text: '' });
  expect((await api.get('/nodes')).find((row) => row.node === 'pve2').status).toBe('offline');
  expect((await guestRow(api, 101)).status).toBe('unknown');
  await simulator.setHostOnline('pve3', false);
  expect((await api.call('POST', '/nodes/pve1/qemu', { vmid: 500 })).reason).toContain('no quorum');
});

test('containers have their own ways', async () => {
  const { simulator, api } = await rawProxmox();
  const container = '/nodes/pve3/lxc/102';
  simulator.changeGuest(102, { description: 'notes' });
  expect(await api.get(`${container}/config`)).toMatchObject({
    hostname: 'pihole',
    memory: 512,
    description: 'notes\n',
  });
  expect((await api.get(`${container}/interfaces`))[1].inet).toBe('192.0.2.22/24');
  expect((await api.call('POST', `${container}/status/start`)).reason).toBe(
    'CT 102 already running',
  );
  expect(await api.task('POST', `${container}/status/shutdown`)).toBe('OK');
  expect(await api.get(`${container}/interfaces`)).toBeNull();
  expect((await api.call('GET', '/nodes/pve3/qemu/102/config')).status).toBe(500);
});

test('the guest proxy joins a client to the backend, waking a foreign guest first', async () => {
  const { simulator, backend } = await rawProxmox();
  const tunnel = (path) =>
    once(request(simulator.env.SLIPWAY_GUEST_PROXY, { method: 'CONNECT', path }).end(), 'connect');
  const [accepted, socket] = await tunnel('192.0.2.20:7');
  socket.write('hello');
  expect([accepted.statusCode, String(await once(socket, 'data'))]).toEqual([200, 'hello']);
  expect(backend.calls).toMatchObject([
    ['start', { vmid: 100, preinstalledAddress: '192.0.2.20' }],
    ['dial', '192.0.2.20', 7],
  ]);
  expect((await tunnel('192.0.2.20:8'))[0].statusCode).toBe(502);
});

test("a foreign guest's agent answers the very first call, with the scripted guests", async () => {
  const { api } = await rawProxmox({ backend: undefined });
  const { result } = await api.get('/nodes/pve2/qemu/104/agent/network-get-interfaces');
  expect(JSON.stringify(result)).toContain('"192.0.2.24"');
});
