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
  /** The control plane that goes first, and so changes what the whole cluster shares. */
  leads: boolean;
  api: KubernetesApi;
  bootInputs: BootInputs;
  activity: Activity;
  /** For an upgrade to call before the first thing that it could not take back. */
  commit: () => Promise<void>;
}

/** A control plane that is to leave etcd. */
export interface EtcdMemberRemoval {
  name: string;
  /** Absent when its machine is off or gone. */
  guest?: GuestHandle;
  /** Whether the cluster has a Node of that name. */
  isRegistered: boolean;
  /** A control plane that stays. */
  survivor: GuestHandle;
  /** Where none of ours stays: the address of the member that `survivor` asks. */
  at?: string;
}

/** A version of Kubernetes that is set apart from the distribution's own. */
export interface SeparateKubernetes {
  path: SpecPath;
  wanted(spec: ClusterSpec): string | undefined;
  /** Why this release of the distribution cannot run that Kubernetes, or the spec's own images. */
  check(spec: ClusterSpec, release: string, version: string | undefined): Problem[];
  /** Upgrades every node. */
  upgrade(controlPlane: GuestHandle, version: string, activity: Activity): Promise<void>;
}

/** How a node's file system fills a disk that has grown. */
export type DiskGrowth = 'online' | 'atBoot' | 'never';

/** Parts of the raw settings. What each returns goes into a stored digest. */
export interface TrackedSettings {
  /** Those that a node uses only when it joins. */
  join?(spec: ClusterSpec): unknown;
  /** Those that a cluster cannot change, by name. */
  fixed?(spec: ClusterSpec): Record<string, unknown>;
  /** Those that are part of the system's image, and so change as an upgrade does. */
  image?(spec: ClusterSpec, machine: Machine): unknown;
  /** The spec's key for those. */
  imageKey?: string;
}

export interface Reconfiguration {
  /** Gives a node the spec's raw settings and the API's address. `reboots`: a reboot follows. */
  apply(job: NodeJob, reboots: boolean): Promise<void>;
  /** The first-boot settings that are part of what `apply` writes. */
  includes?: FirstBootSetting[];
  /** What `apply` writes, for a plan to compare. */
  configs?: NodeConfigs;
  /** Asks the node whether what `apply` would write counts only from its next boot. */
  needsReboot?(job: NodeJob): Promise<boolean>;
}

export interface Upgrades {
  /** Takes one drained node to the cluster's version. */
  node?(job: NodeJob): Promise<void>;
  /** In place of `node`: has the cluster's own operator upgrade it, and waits for that. */
  byOperator?(cluster: PlannedCluster, api: KubernetesApi, activity: Activity): Promise<void>;
  /** Why a cluster that runs this version with so many control planes cannot be upgraded. */
  whyUnsupported?(running: string, controlPlanes: number): string | undefined;
  /** The release that a node runs. By default that is its kubelet's version. */
  releaseOf?(node: KubernetesNode): string | undefined;
  /** By default an upgrade may go to the next minor version at most. */
  mayFollow?: (from: string, to: string) => boolean;
  kubernetes?: SeparateKubernetes;
}

/** How a running cluster of one distribution is changed. Whatever acts may be run again. */
export interface Lifecycle {
  /** Why it cannot change these, each as a sentence. */
  unsupportedChanges?: {
    controlPlanes?: string;
    apiAddress?: string;
    sshKeys?: string;
    firstBootSettings?: string;
  };
  settings?: TrackedSettings;
  reconfiguration?: Reconfiguration;
  /** With it, nodes take `packages`, DNS, `mirrors` and `ssh.password` over SSH. */
  runtime?: ContainerRuntime;
  /** The package archives that a node has beside its system's own. */
  repositories?(cluster: PlannedCluster): AptRepository[];
  upgrades?: Upgrades;
  takeover?: Takeover;
  /** Whether a control plane's join got as far as etcd, as its own files tell. */
  mayBeEtcdMember?(controlPlane: GuestHandle): Promise<boolean>;
  /** By default `online`. */
  diskGrowth?: DiskGrowth;
  /** Restarts what talks to the datastore on a control plane, with its present URL and no other change. */
  updateDatastore?(cluster: Cluster, node: ClusterNode, activity: Activity): Promise<void>;
  /** For control planes that would join etcd again by themselves: has one keep out exactly these addresses. */
  blockControlPlanes?(shell: Shell, addresses: string[]): Promise<void>;
  /** Runs before a control plane's Node is deleted. One that `may-rejoin` is powered off. */
  removeEtcdMember?(removal: EtcdMemberRemoval, activity: Activity): Promise<'may-rejoin' | void>;
}
