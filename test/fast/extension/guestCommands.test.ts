// The commands on guests, against the simulator, with a stand-in for VS Code's questions.
import { beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import * as vscode from 'vscode';
import { migrateGuest } from '../../../src/extension/commands/migrateGuest';
import { openConsole } from '../../../src/extension/commands/openConsole';
import * as power from '../../../src/extension/commands/power';
import * as snapshots from '../../../src/extension/commands/snapshots';
import { Connections } from '../../../src/extension/connections/connections';
import { httpProxySettings } from '../../../src/extension/connections/httpProxy';
import { AddressBook } from '../../../src/extension/inventory/addressBook';
import { Inventory } from '../../../src/extension/inventory/inventory';
import { argumentFrom } from '../../../src/extension/inventory/nodes';
import { ProxmoxReader } from '../../../src/extension/inventory/reader';
import { OpenTerminals } from '../../../src/extension/terminals/openTerminals';
import { matchesFilter } from '../../../src/extension/tree/filter';
import { describeUnheard, readNetworkFacts } from '../../../src/operations/preview/networkFacts';
import * as migrate from '../../../src/proxmox/migrate';
import { createSnapshot } from '../../../src/proxmox/snapshots';
import { startSimulator } from '../../../src/simulator/simulator';
import { overrideProxy, proxyOverrideVariables } from '../../../src/support/proxyOverrides';
import { failureOf } from '../net/servers';

/** What was shown, and what the user does: `picks` are labels, and each dialog is confirmed. */
const user = vi.hoisted(() => ({}));

vi.mock('vscode', () => {
  const tell = async (text) => void user.messages.push(text);
  async function showWarningMessage(text, options, button) {
    if (!options?.modal) return tell(text);
    user.dialogs.push(`${text}\n${options.detail}`);
    await user.beforeConfirming?.();
    return button;
  }
  async function showQuickPick(items, { canPickMany, placeHolder }) {
    user.lists.push({ placeHolder, items });
    const wanted = [user.picks.shift()].flat();
    const chosen = items.filter(({ label }) => wanted.includes(label));
    return canPickMany ? chosen : chosen[0];
  }
  return {
    ThemeIcon: class {},
    EventEmitter: class {
      fire() {}
    },
    ProgressLocation: {},
    workspace: { getConfiguration: () => new Map(Object.entries(user.settings)) },
    window: {
      showWarningMessage,
      showQuickPick,
      showInformationMessage: tell,
      showErrorMessage: tell,
      withProgress() {},
      onDidCloseTerminal: () => ({ dispose() {} }),
      createTerminal: vi.fn(() => ({ show() {}, dispose() {} })),
    },
  };
});

beforeEach(() => {
  Object.assign(user, { messages: [], dialogs: [], lists: [], picks: [], beforeConfirming: null });
});

async function start() {
  const proxmox = await startSimulator({ timeScale: 0 });
  const connections = new Connections({ list: () => [] }, {});
  const connection = connections.addDemo(proxmox.env);
  const reader = new ProxmoxReader(connections);
  const inventory = new Inventory((each) => reader.resources(each));
  const terminals = new OpenTerminals(connections);
  onTestFinished(async () => {
    terminals.dispose();
    connections.dispose();
    await proxmox.close();
    expect(proxmox.violations).toEqual([]);
  });
  const log = { info() {}, warn() {}, error() {} };
  const services = { connections, inventory, terminals, log, view: { selection: () => [] } };
  const listed = () => inventory.snapshotOf(connection).resources;
  const shown = (vmid) => listed().guests.find((guest) => guest.vmid === vmid);
  async function rows(...vmids) {
    proxmox.refreshResourceList();
    await inventory.refresh(connection);
    return vmids.map((vmid) => ({ kind: 'guest', connection, guest: shown(vmid) }));
  }
  const { client } = await connections.session(connection);
  const guest = (vmid) => proxmox.state.guests.get(vmid);
  const ref = (vmid) => ({ vmid, host: guest(vmid).host, type: guest(vmid).kind });
  const runs = (...vmids) => vmids.map((vmid) => guest(vmid).startedAt !== undefined);
  return { proxmox, services, connection, reader, client, rows, listed, shown, guest, ref, runs };
}

describe('power', () => {
  test('goes to those of a range of rows that it fits', async () => {
    const { services, rows, runs } = await start();
    const [nas, pihole, stopped] = await rows(101, 102, 105);
    const host = { kind: 'host' };
    await power.shutDownGuest(services, argumentFrom([host, [nas, host, pihole, stopped]]));
    expect(user.dialogs).toEqual([expect.stringMatching(/^Shut Down 2 guests/)]);
    expect(runs(101, 102)).toEqual([false, false]);
  });

  test('asks again when some selected rows were being redrawn', async () => {
    const { services, rows, runs } = await start();
    const [nas] = await rows(101);
    user.picks = [['nas', 'gitea']];
    await power.stopGuest(services, argumentFrom([nas, [nas, undefined]]));
    expect(user.lists[0].placeHolder).toContain('The view was refreshing');
    expect(runs(101, 104)).toEqual([false, false]);
  });

  test.each(['paused', 'io-error', 'suspended'])('resumes a VM that is %s', async (pause) => {
    const { services, rows, guest, shown } = await start();
    guest(104).pause = pause;
    const paused = await rows(104);
    expect(shown(104).status).toBe(pause);
    for (const command of [power.startGuest, power.shutDownGuest, power.rebootGuest]) {
      await expect(command(services, paused)).rejects.toThrow(
        'does not apply to any selected guest',
      );
    }
    await power.resumeGuest(services, paused);
    expect([guest(104).pause, shown(104).status]).toEqual([undefined, 'running']);
  });

  test('says that a VM on a full storage is paused again', async () => {
    const { proxmox, services, rows, guest } = await start();
    guest(104).pause = 'io-error';
    proxmox.state.storageOf('pve2', guest(104).config.scsi0).capacityBytes = 0;
    await expect(power.resumeGuest(services, await rows(104))).rejects.toThrow('Free some space');
  });

  test('follows a guest that migrates while the question is open', async () => {
    const { services, rows, client, ref, runs } = await start();
    user.beforeConfirming = () =>
      migrate.migrateGuest(client, ref(104), { target: 'pve3', online: true });
    await power.shutDownGuest(services, await rows(104));
    expect(runs(104)).toEqual([false]);
  });

  test('waits for a migration that is under way', async () => {
    const { proxmox, services, rows, guest, runs } = await start();
    const gitea = await rows(104);
    proxmox.changeGuest(104, { lock: 'migrate' });
    const stopping = power.stopGuest(services, gitea);
    const looks = () => proxmox.requests.filter(({ path }) => path.endsWith('104/config')).length;
    await expect.poll(looks).toBeGreaterThan(1);
    guest(104).host = 'pve3';
    proxmox.changeGuest(104, { lock: null });
    await stopping;
    expect(runs(104)).toEqual([false]);
  });

  test('leaves alone another guest that has taken the VMID meanwhile', async () => {
    const { proxmox, services, rows, runs } = await start();
    user.beforeConfirming = () => proxmox.changeGuest(104, { name: 'theirs' });
    await expect(power.stopGuest(services, await rows(104))).rejects.toThrow('no longer gitea');
    expect(runs(104)).toEqual([true]);
  });

  test('reports no failure of a Shut Down that a Stop has overruled', async () => {
    const { proxmox, services, rows, guest, runs } = await start();
    guest(104).ignoresShutdown = true;
    const gitea = await rows(104);
    const shutdown = power.shutDownGuest(services, gitea);
    await expect.poll(() => proxmox.state.tasks.newestFirst()).toHaveLength(1);
    await Promise.all([shutdown, power.stopGuest(services, gitea)]);
    expect(runs(104)).toEqual([false]);
  });

  test.each([
    ['after its reply', undefined, /reachable again. Shutting down gitea \(104\) succeeded/],
    ['before its reply', { kind: 'drop-reply' }, /reachable again.* succeeded/],
    ['and it fails', { kind: 'fail-task', message: 'no luck' }, /failed.*no luck/],
  ])(
    'is unknown while Proxmox is silent %s, and then told',
    { tags: ['e2e'] },
    async (_, effect, outcome) => {
      const { proxmox, services, rows } = await start();
      if (effect) proxmox.addFault({ path: /shutdown$/, effect });
      const silent = { kind: 'status', status: 595, when: 'before' };
      const silence = proxmox.addFault({ path: /\/tasks/, times: Infinity, effect: silent });
      const ended = power
        .shutDownGuest(services, await rows(104))
        .catch(({ message }) => user.messages.push(message));
      await expect.poll(() => user.messages[0], { timeout: 20_000 }).toContain('not known yet');
      silence.remove();
      await ended;
      expect(user.messages.slice(1)).toEqual([expect.stringMatching(outcome)]);
    },
  );
});

test('snapshots are listed, rolled back to and deleted', async () => {
  const { services, rows, client, ref, guest, proxmox, runs } = await start();
  for (const name of ['one', 'two', 'three']) await createSnapshot(client, ref(102), { name });
  const { cores } = guest(102).config;
  proxmox.changeGuest(102, { cores: '7' });
  const pihole = await rows(102);
  user.picks = ['three', 'Roll Back', 'one', 'Delete', ['two', 'three']];
  await snapshots.showSnapshots(services, pihole);
  expect(user.lists[0].items.map(({ label }) => label)).toEqual(['three', 'two', 'one']);
  expect(user.lists[0].items[0].description).toContain('parent of the current state');
  expect([guest(102).config.cores, ...runs(102)]).toEqual([cores, true]);

  await snapshots.showSnapshots(services, pihole);
  expect([...guest(102).snapshots.keys()]).toEqual(['two', 'three']);
  proxmox.addFault({ method: 'DELETE', path: /three$/, effect: { kind: 'drop-reply' } });
  await snapshots.deleteSnapshots(services, pihole);
  expect(user.dialogs.at(-1)).toMatch(/^Delete the snapshots three and two of pihole \(102\)\?/);
  expect(guest(102).snapshots.size).toBe(0);
});

describe('Migrate', () => {
  const addVm = (proxmox, settings) => proxmox.addGuest({ vmid: 900, name: 'vm', ...settings });
  const addVolume = (proxmox, storage, name, details) =>
    proxmox.state.storage(storage).put('pve1', name, { sizeBytes: 1, usedBytes: 1, ...details })
      .volid;
  const snapshot = ({ client, ref }) => createSnapshot(client, ref(900), { name: 'before' });
  const withDisk =
    (slot, storage, name, details, options = '') =>
    ({ proxmox }) =>
      proxmox.changeGuest(900, { [slot]: addVolume(proxmox, storage, name, details) + options });
  const image = { content: 'images', format: 'raw' };
  const base = 'local-zfs:base-9000-disk-0';

  test.each([
    ['a snapshot', {}, snapshot, /snapshots on local-lvm. Delete "before" first\./],
    ['a snapshot on ZFS', { storage: 'local-zfs' }, snapshot, /or shut the VM down/],
    ['a snapshot while off', { running: false }, snapshot, /Delete "before" first/],
    ["a container's snapshot", { kind: 'lxc' }, snapshot, /Delete "before" first/],
    ['a device', { config: { usb0: 'host=1a86:55d4' } }, undefined, /uses usb0 on its host/],
    ['a mapped device', { config: { hostpci0: 'mapping=igpu' } }, undefined, /Shut the VM down/],
    [
      'an ISO',
      {},
      withDisk('ide2', 'local', 'iso/a.iso', { content: 'iso' }, ',media=cdrom'),
      /local ISO/,
    ],
    [
      'a CSI volume',
      {},
      withDisk('scsi1', 'local-lvm', 'vm-9999-pvc-1', { ...image, vmid: 9999 }),
      /drain the node/,
    ],
    [
      'a linked clone',
      {},
      withDisk('scsi1', 'local-zfs', 'base-9000-disk-0/vm-900-disk-1', {
        ...image,
        vmid: 900,
        base,
      }),
      /linked clone/,
    ],
  ])(
    'names %s before any question, as Proxmox would refuse it',
    async (_, settings, add, cause) => {
      const world = await start();
      const { startedAt } = addVm(world.proxmox, settings);
      await add?.(world);
      await expect(migrateGuest(world.services, await world.rows(900))).rejects.toThrow(cause);
      expect([user.lists, user.dialogs]).toEqual([[], []]);
      const migration = { target: 'pve2', online: startedAt !== undefined };
      const refusal = await failureOf(
        migrate.migrateGuest(world.client, world.ref(900), migration),
      );
      expect(refusal.message).toContain('migration aborted: ');
    },
  );

  test.each([
    ['on shared storage', { storage: 'shared' }, 'No disk has to be copied'],
    ['on ZFS while off', { storage: 'local-zfs', running: false }, '32 GiB of local disks'],
  ])('moves a guest with a snapshot %s', async (_, settings, consequence) => {
    const world = await start();
    addVm(world.proxmox, settings);
    await snapshot(world);
    user.picks = ['pve2'];
    await migrateGuest(world.services, await world.rows(900));
    expect(user.dialogs[0]).toContain(consequence);
    expect(world.guest(900).host).toBe('pve2');
  });

  test('offers only hosts that can take a guest, moves a paused one, and names who stays', async () => {
    const { proxmox, services, rows, guest } = await start();
    addVm(proxmox, { storage: 'local-zfs' }).pause = 'paused';
    proxmox.state.storage('local-zfs').hosts = ['pve1', 'pve3'];
    proxmox.changeGuest(100, { usb0: 'host=1a86:55d4' });
    user.picks = ['pve3'];
    await migrateGuest(services, await rows(100, 900));
    expect(user.lists[0].items.map(({ label }) => label)).toEqual(['pve3']);
    expect(user.dialogs[0]).toMatch(/^Migrate vm \(900\)\?\nhome-assistant \(100\) cannot be/);
    expect([guest(100).host, guest(900).host]).toEqual(['pve1', 'pve3']);
  });
});

test('a double click opens one console', async () => {
  const { proxmox, services, rows } = await start();
  const gitea = await rows(104);
  await Promise.all([openConsole(services, gitea), openConsole(services, gitea)]);
  expect(vscode.window.createTerminal).toHaveBeenCalledTimes(1);
  expect(proxmox.consoles.sessions).toHaveLength(1);
});

test('what is on a host that has just died is not shown as running', async () => {
  const { proxmox, rows, shown, listed } = await start();
  await proxmox.setHostOnline('pve2', false, { justNow: true });
  await rows();
  expect([shown(104).status, shown(100).status]).toEqual(['unknown', 'running']);
  expect(listed().storages.filter(({ host, available }) => host === 'pve2' && available)).toEqual(
    [],
  );
});

test("the filter matches a #tag, and a stopped guest's address", async () => {
  const { rows, listed, reader, connection } = await start();
  await rows();
  const book = new AddressBook((each, guest) => reader.addresses(each, guest));
  await book.fill(connection, listed().guests, () => true);
  const found = (filter) =>
    listed()
      .guests.filter((guest) => matchesFilter(filter)(guest, book.known(connection, guest)))
      .map(({ name }) => name);
  expect(['#network', '#pihole', '192.0.2.26'].map(found)).toEqual([
    ['pihole', 'unifi'],
    [],
    ['unifi'],
  ]);
});

test("New Cluster asks a host's agents one at a time, and hears those behind silent ones", async () => {
  const { proxmox, client } = await start();
  const dhcp = { ipconfig0: 'ip=dhcp' };
  for (const vmid of [900, 901, 902])
    proxmox.addGuest({ vmid, name: `silent-${vmid}`, config: dhcp });
  proxmox.addGuest({ vmid: 903, name: 'leased', config: dhcp });
  const get = client.get.bind(client);
  const asked = { now: 0, most: 0 };
  vi.spyOn(client, 'get').mockImplementation(async (path, ...rest) => {
    if (!/pve1.*\/agent\//.test(path)) return get(path, ...rest);
    asked.most = Math.max(asked.most, ++asked.now);
    const reply = await get(path, ...rest).finally(() => asked.now--);
    if (/90[012]/.test(path)) throw new Error('QEMU guest agent is not running');
    return reply;
  });
  const { holders, unheard } = await readNetworkFacts(client);
  expect([...holders.values()]).toContain('guest 903 on pve1');
  expect(asked.most).toBe(1);
  const ours = (vmids) => vmids.filter((vmid) => vmid >= 900);
  expect(ours(unheard)).toEqual([900, 901, 902]);
  expect(describeUnheard([900, 901])).toBe(
    'The addresses of guests 900 and 901 could not be read.',
  );

  const hurried = await readNetworkFacts(client, undefined, { hostTimeMs: 0 });
  expect(ours(hurried.unheard)).toEqual([900, 901, 902, 903]);
});

test("VS Code's proxy settings reach the programs that download, unless they are off", () => {
  overrideProxy(httpProxySettings);
  onTestFinished(() => overrideProxy(() => ({})));
  user.settings = { proxy: ' http://127.0.0.1:3128 ', noProxy: ['a.test', 7, '.b.test'] };
  expect(proxyOverrideVariables()).toMatchObject({
    HTTPS_PROXY: 'http://127.0.0.1:3128',
    NO_PROXY: 'a.test,.b.test',
  });
  for (user.settings of [
    { ...user.settings, proxySupport: 'off' },
    { proxy: '', noProxy: [] },
  ]) {
    expect(proxyOverrideVariables()).toEqual({});
  }
});
