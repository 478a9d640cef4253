import type { Datacenter } from '../../model/datacenter';
import { drivesOf, isCdrom, isCloudInitDrive, printDrive, type Drive } from '../../model/devices';
import type { Config } from '../../model/guest';
import type { Volume } from '../../model/storage';
import type { Task } from '../../model/tasks';
import { printSize } from '../../model/values';
import { allocateDisk, fileNameFor } from '../../model/volumes';

export interface DiskCloning {
  datacenter: Datacenter;
  host: string;
  newid: number;
  isFull: boolean;
  /** Default: the storage of each disk. */
  storageId?: string;
  format?: string;
}

/** A CD-ROM is not copied: the clone gets the same ISO. */
export function drivesToClone(config: Config): [slot: string, drive: Drive][] {
  return drivesOf(config).filter(([, drive]) => !isCdrom(drive) || isCloudInitDrive(drive));
}

function isCopied({ isFull }: DiskCloning, slot: string, drive: Drive): boolean {
  return isFull || isCloudInitDrive(drive) || slot === 'tpmstate0';
}

/** Returns the drive's volume. Linking needs a template's volume, not on thick LVM or LINSTOR. */
export function requireCloneable(cloning: DiskCloning, slot: string, drive: Drive): Volume {
  const { datacenter, host } = cloning;
  const volume = datacenter.findVolume(host, drive.file);
  const canLink =
    /[:/]base-[^/]+$/.test(drive.file) &&
    !['lvm', 'drbd'].includes(datacenter.storageOf(host, drive.file).type);
  const copies = isCopied(cloning, slot, drive);
  if (volume && (copies || canLink)) return volume;
  const kind = copies ? 'Full' : 'Linked';
  throw new Error(`${kind} clone feature is not supported for '${drive.file}' (${slot})`);
}

/** Resolves to the drive's value in the clone's config. */
export async function cloneDisk(
  cloning: DiskCloning,
  [slot, drive]: [string, Drive],
  task: Task,
): Promise<string> {
  const { datacenter, host, newid: vmid, storageId } = cloning;
  const original = requireCloneable(cloning, slot, drive);
  const { sizeBytes, source } = original;
  const copies = isCopied(cloning, slot, drive);
  task.log(`create ${copies ? 'full' : 'linked'} clone of drive ${slot} (${drive.file})`);

  const storage = storageId
    ? datacenter.storage(storageId)
    : datacenter.storageOf(host, drive.file);
  const fileFormat = copies ? (cloning.format ?? original.format) : 'qcow2';
  const format = storage.holdsFiles ? fileFormat : 'raw';
  const isCloudInit = isCloudInitDrive(drive);
  const fileName = isCloudInit ? fileNameFor(storage, `vm-${vmid}-cloudinit`, format) : undefined;
  const data = copies ? { filledBytes: original.usedBytes } : { base: original };
  const request = { host, vmid, sizeBytes, source, format, fileName, ...data };
  const volume = await allocateDisk(storage, request, task);
  if (copies && !isCloudInit) await task.spend('diskCopy');
  const options = { ...drive.options, size: printSize(volume.sizeBytes) };
  return printDrive({ file: volume.volid, options });
}
