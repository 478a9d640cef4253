import type { Addon } from '../addons/addon';
import type { ClusterAccess } from '../kubernetes/kubeconfig/access';
import type { MachineRecord } from '../machines/record';
import type {
  AddressedMachine,
  Computer,
  Download,
  GuestHandle,
  GuestSystem,
  PreviewFile,
} from '../machines/system';
import type { Datastore } from '../services/datastore';
import type { NetworkedMachine, NetworkNeeds } from '../services/networkNeeds';
import type { ClusterSpec, Machine, Problem } from '../spec/model';
import type { Activity } from '../support/activity';
import type { ToolNeed } from '../tools/toolbox';
import type { Installer } from './installer';
import type { SecretsStore } from './keptSecrets';
import type { Upkeep } from './upkeep';

/** A spec, with the release that its cluster has or will get. */
export interface PlannedCluster {
  spec: ClusterSpec;
  version: string;
  /** The releases that its machines run now. */
  runningVersions?: string[];
  /** Where Kubernetes has a version of its own, and that is known. */
  kubernetesVersion?: string;
  /** Absent when it waits on DHCP. */
  plannedApiAddress?: string;
  /** Of the secrets that its machines were given, if those are kept on the user's computer. */
  secretsId?: string;
  /** The defaults that it was created with, or will be. */
  features?: string[];
}

/** With what is known only once its machines run. */
export interface Cluster extends PlannedCluster {
  /** `api.address`, or else the address of the only control plane. */
  apiAddress: string;
  datastore?: Datastore;
}

/** How to get into a cluster that was made elsewhere. */
export interface Invitation {
  server: string;
  token: string;
}

export interface ClusterNode extends GuestHandle {
  machine: AddressedMachine;
}

/** A client's config file beside the kubeconfig, such as the talosconfig. */
export interface OwnConfig {
  merge(
    computer: Computer,
    controlPlanes: [MachineRecord, ...MachineRecord[]],
    activity: Activity,
  ): Promise<void>;
  remove(computer: Computer, record: MachineRecord): Promise<void>;
}

/** All that the engine knows of a kind of Kubernetes. Whatever acts may be run again. */
export interface Distribution {
  /** What a load balancer may ask a control plane, without credentials, to see if it is well. */
  healthPath: string | undefined;
  /** What it cannot do, of all that the spec format allows. */
  check?(spec: ClusterSpec): Problem[];
  /** Names the defaults that a new cluster gets, and that earlier releases did not have. */
  features?(spec: ClusterSpec): string[];
  /** Those that a control plane has, for when no record tells. */
  readFeatures?(controlPlane: GuestHandle): Promise<string[]>;
  /** What the user should know before a new cluster is made. */
  notes?(cluster: PlannedCluster): string[];
  /** The programs that it runs on the user's computer. */
  tools?(cluster: PlannedCluster): ToolNeed[];
  secrets?: SecretsStore;
  ownConfig?: OwnConfig;
  /** What it lacks here cannot be changed on a running cluster. */
  upkeep?: Upkeep;
  /** For a system without cloud-init: its log, and the line that ends a boot. */
  bootLog?: {
    read(node: GuestHandle, activity: Activity): Promise<string[]>;
    end: RegExp;
    /** For a journal that is read over SSH, and not a kernel's log: how long a boot may take. */
    journal?: { minutes: number };
  };
  installer?: Installer;
  /** For a cluster that needs more of its network than a balancer for the API. */
  networkNeeds?(spec: ClusterSpec, machines: NetworkedMachine[]): NetworkNeeds;
  /** Whether its VMs need root SSH to their hosts. */
  needsHostShell?(spec: ClusterSpec): boolean;
  webConsole?: {
    user: string;
    url(spec: ClusterSpec): string;
    password(home: string, record: MachineRecord): Promise<string>;
  };
  /** The newest release of a minor version such as `v1.34`. */
  newestRelease(minor: string, download: Download): Promise<string>;
  /** Says so if the makers have not published this release. Rejects when it cannot tell. */
  checkRelease?(
    version: string,
    download: Download,
    spec: ClusterSpec,
  ): Promise<string | undefined>;
  /** What the spec asks of the system's image, and its makers cannot build. */
  checkImage?(cluster: PlannedCluster, download: Download): Promise<Problem[]>;
  /** The spec's raw settings that reach this machine, to tell when they change. */
  rawSettings(spec: ClusterSpec, machine: Pick<Machine, 'role' | 'pool'>): unknown;
  system(cluster: PlannedCluster, machine: Machine): GuestSystem;
  /** The configuration that a node would get, whether it `founds` the cluster or joins it. */
  preview(cluster: Cluster, machine: AddressedMachine, founds: boolean): PreviewFile[];
  /**
   * Has the maker's program generate and validate the configs of these machines, and keeps nothing.
   * It is called only when this computer has that program.
   */
  checkConfigs?(
    cluster: PlannedCluster,
    machines: Machine[],
    computer: Computer,
    activity: Activity,
  ): Promise<Problem[]>;
  /** For a system that drains its node when Proxmox shuts it down: begins a shutdown that does not. */
  shutDown?(node: GuestHandle, activity: Activity): Promise<void>;
  /** Starts a new cluster on its first control plane. */
  found(cluster: Cluster, node: ClusterNode, activity: Activity): Promise<void>;
  /** Adds a node, with the help of a control plane that is already a member. */
  join(cluster: Cluster, node: ClusterNode, member: ClusterNode, activity: Activity): Promise<void>;
  /** Adds a node to a cluster on whose machines and API we have no login. */
  joinForeign?(
    cluster: PlannedCluster,
    node: ClusterNode,
    invitation: Invitation,
    activity: Activity,
  ): Promise<void>;
  /** The administrator's credentials, from a control plane. */
  readAccess(controlPlane: GuestHandle, activity: Activity): Promise<ClusterAccess>;
  /** What must be installed before other nodes join, in order. */
  addons(cluster: PlannedCluster): Addon[];
}
