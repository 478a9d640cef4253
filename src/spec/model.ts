/** A cluster file after parsing: spellings normalised, defaults filled in, pools expanded. */
import type { ProblemCode } from '../support/codes';
import type { Addons, Volume } from './addons';
import type { VmOptions } from './vmOptions';
import type { EmbeddedSecret } from './secrets';

export type Role = 'control-plane' | 'worker' | 'balancer' | 'database' | 'bootstrap';
export type Architecture = 'amd64' | 'arm64';

/** Keys and list indexes from the top of the file, such as `['workers', 'general', 'cpu']`. */
export type SpecPath = readonly (string | number)[];

/** Settings that are passed on to another program unread. */
export type RawConfig = Record<string, unknown>;

export type SecretReference = { env: string } | { file: string } | { sops: string; key?: string };

/** Content types, such as `images`, that a storage could allow but does not. */
export interface MissingContent {
  storage: string;
  content: string[];
}

export interface Problem {
  severity: 'error' | 'warning';
  code: ProblemCode;
  message: string;
  /** What it is about, where the message has figures that differ between two looks. */
  subject?: string;
  /** The message without the words that name its code. */
  detail?: string;
  path: SpecPath;
  /** Text that fixes the problem when it replaces the key or value that is marked. */
  suggestion?: string;
  /** Values that would do at `path`, written or not. The likeliest comes first. */
  choices?: string[];
  /** Allowing this in Proxmox fixes the problem. */
  missingContent?: MissingContent;
  /** Marks the key, where otherwise a value on one line would be marked. */
  onKey?: boolean;
}

/** Lines and columns count from 1. */
export interface Span {
  /** The spec, or a base or patch file of it. Absent for a text that is in no file. */
  file?: string;
  line: number;
  column: number;
  endLine: number;
  endColumn: number;
}

export type LocatedProblem = Problem & Span;

export interface Checksum {
  algorithm: 'sha256' | 'sha512';
  value: string;
}

export type Image =
  { url: string; checksum: Checksum } | { template: string | number } | { file: string };

/** A volume that the user has put on a storage, such as `local:import/debian.qcow2`. */
export type ImageFile = Extract<Image, { file: string }>;

export interface Taint {
  key: string;
  value?: string;
  effect: 'NoSchedule' | 'PreferNoSchedule' | 'NoExecute';
}

export interface ExtraDisk {
  sizeGiB: number;
  storage?: string;
  mount?: string;
}

export interface MachineSettings {
  type: 'vm' | 'lxc';
  cpu: number;
  cpuType: string;
  arch: Architecture;
  memoryMiB: number;
  diskGiB: number;
  storage?: string;
  extraDisks: ExtraDisk[];
  pci: string[];
  /** The name under `networks` of the one that has its first NIC. */
  network?: string;
  /** The networks of its further NICs. */
  nics: string[];
  firmware?: 'bios' | 'uefi';
  vm: VmOptions;
  image?: Image;
  packages: string[];
  cloudInit: RawConfig;
  startOnBoot: boolean;
  labels: Record<string, string>;
  taints: Taint[];
  tags: string[];
}

/** One machine as the file asks for it, before it is matched with what exists. */
export interface MachineEntry {
  /** The list item that asks for it, or the pool's `count`. */
  path: SpecPath;
  name?: string;
  host?: string;
  /** In place of `host`: those among which a new machine is placed. */
  hosts?: string[];
  address?: string;
  prefix?: number;
  mac?: string;
  vmid?: number;
  settings: MachineSettings;
  /** Where each setting was written. A setting that is absent has its default. */
  origins: Partial<Record<keyof MachineSettings, SpecPath>>;
}

export interface Pool {
  /** `cp`, `lb`, `db`, `bootstrap`, or the key under `workers`. */
  name: string;
  role: Role;
  path: SpecPath;
  entries: MachineEntry[];
}

export interface AddressRange {
  first: string;
  last: string;
  prefix: number;
  /** Of a list: its ranges from the lowest on, each as `first-last`. */
  parts?: string[];
}

/** A network's addresses in one family. */
export interface Addressing {
  addresses?: AddressRange;
  gateway?: string;
}

export interface ClusterCidrs {
  podCidr: string;
  serviceCidr: string;
}

/** What a NIC is connected to. */
export interface Subnet extends Addressing {
  bridge: string;
  vlan?: number;
  mtu?: number;
  dns: string[];
  ipv6?: Addressing;
}

/** A NIC beside a machine's first. It has no default route. */
export interface Nic extends Pick<Subnet, 'bridge' | 'vlan' | 'mtu'> {
  /** Its name under `networks`. */
  network: string;
  /** It is `net1` in Proxmox and `eth1` in the machine, and so on. */
  index: number;
  mac: string;
  /** Each with its prefix, IPv4 first. */
  addresses: string[];
}

export interface Network extends Subnet, ClusterCidrs {
  domain?: string;
  dhcp: boolean;
  /** Present in a dual-stack cluster. */
  ipv6?: Addressing & ClusterCidrs;
  /** Absent for a distribution that brings its own. */
  cni?: 'flannel' | 'cilium' | 'none';
  kubeProxy: boolean;
}

export interface Registry {
  /** Its mirror. Without one, the login is for the registry itself. */
  url?: string;
  username?: string;
  /** A text only once the spec is revealed or masked. */
  password?: EmbeddedSecret | string;
}

export interface Mirrors {
  apt?: string;
  aptSecurity?: string;
  aptProxy?: string;
  httpProxy?: string;
  noProxy: string[];
  /** PEM text. */
  caCertificates: string[];
  registries: Record<string, Registry>;
  /** Without a trailing slash. */
  downloads?: string;
}

export interface S3Settings {
  /** Without a trailing slash. */
  endpoint: string;
  bucket: string;
  /** Without slashes at its ends. Empty for the top of the bucket. */
  prefix: string;
  region: string;
  accessKey: SecretReference;
  secretKey: SecretReference;
}

export interface BackupSettings {
  /** X25519 recipients of age. */
  encryptTo: string[];
  keep?: number;
  /** Five fields of cron, in UTC. */
  schedule?: string;
  s3?: S3Settings;
}

export type CountOrPercentage = { count: number } | { percent: number };

/** Each distribution's descriptor adds its own section to this interface. */
export interface ClusterSpec {
  name: string;
  distribution: string;
  /** A release (`v1.34.3`, `v1.34.3+k3s1`), or a minor (`v1.34`) that means its newest release. */
  version?: string;
  protect: boolean;
  proxmox: {
    connection?: string;
    pool?: string;
    firstVmid?: number;
    fileStorage?: string;
    volumeVmid: number;
  };
  network: Network;
  networks: Record<string, Subnet>;
  api: { address?: string; hostname?: string; external: boolean; routerId?: number };
  join?: { server: string; token: SecretReference };
  /** Control planes first, then workers in the file's order, then the others. */
  pools: Pool[];
  datastoreUrl?: SecretReference;
  /** Of the PostgreSQL machine, in place of a generated one. */
  datastorePassword?: SecretReference;
  ssh: { user: string; authorizedKeys: string[]; password?: SecretReference };
  addons: Addons;
  volumes: Record<string, Volume>;
  backup: BackupSettings;
  mirrors: Mirrors;
  rollout: { maxUnavailable: CountOrPercentage };
  /** The bases and patch files that went into it, each with the key that names it. */
  includedFiles?: { path: SpecPath; realPath: string }[];
}

/** An entry that has been given its identity. */
export interface Machine {
  /** One label, or a full domain name. */
  name: string;
  pool: string;
  role: Role;
  /** Absent only with DHCP and no address to reserve. */
  address?: string;
  prefix?: number;
  /** Of its first NIC, with the prefix. */
  ipv6?: string;
  /** Upper case, with colons. */
  mac: string;
  nics?: Nic[];
  entry: MachineEntry;
}

/** What matching needs to know of a machine that exists. */
export interface ExistingMachine {
  name: string;
  pool: string;
  vmid: number;
  address?: string;
  prefix?: number;
  ipv6?: string;
  mac: string;
  nics?: Nic[];
  /** Its record could not be read, so it may have NICs that are not listed. */
  isUnread?: boolean;
  /** The host that the spec asked for when the machine was made. */
  requestedHost?: string;
  /** Where it is now. Lets a pool go from `count` to `hosts` and keep its machines. */
  host?: string;
}
