import type { Readable } from 'node:stream';
import type { MachineRecord } from '../../machines/record';

/** `backup.json`. Archives of the first release lack the optional fields. */
export interface BackupFacts {
  format: 1;
  cluster: string;
  distribution: string;
  version: string;
  /** `keys` means that the data is in an external datastore, so only the keys were saved. */
  holds: 'etcd' | 'postgres' | 'keys';
  /** The control plane that the backup was taken from. */
  machine: string;
  address?: string;
  /** In ISO 8601. */
  takenAt: string;
  /** Set if Kubernetes is versioned separately from the distribution. */
  kubernetesVersion?: string;
  settings?: Pick<
    MachineRecord['cluster'],
    'podCidr' | 'serviceCidr' | 'ipv6' | 'cni' | 'features'
  >;
}

/** The etcd snapshot or the database dump, stored encrypted on this computer. */
export interface StagedData {
  sizeBytes: number;
  open(): Readable;
  close(): Promise<void>;
}

/** An archive that was read to its end and found to be complete. */
export interface CheckedBackup {
  /** A path or a name from the list. It is shown to the user, and finds the archive again. */
  name: string;
  /** The SHA-256 of its bytes. */
  digest: string;
  facts: BackupFacts;
  /** `keys.tar` or `secrets.yaml`. */
  keys: Buffer;
  /** Reads the archive again, and rejects if it has changed. Undefined when it holds only keys. */
  stage(signal: AbortSignal | undefined): Promise<StagedData | undefined>;
}
