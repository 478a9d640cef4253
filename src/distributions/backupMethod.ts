import type { GuestHandle } from '../machines/system';
import type { Activity } from '../support/activity';

/** The possible names of the archive entry that holds the cluster's keys. */
export const KEYS_ENTRIES = ['keys.tar', 'secrets.yaml', 'secrets.json'] as const;

/** `etcd.db` is a bare snapshot. `etcd.tar` holds whatever the distribution's own program wrote. */
export type EtcdEntry = 'etcd.db' | 'etcd.tar';
export type DataEntry = EtcdEntry | 'postgres.dump';

/** How to back up one distribution's state. */
export interface BackupMethod {
  /** Manual restore instructions, for a distribution that Slipway cannot restore. */
  ownRestore?: string;
  keysEntry: (typeof KEYS_ENTRIES)[number];
  /** Reads the cluster's keys, which a restore needs along with the data. */
  readKeys(controlPlane: GuestHandle, activity: Activity): AsyncIterable<Buffer>;
  /** A hex ID, fixed for the cluster's life. A new cluster of the same name gets another ID. */
  identityOf(keys: Buffer): Promise<string>;
  /** False when raw settings point the cluster at an external etcd. */
  runsEtcd?(controlPlane: GuestHandle): Promise<boolean>;
  /** Whether the node's etcd member lacks quorum. It would still return a snapshot, maybe stale. */
  isCutOff?(controlPlane: GuestHandle, activity: Activity): Promise<boolean>;
  etcdEntry: EtcdEntry;
  /** Cleans up after itself, also when the reader stops early. */
  readEtcd(controlPlane: GuestHandle, activity: Activity): AsyncIterable<Buffer>;
}
