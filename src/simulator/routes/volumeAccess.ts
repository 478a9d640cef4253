import { parseVolumeName, splitVolumeId, type VolumeName } from '../model/volumes';
import type { Call } from './route';
import { storageReaders } from './storages';

/** Throws if the caller may not see or attach the volume. Returns undefined for a plain path. */
export function requireVolumeAccess(
  { caller, datacenter }: Call,
  volid: string,
  forVmid?: number,
): VolumeName | undefined {
  const parts = splitVolumeId(volid);
  if (!parts) {
    if (caller.isRoot) return undefined;
    throw new Error('Only root can pass arbitrary filesystem paths.');
  }
  const path = `/storage/${parts.storageId}`;
  const volume = parseVolumeName(datacenter.storage(parts.storageId), parts.name);
  if (caller.may(path, 'Datastore.Allocate')) return volume;
  if (['iso', 'vztmpl', 'import'].includes(volume.content)) {
    caller.require(path, ...storageReaders);
  } else if (volume.vmid === undefined) {
    throw new Error(`missing privileges to access ${volid}`);
  } else if (volume.vmid !== forVmid) {
    caller.require(path, 'Datastore.Audit');
    caller.require(`/vms/${volume.vmid}`, 'VM.Config.Disk');
  }
  return volume;
}
