/** Tells the disks and devices that Slipway gave a guest from those that were added in Proxmox. */
import type { MachineSettings } from '../spec/model';
import { drivesOf, type Drive } from './drives';
import type { GuestConfig, OwnedState } from './owned';
import { rootDiskOf } from './sizing';
import { extraDiskSlot } from './vm/extraDisks';

const DEVICE = /^(net|hostpci|usb|dev|virtiofs|parallel)\d+$/;
// These hold a machine's firmware state, which means nothing without its root disk.
const FIRMWARE_DISK = /^(efidisk|tpmstate)\d+$/;

/** By volume ID, the VMID that its storage names as the owner. */
export type DiskOwners = ReadonlyMap<string, number>;

export interface GuestHardware {
  /** Slipway's own disks. Proxmox deletes them with the guest. */
  ownDisks: Drive[];
  /** Disks that were added in Proxmox, or detached there. It deletes these too. */
  addedDisks: Drive[];
  /** Disks of another VMID, such as persistent volumes, and the host's own disks and folders. */
  keptDisks: Drive[];
  /** The config keys of NICs and devices that were added in Proxmox. */
  addedDevices: string[];
}

function diskSlotOf({ type }: MachineSettings, index: number): string {
  return type === 'vm' ? extraDiskSlot(index) : `mp${index}`;
}

/** The config keys that these settings give a new guest. */
export function hardwareOf(settings: MachineSettings): string[] {
  return [
    'net0',
    ...settings.extraDisks.map((_, index) => diskSlotOf(settings, index)),
    ...settings.pci.map((_, index) => `hostpci${index}`),
  ];
}

/** The config keys that a clone has from its template. */
export function hardwareIn(config: GuestConfig): string[] {
  const disks = drivesOf(config).filter(({ isCdrom, slot }) => !isCdrom && !/^unused/.test(slot));
  return [
    ...disks.map(({ slot }) => slot),
    ...Object.keys(config).filter((key) => DEVICE.test(key)),
  ];
}

/** The first release did not record the hardware. A disk that fits the spec is taken for its own. */
function hardwareFitting(config: GuestConfig, specified: MachineSettings[]): string[] {
  const sizes = new Map(drivesOf(config).map(({ slot, sizeGiB }) => [slot, sizeGiB]));
  return specified.flatMap((settings) => {
    const resized = settings.extraDisks.flatMap(({ sizeGiB }, index) => {
      const slot = diskSlotOf(settings, index);
      return sizes.get(slot) === sizeGiB ? [] : slot;
    });
    return hardwareOf(settings).filter((key) => !resized.includes(key));
  });
}

/** A disk whose owner is unknown counts as the guest's, so that no deletion goes unannounced. */
function outlives({ volid, storage }: Drive, vmid: number, owners: DiskOwners): boolean {
  if (volid.startsWith('/') || !storage) return true;
  const inName = /[:/](?:vm|subvol)-(\d+)-[^/]*$/.exec(volid)?.[1];
  return (owners.get(volid) ?? Number(inName ?? vmid)) !== vmid;
}

/** `specified` are the settings that the spec has for the machines of this one's pool. */
export function hardwareOfGuest(
  { ref, record, config }: OwnedState,
  specified: MachineSettings[],
  owners: DiskOwners,
): GuestHardware {
  const root = rootDiskOf(config)?.slot;
  const ours = record.hardware ?? ['net0', ...hardwareFitting(config, specified)];
  const isOurs = ({ slot }: Drive): boolean =>
    slot === root || ours.includes(slot) || FIRMWARE_DISK.test(slot);
  const disks = drivesOf(config).filter(({ isCdrom }) => !isCdrom);
  const keptDisks = disks.filter((disk) => outlives(disk, ref.vmid, owners));
  const deleted = disks.filter((disk) => !keptDisks.includes(disk));
  return {
    ownDisks: deleted.filter(isOurs),
    addedDisks: deleted.filter((disk) => !isOurs(disk)),
    keptDisks,
    addedDevices: Object.keys(config).filter((key) => DEVICE.test(key) && !ours.includes(key)),
  };
}
