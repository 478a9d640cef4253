import type { Clock } from '../clock';
import type { Datacenter, Host } from './datacenter';
import { nameOf, runStateOf } from './guest';

export interface GuestReport {
  name: string;
  status: string;
  template: number;
}

const shortestRoundMs = 100;

export function isReporting(host: Host): boolean {
  return host.online && !host.statusDaemonHangs;
}

type Reports = ReadonlyMap<number, GuestReport>;

/** pvestatd. /cluster/resources shows the state at its last update, not the current state. */
export class StatusDaemon {
  /** Oldest first. The resource list shows the first entry. */
  private rounds: Reports[] = [];
  private paused = false;
  private readonly timer?: NodeJS.Timeout;

  constructor(
    private readonly datacenter: Datacenter,
    clock: Clock,
    /** At time scale 0, how many reads of the list miss a change. */
    private readonly staleReads: number,
  ) {
    this.makeRound();
    const roundMs = clock.milliseconds('statusRound');
    if (roundMs === 0) return;
    this.timer = setInterval(() => this.makeRound(), Math.max(roundMs, shortestRoundMs)).unref();
  }

  /** Call once per read of the resource list. At time scale 0, each read advances one round. */
  read(): Reports {
    if (!this.timer && !this.paused) {
      this.rounds = [...this.rounds, this.look()].slice(-this.staleReads - 1);
    }
    return this.rounds[0] ?? new Map();
  }

  /** Keeps the reports as they are now, until the returned function is called. */
  pause(): () => void {
    this.makeRound();
    this.paused = true;
    return () => {
      this.paused = false;
      this.makeRound();
    };
  }

  makeRound(): void {
    if (!this.paused) this.rounds = [this.look()];
  }

  close(): void {
    clearInterval(this.timer);
  }

  private look(): Reports {
    const reports = new Map<number, GuestReport>();
    for (const guest of this.datacenter.guests.values()) {
      const host = this.datacenter.hosts.get(guest.host);
      const last = this.rounds.at(-1)?.get(guest.vmid);
      if (host?.failedJustNow && last) reports.set(guest.vmid, last);
      if (!host || !isReporting(host)) continue;
      const template = Number(guest.config.template ?? 0);
      reports.set(guest.vmid, { name: nameOf(guest), status: runStateOf(guest), template });
    }
    return reports;
  }
}
