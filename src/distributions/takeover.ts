import type { KubernetesApi } from '../kubernetes/api';
import type { KubernetesNode } from '../kubernetes/nodes';
import type { GuestHandle } from '../machines/system';
import type { Problem } from '../spec/model';
import type { Activity } from '../support/activity';
import type { Cluster, ClusterNode } from './distribution';

/** Work on one of our nodes, in a cluster that was made elsewhere. */
export interface TakeoverJob {
  cluster: Cluster;
  node: ClusterNode;
  api: KubernetesApi;
  activity: Activity;
}

/** The address that a cluster gives its own components for the API. */
export interface SharedEndpoint {
  server: string;
  /** As seen from our control plane. */
  answers: boolean;
}

/** What a control plane of ours allows in a cluster that was made elsewhere. Whatever acts may be run again. */
export interface Takeover {
  /** Adds a node with fresh credentials from `member`, and leaves the cluster's settings alone. */
  join(job: TakeoverJob, member: ClusterNode): Promise<void>;
  /** Their names. `at` is the address of another member, to ask in place of the control plane's own. */
  etcdMembers(controlPlane: GuestHandle, nodes: KubernetesNode[], at?: string): Promise<string[]>;
  /** Absent where nodes find the control planes by themselves, as is `repoint`. */
  endpoint?(job: TakeoverJob): Promise<SharedEndpoint>;
  /** Has a node ask the API at `to`. With `from`, only if it now asks one of those addresses. */
  repoint?(
    node: GuestHandle,
    move: { from?: string[]; to: string },
    activity: Activity,
  ): Promise<void>;
  /** What the spec's settings would break or drop, as a control plane tells. Changes nothing. */
  compare(job: TakeoverJob): Promise<Problem[]>;
  /** `compare` covers the fixed settings, which the nodes have from the cluster and not from the spec. */
  comparesFixedSettings?: boolean;
  /** Readies a node for the reconfiguration that makes it ours. The old API address may be dead. */
  prepare(job: TakeoverJob, member: ClusterNode): Promise<void>;
  /** Runs once every node is reconfigured. */
  finish?(api: KubernetesApi, activity: Activity): Promise<void>;
}
