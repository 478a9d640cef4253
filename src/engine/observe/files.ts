import type { ProxmoxClient } from '../../proxmox/client';
import { onlineHosts, type Resources, type Storage } from '../../proxmox/cluster';
import { faultOf } from '../../proxmox/faults';
import { listVolumes } from '../../proxmox/storage';
import { groupBy } from '../../support/collections';

const FILE_STORAGE_TYPES = ['dir', 'nfs', 'cifs', 'cephfs', 'btrfs', 'glusterfs'];

export interface StoredFile {
  volid: string;
  /** The host through which it was seen. */
  host: string;
  /** See `placeOf`. */
  place: string;
  isShared: boolean;
  sizeBytes: number;
  createdAt?: number;
}

/** Names one physical storage: a shared one is the same place on every host. */
export function placeOf(storage: Storage): string {
  return storage.shared ? storage.name : `${storage.name} on ${storage.host}`;
}

/** A storage that Proxmox reports as available, but whose content it could not list. */
export interface UnlistedStorage {
  storage: Storage;
  reason: string;
}

type Content = 'iso' | 'import' | 'vztmpl' | 'images';

export function isUnlisted(place: string, unlisted: UnlistedStorage[]): boolean {
  return unlisted.some(({ storage }) => placeOf(storage) === place);
}

export function describeUnlisted({ storage, reason }: UnlistedStorage): string {
  return `The content of the storage ${placeOf(storage)} could not be listed. ${reason}`;
}

/** Tries a shared storage through each host in turn, because a host's mount may be stale. */
async function listPlace(
  client: ProxmoxClient,
  [storage, ...others]: [Storage, ...Storage[]],
  content: Content,
  signal: AbortSignal | undefined,
  unlisted: UnlistedStorage[] | undefined,
): Promise<StoredFile[]> {
  const { host, name, shared: isShared } = storage;
  const place = placeOf(storage);
  try {
    const volumes = await listVolumes(client, host, name, content, signal);
    return volumes.map(({ volid, sizeBytes, createdAt }) => {
      return { volid, host, place, isShared, sizeBytes, createdAt };
    });
  } catch (error) {
    const reason = faultOf(error);
    const [next, ...rest] = others;
    if (next) return listPlace(client, [next, ...rest], content, signal, unlisted);
    if (!unlisted) throw error;
    if (!isUnlisted(place, unlisted)) unlisted.push({ storage, reason });
    return [];
  }
}

function placesWith(resources: Resources, contents: string[]): [Storage, ...Storage[]][] {
  const online = onlineHosts(resources);
  const storages = resources.storages.filter(({ available, content, host }) => {
    return available && online.includes(host) && contents.some((type) => content.includes(type));
  });
  return [...groupBy(storages.toReversed(), placeOf).values()].reverse();
}

/**
 * The files of one content type on every available storage. A storage that cannot be listed is
 * added to `unlisted`. Without `unlisted` this throws, so such a storage never looks empty.
 */
export async function listFiles(
  client: ProxmoxClient,
  resources: Resources,
  content: Content,
  signal: AbortSignal | undefined,
  unlisted?: UnlistedStorage[],
): Promise<StoredFile[]> {
  const listings = placesWith(resources, [content])
    .filter(([storage]) => !isUnlisted(placeOf(storage), unlisted ?? []))
    .map((place) => listPlace(client, place, content, signal, unlisted));
  return (await Promise.all(listings)).flat();
}

/** Probes each disk or image storage. Listing ISOs activates a storage without reading disks. */
export async function findUnlisted(
  client: ProxmoxClient,
  resources: Resources,
  signal: AbortSignal | undefined,
): Promise<UnlistedStorage[]> {
  const unlisted: UnlistedStorage[] = [];
  const places = placesWith(resources, ['images', 'rootdir', 'iso', 'import', 'vztmpl']);
  await Promise.all(places.map((place) => listPlace(client, place, 'iso', signal, unlisted)));
  return unlisted;
}

export function holdsFiles(storage: Storage): boolean {
  return FILE_STORAGE_TYPES.includes(storage.type);
}
