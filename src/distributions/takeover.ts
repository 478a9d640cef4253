import type { KubernetesApi } from '../kubernetes/api';
import type { KubernetesNode } from '../kubernetes/nodes';
import type { GuestHandle } from '../machines/system';
import type { Problem } from '../spec/model';
import type { Activity } from '../support/activity';
import type { Cluster, ClusterNode } from './distribution';

/** Work on one of Slipway's nodes, in a cluster that was created elsewhere. */
export interface TakeoverJob {
  cluster: Cluster;
  node: ClusterNode;
  api: KubernetesApi;
  activity: Activity;
}

/** The API address that a cluster gives to its own components. */
export interface SharedEndpoint {
  server: string;
  /** Whether it responds to Slipway's control-plane node. */
  answers: boolean;
}

/** Actions through Slipway's control plane in an external cluster. Each must be safe to repeat. */
export interface Takeover {
  /** Adds a node with fresh credentials from `member`, and leaves the cluster's settings alone. */
  join(job: TakeoverJob, member: ClusterNode): Promise<void>;
  /** The members' names. `at` is the address of a member to query instead of the local one. */
  etcdMembers(controlPlane: GuestHandle, nodes: KubernetesNode[], at?: string): Promise<string[]>;
  /** Absent, like `repoint`, if nodes discover the control planes by themselves. */
  endpoint?(job: TakeoverJob): Promise<SharedEndpoint>;
  /** Points a node at the API at `to`. With `from`, only if it now uses one of those addresses. */
  repoint?(
    node: GuestHandle,
    move: { from?: string[]; to: string },
    activity: Activity,
  ): Promise<void>;
  /** Finds what the spec's settings would break or remove, from a control plane. Read-only. */
  compare(job: TakeoverJob): Promise<Problem[]>;
  /** `compare` also checks the fixed settings, which nodes got from the cluster, not the spec. */
  comparesFixedSettings?: boolean;
  /** Prepares a node for the takeover's reconfiguration. The old API address may be unreachable. */
  prepare(job: TakeoverJob, member: ClusterNode): Promise<void>;
  /** Runs once every node is reconfigured. */
  finish?(api: KubernetesApi, activity: Activity): Promise<void>;
}
