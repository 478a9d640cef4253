import { backUpCluster, type Backup } from '../engine/backup/backup';
import type { Session } from '../machines/access/session';
import type { ClusterIdentity } from '../spec/identity';
import type { Activity } from '../support/activity';

export type { Backup };

/** A backup that the user asks for. Without `file`, it goes to the cluster's folder of backups. */
export function backUp(
  session: Session,
  cluster: ClusterIdentity,
  activity: Activity,
  file?: string,
): Promise<Backup> {
  return backUpCluster(session, cluster, activity, { file });
}
