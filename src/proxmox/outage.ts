import { SECOND } from '../support/wait';

/** A read normally takes milliseconds, so a read this slow means that the host is unreachable. */
const SLOWEST_READ_MS = 10 * SECOND;
/** A single lost reply or a restart of pveproxy is shorter than this. */
const SHORTEST_OUTAGE_MS = 3 * SECOND;

/** Tracks since when Proxmox has not responded. It watches existing calls and sends none. */
export class OutageWatch {
  private readonly reads = new Set<{ sentAt: number }>();
  private answeredAt = 0;
  private failingSince: number | undefined;

  get since(): Date | undefined {
    const now = Date.now();
    if (this.failingSince !== undefined && now - this.failingSince >= SHORTEST_OUTAGE_MS)
      return new Date(this.failingSince);
    const [oldest] = this.reads;
    const silentSince = Math.max(oldest?.sentAt ?? now, this.answeredAt);
    return now - silentSince >= SLOWEST_READ_MS ? new Date(silentSince) : undefined;
  }

  /** A write or an upload can be slow on a healthy host, so only reads are timed. */
  async timeRead<T>(read: Promise<T>): Promise<T> {
    const entry = { sentAt: Date.now() };
    this.reads.add(entry);
    return read.finally(() => this.reads.delete(entry));
  }

  noteAnswer(): void {
    this.answeredAt = Date.now();
    this.failingSince = undefined;
  }

  noteFailure(sentAt: number): void {
    this.failingSince ??= Math.max(sentAt, this.answeredAt);
  }
}
