import type { Addon } from '../addons/addon';
import type { ClusterAccess } from '../kubernetes/kubeconfig/access';
import type { Certificate } from '../kubernetes/certificates';
import type { BackupScript } from '../machines/backupTimer/script';
import type { Footprint } from '../machines/container/footprint';
import type { Needs } from '../machines/needs';
import type { MachineRecord } from '../machines/record';
import type {
  AddressedMachine,
  Workstation,
  Download,
  GuestHandle,
  GuestSystem,
  PreviewFile,
} from '../machines/system';
import type { HeldPackages } from '../machines/updates';
import type { Datastore } from '../services/datastore';
import type { NetworkedMachine, NetworkNeeds } from '../services/networkNeeds';
import type { ClusterSpec, Machine, Problem } from '../spec/model';
import type { Activity } from '../support/activity';
import type { ToolNeed } from '../tools/toolbox';
import type { BackupMethod } from './backupMethod';
import type { BootstrapMachine } from './bootstrapMachine';
import type { NodeCertificates, OwnRotation } from './certificates';
import type { Descriptor } from './descriptor';
import type { SecretsStore } from './keptSecrets';
import type { Lifecycle } from './lifecycle';
import type { RestoreMethod } from './restoreMethod';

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
export interface JoinCredentials {
  server: string;
  token: string;
}

export interface ClusterNode extends GuestHandle {
  machine: AddressedMachine;
}

/** A client's config file beside the kubeconfig, such as the talosconfig. */
export interface OwnConfig {
  merge(
    workstation: Workstation,
    controlPlanes: [MachineRecord, ...MachineRecord[]],
    activity: Activity,
  ): Promise<void>;
  remove(workstation: Workstation, record: MachineRecord): Promise<void>;
  /** The client certificate in it, if the cluster was merged. */
  certificate(workstation: Workstation, record: MachineRecord): Promise<Certificate | undefined>;
}

/** What its makers have published. */
export interface Releases {
  /** The newest release of a minor version such as `v1.34`. */
  newest(minor: string, download: Download): Promise<string>;
  /** Says so if the makers have not published this release. Rejects when it cannot tell. */
  check?(version: string, download: Download, spec: ClusterSpec): Promise<string | undefined>;
  /** What the spec asks of the system's image, and its makers cannot build. */
  checkImage?(cluster: PlannedCluster, download: Download): Promise<Problem[]>;
}

/** Names the defaults that a new cluster gets, and that earlier releases did not have. */
export interface Features {
  ofNewCluster(spec: ClusterSpec): string[];
  /** Those that a control plane has, for when no record tells. */
  read(controlPlane: GuestHandle): Promise<string[]>;
}

/** For a cluster that needs more of its network than a balancer for the API. */
export interface NetworkServices {
  needs(spec: ClusterSpec, machines: NetworkedMachine[]): NetworkNeeds;
  /** Its balancers also run a DNS server. */
  servesDns: boolean;
  /** Workers are backends too, so the balancers are updated when one is removed. */
  balancesWorkers: boolean;
}

/** A distribution's driver, with its descriptor. Whatever acts may be run again. */
export interface Distribution extends Descriptor {
  /** What a load balancer may ask a control plane, without credentials, to see if it is well. */
  healthPath: string | undefined;
  releases: Releases;
  features?: Features;
  backup: BackupMethod;
  restore?: RestoreMethod;
  /** With it, a container that Slipway did not make can be a node, and be given back. */
  footprint?: Footprint;
  certificates?: NodeCertificates | OwnRotation;
  /** For `backup.schedule`. */
  backupScript?: BackupScript;
  /** The packages of its nodes that a patch leaves alone. */
  heldPackages?: HeldPackages;
  /** For nodes that have no apt: how they get their updates, as sentences. */
  whyNoPatching?: string;
  /** What the user should know before a new cluster is made. */
  notes?(cluster: PlannedCluster): string[];
  /** The programs that it runs on the user's computer. */
  tools?(cluster: PlannedCluster): ToolNeed[];
  /** Names its container images, and what it looks up beside its release and its nodes' systems. */
  addNeeds?(cluster: PlannedCluster, needs: Needs): Promise<void> | void;
  secrets?: SecretsStore;
  ownConfig?: OwnConfig;
  /** What it lacks here cannot be changed on a running cluster. */
  lifecycle?: Lifecycle;
  /** For a system without cloud-init: its log, and the line that ends a boot. */
  bootLog?: {
    read(node: GuestHandle, activity: Activity): Promise<string[]>;
    end: RegExp;
    /** For a journal that is read over SSH, and not a kernel's log: how long a boot may take. */
    journal?: { minutes: number };
  };
  bootstrapMachine?: BootstrapMachine;
  networkServices?: NetworkServices;
  /** Its nodes set their own address, whatever DHCP gave them to boot with. */
  setsOwnAddress?: boolean;
  /** Its `tools` tell where its image is. */
  imageNeedsTools?: boolean;
  /** Whether its VMs need root SSH to their hosts. */
  needsHostShell?(spec: ClusterSpec): boolean;
  webConsole?: {
    user: string;
    url(spec: ClusterSpec): string;
    password(home: string, record: MachineRecord): Promise<string>;
  };
  /** The spec's raw settings that reach this machine, to tell when they change. */
  rawSettings(spec: ClusterSpec, machine: Pick<Machine, 'role' | 'pool'>): unknown;
  system(cluster: PlannedCluster, machine: Machine): GuestSystem;
  /** The configuration that a node would get, whether it `founds` the cluster or joins it. */
  preview(cluster: Cluster, machine: AddressedMachine, initializes: boolean): PreviewFile[];
  /**
   * Has the maker's program generate and validate the configs of these machines, and keeps nothing.
   * It is called only when this computer has that program.
   */
  checkConfigs?(
    cluster: PlannedCluster,
    machines: Machine[],
    workstation: Workstation,
    activity: Activity,
  ): Promise<Problem[]>;
  /** For a system that drains its node when Proxmox shuts it down: begins a shutdown that does not. */
  shutDown?(node: GuestHandle, activity: Activity): Promise<void>;
  /** Starts a new cluster on its first control plane. */
  init(cluster: Cluster, node: ClusterNode, activity: Activity): Promise<void>;
  /** Adds a node, with the help of a control plane that is already a member. */
  join(cluster: Cluster, node: ClusterNode, member: ClusterNode, activity: Activity): Promise<void>;
  /** Adds a node to a cluster on whose machines and API we have no login. */
  joinExternal?(
    cluster: PlannedCluster,
    node: ClusterNode,
    joinCredentials: JoinCredentials,
    activity: Activity,
  ): Promise<void>;
  /** The administrator's credentials, from a control plane. */
  readAccess(controlPlane: GuestHandle, activity: Activity): Promise<ClusterAccess>;
  /** What must be installed before other nodes join, in order. */
  addons(cluster: PlannedCluster): Addon[];
}
