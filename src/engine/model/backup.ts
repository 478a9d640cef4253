import type { Readable } from 'node:stream';
import type { MachineRecord } from '../../machines/record';

/** `backup.json`. Archives of the first release lack the optional fields. */
export interface BackupFacts {
  format: 1;
  cluster: string;
  distribution: string;
  version: string;
  /** `keys`: the data is in a datastore that is not Slipway's, so only the keys were saved. */
  holds: 'etcd' | 'postgres' | 'keys';
  /** The control plane that gave it. */
  machine: string;
  address?: string;
  /** In ISO 8601. */
  takenAt: string;
  /** Where Kubernetes has a version apart from the distribution's. */
  kubernetesVersion?: string;
  settings?: Pick<
    MachineRecord['cluster'],
    'podCidr' | 'serviceCidr' | 'ipv6' | 'cni' | 'features'
  >;
}

/** The etcd snapshot or the database dump, kept on this computer in no readable form. */
export interface StagedData {
  sizeBytes: number;
  open(): Readable;
  close(): Promise<void>;
}

/** An archive that was read to its end, and found whole. */
export interface CheckedBackup {
  /** What to call it, and what finds it again: a path, or a name from the list. */
  name: string;
  /** The SHA-256 of its bytes. */
  digest: string;
  facts: BackupFacts;
  /** `keys.tar` or `secrets.yaml`. */
  keys: Buffer;
  /** Reads the archive again, and rejects if it has changed. Undefined when it holds only keys. */
  stage(signal: AbortSignal | undefined): Promise<StagedData | undefined>;
}
