import type { SessionSettings } from '../../machines/access/settings';
import type { Activity } from '../../support/activity';
import { asSlipwayError, throwIfCancelled, type SlipwayError } from '../../support/errors';
import {
  bucketStore,
  localStore,
  newestFirst,
  type SpecInFolder,
  type Store,
  type StoredBackup,
} from './stores';

export interface BackupList {
  /** Newest first. A backup that is in both locations is listed twice. */
  backups: StoredBackup[];
  /** Why the bucket's backups are missing from the list. */
  bucketError?: SlipwayError;
}

/** Works without Proxmox and without a cluster. */
export async function listStoredBackups(
  { home, env }: Pick<SessionSettings, 'home' | 'env'>,
  cluster: SpecInFolder,
  activity: Activity,
  openBucket = (): Promise<Store | undefined> => bucketStore(env, cluster, activity),
): Promise<BackupList> {
  const local = await localStore(home, cluster.spec.name).list(activity.signal);
  try {
    const bucket = await openBucket();
    return { backups: newestFirst([...local, ...((await bucket?.list(activity.signal)) ?? [])]) };
  } catch (error) {
    throwIfCancelled(activity.signal);
    return { backups: newestFirst(local), bucketError: asSlipwayError(error) };
  }
}
