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
  /** The items that `args` gives it through QEMU's fw_cfg, by name. */
  firmwareFiles?: Record<string, string>;
  /** What the boot disk was made from, such as an image's URL. Absent for a blank disk. */
  diskSource?: string;
  /** For guests that were there before the simulation began, and have no first boot. */
  preinstalledAddress?: string;
  /** The processor of its host. Absent means amd64. */
  architecture?: 'amd64' | 'arm64';
  /** For a container: root's public keys, one a line, as given at creation. */
  authorizedKeys?: string;
  /** For a container: the raw `lxc.*` lines of its config, in order. A key may repeat. */
  rawKeys?: [key: string, value: string][];
  /** For a container: the kernel modules loaded on its host. The set is live, not a copy. */
  hostModules?: ReadonlySet<string>;
  /** Ends a guest that has shut down by itself. */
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

/** What qemu-guest-agent does inside a guest. */
export interface GuestAgent {
  interfaces(): Promise<GuestInterface[]>;
  exec(command: string[], input?: Buffer): Promise<ExecResult>;
  /** Resolves to undefined when there is no such file. */
  readFile(path: string): Promise<Buffer | undefined>;
}

/** Runs what is inside the guests: scripted ones in the demo, real ones in the lab. */
export interface GuestBackend {
  /** Resolves at power-on; the guest boots afterwards. Its disk lasts until `destroy`. */
  start(hardware: GuestHardware): Promise<void>;
  /** Whether a guest that is asked to shut down runs on. */
  refusesShutdown?(vmid: number): boolean;
  stop(vmid: number, how: 'shutdown' | 'power-off'): Promise<void>;
  destroy(vmid: number): Promise<void>;
  /** The media in a running guest's drives changed. */
  changeMedia(vmid: number, cdroms: Cdrom[]): Promise<void>;
  /** A running guest's disk grew. `drive` is its new setting. */
  growDisk?(vmid: number, slot: string, drive: string): void;
  /** A running guest got a disk. */
  plugDisk?(vmid: number, slot: string, drive: string): void;
  /** A running guest got or lost a NIC. `config` is its Proxmox config now. */
  changeCards?(vmid: number, change: CardChange): Promise<void>;
  /** Keeps the guest's disk as it is now, in place of an earlier snapshot of that name. */
  takeSnapshot?(vmid: number, name: string): void;
  /** Gives a guest that is off the disk that it had then. */
  rollBack?(vmid: number, name: string): void;
  /** Opens a TCP connection on the guests' network. Rejects when nothing answers there. */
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
