/** Reads what else is affected when a machine is deleted. */
import type { LocalVolume } from '../../kubernetes/localVolumes';
import { drivesOf } from '../../machines/drives';
import type { DiskOwners } from '../../machines/hardware';
import type { OwnedState } from '../../machines/owned';
import type { ProxmoxClient } from '../../proxmox/client';
import { getVersion } from '../../proxmox/cluster';
import { getStatus } from '../../proxmox/guests';
import {
  haResourceId,
  listBackupJobs,
  listHaResources,
  listReplicationJobs,
  type BackupJob,
  type JobSettings,
} from '../../proxmox/jobs';
import { listVolumes } from '../../proxmox/storage';
import { faultOf } from '../../proxmox/faults';

export interface DeletionFacts {
  diskOwners: DiskOwners;
  /** Undefined when the Proxmox user may not list backup jobs. */
  backupJobs?: BackupJob[];
  replicationJobs: JobSettings[];
  /** Has only `sid` for a resource that the Proxmox user may not read. */
  haResources: JobSettings[];
  proxmoxMajor: number;
  /** Undefined when Kubernetes could not be queried. */
  localVolumes?: LocalVolume[];
}

/** Asks Proxmox, because a volume's name may not contain its owner's VMID, as on LINSTOR. */
export async function readDiskOwners(
  client: ProxmoxClient,
  guests: OwnedState[],
  signal: AbortSignal | undefined,
): Promise<DiskOwners> {
  const places = new Map<string, { host: string; storage: string }>();
  for (const { ref, config, runningConfig = {} } of guests) {
    for (const { storage, isCdrom } of [...drivesOf(config), ...drivesOf(runningConfig)])
      if (storage && !isCdrom) places.set(`${ref.host} ${storage}`, { host: ref.host, storage });
  }
  const listings = [...places.values()].map(({ host, storage }) =>
    listVolumes(client, host, storage, undefined, signal).catch((error: unknown) => {
      faultOf(error);
      return [];
    }),
  );
  const volumes = (await Promise.all(listings)).flat();
  return new Map(volumes.flatMap(({ volid, vmid }) => (vmid ? [[volid, vmid] as const] : [])));
}

async function readHaResources(
  client: ProxmoxClient,
  guests: OwnedState[],
  signal: AbortSignal | undefined,
): Promise<JobSettings[]> {
  const listed = await listHaResources(client, signal);
  if (listed) return listed;
  const managed = guests.map(async ({ ref }) => {
    const { isHaManaged } = await getStatus(client, ref, signal);
    return isHaManaged ? [{ sid: haResourceId(ref) }] : [];
  });
  return (await Promise.all(managed)).flat();
}

export async function observeDeletions(
  client: ProxmoxClient,
  guests: OwnedState[],
  localVolumes: LocalVolume[] | undefined,
  signal: AbortSignal | undefined,
): Promise<DeletionFacts | undefined> {
  if (guests.length === 0) return undefined;
  const [diskOwners, backupJobs, replicationJobs, haResources, version] = await Promise.all([
    readDiskOwners(client, guests, signal),
    listBackupJobs(client, signal),
    listReplicationJobs(client, signal),
    readHaResources(client, guests, signal),
    getVersion(client, signal),
  ]);
  const proxmoxMajor = version.major;
  return { diskOwners, backupJobs, replicationJobs, haResources, proxmoxMajor, localVolumes };
}
