import type { Datacenter } from '../../model/datacenter';
import { isCdrom, isCloudInitDrive, parseDrive, volumeSlotsOf } from '../../model/devices';
import { sectionsOf, type Guest } from '../../model/guest';
import type { Storage, Volume } from '../../model/storage';
import type { Task } from '../../model/tasks';
import { allocateDisk, fileNameFor } from '../../model/volumes';

export interface Migration {
  datacenter: Datacenter;
  guest: Guest;
  target: string;
  /** Whether a VM keeps running during the migration. */
  isLive: boolean;
  withLocalDisks: boolean;
  /** Maps a storage ID on the source host to a storage ID on the target. */
  mapStorage(id: string): string;
  task: Task;
  log(line: string): void;
}

export interface LocalVolume {
  volume: Volume;
  storage: Storage;
  isCdrom: boolean;
  /** Whether the guest currently uses the disk. QEMU can mirror such a disk while the VM runs. */
  isAttached: boolean;
  hasSnapshots: boolean;
}

export function localVolumesOf(datacenter: Datacenter, guest: Guest): LocalVolume[] {
  const found = new Map<Volume, LocalVolume>();
  for (const section of sectionsOf(guest)) {
    for (const [slot, drive] of volumeSlotsOf(section.config)) {
      const volume = datacenter.findVolume(guest.host, drive.file);
      if (!volume?.host) continue;
      const local = found.get(volume) ?? {
        volume,
        storage: datacenter.storageOf(guest.host, volume.volid),
        isCdrom: isCdrom(drive) && !isCloudInitDrive(drive),
        isAttached: section === guest && !slot.startsWith('unused') && !isCdrom(drive),
        hasSnapshots: false,
      };
      local.hasSnapshots ||= section !== guest && slot !== 'vmstate' && !isCdrom(drive);
      found.set(volume, local);
    }
  }
  return [...found.values()];
}

function obstacleTo({ guest, isLive, withLocalDisks }: Migration, local: LocalVolume): string {
  const { volume, storage, hasSnapshots } = local;
  if (local.isCdrom) return 'local cdrom image';
  if (volume.vmid !== guest.vmid) return `owned by other VM (owner = VM ${volume.vmid})`;
  if (hasSnapshots && isLive) {
    return 'online storage migration not possible if non-replicated snapshot exists';
  }
  if (hasSnapshots && storage.type !== 'zfspool' && volume.format !== 'qcow2') {
    return 'non-migratable snapshot exists';
  }
  if (storage.volumesOn(guest.host).some(({ base }) => base === volume.volid)) {
    return 'referenced by linked clone(s)';
  }
  const needsOption = isLive && local.isAttached && !withLocalDisks;
  return needsOption
    ? "can't live migrate attached local disks without with-local-disks option"
    : '';
}

/** Only QEMU's mirror converts a disk. Other copies need a format that both storages support. */
function targetStorageOf(migration: Migration, local: LocalVolume): Storage {
  const { datacenter, target, isLive, mapStorage } = migration;
  const { volume, storage: from } = local;
  const to = datacenter.storageOn(target, mapStorage(from.id));
  if (!to.content.includes(volume.content)) {
    const problem = `content type '${volume.content}' is not available on storage '${to.id}'`;
    throw new Error(`${volume.volid}: ${problem}`);
  }
  const sharesFormat =
    (from.type === 'zfspool') === (to.type === 'zfspool') &&
    (volume.format !== 'qcow2' || to.holdsFiles);
  if (sharesFormat || (isLive && local.isAttached)) return to;
  throw new Error(`cannot migrate from storage type '${from.type}' to '${to.type}'`);
}

/** The reasons for a failure appear in the task's log, but not in its exit status. */
function requireMovable(migration: Migration, locals: LocalVolume[]): void {
  const blocked = locals.filter((local) => obstacleTo(migration, local));
  for (const { volume } of locals) migration.log(`found local disk '${volume.volid}'`);
  for (const local of blocked) {
    migration.log(
      `can't migrate local disk '${local.volume.volid}': ${obstacleTo(migration, local)}`,
    );
  }
  const kind = migration.guest.kind === 'qemu' ? 'VM' : 'CT';
  if (blocked.length > 0) throw new Error(`can't migrate ${kind} - check log`);
  const linked = locals.find(({ volume }) => volume.base)?.volume;
  if (linked)
    throw new Error(`can't migrate '${linked.volid}' as it's a clone of '${linked.base}'`);
}

async function copyToTarget(migration: Migration, local: LocalVolume): Promise<Volume> {
  const { guest, target, task } = migration;
  const { volid, sizeBytes, usedBytes, source, content } = local.volume;
  const storage = targetStorageOf(migration, local);
  const format = storage.holdsFiles && local.volume.format === 'qcow2' ? 'qcow2' : 'raw';
  const stem = volid.replace(/^.*[:/]|\.\w+$/g, '');
  const isTaken = storage.volumesOn(target).some((other) => other.volid.includes(stem));
  const fileName = isTaken ? undefined : fileNameFor(storage, stem, format);
  const disk = { sizeBytes, filledBytes: usedBytes, source, content, format, fileName };
  return allocateDisk(storage, { ...disk, host: target, vmid: guest.vmid }, task);
}

function rename(guest: Guest, names: Map<string, string>): void {
  for (const { config } of sectionsOf(guest)) {
    for (const [slot] of volumeSlotsOf(config)) {
      const value = config[slot] ?? '';
      const { file } = parseDrive(value);
      config[slot] = value.replace(file, names.get(file) ?? file);
    }
  }
}

/** Copies the local volumes. The returned function switches the guest over to the copies. */
export async function copyVolumes(migration: Migration): Promise<() => void> {
  const { datacenter, guest, target, task } = migration;
  const locals = localVolumesOf(datacenter, guest);
  requireMovable(migration, locals);
  const copies = new Map<string, string>();
  const removeAll = (host: string, volids: Iterable<string>): void => {
    for (const volid of volids) datacenter.storageOf(host, volid).remove(host, volid);
  };
  try {
    for (const local of locals) {
      const { volid } = await copyToTarget(migration, local);
      copies.set(local.volume.volid, volid);
      migration.log(`volume '${local.volume.volid}' is '${volid}' on the target`);
    }
    if (locals.length > 0) await task.spend('diskCopy');
    if (migration.isLive) await task.spend('memoryCopy');
  } catch (error) {
    removeAll(target, copies.values());
    throw error;
  }
  return () => {
    removeAll(guest.host, copies.keys());
    rename(guest, copies);
  };
}
