import * as engine from '../../machines/access/terminals';
import { guestsFor, isNoTemplate } from '../guests/choose';
import { withRemedies } from '../guests/remedies';
import { nameOf } from '../inventory/guestText';
import type { GuestNode } from '../inventory/nodes';
import type { Services } from '../services';
import { reportingErrors } from '../ui/messages';

async function showShell(services: Services, node: GuestNode, user?: string): Promise<void> {
  const { connection, guest } = node;
  const session = await services.connections.session(connection);
  const showing = services.terminals.show({
    connection,
    name: `${nameOf(guest)} SSH`,
    icon: 'remote',
    open: (options) => engine.openSshTerminal(session, guest, { ...options, user }),
  });
  await withRemedies(services, node, showing, (other) => showShell(services, node, other));
}

export async function openSshTerminal(services: Services, argument: unknown): Promise<void> {
  const wanted = { title: 'Open SSH Terminal', fits: isNoTemplate };
  for (const node of await guestsFor(services, argument, wanted)) {
    await reportingErrors(services.log, () => showShell(services, node));
  }
}
