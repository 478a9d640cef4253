/** Fetches a cluster's keys and data from the first control plane that provides a complete copy. */
import { type BackupMethod, type DataEntry } from '../../distributions/backupMethod';
import { backupMethodOf } from '../../distributions/backups';
import type { Session } from '../../machines/access/session';
import { MAX_KEYS_BYTES } from '../../machines/keyFiles';
import type { MachineRecord } from '../../machines/record';
import { dumpPostgres } from '../../services/postgresDump';
import type { ClusterIdentity } from '../../spec/identity';
import type { Activity } from '../../support/activity';
import {
  codeOf,
  describeError,
  detailsOf,
  messageOf,
  SlipwayError,
  throwIfCancelled,
} from '../../support/errors';
import { formatBytes } from '../../support/format';
import { asFullDisk } from '../../support/fullDisk';
import { withLinks, type GuestLinks } from '../connections/guestLinks';
import { isJoinedControlPlane } from '../model/controlPlane';
import type { ObservedMachine } from '../model/machines';
import { discoverCluster } from '../observe/clusterAccess';
import type { Chunks } from './chunks';
import { DATA_CHECKS } from './dataChecks';
import { BACKUP_FORMAT } from './facts';
import { Spool } from './spool';
import type { BackupFacts } from '../model/backup';

/** The cluster could not provide a backup. Any other error comes from this computer or Proxmox. */
export class NoBackupSourceError extends SlipwayError {
  static override readonly code = 'no-backup-source';
}

class CutOffError extends Error {}

export interface Gathered {
  facts: BackupFacts;
  identity: string;
  keys: { entry: string; bytes: Buffer };
  /** The caller closes its spool. */
  data?: { entry: DataEntry; spool: Spool };
  /** No etcd member with a quorum provided a snapshot. */
  mayBeStale?: true;
}

type Parts = Omit<Gathered, 'facts'> & { source: MachineRecord };

interface Job {
  links: GuestLinks;
  method: BackupMethod;
  spoolFolder: string;
  activity: Activity;
}

export function runningIn(
  machines: ObservedMachine[],
  role: MachineRecord['role'],
): MachineRecord[] {
  return machines
    .filter(({ record, running }) => running && record.role === role && record.stage !== 'created')
    .map(({ record }) => record);
}

function checkSources(name: string, machines: ObservedMachine[]): MachineRecord['cluster'] {
  const cluster = machines[0]?.record.cluster;
  if (!cluster) {
    throw new NoBackupSourceError(
      `The Proxmox user or token cannot see any machine of ${name}, so there is nothing to back up.`,
      { hint: 'Check the connection, and that the hosts of the cluster are online.' },
    );
  }
  if (cluster.joins && !machines.some(isJoinedControlPlane)) {
    throw new SlipwayError(`The state of ${name} belongs to the cluster at ${cluster.joins}.`, {
      hint: 'Back up that cluster with the tools that created it.',
    });
  }
  const hint = 'Start the cluster, or apply its spec, then try again.';
  if (runningIn(machines, 'control-plane').length === 0)
    throw new NoBackupSourceError(`${name} has no running control-plane node to back up.`, {
      hint,
    });
  if (cluster.datastore === 'postgres' && runningIn(machines, 'database').length === 0)
    throw new NoBackupSourceError(`The database machine of ${name} is not running.`, { hint });
  return cluster;
}

/** A disk failure on this computer is not the machine's fault, so it is rethrown. */
function throwIfLocal(error: unknown, { signal }: Activity): void {
  throwIfCancelled(signal);
  if (codeOf(error) || asFullDisk(error)) throw error;
}

export async function collectKeys(chunks: Chunks): Promise<Buffer> {
  const kept: Buffer[] = [];
  let sizeBytes = 0;
  for await (const chunk of chunks) {
    sizeBytes += chunk.length;
    if (sizeBytes > MAX_KEYS_BYTES) {
      throw new SlipwayError(
        `The folders with the keys contain more than ${formatBytes(MAX_KEYS_BYTES)}.`,
        {
          hint: 'Move large files out of /etc/kubernetes or /etc/rancher.',
        },
      );
    }
    kept.push(chunk);
  }
  return Buffer.concat(kept);
}

async function spoolData(entry: DataEntry, chunks: Chunks, job: Job): Promise<Gathered['data']> {
  async function* checked(): AsyncGenerator<Buffer> {
    const check = DATA_CHECKS[entry]();
    for await (const chunk of chunks) {
      throwIfCancelled(job.activity.signal);
      check.add(chunk);
      yield chunk;
    }
    const fault = check.fault();
    if (fault) throw new SlipwayError(`The file ${entry} ${fault}.`);
  }
  return { entry, spool: await Spool.of(job.spoolFolder, checked()) };
}

async function gatherFrom(source: MachineRecord, needsQuorum: boolean, job: Job): Promise<Parts> {
  const { links, method, activity } = job;
  const node = links.guest(source, activity);
  activity.status(`Reading the cluster's keys through ${source.name}`);
  const bytes = await collectKeys(method.readKeys(node, activity));
  const identity = await method.identityOf(bytes);
  const parts = { source, identity, keys: { entry: method.keysEntry, bytes } };
  if (source.cluster.datastore || (await method.runsEtcd?.(node)) === false) return parts;
  if (needsQuorum && (await method.isCutOff?.(node, activity))) throw new CutOffError();

  activity.status(`Taking a snapshot of etcd on ${source.name}`);
  const data = await spoolData(method.etcdEntry, method.readEtcd(node, activity), job);
  return needsQuorum ? { ...parts, data } : { ...parts, data, mayBeStale: true };
}

async function gatherFromAny(controlPlanes: MachineRecord[], job: Job): Promise<Parts> {
  const failures: string[] = [];
  const queue = controlPlanes.map((source) => ({ source, needsQuorum: true }));
  for (const { source, needsQuorum } of queue) {
    try {
      return await gatherFrom(source, needsQuorum, job);
    } catch (error) {
      throwIfLocal(error, job.activity);
      if (error instanceof CutOffError) queue.push({ source, needsQuorum: false });
      else failures.push(`${source.name}: ${describeError(error)}`);
    }
  }
  throw new NoBackupSourceError(
    'No control-plane node could provide a backup, so no file was written.',
    {
      evidence: failures.join('\n'),
      hint: 'Repair one of the control-plane nodes, then try again.',
    },
  );
}

async function dump(database: MachineRecord, job: Job): Promise<Gathered['data']> {
  const { links, activity } = job;
  activity.status(`Dumping PostgreSQL on ${database.name}`);
  try {
    return await spoolData('postgres.dump', dumpPostgres(links.shell(database, activity)), job);
  } catch (error) {
    throwIfLocal(error, activity);
    throw new NoBackupSourceError(
      `${database.name} could not provide a backup. ${messageOf(error)}`,
      {
        ...detailsOf(error),
        code: NoBackupSourceError.code,
      },
    );
  }
}

function factsOf(source: MachineRecord, holds: BackupFacts['holds'], takenAt: Date): BackupFacts {
  const { name, distribution, version, podCidr, serviceCidr, ipv6, cni, features } = source.cluster;
  return {
    format: BACKUP_FORMAT,
    cluster: name,
    distribution,
    version,
    holds,
    machine: source.name,
    address: source.address,
    takenAt: takenAt.toISOString(),
    kubernetesVersion: source.kubeletVersion,
    // With `join`, these come only from the spec. A restore still needs to know about IPv6.
    settings:
      source.cluster.joins && !ipv6 ? undefined : { podCidr, serviceCidr, ipv6, cni, features },
  };
}

/** Changes nothing in Proxmox or in the cluster, and so takes no lock. */
export async function gather(
  session: Session,
  cluster: ClusterIdentity,
  spoolFolder: string,
  activity: Activity,
  askedLast: string[] = [],
): Promise<Gathered> {
  const { machines } = await discoverCluster(session, cluster, activity.signal);
  const method = backupMethodOf(checkSources(cluster.name, machines).distribution);
  const takenAt = new Date();
  return withLinks(session, async (links) => {
    const job = { links, method, spoolFolder, activity };
    const rank = ({ name }: MachineRecord): number => Number(askedLast.includes(name));
    const sources = runningIn(machines, 'control-plane').sort((a, b) => rank(a) - rank(b));
    const { source, ...parts } = await gatherFromAny(sources, job);
    const [database] = runningIn(machines, 'database');
    if (!database) {
      return { ...parts, facts: factsOf(source, parts.data ? 'etcd' : 'keys', takenAt) };
    }
    const data = await dump(database, job);
    return { ...parts, data, facts: factsOf(source, 'postgres', takenAt) };
  });
}
