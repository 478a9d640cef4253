import * as engine from '../../machines/access/terminals';
import { askUserAndPassword } from '../connections/askLogin';
import { guestsFor, hostChoices, isNoTemplate, readAll } from '../guests/choose';
import { withRemedies } from '../guests/remedies';
import { nameOf, titleOf } from '../inventory/guestText';
import { guestKey, nodeOf, type GuestNode } from '../inventory/nodes';
import type { Services } from '../services';
import { reportingErrors } from '../ui/messages';
import { choose, orNothing } from '../ui/prompts';

const askLogin: engine.ConsoleOptions['askLogin'] = (reason) => {
  const lead = `${reason} Log in with a password to open the console. The password is not stored.`;
  return orNothing(askUserAndPassword('Log In for Consoles', (credentials) => credentials, lead));
};

async function showConsole(services: Services, node: GuestNode): Promise<void> {
  const { connection, guest } = node;
  const session = await services.connections.session(connection);
  const showing = services.terminals.show({
    connection,
    name: `${nameOf(guest)} console`,
    icon: guest.type === 'lxc' ? 'package' : 'vm',
    // A serial port serves one client at a time.
    key: guestKey(connection, guest),
    greeting: `The console of ${titleOf(guest)} on ${connection.name}. Press Enter if nothing appears.`,
    open: (options) => engine.openConsole(session, guest, { ...options, askLogin }),
  });
  await withRemedies(services, node, showing, () => showConsole(services, node));
}

export async function openConsole(services: Services, argument: unknown): Promise<void> {
  const wanted = { title: 'Open Serial Console', fits: isNoTemplate };
  for (const node of await guestsFor(services, argument, wanted)) {
    await reportingErrors(services.log, () => showConsole(services, node));
  }
}

export async function openHostShell(services: Services, argument: unknown): Promise<void> {
  const { connection, host } =
    nodeOf('host', argument) ??
    (await choose(
      'Open Host Shell',
      'Choose a host',
      hostChoices(services, await readAll(services)),
    ));
  const session = await services.connections.session(connection);
  await services.terminals.show({
    connection,
    name: `${host.name} shell`,
    icon: 'server',
    open: (options) => engine.openConsole(session, { host: host.name }, { ...options, askLogin }),
  });
}
