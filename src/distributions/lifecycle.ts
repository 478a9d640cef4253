import type { KubernetesApi } from '../kubernetes/api';
import type { KubernetesNode } from '../kubernetes/nodes';
import type { FirstBootSetting } from '../machines/digests';
import type { AptRepository } from '../machines/preparation';
import type { Shell } from '../machines/shell';
import type { BootInputs, GuestHandle } from '../machines/system';
import type { ClusterSpec, Machine, Problem, SpecPath } from '../spec/model';
import type { Activity } from '../support/activity';
import type { ContainerRuntime } from './containerRuntime';
import type { Cluster, ClusterNode, PlannedCluster } from './distribution';
import type { NodeConfigs } from './nodeConfigs';
import type { Takeover } from './takeover';

/** A change to one node that is in use. */
export interface NodeJob {
  cluster: Cluster;
  node: ClusterNode;
  /** True for the first control plane to change, which also updates cluster-wide settings. */
  leads: boolean;
  api: KubernetesApi;
  bootInputs: BootInputs;
  activity: Activity;
  /** An upgrade calls this before its first irreversible action. */
  commit: () => Promise<void>;
}

/** A control-plane node to remove from etcd. */
export interface EtcdMemberRemoval {
  name: string;
  /** Absent if its machine is powered off or deleted. */
  guest?: GuestHandle;
  /** Whether the cluster has a Node of that name. */
  isRegistered: boolean;
  /** A control-plane node that remains. */
  survivor: GuestHandle;
  /** If no control plane of Slipway's remains: the address of the member for `survivor` to call. */
  at?: string;
}

/** A Kubernetes version that is set separately from the distribution's version. */
export interface SeparateKubernetes {
  path: SpecPath;
  wanted(spec: ClusterSpec): string | undefined;
  /** Why this release cannot run that Kubernetes version, or the images that the spec sets. */
  check(spec: ClusterSpec, release: string, version: string | undefined): Problem[];
  /** Upgrades every node. */
  upgrade(controlPlane: GuestHandle, version: string, activity: Activity): Promise<void>;
}

/** How a node's file system fills a disk that has grown. */
export type DiskGrowth = 'online' | 'atBoot' | 'never';

/** Subsets of the raw settings. Each result goes into a stored digest. */
export interface TrackedSettings {
  /** The settings that a node uses only when it joins. */
  join?(spec: ClusterSpec): unknown;
  /** The settings that a cluster cannot change, by name. */
  fixed?(spec: ClusterSpec): Record<string, unknown>;
  /** The settings that are built into the OS image. Changing them works like an upgrade. */
  image?(spec: ClusterSpec, machine: Machine): unknown;
  /** The spec key of the `image` settings. */
  imageKey?: string;
}

export interface Reconfiguration {
  /** Applies the spec's raw settings and the API address. `reboots` means a reboot follows. */
  apply(job: NodeJob, reboots: boolean): Promise<void>;
  /** The first-boot settings that are part of what `apply` writes. */
  includes?: FirstBootSetting[];
  /** What `apply` writes, for a plan to compare. */
  configs?: NodeConfigs;
  /** Asks the node whether the changes from `apply` take effect only after a reboot. */
  needsReboot?(job: NodeJob): Promise<boolean>;
}

export interface Upgrades {
  /** Upgrades one drained node to the cluster's version. */
  node?(job: NodeJob): Promise<void>;
  /** Instead of `node`: asks the cluster's own operator to upgrade it, and waits. */
  byOperator?(cluster: PlannedCluster, api: KubernetesApi, activity: Activity): Promise<void>;
  /** Why a cluster with this version and this number of control planes cannot be upgraded. */
  whyUnsupported?(running: string, controlPlanes: number): string | undefined;
  /** The release that a node runs. By default that is its kubelet's version. */
  releaseOf?(node: KubernetesNode): string | undefined;
  /** By default an upgrade may go to the next minor version at most. */
  mayFollow?: (from: string, to: string) => boolean;
  kubernetes?: SeparateKubernetes;
}

/** How to change a running cluster of one distribution. Every action must be safe to repeat. */
export interface Lifecycle {
  /** For each change that is not supported, a sentence that explains why. */
  unsupportedChanges?: {
    controlPlanes?: string;
    apiAddress?: string;
    sshKeys?: string;
    firstBootSettings?: string;
  };
  settings?: TrackedSettings;
  reconfiguration?: Reconfiguration;
  /** If set, `packages`, DNS, `mirrors` and `ssh.password` are applied to nodes over SSH. */
  runtime?: ContainerRuntime;
  /** The apt repositories that a node has in addition to those of its OS. */
  repositories?(cluster: PlannedCluster): AptRepository[];
  upgrades?: Upgrades;
  takeover?: Takeover;
  /** Whether a control plane's own files show that its join got as far as etcd. */
  mayBeEtcdMember?(controlPlane: GuestHandle): Promise<boolean>;
  /** By default `online`. */
  diskGrowth?: DiskGrowth;
  /** Restarts a control plane's datastore client with the current URL, and changes nothing else. */
  updateDatastore?(cluster: Cluster, node: ClusterNode, activity: Activity): Promise<void>;
  /** Makes a node block exactly these addresses, for control planes that would rejoin etcd. */
  blockControlPlanes?(shell: Shell, addresses: string[]): Promise<void>;
  /** Runs before a control plane's Node is deleted. On `may-rejoin`, the machine is powered off. */
  removeEtcdMember?(removal: EtcdMemberRemoval, activity: Activity): Promise<'may-rejoin' | void>;
}
