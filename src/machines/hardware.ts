/** Distinguishes the disks and devices that Slipway gave a guest from those added in Proxmox. */
import type { MachineSettings } from '../spec/model';
import { drivesOf, type Drive } from './drives';
import { slotOf } from './networkInterface';
import type { GuestConfig, OwnedState } from './owned';
import { rootDiskOf } from './settings/disk';
import { extraDiskSlot } from './vm/extraDisks';

const DEVICE = /^(net|hostpci|usb|dev|virtiofs|parallel)\d+$/;
const ROOT_SLOT = /^(rootfs|(scsi|virtio|sata|ide)0)$/;
// These hold a machine's firmware state, which means nothing without its root disk.
const FIRMWARE_DISK = /^(efidisk|tpmstate)\d+$/;

/** By volume ID, the VMID that its storage names as the owner. */
export type DiskOwners = ReadonlyMap<string, number>;

export interface GuestHardware {
  /** Slipway's own disks. Proxmox deletes them with the guest. */
  ownDisks: Drive[];
  /** Disks that were added or detached in Proxmox. Proxmox deletes these with the guest too. */
  addedDisks: Drive[];
  /** Disks of another VMID, such as persistent volumes, and the host's own disks and folders. */
  keptDisks: Drive[];
  /** The config keys of NICs and devices that were added in Proxmox. */
  addedDevices: string[];
}

export function diskSlotOf({ type }: MachineSettings, index: number): string {
  return type === 'vm' ? extraDiskSlot(index) : `mp${index}`;
}

/** By config key, a disk's size in GiB. 0 for a device, and for the root disk, which grows. */
export type Hardware = Record<string, number>;

function extraHardwareOf(settings: MachineSettings): Hardware {
  const disks = settings.extraDisks.map(({ sizeGiB }, index) => [
    diskSlotOf(settings, index),
    sizeGiB,
  ]);
  const devices = settings.pci.map((_, index) => [`hostpci${index}`, 0]);
  return Object.fromEntries([['net0', 0], ...disks, ...devices]) as Hardware;
}

/** What these settings give a new guest. A clone has its template's disks and devices as well. */
export function hardwareOf(settings: MachineSettings, template?: GuestConfig): Hardware {
  if (!template)
    return { [settings.type === 'vm' ? 'scsi0' : 'rootfs']: 0, ...extraHardwareOf(settings) };
  const inherited: Hardware = {};
  const root = rootDiskOf(template)?.slot;
  for (const { slot, isCdrom, sizeGiB } of drivesOf(template))
    if (!isCdrom && !slot.startsWith('unused')) inherited[slot] = slot === root ? 0 : sizeGiB;
  for (const key of Object.keys(template)) if (DEVICE.test(key)) inherited[key] = 0;
  return { ...inherited, ...extraHardwareOf(settings) };
}

/** The first release did not record the hardware, so this infers it from the spec. */
function assumedHardware(config: GuestConfig, specified: MachineSettings[]): Hardware[] {
  // The user may boot from a disk of their own.
  const first = drivesOf(config).filter(({ slot, isCdrom }) => !isCdrom && ROOT_SLOT.test(slot));
  const root =
    first.find(({ slot }) => slot === rootDiskOf(config)?.slot) ?? first[0] ?? rootDiskOf(config);
  return [{ net0: 0, ...(root && { [root.slot]: 0 }) }, ...specified.map(extraHardwareOf)];
}

/** The hardware that Slipway has given a guest after adding the extra disks up to `index`. */
export function hardwareWithDisk(
  { record, config }: OwnedState,
  settings: MachineSettings,
  index: number,
): Hardware {
  const extraDisks = settings.extraDisks.slice(0, index + 1);
  const [base, extra] = assumedHardware(config, [{ ...settings, extraDisks }]);
  const added = { [diskSlotOf(settings, index)]: extraDisks[index]?.sizeGiB ?? 0 };
  return { ...(record.hardware ?? { ...base, ...extra }), ...added };
}

/** A disk with an unknown owner is treated as the guest's, so that every deletion is announced. */
function outlives({ volid, storage }: Drive, vmid: number, owners: DiskOwners): boolean {
  if (volid.startsWith('/') || !storage) return true;
  const inName = /[:/](?:vm|subvol)-(\d+)-[^/]*$/.exec(volid)?.[1];
  return (owners.get(volid) ?? Number(inName ?? vmid)) !== vmid;
}

/** `specified` holds the spec's settings for the machines in this guest's pool. */
export function hardwareOfGuest(
  { ref, record, config, runningConfig = {} }: OwnedState,
  specified: MachineSettings[],
  owners: DiskOwners,
): GuestHardware {
  const given = record.hardware ? [record.hardware] : assumedHardware(config, specified);
  const isOurs = ({ slot, sizeGiB }: Drive): boolean =>
    FIRMWARE_DISK.test(slot) || given.some((sizes) => sizes[slot] === 0 || sizes[slot] === sizeGiB);
  // A disk whose detachment is pending is deleted too.
  const drives = [...drivesOf(runningConfig), ...drivesOf(config)];
  const byVolid = new Map(drives.map((drive) => [drive.volid, drive]));
  const disks = [...byVolid.values()].filter(({ isCdrom }) => !isCdrom);
  const keptDisks = disks.filter((disk) => outlives(disk, ref.vmid, owners));
  const deleted = disks.filter((disk) => !keptDisks.includes(disk));
  const fromSpec = [...Object.keys(record.settings.vm ?? {}), ...(record.nics ?? []).map(slotOf)];
  return {
    ownDisks: deleted.filter(isOurs),
    addedDisks: deleted.filter((disk) => !isOurs(disk)),
    keptDisks,
    addedDevices: Object.keys(config).filter(
      (key) => DEVICE.test(key) && !fromSpec.includes(key) && !given.some((sizes) => key in sizes),
    ),
  };
}
