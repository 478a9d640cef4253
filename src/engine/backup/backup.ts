/** Saves a cluster's state, with the keys that belong to it, as one file on this computer. */
import { writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import type { BackupMethod } from '../../distributions/backupMethod';
import { backupMethodOf } from '../../distributions/backups';
import type { Session } from '../../machines/access/session';
import type { MachineRecord } from '../../machines/record';
import { savePostgres } from '../../services/postgresDump';
import type { ClusterIdentity } from '../../spec/identity';
import type { Activity } from '../../support/activity';
import { codeOf, describeError, SlipwayError, throwIfCancelled } from '../../support/errors';
import { asFullDisk } from '../../support/fullDisk';
import { GuestLinks, withLinks } from '../connections/guestLinks';
import type { ObservedMachine } from '../model/machines';
import { discoverCluster } from '../observe/clusterAccess';
import { defaultBackupFile, writeArchive } from './archive';
import { isWholeSnapshot } from './etcdSnapshot';

export interface Backup {
  file: string;
  sizeBytes: number;
  /** `keys`: the data is in a datastore that is not Slipway's, so only the keys were saved. */
  holds: 'etcd' | 'postgres' | 'keys';
  /** The control plane that gave it. */
  machine: string;
}

interface Job {
  links: GuestLinks;
  method: BackupMethod;
  folder: string;
  activity: Activity;
}

function runningIn(machines: ObservedMachine[], role: MachineRecord['role']): MachineRecord[] {
  return machines
    .filter(({ record, running }) => running && record.role === role && record.stage !== 'created')
    .map(({ record }) => record);
}

function checkSources(name: string, machines: ObservedMachine[]): MachineRecord['cluster'] {
  const cluster = machines[0]?.record.cluster;
  if (!cluster) {
    throw new SlipwayError(`This login sees no machine of ${name}, so there is nothing to save.`, {
      hint: 'Check the connection, and that the hosts of the cluster are online.',
    });
  }
  if (cluster.joins) {
    throw new SlipwayError(`The state of ${name} belongs to the cluster at ${cluster.joins}.`, {
      hint: 'Back that cluster up where it was made.',
    });
  }
  const hint = 'Start the cluster, or apply its spec, then try again.';
  if (runningIn(machines, 'control-plane').length === 0)
    throw new SlipwayError(`${name} has no running control plane to back up.`, { hint });
  if (cluster.datastore === 'postgres' && runningIn(machines, 'database').length === 0)
    throw new SlipwayError(`The database machine of ${name} is not running.`, { hint });
  return cluster;
}

async function saveFrom(record: MachineRecord, job: Job): Promise<'etcd' | 'keys'> {
  const { links, method, folder, activity } = job;
  const node = links.guest(record, activity);
  activity.status(`Reading the cluster's keys through ${record.name}`);
  await method.saveKeys(node, folder);
  if (record.cluster.datastore || (await method.runsEtcd?.(node)) === false) return 'keys';

  activity.status(`Taking a snapshot of etcd on ${record.name}`);
  const file = join(folder, 'etcd.db');
  await method.saveEtcd(node, file, activity);
  if (await isWholeSnapshot(file)) return 'etcd';
  throw new SlipwayError("The snapshot does not match etcd's own checksum.");
}

async function saveFromAny(
  controlPlanes: MachineRecord[],
  job: Job,
): Promise<{ source: MachineRecord; holds: 'etcd' | 'keys' }> {
  const failures: string[] = [];
  for (const source of controlPlanes) {
    try {
      return { source, holds: await saveFrom(source, job) };
    } catch (error) {
      throwIfCancelled(job.activity.signal);
      // This computer's own disk would fail the next one too.
      if (codeOf(error) || asFullDisk(error)) throw error;
      failures.push(`${source.name}: ${describeError(error)}`);
    }
  }
  throw new SlipwayError('No control plane gave a backup, so none was written.', {
    evidence: failures.join('\n'),
    hint: 'Repair one of them, then try again.',
  });
}

async function fill(
  machines: ObservedMachine[],
  takenAt: Date,
  job: Job,
): Promise<Pick<Backup, 'holds' | 'machine'>> {
  const { links, folder, activity } = job;
  const { source, holds: saved } = await saveFromAny(runningIn(machines, 'control-plane'), job);
  const [database] = runningIn(machines, 'database');
  if (database) {
    activity.status(`Dumping PostgreSQL on ${database.name}`);
    await savePostgres(links.shell(database, activity), join(folder, 'postgres.dump'));
  }
  const holds = database ? 'postgres' : saved;
  const { name: machine, address } = source;
  const { name: cluster, distribution, version } = source.cluster;
  const facts = { format: 1, cluster, distribution, version, holds, machine, address, takenAt };
  await writeFile(join(folder, 'backup.json'), `${JSON.stringify(facts, null, 2)}\n`);
  return { holds, machine };
}

/** Changes nothing in Proxmox or in the cluster, and so takes no lock. */
export async function backUpCluster(
  session: Session,
  identity: ClusterIdentity,
  activity: Activity,
  options: { file?: string } = {},
): Promise<Backup> {
  const { name } = identity;
  const { machines } = await discoverCluster(session, identity, activity.signal);
  const method = backupMethodOf(checkSources(name, machines).distribution);
  const takenAt = new Date();
  const file = resolve(options.file ?? defaultBackupFile(session.settings.home, name, takenAt));
  const saved = await withLinks(session, (links) =>
    writeArchive(file, (folder) => fill(machines, takenAt, { links, method, folder, activity })),
  );
  if (saved.holds === 'keys') {
    activity.warn(
      `The backup holds only the keys of ${name}. Its data is in your own datastore: back that up with its own tools.`,
    );
  }
  return { file, ...saved };
}
