/** A guest's disks other than its boot disk. */
import { propertiesOf } from './documents';
import type { Files } from './files';
import type { Guest } from './guest';
import { linesOf, ProgramError } from './shell/process';
import type { System } from './system';

export interface FileSystem {
  TYPE: string;
  UUID: string;
  LABEL?: string;
}

export interface Disk {
  device: string;
  volume: string;
}

/** The simulated device file contains the name of the disk's volume. */
function attachDisk({ files }: System, slot: string, drive: string): void {
  const volume = drive.replace(/,.*/, '');
  const { mp, serial = `drive-${slot}` } = propertiesOf(drive);
  if (/^mp\d+$/.test(slot) && mp) {
    files.makeFolders(mp);
    noteMount(files, volume, mp, 'ext4');
  }
  if (!/^scsi[1-9]\d*$/.test(slot) || /media=cdrom|cloudinit/.test(drive)) return;
  const taken = files.list('/dev').filter((name) => /^\/dev\/sd[b-z]$/.test(name)).length;
  const device = `/dev/sd${String.fromCharCode('b'.charCodeAt(0) + taken)}`;
  files.put(device, volume, { mode: 0o660 });
  files.link(device, `/dev/disk/by-id/scsi-0QEMU_QEMU_HARDDISK_${serial}`);
}

export function attachDisks(system: System): void {
  system.files.makeFolders('/dev/disk/by-id');
  for (const [slot, drive] of Object.entries(system.guest.hardware.config))
    if (/^(mp|scsi)\d+$/.test(slot)) attachDisk(system, slot, drive);
}

/** A disk that is plugged into a free slot appears in the running guest. */
export function plugDisk(guest: Guest | undefined, slot: string, drive: string): void {
  if (!guest?.system || slot in guest.hardware.config) return;
  guest.hardware = { ...guest.hardware, config: { ...guest.hardware.config, [slot]: drive } };
  if (guest.system.files.exists('/dev/disk/by-id')) attachDisk(guest.system, slot, drive);
}

/** Finds a disk by its path, `UUID=` or `LABEL=`. */
export function findDisk({ files, guest }: System, name: string): Disk | undefined {
  const disks = files
    .list('/dev')
    .filter((device) => device.startsWith('/dev/sd'))
    .map((device) => ({ device, volume: files.readText(device) }));
  return disks.find(({ device, volume }) => {
    const tags = Object.entries(guest.fileSystems.get(volume) ?? {}).map((tag) => tag.join('='));
    return tags.includes(name) || files.stat(name) === files.stat(device);
  });
}

/** The lines of /etc/fstab or /proc/mounts. */
export function readMountTable(
  files: Files,
  file: string,
): Record<'source' | 'target' | 'type' | 'options', string>[] {
  return linesOf(files.readOptional(file) ?? '')
    .filter((line) => !/^\s*(#|$)/.test(line))
    .map((line) => {
      const fields = line.trim().split(/\s+/);
      const [source = '', target = '', type = '', options = ''] = fields.map((field) =>
        field.replaceAll('\\040', ' '),
      );
      return { source, target, type, options };
    });
}

export function isMounted(files: Files, folder: string): boolean {
  return readMountTable(files, '/proc/mounts').some(({ target }) => target === folder);
}

export function noteMount(files: Files, source: string, target: string, type: string): void {
  if (files.stat(target)?.kind !== 'directory') {
    throw new ProgramError(`${target}: mount point does not exist.`, 32);
  }
  files.append('/proc/mounts', `${source} ${target.replaceAll(' ', '\\040')} ${type} rw 0 0\n`);
}

export function mountDisk(system: System, source: string, target: string, type = 'auto'): void {
  const disk = findDisk(system, source);
  if (!disk) throw new ProgramError(`${target}: special device ${source} does not exist.`, 32);
  const found = system.guest.fileSystems.get(disk.volume)?.TYPE;
  if (!found || ![found, 'auto'].includes(type)) {
    throw new ProgramError(`${target}: wrong fs type, bad superblock on ${disk.device}.`, 32);
  }
  if (isMounted(system.files, target)) {
    throw new ProgramError(`${target}: ${disk.device} already mounted on ${target}.`, 32);
  }
  noteMount(system.files, disk.device, target, found);
}

/** Throws for the first entry that fails and lacks `nofail`. */
export function mountAll(system: System): void {
  for (const { source, target, type, options } of readMountTable(system.files, '/etc/fstab')) {
    const isOptional = options.split(',').includes('nofail');
    if (isMounted(system.files, target) || (isOptional && !findDisk(system, source))) continue;
    mountDisk(system, source, target, type);
  }
}
