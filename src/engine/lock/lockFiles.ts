/** A lock is a tiny ISO, because the Proxmox user can write ISOs before any guest exists. */
import { deleteBootIso } from '../../machines/bootIso';
import { writeIso } from '../../machines/iso';
import type { ProxmoxClient } from '../../proxmox/client';
import { onlineHosts, type Resources, type Storage } from '../../proxmox/cluster';
import type { Permissions } from '../../proxmox/permissions';
import { uploadFile } from '../../proxmox/storage';
import { quietActivity } from '../../support/activity';
import { formatDuration } from '../../support/format';
import { SECOND } from '../../support/wait';
import { listFiles, placeOf, type StoredFile, type UnlistedStorage } from '../observe/files';
import { isAlive, isOnThisComputer, lockFileName, parseLockName, type Holder } from './holder';

export type LockPlace = Pick<StoredFile, 'volid' | 'host' | 'place'>;

export interface LockFile extends LockPlace {
  cluster: string;
  holder: Holder;
  isLive: boolean;
}

export function serverSeconds(client: ProxmoxClient): number {
  return Math.floor(client.serverTime(Date.now()) / SECOND);
}

/** The locks of every cluster. A storage in `known` is skipped, because listing it may hang. */
export async function findLocks(
  client: ProxmoxClient,
  resources: Resources,
  signal: AbortSignal | undefined,
  known: UnlistedStorage[] = [],
): Promise<{ locks: LockFile[]; unlisted: UnlistedStorage[] }> {
  const unlisted = [...known];
  const files = await listFiles(client, resources, 'iso', signal, unlisted);
  const locks = files.flatMap((file) => {
    const lock = parseLockName(file.volid);
    return lock ? { ...file, ...lock, isLive: isAlive(lock.holder, serverSeconds(client)) } : [];
  });
  return { locks, unlisted };
}

/** The storages where the Proxmox user can write and delete a lock, best first. */
export function lockStorages(
  resources: Resources,
  permissions: Permissions,
  preferred: string | undefined,
): Storage[] {
  const online = onlineHosts(resources);
  const usable = resources.storages.filter(({ name, host, available, content }) => {
    const isAllowed = ['Datastore.AllocateTemplate', 'Datastore.Allocate'].every((privilege) =>
      permissions.has(privilege, `/storage/${name}`),
    );
    return isAllowed && available && content.includes('iso') && online.includes(host);
  });
  const places = [...new Map(usable.toReversed().map((one) => [placeOf(one), one])).values()];
  const rank = ({ name }: Storage): number => [preferred, 'local', name].indexOf(name);
  return places.reverse().sort((a, b) => rank(a) - rank(b));
}

export async function writeLock(
  client: ProxmoxClient,
  storage: Storage,
  { cluster, holder }: { cluster: string; holder: Holder },
  signal: AbortSignal | undefined,
): Promise<LockPlace> {
  const { host, name } = storage;
  const bytes = writeIso('slipway', { readme: `Slipway is changing the cluster ${cluster}.\n` });
  const filename = lockFileName(cluster, holder);
  const file = { host, storage: name, content: 'iso', filename, read: (): Buffer => bytes };
  return { volid: await uploadFile(client, file, { signal }), host, place: placeOf(storage) };
}

export function deleteLock(
  client: ProxmoxClient,
  { host, volid }: LockPlace,
  signal: AbortSignal | undefined,
): Promise<void> {
  return deleteBootIso(client, host, volid, quietActivity(signal));
}

export function describeHolder(client: ProxmoxClient, cluster: string, holder: Holder): string {
  const { user, computer, pid, since } = holder;
  const age = formatDuration(Math.max(0, serverSeconds(client) - since) * SECOND);
  const where = isOnThisComputer(holder) ? 'this computer' : computer;
  return `${user} on ${where} (process ${pid}) has been changing ${cluster} for ${age}.`;
}
