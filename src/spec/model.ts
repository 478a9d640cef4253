/** A cluster file after parsing: spellings normalised, defaults filled in, pools expanded. */
import type { ProblemCode } from '../support/codes';
import type { Addons, Volume } from './addons';
import type { VmOptions } from './vmOptions';
import type { EmbeddedSecret } from './secrets';

export type Role = 'control-plane' | 'worker' | 'balancer' | 'database' | 'bootstrap';
export type Architecture = 'amd64' | 'arm64';

/** Keys and list indexes from the top of the file, such as `['workers', 'general', 'cpu']`. */
export type SpecPath = readonly (string | number)[];

/** Settings that Slipway passes unchanged to another program. */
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
  /** Identifies the problem when its message has figures that change between observations. */
  subject?: string;
  /** The message without the prefix that describes its code. */
  detail?: string;
  path: SpecPath;
  /** Text that fixes the problem when it replaces the key or value that is marked. */
  suggestion?: string;
  /** Valid values for `path`, whether or not that key is in the file. The likeliest is first. */
  choices?: string[];
  /** Enabling these content types in Proxmox fixes the problem. */
  missingContent?: MissingContent;
  /** Marks the key instead of its value. */
  onKey?: boolean;
}

/** Lines and columns count from 1. */
export interface Span {
  /** The spec, or one of its bases or patch files. Absent for text that has no file. */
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
  /** The entry of `networks` that the first NIC connects to. */
  network?: string;
  /** The networks of the additional NICs. */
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

/** One machine as the spec describes it, before it is matched to an existing machine. */
export interface MachineEntry {
  /** The path of the machine's list item, or of the pool's `count`. */
  path: SpecPath;
  name?: string;
  host?: string;
  /** The candidate hosts for a new machine. Used instead of `host`. */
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
  /** Set for a list of ranges: each range as `first-last`, in ascending order. */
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

/** An additional NIC. It has no default route. */
export interface Nic extends Pick<Subnet, 'bridge' | 'vlan' | 'mtu'> {
  /** Its name under `networks`. */
  network: string;
  /** Index 1 is `net1` in Proxmox and `eth1` in the guest, and so on. */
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
  /** Absent for a distribution that includes its own CNI. */
  cni?: 'flannel' | 'cilium' | 'none';
  kubeProxy: boolean;
}

export interface Registry {
  /** The mirror's URL. Without a mirror, the credentials are for the registry itself. */
  url?: string;
  username?: string;
  /** A string only after the spec's secrets have been revealed or masked. */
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
  /** Without leading or trailing slashes. Empty for the root of the bucket. */
  prefix: string;
  region: string;
  accessKey: SecretReference;
  secretKey: SecretReference;
}

export interface BackupSettings {
  /** age recipients (X25519 public keys). */
  encryptTo: string[];
  keep?: number;
  /** A five-field cron expression, in UTC. */
  schedule?: string;
  s3?: S3Settings;
}

export type CountOrPercentage = { count: number } | { percent: number };

/** Each distribution's descriptor adds its own section to this interface. */
export interface ClusterSpec {
  name: string;
  distribution: string;
  /** A release (`v1.34.3`, `v1.34.3+k3s1`), or a minor version (`v1.34`) for its newest release. */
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
  /** The password for the PostgreSQL machine. If absent, Slipway generates one. */
  datastorePassword?: SecretReference;
  ssh: { user: string; authorizedKeys: string[]; password?: SecretReference };
  addons: Addons;
  volumes: Record<string, Volume>;
  backup: BackupSettings;
  mirrors: Mirrors;
  rollout: { maxUnavailable: CountOrPercentage };
  /** The spec's bases and patch files, each with the key that names it. */
  includedFiles?: { path: SpecPath; realPath: string }[];
}

/** An entry with its name, addresses and MAC assigned. */
export interface Machine {
  /** A single DNS label, or a fully qualified domain name. */
  name: string;
  pool: string;
  role: Role;
  /** Absent only with DHCP, when there is no address to reserve. */
  address?: string;
  prefix?: number;
  /** The first NIC's IPv6 address, with its prefix. */
  ipv6?: string;
  /** Upper case, with colons. */
  mac: string;
  nics?: Nic[];
  entry: MachineEntry;
}

/** The fields of an existing machine that matching needs. */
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
  /** The host that the spec requested when the machine was created. */
  requestedHost?: string;
  /** The current host. Lets a pool switch from `count` to `hosts` and keep its machines. */
  host?: string;
}
