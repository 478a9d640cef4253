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
  /** The folder on the machine to move its old data to. If absent, that data is deleted. */
  keepIn?: string;
  activity: Activity;
}

export interface InitJob {
  cluster: Cluster;
  node: ClusterNode;
  keys: Buffer;
  /** Opens the etcd snapshot. Absent for a database datastore, which already has the data. */
  snapshot?: () => Readable;
  /** The machine is new, so its Node in the backup may have another address. */
  mayHaveMoved: boolean;
  /** Waits for the API, then updates the restored objects to match the machines. */
  correctObjects(): Promise<void>;
  activity: Activity;
}

/** How to restore one distribution from a backup. `keys` is the archive's entry with the keys. */
export interface RestoreMethod {
  /** The ID of the node's cluster, as the backup method's `identityOf` returns it. */
  identityOn(node: GuestHandle): Promise<string>;
  /** The distribution's features that the cluster gets when every node is new. */
  featuresFor?(spec: ClusterSpec, keys: Buffer): string[];
  /**
   * If set, `reset` erases a control plane's local volumes and powers it off. Workers need no
   * reset. `init` cannot be repeated without another reset.
   */
  erasesControlPlanes?: boolean;
  /** If new nodes would join a running cluster with the same keys: the port to detect it on. */
  discoveryPort?: number;
  /** Removes a node without contacting its cluster. The node stays out after a reboot. */
  reset(job: ResetJob): Promise<void>;
  /** Whether an interrupted join must be undone by a reset. */
  isHalfJoined?(node: GuestHandle): Promise<boolean>;
  /** Gives a control plane the files that it needs before `init` or a join. */
  writeKeys?(shell: Shell, keys: Buffer): Promise<void>;
  /** Starts the restored cluster with one etcd member, and corrects the restored objects. */
  init(job: InitJob): Promise<void>;
  /** Lets machines that are not in the backup join under these names. */
  releaseNames?(api: KubernetesApi, names: string[], signal?: AbortSignal): Promise<void>;
}
