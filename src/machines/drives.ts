import { sizeInGiB } from '../proxmox/guests';
import { parseProperties } from '../proxmox/properties';
import type { GuestConfig } from './owned';

export interface Drive {
  /** The config key, such as `scsi0`. */
  slot: string;
  volid: string;
  /** Empty for a drive that names no storage. */
  storage: string;
  isCdrom: boolean;
  sizeGiB: number;
}

const SLOT = /^(rootfs|(scsi|virtio|sata|ide|unused|mp|efidisk|tpmstate)\d+)$/;

export function drivesOf(config: GuestConfig): Drive[] {
  return Object.entries(config)
    .filter(([slot]) => SLOT.test(slot))
    .map(([slot, value]) => {
      const { file: volid = '', media } = parseProperties(value, 'file');
      const storage = volid.slice(0, Math.max(0, volid.indexOf(':')));
      return { slot, volid, storage, isCdrom: media === 'cdrom', sizeGiB: sizeInGiB(value) };
    });
}

/** The disk that a VM boots from. A template may have it on any bus. */
export function systemDisk(config: GuestConfig): Drive | undefined {
  const disks = drivesOf(config).filter(({ slot, isCdrom }) => {
    return !isCdrom && /^(scsi|virtio|sata|ide)/.test(slot);
  });
  const order = parseProperties(config.boot ?? '', 'legacy').order?.split(';') ?? [config.bootdisk];
  const inOrder = order.flatMap((slot) => disks.find((disk) => disk.slot === slot) ?? []);
  return inOrder[0] ?? disks.toSorted((a, b) => a.slot.localeCompare(b.slot))[0];
}

/** Whether vzdump saves the drive. It saves VM disks by default, but not container mount points. */
export function isBackedUp(config: GuestConfig, slot: string): boolean {
  const { file = '', backup } = parseProperties(config[slot] ?? '', 'file');
  const isOn = backup === undefined ? undefined : /^(1|on|yes|true)$/i.test(backup);
  if (slot.startsWith('mp')) return isOn === true && !file.startsWith('/');
  return !slot.startsWith('unused') && isOn !== false;
}
