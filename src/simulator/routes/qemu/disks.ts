import { drivesOf, isCdrom, printDrive, type Drive } from '../../model/devices';
import type { Config, Guest } from '../../model/guest';
import type { Volume } from '../../model/storage';
import type { Task } from '../../model/tasks';
import { GiB, MiB, printSize } from '../../model/values';
import { allocateDisk, fileNameFor, type DiskRequest } from '../../model/volumes';
import type { Call } from '../route';

/** The fraction of a cloud image's disk that contains data. */
const imageFill = 0.4;

/** Parses `STORAGE:GiB`, the syntax that requests a new disk. */
export function newDiskOf(drive: Drive): { storageId: string; sizeBytes: number } | undefined {
  const [, storageId, size] = /^([^/:\s]+):(\d+(?:\.\d+)?)$/.exec(drive.file) ?? [];
  return storageId && !isCdrom(drive) ? { storageId, sizeBytes: Number(size) * GiB } : undefined;
}

/** Turns the drives that a request names into volumes. */
class DiskMaker {
  readonly made: Volume[] = [];

  constructor(
    private readonly call: Call,
    private readonly guest: Guest,
    private readonly task: Task | undefined,
  ) {}

  async make(slot: string, drive: Drive): Promise<string> {
    const { format, 'import-from': source, ...options } = drive.options;
    const newDisk = newDiskOf(drive);
    let volume: Volume;
    if (drive.file.endsWith(':cloudinit')) {
      volume = await this.makeCloudInitDrive(drive.file.replace(':cloudinit', ''));
      return printDrive({ file: volume.volid, options: { ...options, media: 'cdrom' } });
    } else if (!newDisk) {
      return this.attach(drive);
    } else if (source) {
      volume = await this.importDisk(newDisk.storageId, source, format);
    } else {
      const sizeBytes = this.fixedSizeOf(slot) ?? newDisk.sizeBytes;
      volume = await this.allocate(newDisk.storageId, { sizeBytes, format });
    }
    const size = printSize(volume.sizeBytes);
    const value = printDrive({ file: volume.volid, options: { ...options, size } });
    this.task?.log(`${slot}: successfully created disk '${value}'`);
    return value;
  }

  /** The EFI and TPM disks have fixed sizes, regardless of the requested size. */
  private fixedSizeOf(slot: string): number | undefined {
    const isArm = this.call.datacenter.host(this.guest.host).architecture === 'arm64';
    if (slot === 'efidisk0') return isArm ? 64 * MiB : 528 * 1024;
    return slot === 'tpmstate0' ? 4 * MiB : undefined;
  }

  private attach({ file, options: { ...options } }: Drive): string {
    delete options.size;
    if (!/^(none|cdrom|\/.*)$/.test(file)) {
      const volume = this.find(file);
      if (!volume?.sizeBytes) throw new Error(`volume ${file} does not exist`);
      options.size = printSize(volume.sizeBytes);
    }
    return printDrive({ file, options });
  }

  private makeCloudInitDrive(storageId: string): Promise<Volume> {
    const storage = this.call.datacenter.storage(storageId);
    const format = storage.holdsFiles ? 'qcow2' : 'raw';
    const fileName = fileNameFor(storage, `vm-${this.guest.vmid}-cloudinit`, format);
    return this.allocate(storageId, { sizeBytes: 4 * MiB, format, fileName });
  }

  private async importDisk(storageId: string, sourceId: string, format?: string): Promise<Volume> {
    const image = this.find(sourceId);
    if (!image) throw new Error(`cannot import from '${sourceId}' - could not get size`);
    const sizeBytes = image.virtualSizeBytes ?? image.sizeBytes;
    const { holdsFiles } = this.call.datacenter.storage(storageId);
    const volume = await this.allocate(storageId, {
      sizeBytes,
      // Unlike a new disk, an import falls back to raw if the storage does not support its format.
      format: holdsFiles ? (format ?? image.format) : 'raw',
      filledBytes: Math.floor(sizeBytes * imageFill),
      source: image.source,
    });
    const total = `${(sizeBytes / GiB).toFixed(1)} GiB`;
    this.task?.log(`transferred 0.0 B of ${total} (0.00%)`);
    await this.task?.spend('diskImport');
    this.task?.log(`transferred ${total} of ${total} (100.00%)`);
    return volume;
  }

  private find(volid: string): Volume | undefined {
    const { host } = this.guest;
    return this.call.datacenter.storageOf(host, volid).find(host, volid);
  }

  private async allocate(
    storageId: string,
    details: Omit<DiskRequest, 'host' | 'vmid'>,
  ): Promise<Volume> {
    const { host, vmid } = this.guest;
    const storage = this.call.datacenter.storageOn(host, storageId);
    const volume = await allocateDisk(storage, { ...details, host, vmid }, this.task);
    this.made.push(volume);
    return volume;
  }
}

/**
 * Creates the disks that `settings` request, and calls `use` with their volume IDs filled in. If
 * anything fails, the new disks are removed.
 */
export async function withDisks(
  call: Call,
  { guest, settings, task }: { guest: Guest; settings: Config; task: Task | undefined },
  use: (settings: Config) => void,
): Promise<void> {
  const maker = new DiskMaker(call, guest, task);
  try {
    const complete = { ...settings };
    for (const [slot, drive] of drivesOf(settings)) complete[slot] = await maker.make(slot, drive);
    use(complete);
  } catch (error) {
    for (const { volid } of maker.made) {
      call.datacenter.storageOf(guest.host, volid).remove(guest.host, volid);
    }
    throw error;
  }
}
