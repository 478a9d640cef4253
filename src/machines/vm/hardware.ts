import { formatProperties } from '../../proxmox/properties';
import type { ExtraDisk } from '../../spec/model';
import type { MachineRecord } from '../record';
import { newDiskValue } from '../settings/extraDisks';
import { createParams } from '../settings/registry';
import type { Parameters } from '../settings/setting';
import { extraDiskSlot } from './extraDisks';

/** What a machine is given that its record does not hold. */
export interface ExtraHardware {
  mtu?: number;
  extraDisks: ExtraDisk[];
  /** PCI resource mappings. */
  pci: string[];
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
  };
}
