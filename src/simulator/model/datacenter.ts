import type { PveVersion } from '../access/roles';
import type { Clock } from '../clock';
import type { DurationName } from '../durations';
import type { Guest, GuestKind } from './guest';
import type { GuestJobs, Sections } from './guestJobs';
import { Locks } from './locks';
import { Storage, type StorageSettings, type Volume } from './storage';
import { Tasks } from './tasks';
import { splitVolumeId } from './volumes';

/** A bridge's or port's settings in /etc/network/interfaces, beyond the installer's defaults. */
export interface InterfaceSettings {
  mtu?: number;
  /** Such as `198.51.100.5/24`. */
  cidr?: string;
  /** Default: true for every bridge except the first. */
  vlanAware?: boolean;
}

export interface Host {
  name: string;
  address: string;
  online: boolean;
  cpus: number;
  memoryBytes: number;
  /** The first bridge has the port `eno1`, the second `eno2`, and so on. */
  bridges: string[];
  interfaces: Record<string, InterfaceSettings>;
  /** If the list is empty, the host's downloads fail. */
  nameservers: string[];
  /** The host works, but pvestatd has reported nothing for five minutes. */
  statusDaemonHangs?: boolean;
  /** The host has been offline for less than five minutes, so its last report is still listed. */
  failedJustNow?: boolean;
  bootsFromBios?: boolean;
  bootedAt: number;
  fingerprint: string;
  /** In PEM. */
  certificate?: string;
  architecture: 'amd64' | 'arm64';
  /** Which of the kernel modules that containers need are loaded. */
  modules: Set<string>;
  /** Absent until something has used the host's shell. */
  readFile?(path: string): string | undefined;
}

export interface Pool {
  comment?: string;
  storages: Set<string>;
}

export interface PciMapping {
  description: string;
  /** The hosts that have the device. */
  hosts: string[];
}

/** User Tag Access and Registered Tags. Neither restricts a caller with Sys.Modify on `/`. */
export interface TagAccess {
  userAllow: 'free' | 'existing' | 'list' | 'none';
  allowList: string[];
  registered: string[];
}

/** The complete state of one simulated Proxmox. */
export class Datacenter implements GuestJobs {
  /** In PEM. */
  caCertificate = '';
  readonly hosts = new Map<string, Host>();
  readonly guests = new Map<number, Guest>();
  readonly storages = new Map<string, Storage>();
  readonly pools = new Map<string, Pool>();
  readonly pciMappings = new Map<string, PciMapping>();
  /** Maps each mapping's name to the hosts that have the device or the folder. */
  readonly usbMappings = new Map<string, string[]>();
  readonly dirMappings = new Map<string, string[]>();
  readonly tagAccess: TagAccess = { userAllow: 'free', allowList: [], registered: [] };
  readonly backupJobs: Sections = new Map();
  readonly replicationJobs: Sections = new Map();
  readonly haResources: Sections = new Map();
  readonly haRules: Sections = new Map();
  readonly haGroups: Sections = new Map();
  /** Without their `custom-` prefix. */
  readonly customCpuModels: string[] = [];
  /** Votes that the cluster expects and does not get, such as those of a QDevice that is down. */
  missingVotes = 0;
  readonly tasks: Tasks;
  readonly locks: Locks;

  constructor(
    readonly pve: PveVersion,
    /** The host at the API's published address. It forwards calls to the others. */
    readonly apiHost: string,
    clock: Clock,
  ) {
    this.tasks = new Tasks(clock);
    this.locks = new Locks(clock);
  }

  /** Undefined on a standalone host. */
  get clusterName(): string | undefined {
    return this.hosts.size > 1 ? 'simulated' : undefined;
  }

  get quorate(): boolean {
    const online = [...this.hosts.values()].filter((host) => host.online);
    return online.length * 2 > this.hosts.size + this.missingVotes;
  }

  get volumes(): Volume[] {
    return [...this.storages.values()].flatMap((storage) => storage.volumes);
  }

  requireQuorum(): void {
    if (!this.quorate) throw new Error('cluster not ready - no quorum?');
  }

  /** Call before a write that takes a lock of the cluster file system, such as `file-user_cfg`. */
  requireClusterLock(name: string): void {
    if (!this.quorate) throw new Error(`cfs-lock '${name}' error: no quorum!`);
  }

  host(name: string): Host {
    const host = this.hosts.get(name === 'localhost' ? this.apiHost : name);
    if (host) return host;
    const canResolve = this.hosts.get(this.apiHost)?.nameservers.length !== 0;
    throw new Error(
      `hostname lookup '${name}' failed - failed to get address info for: ${name}: ` +
        (canResolve ? 'Name or service not known' : 'Temporary failure in name resolution'),
    );
  }

  /** Looks up a host that is named in a parameter rather than in the request's path. */
  member(name: string): Host {
    const host = this.hosts.get(name);
    if (!host) throw new Error(`no such cluster node '${name}'`);
    return host;
  }

  guestsOn(host: string): Guest[] {
    return [...this.guests.values()].filter((guest) => guest.host === host);
  }

  /** Finds a guest only if both its host and its kind match. */
  guest(host: string, kind: GuestKind, vmid: number): Guest {
    const guest = this.guests.get(vmid);
    if (guest?.host === host && guest.kind === kind) return guest;
    const folder = kind === 'qemu' ? 'qemu-server' : 'lxc';
    throw new Error(`Configuration file 'nodes/${host}/${folder}/${vmid}.conf' does not exist`);
  }

  lockConfig({ kind, vmid }: Guest, wait?: DurationName): Promise<() => void> {
    return this.locks.acquireFile(
      kind === 'qemu'
        ? `/var/lock/qemu-server/lock-${vmid}.conf`
        : `/run/lock/lxc/pve-config-${vmid}.lock`,
      wait,
    );
  }

  pool(id: string): Pool {
    const pool = this.pools.get(id);
    if (!pool) throw new Error(`pool '${id}' does not exist`);
    return pool;
  }

  addStorage(settings: StorageSettings): Storage {
    const storage = new Storage(settings, this.locks);
    this.storages.set(storage.id, storage);
    return storage;
  }

  storage(id: string): Storage {
    const storage = this.storages.get(id);
    if (!storage) throw new Error(`storage '${id}' does not exist`);
    return storage;
  }

  storageOn(host: string, id: string): Storage {
    const storage = this.storage(id);
    if (storage.options.disable === '1') throw new Error(`storage '${id}' is disabled`);
    if (storage.isEnabledOn(host)) return storage;
    throw new Error(`storage '${id}' is not available on node '${host}'`);
  }

  findVolume(host: string, volid: string): Volume | undefined {
    return this.storages.get(splitVolumeId(volid)?.storageId ?? '')?.find(host, volid);
  }

  storageOf(host: string, volid: string): Storage {
    const parts = splitVolumeId(volid);
    if (!parts) throw new Error(`unable to parse volume ID '${volid}'`);
    return this.storageOn(host, parts.storageId);
  }

  /** The pools whose permissions apply to a path such as `/vms/100` or `/storage/local`. */
  poolsOf(path: string): string[] {
    const [, kind, id = ''] = /^\/(vms|storage)\/([^/]+)$/.exec(path) ?? [];
    if (kind === 'storage') {
      return [...this.pools].filter(([, pool]) => pool.storages.has(id)).map(([name]) => name);
    }
    const pool = this.guests.get(Number(id))?.pool;
    return pool ? [pool] : [];
  }
}
