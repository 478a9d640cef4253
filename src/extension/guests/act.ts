/** Does one thing to several guests, and reports on each. */
import pLimit from 'p-limit';
import type { ProxmoxClient } from '../../proxmox/client';
import type { Guest } from '../../proxmox/cluster';
import type { TaskOptions } from '../../proxmox/tasks';
import { CancelledError, describeError, isCancellation, SlipwayError } from '../../support/errors';
import { listInWords, plural } from '../../support/format';
import { printable } from '../../support/lines';
import { titleOf } from '../inventory/guestText';
import type { GuestNode } from '../inventory/nodes';
import type { Services } from '../services';
import { inform, summarize, warn } from '../ui/messages';
import { withProgress } from '../ui/progress';
import { confirm } from '../ui/prompts';

export interface Action {
  /** Such as "Starting". */
  doing: string;
  /** Resolves to the guest's status afterwards, if it has changed it. */
  run(client: ProxmoxClient, guest: Guest, options: TaskOptions): Promise<string | void>;
}

const AT_ONCE = 4;
const MOST_NAMED = 12;

export function subjectOf(nodes: GuestNode[]): string {
  const [only, ...others] = nodes;
  return only && others.length === 0 ? titleOf(only.guest) : plural(nodes.length, 'guest');
}

/** Names the guests and where they are, since two connections may have guests of one name. */
export function confirmFor(nodes: GuestNode[], verb: string, consequence: string): Promise<void> {
  const lines = nodes.slice(0, MOST_NAMED).map(({ connection, guest }) => {
    return `${titleOf(guest)} on ${guest.host}, ${connection.name}`;
  });
  if (nodes.length > MOST_NAMED) lines.push(`and ${nodes.length - MOST_NAMED} more`);
  return confirm(`${verb} ${subjectOf(nodes)}?`, `${consequence}\n\n${lines.join('\n')}`, verb);
}

function failureOf(failures: Map<GuestNode, unknown>, count: number, doing: string): SlipwayError {
  const titles = [...failures.keys()].map(({ guest }) => titleOf(guest));
  const [first] = failures.values();
  const who = titles.length > MOST_NAMED ? plural(titles.length, 'guest') : listInWords(titles);
  const rest = count > failures.size ? ` It worked for the other ${count - failures.size}.` : '';
  return new SlipwayError(`${doing} ${who} failed.${rest} ${summarize(first)}`, {
    evidence: [...failures.values()]
      .map((error, index) => `${titles[index]}: ${describeError(error)}`)
      .join('\n'),
  });
}

/** One guest's failure does not stop the others. */
export async function actOn(services: Services, nodes: GuestNode[], action: Action): Promise<void> {
  const { connections, inventory, log } = services;
  const { doing } = action;
  const failures = new Map<GuestNode, unknown>();
  const limit = pLimit(AT_ONCE);
  let ended = 0;

  async function actOnOne({ connection, guest }: GuestNode, signal: AbortSignal): Promise<void> {
    const { client } = await connections.session(connection);
    const options: TaskOptions = {
      signal,
      onLog: (line) => log.info(printable(`${titleOf(guest)}: ${line}`)),
      onWarning: (text) => warn(log, `${titleOf(guest)}: ${text}`),
    };
    await inventory.whileWorking(connection, guest, doing.toLowerCase(), () => {
      return action.run(client, guest, options);
    });
  }

  await withProgress(`${doing} ${subjectOf(nodes)}`, (progress) => {
    const all = nodes.map(async (node) => {
      await limit(actOnOne, node, progress.signal).catch((error) => failures.set(node, error));
      ended++;
      if (nodes.length > 1) progress.report(`${ended} done`, ended / nodes.length);
    });
    return Promise.all(all);
  });
  if ([...failures.values()].some(isCancellation)) {
    inform(log, 'Slipway has stopped waiting. Tasks that Proxmox had begun go on.');
    throw new CancelledError();
  }
  if (failures.size > 0) throw failureOf(failures, nodes.length, doing);
}
