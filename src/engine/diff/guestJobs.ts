/** Decides what happens to a deleted machine's backup jobs, replication jobs and HA resource. */
import {
  haResourceId,
  mayChangeHa,
  mayChangeReplication,
  replicates,
  type JobSettings,
} from '../../proxmox/jobs';
import type { ClusterSpec } from '../../spec/model';
import type { ObservedMachine } from '../model/machines';
import type { ClusterState } from '../observe/clusterState';

export interface GuestJobs {
  /** Whether Proxmox should remove the VMID from everything that refers to it. */
  purge: boolean;
  /** Removed before the deletion, and added to the replacement. */
  ha?: JobSettings;
  replication: JobSettings[];
  /** Descriptions for messages. */
  kept: string[];
  lost: string[];
}

/** Proxmox deletes a guest that has an HA resource or a replication job only with `purge`. */
export function jobsOf(
  spec: ClusterSpec,
  { ref, isReplaced }: ObservedMachine,
  { deletions, permissions, resources }: ClusterState,
): GuestJobs {
  if (!deletions) return { purge: !isReplaced, replication: [], kept: [], lost: [] };
  const { vmid } = ref;
  const { backupJobs, haResources, replicationJobs, proxmoxMajor } = deletions;
  const ha = haResources.find(({ sid }) => sid === haResourceId(ref));
  const replication = replicationJobs.filter((job) => replicates(job, vmid));
  const keepsHa = isReplaced && mayChangeHa(permissions) && backupJobs !== undefined;
  const keepsReplication = isReplaced && mayChangeReplication(permissions, vmid, proxmoxMajor);
  const purge =
    !isReplaced || (ha !== undefined && !keepsHa) || (replication.length > 0 && !keepsReplication);

  const words: Pick<GuestJobs, 'kept' | 'lost'> = { kept: [], lost: [] };
  const add = (isKept: boolean, ...names: string[]): void => {
    words[isKept ? 'kept' : 'lost'].push(...names);
  };
  const listing = backupJobs?.filter(({ vmids }) => vmids.includes(vmid)) ?? [];
  add(!purge, ...listing.map(({ id }) => `the backup job ${id}`));
  if (!backupJobs && purge && isReplaced) add(false, 'any backup job that lists it');
  add(keepsReplication, ...replication.map(({ id }) => `the replication job ${id}`));
  if (ha) add(keepsHa, 'high availability');
  const { pool } = resources.guests.find((guest) => guest.vmid === vmid) ?? {};
  if (isReplaced && pool && pool !== spec.proxmox.pool) {
    const ofPool = backupJobs?.filter((job) => job.pool === pool) ?? [];
    add(false, `the pool ${pool}`, ...ofPool.map(({ id }) => `the backup job ${id}`));
  }
  return {
    purge,
    ha: keepsHa ? ha : undefined,
    replication: keepsReplication ? replication : [],
    ...words,
  };
}
