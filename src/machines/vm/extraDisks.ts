import { quote } from 'shlex';
import type { ExtraDisk } from '../../spec/model';
import type { Preparation } from '../preparation';

// Leaves the low slots to a template's own disks and to the boot ISO.
const FIRST_SLOT = 10;

export function extraDiskSlot(index: number): string {
  return `scsi${FIRST_SLOT + index}`;
}

/** Names such as /dev/sdb change between boots. This name is derived from the slot. */
export function extraDiskDevice(index: number): string {
  return `/dev/disk/by-id/scsi-0QEMU_QEMU_HARDDISK_drive-${extraDiskSlot(index)}`;
}

/** Formats the disk, unless it has a file system, and mounts it now and at every boot. */
export function mountCommands(mount: string, index: number): string[] {
  const device = extraDiskDevice(index);
  const line = `${device} ${mount.replaceAll(' ', '\\040')} ext4 defaults,discard,nofail 0 2`;
  return [
    `blkid -p ${device} || mkfs.ext4 -q ${device}`,
    `grep -qF '${device} ' /etc/fstab || printf '%s\\n' ${quote(line)} >> /etc/fstab`,
    `mkdir -p ${quote(mount)}`,
    `mountpoint -q ${quote(mount)} || mount ${quote(mount)}`,
  ];
}

export function mountExtraDisks(disks: ExtraDisk[]): Partial<Preparation> {
  const firstCommands = disks.flatMap(({ mount }, index) =>
    mount ? mountCommands(mount, index) : [],
  );
  return { firstCommands };
}
