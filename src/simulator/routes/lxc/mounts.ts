import { badParameters } from '../../model/apiError';
import { isMountKey, parseDrive, type Drive } from '../../model/devices';
import type { Config, Guest } from '../../model/guest';
import type { Storage } from '../../model/storage';
import type { Task } from '../../model/tasks';
import { printProperties, printSize } from '../../model/values';
import { allocateDisk } from '../../model/volumes';
import { newDiskOf } from '../qemu/disks';
import type { Call } from '../route';

function mountsOf(settings: Config): [slot: string, drive: Drive][] {
  const points = Object.keys(settings).filter((key) => key !== 'rootfs' && isMountKey(key));
  const slots = [...('rootfs' in settings ? ['rootfs'] : []), ...points.sort()];
  return slots.map((slot) => [slot, parseDrive(settings[slot] ?? '')]);
}

function storageFor({ datacenter, host }: Call, id: string): Storage {
  const storage = datacenter.storageOn(host, id);
  if (storage.content.includes('rootdir')) return storage;
  throw badParameters({ storage: `storage '${id}' does not support container directories` });
}

export function requireMountStorages(call: Call, settings: Config): void {
  for (const [, drive] of mountsOf(settings)) {
    const newDisk = newDiskOf(drive);
    if (newDisk) storageFor(call, newDisk.storageId);
  }
}

/** A required option, such as `mp`, comes first. The other options are sorted. */
export function printMount({ file, options: { mp, ...rest } }: Drive): string {
  return printProperties(mp ? `${file},mp=${mp}` : file, rest);
}

/** Returns the settings with volume IDs for `STORAGE:GiB`. A failure removes the new volumes. */
export async function makeMounts(
  call: Call,
  { guest, settings, task }: { guest: Guest; settings: Config; task?: Task },
  rootSource?: string,
): Promise<Config> {
  const { host, vmid } = guest;
  const complete = { ...settings };
  const made: string[] = [];
  try {
    for (const [slot, drive] of mountsOf(settings)) {
      const newDisk = newDiskOf(drive);
      if (newDisk) {
        const source = slot === 'rootfs' ? rootSource : undefined;
        const request = { host, vmid, source, sizeBytes: newDisk.sizeBytes, content: 'rootdir' };
        const volume = await allocateDisk(storageFor(call, newDisk.storageId), request, task);
        made.push(volume.volid);
        drive.file = volume.volid;
        drive.options.size = printSize(volume.sizeBytes);
      } else if (!drive.file.startsWith('/') && !call.datacenter.findVolume(host, drive.file)) {
        throw new Error(`volume '${drive.file}' does not exist`);
      }
      complete[slot] = printMount(drive);
    }
    return complete;
  } catch (error) {
    for (const volid of made) call.datacenter.storageOf(host, volid).remove(host, volid);
    throw error;
  }
}
