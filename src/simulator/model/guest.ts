import { hashOf, MiB, parseProperties, parseSize, splitList } from './values';

export type GuestKind = 'qemu' | 'lxc';
export type Config = Record<string, string>;

/** QEMU's run states for a VM whose process is running but whose CPUs are stopped. */
export type Pause = 'paused' | 'io-error' | 'suspended' | 'prelaunch';

export type RawKey = [key: string, value: string];

/** One section of a config file: the guest as it is now, or a snapshot of it. */
export interface Section {
  config: Config;
  /** A container's `lxc.*` lines, which only an edit of the file can change. */
  rawKeys?: RawKey[];
}

export interface Guest extends Section {
  vmid: number;
  kind: GuestKind;
  host: string;
  /** Changes that take effect at the next start. Null means that the key is deleted. */
  pending: Record<string, string | null>;
  /** When it was started, in seconds since 1970. Absent while it is stopped. */
  startedAt?: number;
  /** How many times the guest has started. This gives each start a different process ID. */
  starts?: number;
  pause?: Pause;
  /** The guest's OS ignores a shutdown, so the shutdown task runs until it is interrupted. */
  ignoresShutdown?: boolean;
  pool?: string;
  /** The guest's file in /etc/pve/firewall, which is deleted with the guest. */
  firewall?: { options: Config; rules: Config[] };
  /** Oldest first. */
  snapshots?: Map<string, Section>;
  /** The SSH keys that a container's root user was given at creation. */
  authorizedKeys?: string;
  /** The address of a guest that was installed before the simulation began. */
  preinstalledAddress?: string;
}

export function isRunning(guest: Guest): boolean {
  return guest.startedAt !== undefined;
}

export function statusOf(guest: Guest): 'running' | 'stopped' {
  return isRunning(guest) ? 'running' : 'stopped';
}

/** `qmpstatus`, which pvestatd also puts into the list of resources. */
export function runStateOf(guest: Guest): string {
  return guest.pause ?? statusOf(guest);
}

/** `VM 100` or `CT 100`, as Proxmox's messages name a guest. */
export function labelOf({ kind, vmid }: Pick<Guest, 'kind' | 'vmid'>): string {
  return `${kind === 'qemu' ? 'VM' : 'CT'} ${vmid}`;
}

export function nameOf(guest: Guest): string {
  const { name, hostname } = guest.config;
  return guest.kind === 'qemu' ? (name ?? labelOf(guest)) : (hostname ?? `CT${guest.vmid}`);
}

export function cpuCountOf({ config }: Guest): number {
  return Number(config.vcpus ?? Number(config.cores ?? 1) * Number(config.sockets ?? 1));
}

export function memoryBytesOf({ config }: Guest): number {
  return Number(parseProperties(config.memory, 'current').current ?? 512) * MiB;
}

export function bootOrderOf(config: Config): string[] {
  return splitList(parseProperties(config.boot, 'legacy').order);
}

/** The value of the first disk in the boot order, or a container's root file system. */
export function bootDiskOf({ config }: Guest): string | undefined {
  const drives = bootOrderOf(config).filter((key) => !key.startsWith('net'));
  const disks = drives.map((key) => config[key]).filter((value) => !value?.includes('media=cdrom'));
  return config.rootfs ?? disks[0];
}

export function bootDiskBytesOf(guest: Guest): number {
  return parseSize(parseProperties(bootDiskOf(guest), 'file').size ?? '') ?? 0;
}

export function digestOf(guest: Guest): string {
  const sections = [guest.config, guest.pending].map((section) => Object.entries(section).sort());
  return hashOf('sha1', JSON.stringify([sections, guest.rawKeys, [...(guest.snapshots ?? [])]]));
}

export function requireDigest(guest: Guest, digest: string | undefined): void {
  if (digest && digest !== digestOf(guest)) {
    throw new Error('checksum mismatch (file change by other user?)');
  }
}

export function requireUnlocked({ kind, config }: Guest): void {
  if (config.lock) throw new Error(`${kind === 'qemu' ? 'VM' : 'CT'} is locked (${config.lock})`);
}

/** Tags as the default datacenter settings store them. */
export function normaliseTags(tags: string): string {
  return [...new Set(splitList(tags.toLowerCase()))].sort().join(';');
}

/**
 * Proxmox stores a description as comment lines, which alters it. A VM's description loses its
 * trailing white space, and a container's always ends in one newline.
 */
function storedDescription(kind: GuestKind, description: string): string {
  if (kind === 'qemu') return description.replace(/[ \t\r\n\f\v]+$/, '');
  return description && `${description.replace(/\n+$/, '')}\n`;
}

/** Writes one key as the config file would store it. An empty value removes the key. */
export function writeKey(guest: Guest, key: string, value: string | null): void {
  const stored = key === 'description' && value ? storedDescription(guest.kind, value) : value;
  if (stored) guest.config[key] = stored;
  else delete guest.config[key];
}

export function sectionsOf(guest: Guest): Section[] {
  return [guest, ...(guest.snapshots?.values() ?? [])];
}

export function snapshotOf(guest: Guest, name: string): Section {
  const snapshot = guest.snapshots?.get(name);
  if (!snapshot) throw new Error(`snapshot '${name}' does not exist`);
  return snapshot;
}
