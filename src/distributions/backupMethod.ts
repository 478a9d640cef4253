import type { GuestHandle } from '../machines/system';
import type { Activity } from '../support/activity';

/** What the keys may be called in an archive. */
export const KEYS_ENTRIES = ['keys.tar', 'secrets.yaml', 'secrets.json'] as const;

/** `etcd.db` is a bare snapshot. `etcd.tar` holds whatever the distribution's own program wrote. */
export type EtcdEntry = 'etcd.db' | 'etcd.tar';
export type DataEntry = EtcdEntry | 'postgres.dump';

/** How one distribution gives up its state. */
export interface BackupMethod {
  /** How to restore such a backup, where Slipway does not. */
  ownRestore?: string;
  keysEntry: (typeof KEYS_ENTRIES)[number];
  /** The keys that belong to the data. */
  readKeys(controlPlane: GuestHandle, activity: Activity): AsyncIterable<Buffer>;
  /** In hex. It lasts as long as the cluster, and a new one of the same name has another. */
  identityOf(keys: Buffer): Promise<string>;
  /** False when raw settings point it at an etcd that is not on its control planes. */
  runsEtcd?(controlPlane: GuestHandle): Promise<boolean>;
  /** Its member of etcd lacks a quorum. Such a member still gives a snapshot, however old. */
  isCutOff?(controlPlane: GuestHandle, activity: Activity): Promise<boolean>;
  etcdEntry: EtcdEntry;
  /** Cleans up after itself, also when the reader stops early. */
  readEtcd(controlPlane: GuestHandle, activity: Activity): AsyncIterable<Buffer>;
}
