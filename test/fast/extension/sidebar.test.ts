import { expect, onTestFinished, test, vi } from 'vitest';
import { Connections } from '../../../src/extension/connections/connections';
import { ConnectionStore } from '../../../src/extension/connections/store';
import { AddressBook } from '../../../src/extension/inventory/addressBook';
import { ClusterDirectory } from '../../../src/extension/inventory/clusterDirectory';
import { Inventory } from '../../../src/extension/inventory/inventory';
import { guestKey } from '../../../src/extension/inventory/nodes';
import { ProxmoxReader } from '../../../src/extension/inventory/reader';
import { layOut } from '../../../src/extension/tree/layout';
import { startSimulator } from '../../../src/simulator/simulator';

const RACK = { id: '1', name: 'rack', endpoint: 'https://127.0.0.2:8006' };

async function connect(options) {
  const proxmox = await startSimulator({ timeScale: 0, ...options });
  onTestFinished(() => proxmox.close());
  const kept = new Map();
  const store = new ConnectionStore(
    { get: (key) => kept.get(key), update: async (key, value) => void kept.set(key, value) },
    { get: async () => proxmox.env.PROXMOX_VE_API_TOKEN, store: async () => {} },
  );
  const connections = new Connections(store, {});
  onTestFinished(() => connections.dispose());
  const { PROXMOX_VE_ENDPOINT: endpoint, PROXMOX_VE_FINGERPRINT: fingerprint } = proxmox.env;
  const login = { kind: 'token', user: 'slipway@pve!demo' };
  const connection = await connections.add({ name: 'rack', endpoint, fingerprint, login }, '');
  return { proxmox, connections, connection, reader: new ProxmoxReader(connections) };
}

function rowsBelow(rows) {
  return rows.flatMap((row) => [row, ...rowsBelow(row.children?.() ?? [])]);
}

test(
  'with 10,000 guests on 32 hosts, a refresh of both views is at most 3 requests',
  { tags: ['e2e'], timeout: 120_000 },
  async () => {
    const { proxmox, connections, connection, reader } = await connect({
      hosts: 32,
      guests: 10_000,
    });
    const inventory = new Inventory((each) => reader.resources(each));
    const addresses = new AddressBook((each, guest) => reader.addresses(each, guest));
    const clusters = new ClusterDirectory(reader);
    async function requestsOfRefresh() {
      const before = proxmox.requests.length;
      await inventory.refresh(connection);
      const { resources } = inventory.snapshotOf(connection);
      await addresses.fill(connection, resources.guests, () => true);
      await clusters.update(connection, resources, []);
      return proxmox.requests.length - before;
    }
    expect([await requestsOfRefresh(), await requestsOfRefresh()]).toEqual([3, 1]);
    expect(connections.stored(connection).peers).toHaveLength(31);

    const { resources } = inventory.snapshotOf(connection);
    expect(resources.guests.length).toBeGreaterThan(10_000);
    for (const grouping of ['host', 'pool', 'tag']) {
      const top = layOut(connection, resources, { grouping, filter: '', addressesOf: () => [] });
      const rows = rowsBelow(top);
      const guests = rows.filter(({ kind }) => kind === 'guest');
      const ids = guests.map(({ guest, scope = '' }) => guestKey(connection, guest) + scope);
      expect(new Set(guests.map(({ guest }) => guest.vmid)).size).toBe(resources.guests.length);
      expect(new Set(ids).size).toBe(ids.length);
      expect(rows.filter((row) => row.isOpen || row.children?.().length > 501)).toEqual([]);
    }
  },
);

test('addresses are kept until the guest changes, and a failure is not repeated', async () => {
  const read = vi.fn().mockResolvedValueOnce(['192.0.2.9']).mockRejectedValue(new Error('403'));
  const book = new AddressBook(read);
  const guest = { vmid: 100, name: 'a', host: 'pve1', status: 'running' };
  const other = { ...guest, name: 'b' };
  for (const each of [guest, guest]) await book.fill(RACK, [each], () => true);
  expect([book.known(RACK, guest), book.known(RACK, other)]).toEqual([['192.0.2.9'], []]);
  for (const each of [other, other]) await book.fill(RACK, [each], () => true);
  expect(read).toHaveBeenCalledTimes(2);
});

test('readiness is asked again when a machine changes or on request, never during a run', async () => {
  const guest = { vmid: 100, status: 'running' };
  const readiness = vi.fn(async () => ({ state: 'ready', machines: [], notes: [] }));
  const find = async () => [{ name: 'lab', machines: [{ guest: { ...guest } }] }];
  const directory = new ClusterDirectory({ clusters: find, readiness });
  const asksOf = async (busy = []) => {
    readiness.mockClear();
    await directory.update(RACK, {}, busy);
    return readiness.mock.calls.length;
  };
  expect([await asksOf(), await asksOf()]).toEqual([1, 0]);
  guest.status = 'stopped';
  expect(await asksOf(['lab'])).toBe(0);
  expect(directory.clustersOn(RACK)[0].readiness).toBeUndefined();
  expect(await asksOf()).toBe(1);
  directory.expire();
  expect(await asksOf()).toBe(1);
  expect(readiness.mock.calls[0][2]).toBe(0);
  directory.expireComparisons();
  expect(await asksOf()).toBe(1);
  expect(readiness.mock.calls[0][2]).toBeGreaterThan(0);
});

test('a refresh reads the records again, and so does a version that they lack', async () => {
  const clusters = vi.fn(async () => [{ name: 'lab', version: 'v1', machines: [] }]);
  const readiness = async () => ({ state: 'ready', version: 'v2', machines: [], notes: [] });
  const directory = new ClusterDirectory({ clusters, readiness });
  await directory.update(RACK, {}, []);
  expect(directory.clustersOn(RACK)[0].version).toBe('v2');
  await directory.update(RACK, {}, []);
  await directory.update(RACK, {}, []);
  directory.expire();
  await directory.update(RACK, {}, []);
  expect(clusters.mock.calls.map(([, , afresh]) => afresh === true)).toEqual([
    false,
    true,
    false,
    true,
  ]);
});
