/** Chooses the image file for a new machine, and finds the files that become unused. */
import { chooseBuild, isBuild } from '../../../machines/images';
import type { Image } from '../../../machines/system';
import type { Storage } from '../../../proxmox/cluster';
import type { Permissions } from '../../../proxmox/permissions';
import { GIB } from '../../../support/format';
import type { ImageSource } from '../../model/placement';
import { placeOf } from '../../observe/files';
import type { PlacementFacts } from '../../observe/placementFacts';
import { freeBytes } from './storageChoice';

// A refresh is optional, so it never uses the last free space on a storage.
const ROOM_FOR_REFRESH = 2 * GIB;

function canRefresh(image: Image, storage: Storage, permissions: Permissions): boolean {
  const mayReachOut =
    image.content === 'vztmpl' ||
    permissions.has('Sys.AccessNetwork', `/nodes/${storage.host}`) ||
    (permissions.has('Sys.Audit', '/') && permissions.has('Sys.Modify', '/'));
  const mayStore = permissions.has('Datastore.AllocateTemplate', `/storage/${storage.name}`);
  return mayReachOut && mayStore && freeBytes(storage) >= ROOM_FOR_REFRESH;
}

export function imageSourceOn(
  storage: Storage,
  image: Image,
  { images, imageStates }: PlacementFacts,
  permissions: Permissions,
): ImageSource {
  const isHere = ({ place }: { place: string }): boolean => place === placeOf(storage);
  const { newestBuild, superseded = [] } = imageStates?.get(image.id) ?? {};
  const volid = chooseBuild(image, images.filter(isHere), newestBuild);
  const isOutdated = volid && newestBuild && !isBuild(volid, newestBuild);
  const isRefreshed = Boolean(isOutdated) && canRefresh(image, storage, permissions);
  const unused = superseded
    .filter(isHere)
    .map((file) => file.volid)
    .filter((other) => other !== volid || isRefreshed);
  return { image, volid, newestBuild, isRefreshed, unused };
}
