import { expect, test, vi } from 'vitest';
import { Inventory } from '../../../src/extension/inventory/inventory';
import { ChangedCertificateError } from '../../../src/net/tls';
import { ProxmoxError } from '../../../src/proxmox/errors';
import { CancelledError } from '../../../src/support/errors';

const RACK = { id: '1', name: 'rack', endpoint: 'https://127.0.0.2:8006' };
const resources = { hosts: [], guests: [], storages: [], pools: [] };

test('reads that overlap share one request', async () => {
  const read = vi.fn(async () => ({ resources }));
  const inventory = new Inventory(read);
  await Promise.all([inventory.poll(RACK), inventory.refresh(RACK)]);
  expect(read).toHaveBeenCalledTimes(1);
  expect(inventory.snapshotOf(RACK)).toEqual({ resources });
});

test.each([
  new ProxmoxError('a refused login', 401, ''),
  new ChangedCertificateError('a changed certificate', 'AB', {}),
  new CancelledError(),
])('after "$message" only the user tries again, and no old rows stay', async (error) => {
  const read = vi.fn().mockResolvedValueOnce({ resources }).mockRejectedValue(error);
  const inventory = new Inventory(read);
  for (let poll = 0; poll < 20; poll++) await inventory.poll(RACK);
  expect(read).toHaveBeenCalledTimes(2);
  expect(inventory.snapshotOf(RACK)).toEqual({ error });

  read.mockResolvedValue({ resources });
  await inventory.refresh(RACK);
  expect(inventory.snapshotOf(RACK)).toEqual({ resources });
});

test('other failures double the wait, up to eight polls, and keep the last rows', async () => {
  const error = new ProxmoxError('broken', 500, '');
  const read = vi.fn().mockResolvedValueOnce({ resources });
  const inventory = new Inventory(read);
  await inventory.poll(RACK);
  const readAt = [];
  for (let poll = 0; poll < 32; poll++) {
    read.mockImplementation(() => Promise.reject((readAt.push(poll), error)));
    await inventory.poll(RACK);
  }
  expect(readAt).toEqual([0, 1, 3, 7, 15, 23, 31]);
  expect(inventory.snapshotOf(RACK)).toEqual({ error, last: resources });
});

test("an answer to a session that has ended is not shown as the new one's", async () => {
  const inventory = new Inventory(() => Promise.reject(new CancelledError()));
  const reading = inventory.refresh(RACK);
  inventory.forget(RACK.id);
  await reading;
  expect(inventory.snapshotOf(RACK)).toBeUndefined();
});

test("a guest shows its new status while Proxmox's list lags, and no longer", async () => {
  let listed = 'stopped';
  const guest = () => ({ vmid: 100, status: listed });
  const inventory = new Inventory(async () => ({ resources: { ...resources, guests: [guest()] } }));
  const shown = async () => {
    await inventory.refresh(RACK);
    return inventory.snapshotOf(RACK).resources.guests[0].status;
  };
  await inventory.whileWorking(RACK, guest(), 'starting', async () => {
    expect(inventory.workOn(RACK, guest())).toBe('starting');
    return 'running';
  });
  expect(inventory.workOn(RACK, guest())).toBeUndefined();
  expect(await shown()).toBe('running');
  listed = 'running';
  await shown();
  listed = 'stopped';
  expect(await shown()).toBe('stopped');
});
