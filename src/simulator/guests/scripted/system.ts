import { randomUUID } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import type { Duplex } from 'node:stream';
import type { Clock } from '../../clock';
import type { Internet } from '../../internet';
import type { GuestInterface, NetworkCard } from '../backend';
import { SerialConsole } from './console';
import type { Offer } from './daemons/dnsmasq';
import type { Zone } from './daemons/nameServer';
import type { Membership } from './nodes/membership';
import type { Database, DatabaseServer } from './daemons/datastore';
import type { VrrpInstance } from './daemons/keepalivedConfig';
import type { DhcpServer } from './dhcp';
import type { Faults } from './faults';
import type { Files } from './files';
import type { Guest } from './guest';
import { inputOf, type Output, type Process, type Program } from './shell/process';
import { Systemd } from './systemd';

/** The state that all guests share. */
export interface World {
  clock: Clock;
  internet: Internet;
  guests: Map<number, Guest>;
  programs: ReadonlyMap<string, Program>;
  faults: Faults;
  dhcp: DhcpServer;
  /** The listeners outside the guests, by `host:port`. */
  outsiders?: Map<string, Listener>;
}

export interface Link extends GuestInterface, NetworkCard {
  gateway?: string;
  nameservers: string[];
  searchDomains?: string[];
}

export interface Listener {
  accept(socket: Duplex): void;
  /** Set when a Kubernetes API listens here. */
  api?: Membership;
  /** Set when PostgreSQL listens here. */
  postgres?: DatabaseServer;
  /** Set when kine listens here. */
  datastore?: Database;
  /** Set when a DNS server listens here. */
  zone?: Zone;
  /** Set when dnsmasq listens here: its DHCP offers, by MAC address. */
  offers?: Map<string, Offer>;
  /** Set when OKD's machine config server listens here. */
  configServer?: { authority(): string | undefined; configAt(path: string): string | undefined };
  /** Set when a load balancer listens here. */
  nextServer?(): Listener | undefined;
  /** Absent when it listens on every address. */
  addresses?: string[];
}

export function runningSystems({ guests }: World): System[] {
  return [...guests.values()].flatMap(({ system }) => system ?? []);
}

/** A guest from power-on to power-off. */
export class System {
  readonly bootId = randomUUID();
  readonly systemd = new Systemd(this);
  readonly listeners = new Map<number, Listener>();
  /** The listeners on Unix sockets, by path. */
  readonly sockets = new Map<string, Listener>();
  links: Link[] = [];
  /** The addresses that have a blackhole route. */
  readonly blackholes = new Set<string>();
  /** The VRRP instances that keepalived runs, and when it started. */
  vrrpInstances: VrrpInstance[] = [];
  vrrpSince = 0;
  /** What `talosctl dmesg` shows. */
  readonly kernelLog: { at: Date; message: string }[] = [];
  runsTalosAgent = false;
  /** Settles when the boot, including cloud-init, has finished. */
  booted: Promise<void> = Promise.resolve();
  /** True during a preinstalled guest's first boot, which skips all simulated delays. */
  isCatchingUp = false;
  private readonly startedAt = Date.now();
  private readonly power = new AbortController();

  constructor(
    readonly guest: Guest,
    readonly world: World,
    readonly console = new SerialConsole(),
  ) {
    setMaxListeners(0, this.power.signal);
  }

  get files(): Files {
    return this.guest.files;
  }

  get hostname(): string {
    return this.files.readOptional('/etc/hostname')?.trim() ?? 'localhost';
  }

  get addresses(): string[] {
    return this.links.flatMap((link) => link.addresses.map(({ address }) => address));
  }

  get uptimeSeconds(): number {
    return (Date.now() - this.startedAt) / 1000;
  }

  get isRunning(): boolean {
    return !this.power.signal.aborted;
  }

  /** A process that runs as root, with no input. */
  process(output: Output = () => undefined): Process {
    return {
      system: this,
      files: this.files,
      env: { HOME: '/root' },
      stdin: inputOf(),
      stdout: output,
      stderr: output,
      lifetime: this.power.signal,
    };
  }

  /** Listens, and keeps its connections, for as long as the process lives. */
  listen(port: number, { lifetime }: Process, listener: Listener): void {
    const sockets = new Set<Duplex>();
    this.listeners.set(port, {
      ...listener,
      accept(socket) {
        sockets.add(socket);
        socket.on('close', () => sockets.delete(socket));
        listener.accept(socket);
      },
    });
    lifetime.addEventListener('abort', () => {
      this.listeners.delete(port);
      for (const socket of sockets) socket.destroy();
    });
  }

  halt(): void {
    this.systemd.stopAll();
    this.power.abort();
    this.console.detach();
    this.links = [];
  }

  powerOff(): void {
    this.halt();
    this.console.close();
  }
}
