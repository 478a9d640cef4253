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
  /** A sentence that says which route is now in use, or else, without `route`, another remark. */
  onRoute: (text: string, route: RouteName | undefined) => void;
  /** The SSH user, for a guest that is not ours. */
  user?: string;
  signal?: AbortSignal;
}

const POLL_MS = SECOND / 2;
const HEAD_START_MS = SECOND;
const LONGEST_SILENCE_MS = 15 * MINUTE;
// A guest that has been up this long is not booting, so a route that is shut will not open.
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
      // A former host may be dead, and slow to fail.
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
      const note = `Left out ${plural(leftOut, 'line')} of earlier boots. The log file has them.`;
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

    // The files say more than the console, so they get one more chance.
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
    if (route === 'none') this.options.onRoute(`Waiting for a way into ${name}.`, undefined);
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
      const why = describeError(
        this.serial.failure ?? 'It shows only what is printed from now on.',
      );
      reasons.push(`Through ${ROUTE_TITLES.serial}: ${why}`);
    }
    throw new SlipwayError(`Cannot read the log of ${name}.`, {
      evidence: printable(reasons.join('\n')),
      hint: 'Repair one of these routes, then try again.',
      cause: new AggregateError([
        ...this.finder.failures.map(({ error }) => error),
        this.serial.failure,
      ]),
    });
  }
}

/** Resolves when the run has ended, however it ended. May fail with `GuestStoppedError`. */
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
