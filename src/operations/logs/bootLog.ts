/** Follows a boot through the distribution's own log source, or else the serial console. */
import { descriptorOf } from '../../distributions/descriptors';
import type { Distribution } from '../../distributions/distribution';
import { GuestLinks, withLinks } from '../../engine/connections/guestLinks';
import { ROUTE_TITLES, type RouteName } from '../../machines/access/fileRoutes';
import { readRunningGuest, type GuestDetails } from '../../machines/access/guest';
import { SerialRoute } from '../../machines/access/serialRoute';
import type { Session } from '../../machines/access/session';
import { Transcript } from '../../machines/access/transcript';
import { CAUSE_LINES, plainVerdict, type Verdict } from '../../machines/access/verdict';
import type { MachineRecord } from '../../machines/record';
import { quietActivity } from '../../support/activity';
import { describeError, SlipwayError, throwIfCancelled } from '../../support/errors';
import { formatDuration } from '../../support/format';
import { printable } from '../../support/lines';
import { MINUTE, SECOND, sleep } from '../../support/wait';
import type { TailOptions } from './tail';

const POLL_MS = 2 * SECOND;
const BOOT_MS = 15 * MINUTE;
const KERNEL_LINE = /^(?:\[ *[\d.]+\] )?(.*)/;
const FIRST_LINE = /^Linux version /;

async function follow(
  session: Session,
  links: GuestLinks,
  guest: GuestDetails & { record: MachineRecord },
  bootLog: NonNullable<Distribution['bootLog']>,
  options: TailOptions & { signal: AbortSignal },
): Promise<Verdict> {
  const { name, ref, record } = guest;
  const { signal } = options;
  const activity = quietActivity(signal);
  const node = links.guest(record, activity);
  const { journal } = bootLog;
  const bootMs = journal ? journal.minutes * MINUTE : BOOT_MS;
  const transcript = new Transcript(options.onLine, KERNEL_LINE);
  const serial = new SerialRoute(session, ref, transcript, signal);
  const { nodeApi } = descriptorOf(record.cluster.distribution);
  let route: RouteName | undefined;
  const announce = (now: RouteName): void => {
    const title = now === 'api' && nodeApi ? nodeApi.title : ROUTE_TITLES[now];
    if (now !== route) options.onRoute(`Following ${name} through ${title}.`, now);
    route = now;
  };

  for (let { status } = guest; ; { status } = await readRunningGuest(session, ref, signal)) {
    let failure: unknown;
    try {
      const lines = await bootLog.read(node, activity);
      serial.close();
      announce(journal ? 'ssh' : 'api');
      transcript.addFileText(lines.slice(transcript.linesRead).join('\n'), true);
    } catch (error) {
      throwIfCancelled(signal);
      failure = error;
      await serial.listen(() => announce('serial'));
    }

    const { lines, linesOfFile } = transcript;
    // The kernel's ring buffer drops its oldest lines only long after the boot has finished.
    const hasWrapped =
      !journal && linesOfFile.length > 0 && !lines.some((line) => FIRST_LINE.test(line));
    const isLate = status.uptimeSeconds * SECOND > bootMs;
    if (lines.some((line) => bootLog.end.test(line)) || (hasWrapped && isLate)) {
      return plainVerdict('done', `${name} has booted.`);
    }
    if (lines.length === 0 && (isLate || (serial.isShut && !record.secretsId))) {
      throw new SlipwayError(`Cannot read the log of ${name}.`, {
        evidence: printable(describeError(failure)),
        hint: "Fix that error, or open the machine's console, which shows only new output.",
      });
    }
    if (isLate) {
      const summary = `${name} has not finished booting within ${formatDuration(bootMs)}.`;
      return { ...plainVerdict('unfinished', summary), cause: lines.slice(-CAUSE_LINES) };
    }
    await sleep(POLL_MS, signal);
  }
}

export async function tailBootLog(
  session: Session,
  guest: GuestDetails & { record: MachineRecord },
  bootLog: NonNullable<Distribution['bootLog']>,
  options: TailOptions & { signal: AbortSignal },
): Promise<Verdict> {
  return withLinks(session, (links) => follow(session, links, guest, bootLog, options));
}
