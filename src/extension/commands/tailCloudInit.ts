import * as vscode from 'vscode';
import * as engine from '../../operations/logs/tail';
import { describeError, isCancellation } from '../../support/errors';
import { guestsFor, isNoTemplate } from '../guests/choose';
import { withRemedies } from '../guests/remedies';
import { titleOf } from '../inventory/guestText';
import { guestKey, type GuestNode } from '../inventory/nodes';
import type { Services } from '../services';
import { reportingErrors } from '../ui/messages';
import { plain } from '../ui/text';

/** The grammar in syntaxes/ matches this prefix. */
const MARK = '[slipway]';

async function tail(services: Services, node: GuestNode, user?: string): Promise<void> {
  const { connection, guest } = node;
  const session = await services.connections.session(connection);
  const title = `cloud-init of ${titleOf(guest)}`;
  const { closed: signal, append } = await services.documents.show({
    title,
    scope: guestKey(connection, guest),
    language: 'cloud-init-log',
    lines: [`${MARK} Following ${title} on ${connection.name}. Close this tab to stop.`],
  });

  async function follow(): Promise<void> {
    const onRoute = (text: string): void => append(`${MARK} ${text}`);
    try {
      const options = { onLine: append, onRoute, user, signal };
      const verdict = await engine.tailCloudInit(session, guest, options);
      append(`\n${MARK} ${verdict.outcome}: ${engine.describeVerdict(verdict).join('\n')}`);
    } catch (error) {
      if (!isCancellation(error)) append(`\n${MARK} stopped: ${describeError(error)}`);
      throw error;
    }
  }

  const following = withRemedies(services, node, follow(), (other) => tail(services, node, other));
  const status = { location: vscode.ProgressLocation.Window, title: plain(`Following ${title}`) };
  await vscode.window.withProgress(status, () => following);
}

export async function tailCloudInit(services: Services, argument: unknown): Promise<void> {
  const wanted = { title: 'Tail cloud-init', fits: isNoTemplate };
  const nodes = await guestsFor(services, argument, wanted);
  await Promise.all(nodes.map((node) => reportingErrors(services.log, () => tail(services, node))));
}
