import { formatProperties } from '../../proxmox/properties';
import type { ExtraDisk, MachineSettings } from '../../spec/model';
import type { GuestConfig } from '../owned';
import type { MachineRecord } from '../record';
import { newDiskValue } from '../settings/extraDisks';
import { createParams } from '../settings/registry';
import type { Parameters } from '../settings/setting';
import { extraDiskSlot } from './extraDisks';

/** The hardware of a machine that its record does not store. */
export interface ExtraHardware {
  mtu?: number;
  extraDisks: ExtraDisk[];
  /** PCI resource mappings. */
  pci: string[];
  firmware?: MachineSettings['firmware'];
  hardware?: Parameters;
  /** The storages that keep disks as files. */
  fileStorages: ReadonlySet<string>;
}

/** On file storage the default format is raw, which cannot have snapshots. */
export function diskFormat(
  storage: string,
  { fileStorages }: Pick<ExtraHardware, 'fileStorages'>,
): string | undefined {
  return fileStorages.has(storage) ? 'qcow2' : undefined;
}

/** `template` is the config of a clone, which may have an EFI disk already. */
export function firmwareParams(
  { settings: { storage, arch } }: MachineRecord,
  extraHardware: ExtraHardware,
  template?: GuestConfig,
): Parameters {
  // ARM has no BIOS. Proxmox's own `arch` is for root only, and defaults to the host's.
  if (arch === 'arm64') return template ? {} : { bios: 'ovmf', efidisk0: `${storage}:1` };
  const { firmware } = extraHardware;
  if (firmware !== 'uefi') return firmware && template?.bios ? { bios: 'seabios' } : {};
  // With Microsoft's keys enrolled, only signed systems would boot, and Talos's image would not.
  const format = diskFormat(storage, extraHardware);
  const disk = formatProperties({ efitype: '4m', 'pre-enrolled-keys': 0, format });
  return { bios: 'ovmf', efidisk0: template?.efidisk0 ? undefined : `${storage}:1,${disk}` };
}

/** The settings that a new VM and a clone have in common. */
export function vmHardware(
  record: MachineRecord,
  extraHardware: ExtraHardware,
  hasPcie: boolean,
): Parameters {
  const { settings } = record;
  const disks = extraHardware.extraDisks.map((disk, index) => {
    const { storage = settings.storage } = disk;
    const format = diskFormat(storage, extraHardware);
    return [extraDiskSlot(index), newDiskValue(disk, { type: 'vm', storage, format })] as const;
  });
  const devices = extraHardware.pci.map((mapping, index) => {
    return [`hostpci${index}`, formatProperties({ mapping, pcie: hasPcie || undefined })] as const;
  });
  return {
    ...createParams(record, { mtu: extraHardware.mtu }),
    agent: 1,
    // Debian's images panic on a grown disk when there is no serial port.
    serial0: 'socket',
    ...Object.fromEntries([...disks, ...devices]),
    ...extraHardware.hardware,
    ...settings.vm,
  };
}
