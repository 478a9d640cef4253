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

/** A spec, with the release that its cluster runs or will run. */
export interface PlannedCluster {
  spec: ClusterSpec;
  version: string;
  /** The releases that its machines run now. */
  runningVersions?: string[];
  /** Set if Kubernetes is versioned separately from the distribution, and the version is known. */
  kubernetesVersion?: string;
  /** Absent until DHCP has assigned the address. */
  plannedApiAddress?: string;
  /** Identifies the machines' secrets, if those are stored on the user's computer. */
  secretsId?: string;
  /** The defaults that the cluster was, or will be, created with. */
  features?: string[];
}

/** A planned cluster, plus the facts that are known only once its machines run. */
export interface Cluster extends PlannedCluster {
  /** `api.address`, or else the address of the only control plane. */
  apiAddress: string;
  datastore?: Datastore;
}

/** The credentials for joining a cluster that was created elsewhere. */
export interface JoinCredentials {
  server: string;
  token: string;
}

export interface ClusterNode extends GuestHandle {
  machine: AddressedMachine;
}

/** A client config file that is merged along with the kubeconfig, such as the talosconfig. */
export interface OwnConfig {
  merge(
    workstation: Workstation,
    controlPlanes: [MachineRecord, ...MachineRecord[]],
    activity: Activity,
  ): Promise<void>;
  remove(workstation: Workstation, record: MachineRecord): Promise<void>;
  /** The file's client certificate, if the cluster was merged into it. */
  certificate(workstation: Workstation, record: MachineRecord): Promise<Certificate | undefined>;
}

/** The distribution's upstream releases. */
export interface Releases {
  /** The newest release of a minor version such as `v1.34`. */
  newest(minor: string, download: Download): Promise<string>;
  /** Returns a message if upstream has no such release. Rejects if it cannot check. */
  check?(version: string, download: Download, spec: ClusterSpec): Promise<string | undefined>;
  /** Finds image settings in the spec that upstream cannot build. */
  checkImage?(cluster: PlannedCluster, download: Download): Promise<Problem[]>;
}

/** Names the defaults that a new cluster gets, and that earlier Slipway releases did not have. */
export interface Features {
  ofNewCluster(spec: ClusterSpec): string[];
  /** Reads the features from a control-plane node, for when no record lists them. */
  read(controlPlane: GuestHandle): Promise<string[]>;
}

/** For a cluster that needs more network services than a load balancer for the API. */
export interface NetworkServices {
  needs(spec: ClusterSpec, machines: NetworkedMachine[]): NetworkNeeds;
  /** Its load balancers also run a DNS server. */
  servesDns: boolean;
  /** Workers are backends too, so removing a worker updates the load balancers. */
  balancesWorkers: boolean;
}

/** A distribution's driver, with its descriptor. Every action must be safe to repeat. */
export interface Distribution extends Descriptor {
  /** The path that a load balancer can request without credentials to check a control plane. */
  healthPath: string | undefined;
  releases: Releases;
  features?: Features;
  backup: BackupMethod;
  restore?: RestoreMethod;
  /** If set, a container that Slipway did not create can be adopted as a node and given back. */
  footprint?: Footprint;
  certificates?: NodeCertificates | OwnRotation;
  /** For `backup.schedule`. */
  backupScript?: BackupScript;
  /** The node packages that patching does not upgrade. */
  heldPackages?: HeldPackages;
  /** For nodes without apt: sentences that explain how they get updates. */
  whyNoPatching?: string;
  /** What the user should know before creating a cluster. */
  notes?(cluster: PlannedCluster): string[];
  /** The programs that it runs on the user's computer. */
  tools?(cluster: PlannedCluster): ToolNeed[];
  /** Adds the container images, and any lookups other than the release and the nodes' OS. */
  addNeeds?(cluster: PlannedCluster, needs: Needs): Promise<void> | void;
  secrets?: SecretsStore;
  ownConfig?: OwnConfig;
  /** Anything that the lifecycle does not implement cannot be changed on a running cluster. */
  lifecycle?: Lifecycle;
  /** For an OS without cloud-init: its boot log, and the line that marks the end of a boot. */
  bootLog?: {
    read(node: GuestHandle, activity: Activity): Promise<string[]>;
    end: RegExp;
    /** Set if the log is a journal read over SSH, not a kernel log: how long a boot may take. */
    journal?: { minutes: number };
  };
  bootstrapMachine?: BootstrapMachine;
  networkServices?: NetworkServices;
  /** The nodes configure their own address, whatever DHCP assigned at boot. */
  setsOwnAddress?: boolean;
  /** Finding the image requires running `tools`. */
  imageNeedsTools?: boolean;
  /** Whether its VMs need root SSH to their hosts. */
  needsHostShell?(spec: ClusterSpec): boolean;
  webConsole?: {
    user: string;
    url(spec: ClusterSpec): string;
    password(home: string, record: MachineRecord): Promise<string>;
  };
  /** The spec's raw settings that apply to this machine, used to detect changes. */
  rawSettings(spec: ClusterSpec, machine: Pick<Machine, 'role' | 'pool'>): unknown;
  system(cluster: PlannedCluster, machine: Machine): GuestSystem;
  /** The configuration that a node would get, whether it initializes the cluster or joins it. */
  preview(cluster: Cluster, machine: AddressedMachine, initializes: boolean): PreviewFile[];
  /**
   * Generates and validates these machines' configs with the upstream tool, and stores nothing. It
   * is called only when that tool is on this computer.
   */
  checkConfigs?(
    cluster: PlannedCluster,
    machines: Machine[],
    workstation: Workstation,
    activity: Activity,
  ): Promise<Problem[]>;
  /** For an OS that drains its node on a Proxmox shutdown: starts a shutdown without a drain. */
  shutDown?(node: GuestHandle, activity: Activity): Promise<void>;
  /** Starts a new cluster on its first control plane. */
  init(cluster: Cluster, node: ClusterNode, activity: Activity): Promise<void>;
  /** Adds a node, with the help of a control plane that is already a member. */
  join(cluster: Cluster, node: ClusterNode, member: ClusterNode, activity: Activity): Promise<void>;
  /** Adds a node to a cluster whose machines and API Slipway has no access to. */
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
