import type { Duplex } from 'node:stream';

export interface Cdrom {
  /** The config key, such as `scsi1` or `ide2`. */
  slot: string;
  bytes: Buffer;
}

export interface NetworkCard {
  mac: string;
  bridge: string;
  vlan?: number;
}

/** The virtual hardware that a guest is powered on with. */
export interface GuestHardware {
  vmid: number;
  kind: 'qemu' | 'lxc';
  name: string;
  host: string;
  /** The guest's Proxmox config, key by key. */
  config: Readonly<Record<string, string>>;
  cards: NetworkCard[];
  cdroms: Cdrom[];
  /** The items that `args` passes to the guest through QEMU's fw_cfg, by name. */
  firmwareFiles?: Record<string, string>;
  /** The source of the boot disk, such as an image's URL. Absent for a blank disk. */
  diskSource?: string;
  /** Set for a guest that existed before the simulation began, and so has no first boot. */
  preinstalledAddress?: string;
  /** The CPU architecture of the guest's host. Defaults to amd64. */
  architecture?: 'amd64' | 'arm64';
  /** For a container: root's public keys, one per line, as given at creation. */
  authorizedKeys?: string;
  /** For a container: the raw `lxc.*` lines of its config, in order. A key may repeat. */
  rawKeys?: [key: string, value: string][];
  /** For a container: the kernel modules loaded on its host. The set is live, not a copy. */
  hostModules?: ReadonlySet<string>;
  /** Powers off a guest that has shut itself down. */
  cutPower?: () => Promise<void>;
}

export type CardChange = Pick<GuestHardware, 'cards' | 'config'>;

export interface ExecResult {
  exitCode: number;
  stdout: Buffer;
  stderr: Buffer;
}

export interface GuestInterface {
  name: string;
  mac: string;
  addresses: { address: string; prefix: number }[];
}

/** The commands that qemu-guest-agent offers inside a guest. */
export interface GuestAgent {
  interfaces(): Promise<GuestInterface[]>;
  exec(command: string[], input?: Buffer): Promise<ExecResult>;
  /** Resolves to undefined when there is no such file. */
  readFile(path: string): Promise<Buffer | undefined>;
}

/** Runs the guests' operating systems: scripted ones in the demo, real ones in the lab. */
export interface GuestBackend {
  /** Resolves at power-on, and the guest boots afterwards. Its disk persists until `destroy`. */
  start(hardware: GuestHardware): Promise<void>;
  /** Whether the guest keeps running when it is asked to shut down. */
  refusesShutdown?(vmid: number): boolean;
  stop(vmid: number, how: 'shutdown' | 'power-off'): Promise<void>;
  destroy(vmid: number): Promise<void>;
  /** Called when the media in a running guest's drives change. */
  changeMedia(vmid: number, cdroms: Cdrom[]): Promise<void>;
  /** Called when a running guest's disk grows. `drive` is the disk's new setting. */
  growDisk?(vmid: number, slot: string, drive: string): void;
  /** Called when a disk is hot-plugged into a running guest. */
  plugDisk?(vmid: number, slot: string, drive: string): void;
  /** Called when a running guest gains or loses a NIC. `config` is its new Proxmox config. */
  changeCards?(vmid: number, change: CardChange): Promise<void>;
  /** Snapshots the guest's disk, replacing any earlier snapshot with that name. */
  takeSnapshot?(vmid: number, name: string): void;
  /** Reverts a stopped guest's disk to the named snapshot. */
  rollBack?(vmid: number, name: string): void;
  /** Opens a TCP connection on the guests' network. Rejects if nothing listens there. */
  dial(address: string, port: number): Promise<Duplex>;
  /** A running guest's serial console. The stream ends when the guest stops. */
  openConsole(vmid: number): Promise<Duplex>;
  /** Resolves to undefined while no agent runs in the guest. */
  agent(vmid: number): Promise<GuestAgent | undefined>;
  /** Runs a command as root in a running container, as `pct exec` does. */
  execInContainer?(vmid: number, command: string[], input?: Buffer): Promise<ExecResult>;
  /** A running container's interfaces, as its host sees them. */
  containerInterfaces?(vmid: number): Promise<GuestInterface[]>;
  close(): Promise<void>;
}
