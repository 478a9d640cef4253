import { backUpCluster, streamBackup } from '../engine/backup/backup';
import { listStoredBackups, type BackupList } from '../engine/backup/list';
import { saveBackup, type SavedBackup } from '../engine/backup/save';
import type { SpecInFolder, StoredBackup } from '../engine/backup/stores';
import type { Session } from '../machines/access/session';
import type { SessionSettings } from '../machines/access/settings';
import { identityOf, type ClusterIdentity } from '../spec/identity';
import type { ClusterSpec } from '../spec/model';
import type { Activity } from '../support/activity';

export type { BackupList, SavedBackup as Backup, SpecInFolder, StoredBackup };

/** Without a spec, the backup is not encrypted or uploaded, and nothing is pruned. */
export type BackupTarget = (SpecInFolder | { cluster: ClusterIdentity }) & {
  /** Writes to this file instead of the backup folder and the bucket. Nothing is pruned. */
  file?: string;
};

/** Takes a backup at the user's request. */
export async function backUp(
  session: Session,
  target: BackupTarget,
  activity: Activity,
): Promise<SavedBackup> {
  const { file } = target;
  if ('spec' in target && file === undefined) {
    return saveBackup(session, { ...target, mustUpload: true }, activity);
  }
  const cluster = 'spec' in target ? identityOf(target.spec) : target.cluster;
  return { ...(await backUpCluster(session, cluster, activity, { file })), pruned: [] };
}

/** Streams a backup to `send` without writing a file. */
export function sendBackup(
  session: Session,
  spec: ClusterSpec,
  activity: Activity,
  send: (archive: AsyncIterable<Buffer>) => Promise<void>,
): Promise<void> {
  return streamBackup(session, identityOf(spec), activity, send);
}

/** Lists a cluster's backups, both local and in the bucket. `where` can be `session.settings`. */
export function listBackups(
  where: Pick<SessionSettings, 'home' | 'env'>,
  cluster: SpecInFolder,
  activity: Activity,
): Promise<BackupList> {
  return listStoredBackups(where, cluster, activity);
}
