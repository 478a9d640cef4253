/** Follows a guest's first boot, by the best route that works at each moment. */
import { distributionCalled } from '../../distributions/registry';
import { fileRoutes, ROUTE_TITLES, type RouteName } from '../../machines/access/fileRoutes';
import { NoSuchGuestError, readRunningGuest, type GuestDetails } from '../../machines/access/guest';
import { SerialRoute } from '../../machines/access/serialRoute';
import type { Session } from '../../machines/access/session';
import { Transcript } from '../../machines/access/transcript';
import {
  CAUSE_LINES,
  plainVerdict,
  verdictOfLog,
  type Verdict,
} from '../../machines/access/verdict';
import { ChangedCertificateError } from '../../net/tls';
import type { GuestRef } from '../../proxmox/guests';
import { describeError, SlipwayError, throwIfCancelled } from '../../support/errors';
import { formatDuration, plural } from '../../support/format';
import { printable } from '../../support/lines';
import { MINUTE, SECOND, sleep } from '../../support/wait';
import { withKnownRecord } from '../guests';
import { tailBootLog } from './bootLog';
import { RouteFinder, type OpenRoute } from './routeFinder';
import { sourceFor, type LogSource } from './sources';

export { describeVerdict, type Verdict } from '../../machines/access/verdict';

export interface TailOptions {
  /** One printable line of the log, without its line ending. */
  onLine: (line: string) => void;
  /** Reports which route is now in use. Without `route`, the text is some other notice. */
  onRoute: (text: string, route: RouteName | undefined) => void;
  /** The SSH user, for a guest that Slipway does not manage. */
  user?: string;
  signal?: AbortSignal;
}

const POLL_MS = SECOND / 2;
const HEAD_START_MS = SECOND;
const LONGEST_SILENCE_MS = 15 * MINUTE;
// A guest that has been up this long is no longer booting, so a closed route will stay closed.
const BOOT_SECONDS = 10 * 60;
const SILENCE_WHEN_UP_MS = 10 * SECOND;

class Tail {
  private readonly started = Date.now();
  private readonly transcript: Transcript;
  private readonly source: LogSource;
  private readonly finder: RouteFinder;
  private readonly serial: SerialRoute;
  private route: RouteName | 'none' | undefined;
  private hasReadFiles = false;

  constructor(
    session: Session,
    private readonly guest: GuestDetails,
    private readonly options: TailOptions,
    private readonly signal: AbortSignal,
  ) {
    let { ref } = guest;
    const { ssh, proxmox } = fileRoutes(session, ref.type, { user: options.user, signal });
    this.transcript = new Transcript(options.onLine);
    this.source = sourceFor(guest, () => this.uptimeSeconds());
    this.finder = new RouteFinder([ssh, proxmox], async () => {
      const now = await readRunningGuest(session, ref, signal);
      // If the guest has migrated, its former host may be down and slow to time out.
      ref = now.ref;
      return now;
    });
    this.serial = new SerialRoute(session, ref, this.transcript, signal);
  }

  async run(): Promise<Verdict> {
    try {
      await Promise.race([this.finder.seek(), sleep(HEAD_START_MS, this.signal)]);
      for (;;) {
        void this.finder.seek();
        const { best } = this.finder;
        const verdict = await (best ? this.readFiles(best) : this.listen());
        if (verdict) return verdict;
        throwIfCancelled(this.signal);
        if (Date.now() - this.transcript.heardAt > LONGEST_SILENCE_MS) return this.giveUp();
        await sleep(POLL_MS, this.signal);
      }
    } finally {
      this.finder.close();
    }
  }

  private elapsedMs(): number {
    return Date.now() - this.started;
  }

  private uptimeSeconds(): number {
    return this.guest.status.uptimeSeconds + this.elapsedMs() / SECOND;
  }

  private async readFiles(route: OpenRoute): Promise<Verdict | undefined> {
    this.serial.close();
    this.announce(route.name);
    try {
      const leftOutBefore = this.transcript.linesLeftOut;
      const verdict = await this.source.poll(route.reader, this.transcript);
      const leftOut = this.transcript.linesLeftOut - leftOutBefore;
      const note = `Skipped ${plural(leftOut, 'line')} from earlier boots. See the log file for those.`;
      if (leftOut > 0) this.options.onRoute(note, undefined);
      this.hasReadFiles = true;
      return verdict;
    } catch (error) {
      this.finder.drop(route, error);
      return undefined;
    }
  }

  private async listen(): Promise<Verdict | undefined> {
    for (const { error } of this.finder.failures) {
      if (error instanceof NoSuchGuestError || error instanceof ChangedCertificateError)
        throw error;
    }
    const isListening = await this.serial.listen(() => this.announce('serial'));
    if (!isListening) this.announce('none');
    const isHopeless = this.isHopeless(isListening);
    if (!this.serial.sawEnd && !isHopeless) return undefined;

    // The log files have more detail than the console, so try them once more.
    await this.finder.seek(true);
    throwIfCancelled(this.signal);
    if (this.finder.best) return undefined;
    return isHopeless ? this.giveUp() : verdictOfLog(this.guest.name, this.transcript.lines);
  }

  private isHopeless(isListening: boolean): boolean {
    if (this.hasReadFiles || this.transcript.lines.length > 0) return false;
    if (this.finder.isExhausted && this.serial.isShut) return true;
    const hasListened = !isListening || this.elapsedMs() > SILENCE_WHEN_UP_MS;
    return hasListened && this.uptimeSeconds() > BOOT_SECONDS;
  }

  private announce(route: RouteName | 'none'): void {
    if (route === this.route || this.signal.aborted) return;
    this.route = route;
    const { name } = this.guest;
    if (route === 'none')
      this.options.onRoute(`Waiting for ${name} to become reachable.`, undefined);
    else this.options.onRoute(`Following ${name} through ${ROUTE_TITLES[route]}.`, route);
  }

  private giveUp(): Verdict {
    const { name } = this.guest;
    const { lines } = this.transcript;
    if (this.finder.best ?? lines.length > 0) {
      const silence = formatDuration(LONGEST_SILENCE_MS);
      const summary = `${this.source.subject} has not finished on ${name}, and has printed nothing for ${silence}.`;
      return { ...plainVerdict('unfinished', summary), cause: lines.slice(-CAUSE_LINES) };
    }
    const reasons = this.finder.failures.map(
      ({ name: route, error }) => `Through ${ROUTE_TITLES[route]}: ${describeError(error)}`,
    );
    if (this.guest.ref.type === 'qemu') {
      const why = describeError(this.serial.failure ?? 'The console shows only new output.');
      reasons.push(`Through ${ROUTE_TITLES.serial}: ${why}`);
    }
    throw new SlipwayError(`Cannot read the log of ${name}.`, {
      evidence: printable(reasons.join('\n')),
      hint: 'Fix one of these access methods, then try again.',
      cause: new AggregateError([
        ...this.finder.failures.map(({ error }) => error),
        this.serial.failure,
      ]),
    });
  }
}

/** Resolves when the first boot has ended, in success or not. May throw `GuestStoppedError`. */
export async function tailCloudInit(
  session: Session,
  target: GuestRef,
  options: TailOptions,
): Promise<Verdict> {
  const guest = withKnownRecord(await readRunningGuest(session, target, options.signal));
  const distribution = guest.record?.cluster.distribution;
  const isNode = guest.record?.role !== 'balancer' && guest.record?.role !== 'database';
  const bootLog = isNode && distribution ? distributionCalled(distribution).bootLog : undefined;

  const finished = new AbortController();
  const signal = AbortSignal.any([finished.signal, options.signal ?? []].flat());
  try {
    const { record } = guest;
    if (bootLog && record) {
      return await tailBootLog(session, { ...guest, record }, bootLog, { ...options, signal });
    }
    return await new Tail(session, guest, options, signal).run();
  } finally {
    finished.abort();
  }
}
