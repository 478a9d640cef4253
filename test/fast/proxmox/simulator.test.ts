import { describe, expect, it } from 'vitest';
import { getVersion, isVmidFree, listResources, nextVmid } from '../../../src/proxmox/cluster';
import * as errors from '../../../src/proxmox/errors';
import * as guests from '../../../src/proxmox/guests';
import { listBridges } from '../../../src/proxmox/network';
import { getPermissions } from '../../../src/proxmox/permissions';
import * as storage from '../../../src/proxmox/storage';
import { failureOf } from '../net/servers';
import { isoBytes, simulated } from './simulated';

const vm = { host: 'pve2', type: 'qemu', vmid: 500 };
const container = { host: 'pve1', type: 'lxc', vmid: 501 };
const place = { host: 'pve2', storage: 'local' };
const iso = { ...place, content: 'iso', filename: 'boot.iso', read: () => isoBytes };

/** Every kind of write, each with a check of what it did. */
async function liveOneLife({ simulator, client, image }, beforeWrite = () => {}) {
  const write = (action, ...details) => {
    beforeWrite();
    return action(client, ...details);
  };
  const volids = async (name) =>
    (await storage.listVolumes(client, 'pve2', name)).map(({ volid }) => volid);
  const volumesBefore = await volids('local-lvm');

  await write(storage.enableContent, 'local', 'snippets');
  const source = await write(storage.downloadUrl, { ...image, ...place, storage: 'shared' });
  const boot = await write(storage.uploadFile, iso);
  expect(await volids('local')).toContain(boot);

  const description = 'Ours; ü & "more"\nsecond line\n';
  const scsi0 = `local-lvm:0,import-from=${source}`;
  await write(guests.createVm, 'pve2', 500, { description, scsi0, scsi1: `${boot},media=cdrom` });
  await write(guests.resizeDisk, vm, 'scsi0', 20);
  await write(guests.updateConfig, vm, { scsi2: 'local-lvm:1', tags: 'B;a', onboot: true });
  const config = await guests.getConfig(client, vm);
  expect(config).toMatchObject({ description: description.trimEnd(), tags: 'a;b', onboot: '1' });
  expect(config.scsi0).toContain('size=20G');
  expect(await volids('local-lvm')).toHaveLength(volumesBefore.length + 2);

  await write(guests.changePower, vm, 'start');
  expect((await guests.getStatus(client, vm)).status).toBe('running');
  await write(guests.changePower, vm, 'stop');
  await write(guests.destroyGuest, vm);
  await write(storage.deleteVolume, 'pve2', boot);
  expect(await isVmidFree(client, 500)).toBe(true);
  expect(await volids('local-lvm')).toEqual(volumesBefore);
  expect(await volids('local')).not.toContain(boot);

  simulator.addGuest({ vmid: 501, name: 'box', kind: 'lxc' });
  await write(guests.changePower, container, 'reboot');
  await write(guests.changePower, container, 'shutdown');
  await write(guests.destroyGuest, container);
  expect(await isVmidFree(client, 501)).toBe(true);
}

const WRITES_IN_A_LIFE = 13;
const countWrites = ({ requests }) => requests.filter(({ method }) => method !== 'GET').length;

/** Strikes the next write, whatever its method. */
function strikeEachWrite(simulator, effect) {
  let armed = [];
  const struck = [];
  const beforeWrite = () => {
    armed.forEach((fault) => fault.remove());
    armed = ['POST', 'PUT', 'DELETE'].map((method) =>
      simulator.addFault({ method, path: /./, effect }),
    );
    struck.push(...armed);
  };
  return { beforeWrite, hits: () => struck.reduce((sum, fault) => sum + fault.hits, 0) };
}

describe.each([8, 9])('on Proxmox VE %i', (pve) => {
  it('reads the cluster', async () => {
    const { client } = await simulated({ pve });
    expect((await getVersion(client)).major).toBe(pve);
    const resources = await listResources(client);
    expect(resources.hosts.map(({ name }) => name)).toEqual(['pve1', 'pve2', 'pve3']);
    expect(resources.guests.at(-1)).toMatchObject({ vmid: 9000, template: true, type: 'qemu' });
    const names = (list) => list.map(({ name, shared, available }) => [name, shared, available]);
    const listed = resources.storages.filter(({ host }) => host === 'pve2');
    expect(names(await storage.listHostStorages(client, 'pve2'))).toEqual(names(listed));
    expect(names(listed)).toContainEqual(['shared', true, true]);
    expect(await listBridges(client, 'pve2')).toEqual(['vmbr0', 'vmbr1']);
    expect(await isVmidFree(client, await nextVmid(client))).toBe(true);
    expect(await isVmidFree(client, 100)).toBe(false);
    const permissions = await getPermissions(client);
    expect(permissions.has('VM.Allocate', '/vms/500')).toBe(true);
    expect(permissions.has('Datastore.AllocateSpace', '/storage/local-lvm')).toBe(true);
  });

  it.each([
    ['every reply arrives', undefined],
    ['every reply is dropped', { kind: 'drop-reply' }],
    ['every write runs but answers 596', { kind: 'status', status: 596, when: 'after' }],
  ])('sends each write once when %s', async (_, effect) => {
    const world = await simulated({ pve });
    const faults = effect && strikeEachWrite(world.simulator, effect);
    await liveOneLife(world, faults?.beforeWrite);
    expect(countWrites(world.simulator)).toBe(WRITES_IN_A_LIFE);
    if (faults) expect(faults.hits()).toBe(WRITES_IN_A_LIFE);
  });

  it('sends each write again after a lock time-out', { tags: ['e2e'] }, async () => {
    const world = await simulated({ pve });
    const message = "can't lock file '/var/lock/x' - got timeout";
    const effect = { kind: 'status', status: 500, when: 'before', message };
    await liveOneLife(world, strikeEachWrite(world.simulator, effect).beforeWrite);
    expect(countWrites(world.simulator)).toBe(2 * WRITES_IN_A_LIFE);
  });

  it('sends again the writes that never ran', { tags: ['e2e'] }, async () => {
    const { simulator, client, image } = await simulated({ pve });
    for (const vmid of [510, 511, 512, 513])
      simulator.addGuest({ vmid, name: 'x', running: false });
    const guest = (vmid) => ({ host: 'pve1', type: 'qemu', vmid });
    const effect = { kind: 'status', status: 595, when: 'before' };
    const faults = [
      ['POST', /qemu$/],
      ['POST', /upload$/],
      ['POST', /download-url$/],
      ['POST', /510.config$/],
      ['PUT', /511.resize$/],
      ['POST', /512.status/],
      ['DELETE', /513$/],
    ].map(([method, path]) => simulator.addFault({ method, path, effect }));
    await Promise.all([
      guests.createVm(client, 'pve2', 500, { description: 'ours' }),
      storage.uploadFile(client, iso),
      storage.downloadUrl(client, { ...image, ...place, storage: 'shared' }),
      guests.updateConfig(client, guest(510), { cores: 7 }),
      guests.resizeDisk(client, guest(511), 'scsi0', 40),
      guests.changePower(client, guest(512), 'start'),
      guests.destroyGuest(client, guest(513)),
    ]);
    expect(faults.map(({ hits }) => hits)).toEqual(faults.map(() => 1));
    expect(countWrites(simulator)).toBe(2 * faults.length);
  });

  it('waits out a locked storage', { tags: ['e2e'] }, async () => {
    const { simulator, client } = await simulated({ pve });
    const release = await simulator.holdStorageLock('pve2', 'local-lvm');
    const onLog = (line) => line.includes('to release a lock') && release();
    await guests.createVm(client, 'pve2', 500, { scsi0: 'local-lvm:4' }, { onLog });
    expect(countWrites(simulator)).toBe(2);
    const volumes = await storage.listVolumes(client, 'pve2', 'local-lvm', 'images');
    expect(volumes.filter(({ vmid }) => vmid === 500)).toHaveLength(1);
  });

  it('tells the kinds of failure apart', async () => {
    const { simulator, client, withToken, image } = await simulated({ pve });
    const foreign = { host: 'pve1', type: 'qemu', vmid: 100 };
    const auditor = withToken(simulator.tokenWith({ role: 'PVEAuditor' }));
    const kinds = ['isMissing', 'isVmidTaken', 'isStaleDigest', 'isForbidden', 'isLockTimeout'];
    const kindsOf = async (call) => {
      const error = await failureOf(call);
      return kinds.filter((kind) => errors[kind](error));
    };
    const stale = { cores: 1, digest: '0'.repeat(40) };
    expect(await kindsOf(guests.getConfig(client, vm))).toEqual(['isMissing']);
    expect(await kindsOf(storage.listVolumes(client, 'pve1', 'nope'))).toEqual(['isMissing']);
    expect(await kindsOf(guests.createVm(client, 'pve2', 100, {}))).toEqual(['isVmidTaken']);
    expect(await kindsOf(guests.createVm(client, 'pve2', 102, {}))).toEqual(['isVmidTaken']);
    expect(await kindsOf(guests.updateConfig(client, foreign, stale))).toEqual(['isStaleDigest']);
    expect(await kindsOf(guests.changePower(auditor, foreign, 'stop'))).toEqual(['isForbidden']);

    const checksum = { algorithm: 'sha512', value: '0'.repeat(128) };
    const download = { ...image, ...place, storage: 'shared', checksum };
    const error = await failureOf(storage.downloadUrl(client, download));
    expect(error).toBeInstanceOf(errors.TaskFailedError);
    expect(error.message).toMatch(/on pve2 failed: checksum mismatch/);
    expect(error.evidence).toContain(image.url);
  });

  it('does not mind a guest that is already as wanted', async () => {
    const { simulator, client } = await simulated({ pve });
    simulator.addGuest({ vmid: 500, name: 'a', host: 'pve2' });
    simulator.addGuest({ vmid: 501, name: 'b', kind: 'lxc' });
    for (const guest of [vm, container]) {
      for (const action of ['start', 'stop', 'stop', 'shutdown']) {
        await guests.changePower(client, guest, action);
      }
      await guests.destroyGuest(client, guest);
      await guests.destroyGuest(client, guest);
      expect(await isVmidFree(client, guest.vmid)).toBe(true);
    }
  });

  it('logs in with a password, and again when the ticket has expired', async () => {
    const { simulator, connect } = await simulated({ pve, stock: true });
    const client = connect({ kind: 'password', ...simulator.login });
    await storage.enableContent(client, 'local', 'import');
    simulator.ageTickets(3 * 3600);
    simulator.addFault({ method: 'POST', path: /upload$/, effect: { kind: 'drop-reply' } });
    await storage.uploadFile(client, { ...iso, host: 'pve1' });
    const [local] = await storage.listHostStorages(client, 'pve1');
    expect(local.content.sort()).toEqual(['backup', 'import', 'iso', 'vztmpl']);
    expect(await storage.listVolumes(client, 'pve1', 'local', 'iso')).toMatchObject([
      { volid: 'local:iso/boot.iso', sizeBytes: isoBytes.length },
    ]);
  });
});

it('logs in with a second factor', async () => {
  const { simulator, connect } = await simulated({});
  const login = simulator.addUser('me@pve', { totp: true });
  const askTotp = async () => simulator.totpCode('me@pve');
  expect((await getVersion(connect({ kind: 'password', ...login, askTotp }))).major).toBe(9);
});

it('sees that a separated token has no privileges', async () => {
  const { simulator, withToken } = await simulated({});
  const client = withToken(simulator.addToken('slipway@pve!bare'));
  expect((await getPermissions(client)).isEmpty).toBe(true);
  expect((await listResources(client)).guests).toEqual([]);
});

it(
  'names a host that is offline, and never calls its guests missing',
  { tags: ['e2e'] },
  async () => {
    const { simulator, client } = await simulated({});
    simulator.addGuest({ vmid: 500, name: 'a', host: 'pve2' });
    await simulator.setHostOnline('pve2', false);
    expect((await listResources(client)).hosts[1]).toMatchObject({ name: 'pve2', online: false });
    const calls = [guests.destroyGuest(client, vm), guests.changePower(client, vm, 'shutdown')];
    for (const error of await Promise.all(calls.map(failureOf))) {
      expect(error.message).toContain('host pve2 did not respond');
      expect(errors.isMissing(error)).toBe(false);
    }
    expect(countWrites(simulator)).toBe(1);
  },
);
