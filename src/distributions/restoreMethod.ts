import type { Readable } from 'node:stream';
import type { KubernetesApi } from '../kubernetes/api';
import type { Shell } from '../machines/shell';
import type { GuestHandle } from '../machines/system';
import type { ClusterSpec } from '../spec/model';
import type { Activity } from '../support/activity';
import type { Cluster, ClusterNode } from './distribution';

export interface ResetJob {
  spec: ClusterSpec;
  node: GuestHandle;
  /** The folder on the machine that keeps its old data. Without one, that data is deleted. */
  keepIn?: string;
  activity: Activity;
}

export interface InitJob {
  cluster: Cluster;
  node: ClusterNode;
  keys: Buffer;
  /** Opens etcd's snapshot. Absent when the data is in a database, which has it already. */
  snapshot?: () => Readable;
  /** The machine is new, so its Node in the backup may have another address. */
  mayHaveMoved: boolean;
  /** Brings the restored objects in line with the machines. It waits for the API first. */
  correctObjects(): Promise<void>;
  activity: Activity;
}

/** How one distribution takes a backup back. `keys` is the archive's entry with the cluster's keys. */
export interface RestoreMethod {
  /** The cluster that a node belongs to, as the backup method's `identityOf` names it. */
  identityOn(node: GuestHandle): Promise<string>;
  /** Its own features that the cluster gets when every node is new. */
  featuresFor?(spec: ClusterSpec, keys: Buffer): string[];
  /**
   * Its `reset` erases a control plane's local volumes, and powers it off. Its workers hold nothing
   * to reset. `init` cannot be repeated without another reset.
   */
  erasesControlPlanes?: boolean;
  /** Set if new nodes would find a cluster with the same keys by themselves: a port that shows one. */
  discoveryPort?: number;
  /** Takes a node out of its cluster without asking that cluster. It stays out after a reboot. */
  reset(job: ResetJob): Promise<void>;
  /** Whether an interrupted join must be undone by a reset. */
  isHalfJoined?(node: GuestHandle): Promise<boolean>;
  /** Gives a control plane the files that it needs before `init` or a join. */
  writeKeys?(shell: Shell, keys: Buffer): Promise<void>;
  /** Starts the cluster of the backup on one control plane, as the only member of its etcd, and corrects its objects. */
  init(job: InitJob): Promise<void>;
  /** Lets other machines than those of the backup join under these names. */
  releaseNames?(api: KubernetesApi, names: string[], signal?: AbortSignal): Promise<void>;
}
