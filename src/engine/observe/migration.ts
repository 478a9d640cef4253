/** Reads the facts that decide whether machines can migrate to other hosts. */
import type { Session } from '../../machines/access/session';
import type { GuestConfig } from '../../machines/owned';
import type { ProxmoxClient } from '../../proxmox/client';
import { onlineHosts } from '../../proxmox/cluster';
import { faultOf, unlessBroken } from '../../proxmox/faults';
import { getRunningConfig } from '../../proxmox/guestState';
import { listReplicationJobs, replicates, type JobSettings } from '../../proxmox/jobs';
import { checkMigration, getCpuModel, type MigrationCheck } from '../../proxmox/migrationCheck';
import { listSnapshots } from '../../proxmox/snapshots';
import type { ObservedMachine } from '../model/machines';
import { isContainerNode } from '../model/hostMaintenance';
import type { ClusterState } from './clusterState';
import { observeHosts, probeHostSsh, type HostFacts, type HostSsh } from './hosts';

export interface GuestFacts extends MigrationCheck {
  /** The running config, without pending changes. */
  config: GuestConfig;
  hasSnapshots: boolean;
  /** The hosts to which it is replicated. */
  replicas: string[];
}

export interface MigrationFacts {
  /** Keyed by VMID. A `fault` says why the guest could not be read. */
  guests: Map<number, GuestFacts | { fault: string }>;
  hosts: Map<string, HostFacts>;
  cpuModels: Map<string, string | undefined>;
}

async function observeGuest(
  client: ProxmoxClient,
  { ref }: ObservedMachine,
  jobs: JobSettings[],
  signal: AbortSignal | undefined,
): Promise<GuestFacts | { fault: string }> {
  try {
    const [check, config, snapshots] = await Promise.all([
      checkMigration(client, ref, signal),
      getRunningConfig(client, ref, signal),
      listSnapshots(client, ref, signal),
    ]);
    const replicas = jobs
      .filter((job) => replicates(job, ref.vmid))
      .flatMap((job) => job.target ?? []);
    return { ...check, config, hasSnapshots: snapshots.length > 0, replicas };
  } catch (error) {
    return { fault: faultOf(error) };
  }
}

export async function observeMigration(
  session: Session,
  { resources }: ClusterState,
  machines: ObservedMachine[],
  signal: AbortSignal | undefined,
): Promise<MigrationFacts> {
  const { client } = session;
  const online = machines.length > 0 ? onlineHosts(resources) : [];
  const container = machines.find(({ record }) => isContainerNode(record))?.record;
  const probeSsh = (host: string): Promise<HostSsh> | undefined =>
    container && probeHostSsh(session, host, container.cluster.name, signal);
  const jobs = (await unlessBroken(listReplicationJobs(client, signal))) ?? [];
  const [guests, hosts, cpuModels] = await Promise.all([
    Promise.all(
      machines.map(
        async (one) => [one.ref.vmid, await observeGuest(client, one, jobs, signal)] as const,
      ),
    ),
    observeHosts(client, online, probeSsh, signal),
    Promise.all(
      online.map(
        async (host) => [host, await unlessBroken(getCpuModel(client, host, signal))] as const,
      ),
    ),
  ]);
  return { guests: new Map(guests), hosts, cpuModels: new Map(cpuModels) };
}
