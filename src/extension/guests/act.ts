/** Runs one action on several guests, and reports the result for each. */
import pLimit from 'p-limit';
import type { ProxmoxClient } from '../../proxmox/client';
import type { Guest } from '../../proxmox/cluster';
import { getStatus } from '../../proxmox/guestState';
import type { TaskOptions } from '../../proxmox/tasks';
import {
  CancelledError,
  describeError,
  hasCode,
  isCancellation,
  SlipwayError,
} from '../../support/errors';
import { listInWords, plural } from '../../support/format';
import { printable } from '../../support/lines';
import { titleOf } from '../inventory/guestText';
import type { GuestNode } from '../inventory/nodes';
import type { Services } from '../services';
import { inform, summarize, warn } from '../ui/messages';
import { withProgress, type Progress } from '../ui/progress';
import { confirm } from '../ui/prompts';
import { currentGuest } from './current';

export interface Action {
  /** Such as "Starting". */
  doing: string;
  /** The text of the guest's row during the action, if `doing` does not fit there. */
  state?: string;
  /** `guest` has its current host and status. */
  run(client: ProxmoxClient, guest: Guest, options: TaskOptions): Promise<void>;
}

const AT_ONCE = 4;
const MOST_NAMED = 12;

export function subjectOf(nodes: GuestNode[]): string {
  const [only, ...others] = nodes;
  return only && others.length === 0 ? titleOf(only.guest) : plural(nodes.length, 'guest');
}

/** Lists each guest with its location, because guests on two connections can share a name. */
export function confirmFor(
  nodes: GuestNode[],
  verb: string,
  consequence: string,
  object = subjectOf(nodes),
): Promise<void> {
  const lines = nodes.slice(0, MOST_NAMED).map(({ connection, guest }) => {
    return `${titleOf(guest)} on ${guest.host}, ${connection.name}`;
  });
  if (nodes.length > MOST_NAMED) lines.push(`and ${nodes.length - MOST_NAMED} more`);
  return confirm(`${verb} ${object}?`, `${consequence}\n\n${lines.join('\n')}`, verb);
}

function failureOf(failures: Map<GuestNode, unknown>, count: number, doing: string): SlipwayError {
  const titles = [...failures.keys()].map(({ guest }) => titleOf(guest));
  const [first] = failures.values();
  const who = titles.length > MOST_NAMED ? plural(titles.length, 'guest') : listInWords(titles);
  const rest = count > failures.size ? ` It succeeded for the other ${count - failures.size}.` : '';
  // A task that timed out here may still succeed in Proxmox.
  const isUnknown = [...failures.values()].some((error) => hasCode(error, 'timeout'));
  const outcome = isUnknown ? 'may or may not have succeeded' : 'failed';
  return new SlipwayError(`${doing} ${who} ${outcome}.${rest} ${summarize(first)}`, {
    evidence: [...failures.values()]
      .map((error, index) => `${titles[index]}: ${describeError(error)}`)
      .join('\n'),
  });
}

/** Undefined if the status cannot be read. The row then uses Proxmox's resource list. */
async function statusAfter(client: ProxmoxClient, guest: Guest): Promise<string | undefined> {
  const now = await getStatus(client, guest).catch(() => undefined);
  return now?.runState ?? now?.status;
}

/** One guest's failure does not stop the others. */
export async function actOn(services: Services, nodes: GuestNode[], action: Action): Promise<void> {
  const { connections, inventory, log } = services;
  const { doing, state = doing.toLowerCase() } = action;
  const title = `${doing} ${subjectOf(nodes)}`;
  const failures = new Map<GuestNode, unknown>();
  const limit = pLimit(AT_ONCE);
  let ended = 0;
  let hadOutage = false;

  function noteOutage(progress: Progress): void {
    if (hadOutage) return;
    hadOutage = true;
    progress.report(`Proxmox stopped responding at ${new Date().toLocaleTimeString()}`);
    warn(
      log,
      `${title}: Proxmox stopped responding, so the result is not known yet. Slipway keeps retrying.`,
    );
  }

  async function actOnOne({ connection, guest }: GuestNode, progress: Progress): Promise<void> {
    const session = await connections.session(connection);
    const { signal } = progress;
    const options: TaskOptions = {
      signal,
      onLog: (line) => log.info(printable(`${titleOf(guest)}: ${line}`)),
      onWarning: (text) => warn(log, `${titleOf(guest)}: ${text}`),
      onOutage: () => noteOutage(progress),
    };
    await inventory.whileWorking(connection, guest, state, async () => {
      const onWait = (text: string): void => progress.report(text);
      const current = await currentGuest(session, guest, { signal, onWait });
      await action.run(session.client, current, options);
      return statusAfter(session.client, current);
    });
  }

  await withProgress(title, (progress) => {
    const all = nodes.map(async (node) => {
      await limit(actOnOne, node, progress).catch((error) => failures.set(node, error));
      ended++;
      if (nodes.length > 1) progress.report(`${ended} done`, ended / nodes.length);
    });
    return Promise.all(all);
  });
  if ([...failures.values()].some(isCancellation)) {
    inform(
      log,
      'Slipway has stopped waiting. Tasks that have already started continue in Proxmox.',
    );
    throw new CancelledError();
  }
  if (failures.size > 0) throw failureOf(failures, nodes.length, doing);
  if (hadOutage) inform(log, `Proxmox is reachable again. ${title} succeeded.`);
}
