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

/** With no spec, nothing says to encrypt, upload or prune. */
export type BackupTarget = (SpecInFolder | { cluster: ClusterIdentity }) & {
  /** In place of the folder of backups and the bucket. Nothing is then pruned. */
  file?: string;
};

/** A backup that the user asks for. */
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

/** A backup that goes to no file. */
export function sendBackup(
  session: Session,
  spec: ClusterSpec,
  activity: Activity,
  send: (archive: AsyncIterable<Buffer>) => Promise<void>,
): Promise<void> {
  return streamBackup(session, identityOf(spec), activity, send);
}

/** The backups of this name, on this computer and in the bucket. `session.settings` fits `where`. */
export function listBackups(
  where: Pick<SessionSettings, 'home' | 'env'>,
  cluster: SpecInFolder,
  activity: Activity,
): Promise<BackupList> {
  return listStoredBackups(where, cluster, activity);
}
