import { randomUUID } from 'node:crypto';
import { badParameters, forbidden, messageOf } from '../../model/apiError';
import { drivesOf, isCardKey, isCdrom, parseCard, storedCard } from '../../model/devices';
import { isRunning, requireUnlocked, snapshotOf, writeKey } from '../../model/guest';
import type { Config, Guest } from '../../model/guest';
import type { Volume } from '../../model/storage';
import type { Task } from '../../model/tasks';
import { parseProperties, printProperties } from '../../model/values';
import { splitVolumeId } from '../../model/volumes';
import { guestOf, type Call, type Route } from '../route';
import { cloneDisk, drivesToClone, requireCloneable, type DiskCloning } from './cloneDisks';
import { requireBridge, requireDevice } from './privileges';

interface Cloning extends DiskCloning {
  source: Guest;
  /** The source's config, or its snapshot's. */
  original: Config;
  /** Absent if the clone stays on the source's host. */
  target?: string;
}

const notCloned = /^(template|parent|snaptime|vmstate|unused\d+)$/;

function requireStorage({ datacenter, host, storageId, target }: Cloning): void {
  if (!storageId) return;
  const storage = datacenter.storageOn(host, storageId);
  if (!storage.content.includes('images')) {
    throw badParameters({ storage: `storage '${storageId}' does not support vm images` });
  }
  if (target && !datacenter.storageOn(target, storageId).shared) {
    throw new Error(`can't clone to non-shared storage '${storageId}'`);
  }
}

function requireAccess(call: Call, { datacenter, original, storageId, target }: Cloning): void {
  let usesLocalStorage = false;
  for (const [, drive] of drivesOf(original)) {
    const own = splitVolumeId(drive.file)?.storageId;
    if (!own) continue;
    usesLocalStorage ||= !datacenter.storage(own).shared;
    if (isCdrom(drive)) continue;
    call.caller.require(`/storage/${storageId ?? own}`, 'Datastore.AllocateSpace');
  }
  for (const [key, value] of Object.entries(original)) {
    if (isCardKey(key)) requireBridge(call, value);
    else if (!call.caller.isRoot && !key.startsWith('serial')) requireDevice(call, key, value);
  }
  if (target && usesLocalStorage) {
    throw new Error(`can't clone VM to node '${target}' (VM uses local storage)`);
  }
}

/** Proxmox runs these checks in the call, and again in the task. */
function checkedCloning(call: Call): Cloning {
  const { datacenter, params, host } = call;
  const [pool, snapshot, target] = ['pool', 'snapname', 'target'].map((key) =>
    params.optional(key),
  );
  if (pool) datacenter.pool(pool);
  const source = guestOf(call, 'qemu');
  const cloning = {
    datacenter,
    host,
    source,
    original: (snapshot ? snapshotOf(source, snapshot) : source).config,
    newid: params.number('newid'),
    isFull: (params.optional('full') ?? (source.config.template ? '0' : '1')) === '1',
    storageId: params.optional('storage'),
    format: params.optional('format'),
    target: target && target !== host ? datacenter.member(target).name : undefined,
  };
  requireStorage(cloning);
  datacenter.requireQuorum();
  requireUnlocked(source);
  const forbiddenKey = ['storage', 'format'].find((key) => params.optional(key) && !cloning.isFull);
  if (forbiddenKey) throw new Error(`parameter '${forbiddenKey}' not allowed for linked clones`);
  requireAccess(call, cloning);
  if (datacenter.guests.has(cloning.newid)) {
    throw new Error(`unable to create VM ${cloning.newid}: config file already exists`);
  }
  for (const [slot, drive] of drivesToClone(cloning.original))
    requireCloneable(cloning, slot, drive);
  return cloning;
}

/** The clone's config without its disks. It inherits tags, the user and every other setting. */
function configOfClone({ params }: Call, { source, original }: Cloning): Config {
  const disks = drivesToClone(original).map(([slot]) => slot);
  const config: Config = { lock: 'clone' };
  for (const [key, value] of Object.entries(original)) {
    if (notCloned.test(key) || disks.includes(key)) continue;
    const { model, options } = parseCard(value);
    config[key] = isCardKey(key) ? storedCard(printProperties(model, options)) : value;
  }
  const smbios = { ...parseProperties(config.smbios1, 'uuid'), uuid: undefined };
  config.smbios1 = printProperties(`uuid=${randomUUID()}`, smbios);
  if (config.vmgenid) config.vmgenid = randomUUID();
  config.name = params.optional('name') || `Copy-of-VM-${original.name ?? source.vmid}`;
  return config;
}

async function build(call: Call, task: Task): Promise<void> {
  const { datacenter, host, params } = call;
  const cloning = checkedCloning(call);
  const { newid: vmid, source } = cloning;
  task.log(`creating a clone of VM ${source.vmid} with ID ${vmid}`);
  // Until the first disk exists, the clone's config contains only the lock.
  const guest: Guest = { vmid, kind: 'qemu', host, config: { lock: 'clone' }, pending: {} };
  datacenter.guests.set(vmid, guest);
  const config = configOfClone(call, cloning);
  const description = params.optional('description');
  if (description) writeKey({ ...guest, config }, 'description', description);
  const ownVolumes = (): Volume[] => datacenter.volumes.filter((volume) => volume.vmid === vmid);
  const strays = ownVolumes();
  try {
    for (const drive of drivesToClone(cloning.original)) {
      config[drive[0]] = await cloneDisk(cloning, drive, task);
      guest.config = config;
    }
  } catch (error) {
    for (const { volid } of ownVolumes().filter((volume) => !strays.includes(volume))) {
      datacenter.storageOf(host, volid).remove(host, volid);
    }
    datacenter.guests.delete(vmid);
    throw new Error(`clone failed: ${messageOf(error)}`);
  }
  delete config.lock;
  Object.assign(guest, { config, host: cloning.target ?? host, pool: params.optional('pool') });
}

function clone(call: Call): Task {
  const { caller, datacenter, params } = call;
  const pool = params.optional('pool');
  const paths = [`/vms/${params.text('newid')}`, ...(pool ? [`/pool/${pool}`] : [])];
  if (!paths.some((path) => caller.may(path, 'VM.Allocate'))) throw forbidden();
  const { source } = checkedCloning(call);

  async function work(task: Task): Promise<void> {
    const release = await datacenter.lockConfig(source, 'cloneLockWait');
    if (isRunning(source)) return build(call, task).finally(release);
    // Clones share the lock of a stopped source, so they contend only for the storage's lock.
    release();
    await build(call, task);
  }
  // The task has the source's VMID, not the clone's.
  return call.startTask({ type: 'qmclone', id: source.vmid, work });
}

export const cloneRoute: Route = {
  method: 'POST',
  path: '/nodes/{node}/qemu/{vmid}/clone',
  needs: ['/vms/{vmid}', 'VM.Clone'],
  handle: clone,
};
