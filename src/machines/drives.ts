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
