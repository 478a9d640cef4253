/** Saves a cluster's state, with its keys, as one archive. It is encrypted if the spec says so. */
import { mkdir } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import type { Session } from '../../machines/access/session';
import type { ClusterIdentity } from '../../spec/identity';
import type { Activity } from '../../support/activity';
import { codeOf, messageOf, SlipwayError, throwIfCancelled } from '../../support/errors';
import { asFullDisk } from '../../support/fullDisk';
import { archiveOf, freeFileIn, refuseToReplace, writeArchive } from './archive';
import type { Chunks } from './chunks';
import { gather, type Gathered } from './gather';
import { shortId } from './names';
import { backupsFolder } from './stores';
import type { BackupFacts } from '../model/backup';

export interface Backup extends Pick<BackupFacts, 'holds' | 'machine'> {
  file: string;
  sizeBytes: number;
  sha256: string;
  encrypted: boolean;
  mayBeStale?: true;
}

interface Destination<T> {
  /** How error messages refer to the destination. */
  name: string;
  spoolFolder: string;
  write(archive: Chunks, gathered: Gathered): Promise<T>;
}

function recipientsOf({ spec }: ClusterIdentity): string[] {
  return spec?.backup.encryptTo ?? [];
}

async function saveTo<T>(
  destination: Destination<T>,
  session: Session,
  cluster: ClusterIdentity,
  activity: Activity,
  askedLast?: string[],
): Promise<T> {
  let gathered: Gathered | undefined;
  try {
    gathered = await gather(session, cluster, destination.spoolFolder, activity, askedLast);
    activity.status('Writing the archive');
    const result = await destination.write(archiveOf(gathered, recipientsOf(cluster)), gathered);
    if (gathered.facts.holds === 'keys') {
      activity.warn(
        `The backup contains only the keys of ${cluster.name}. The cluster's data is in your own datastore, which you must back up with its own tools.`,
      );
    }
    if (gathered.mayBeStale) {
      activity.warn(
        `etcd on ${gathered.facts.machine} has no quorum, so this backup may lack recent changes. Slipway does not prune older backups this time.`,
      );
    }
    return result;
  } catch (error) {
    throwIfCancelled(activity.signal);
    if (!codeOf(error)) throw error;
    throw (
      asFullDisk(error) ??
      new SlipwayError(`Cannot write ${destination.name}: ${messageOf(error)}`, {
        hint: 'Check that the folder is writable, or choose another file.',
        cause: error,
      })
    );
  } finally {
    await gathered?.data?.spool.close();
  }
}

/** Without `file`, writes to the backups folder, with `label` in the name. Uploads nothing. */
export async function backUpCluster(
  session: Session,
  cluster: ClusterIdentity,
  activity: Activity,
  options: { file?: string; label?: string; askedLast?: string[] } = {},
): Promise<Backup> {
  const given = options.file === undefined ? undefined : resolve(options.file);
  if (given) refuseToReplace(given);
  const folder = given ? dirname(given) : resolve(backupsFolder(session.settings.home));
  const encrypted = recipientsOf(cluster).length > 0;

  async function write(archive: Chunks, gathered: Gathered): Promise<Backup> {
    const { facts, identity, mayBeStale } = gathered;
    const { holds, machine } = facts;
    const parts = { takenAt: new Date(facts.takenAt), id: shortId(identity), encrypted };
    const file = given ?? freeFileIn(folder, cluster.name, { ...parts, label: options.label });
    await mkdir(folder, { recursive: true, mode: 0o700 });
    const { sizeBytes, sha256 } = await writeArchive(file, archive, activity.signal);
    return { file, holds, machine, sizeBytes, sha256, encrypted, mayBeStale };
  }
  const name = given ?? `a backup in ${folder}`;
  return saveTo(
    { name, spoolFolder: folder, write },
    session,
    cluster,
    activity,
    options.askedLast,
  );
}

/** `send` gets the first byte only after the cluster's data is known to be complete. */
export function streamBackup(
  session: Session,
  cluster: ClusterIdentity,
  activity: Activity,
  send: (archive: Chunks) => Promise<void>,
): Promise<void> {
  const { home } = session.settings;
  const name = `a working copy of the backup in ${home}`;
  return saveTo({ name, spoolFolder: home, write: send }, session, cluster, activity);
}
