/** Buttons that fix common reasons why a guest cannot be accessed. */
import { GuestStoppedError } from '../../machines/access/guest';
import { SshAuthenticationError } from '../../net/errors';
import { addSerialPort, NoSerialPortError } from '../../proxmox/serial';
import { hasCode, SlipwayError } from '../../support/errors';
import { titleOf } from '../inventory/guestText';
import type { GuestNode } from '../inventory/nodes';
import type { Services } from '../services';
import type { Offer } from '../ui/commands';
import { ErrorWithOffers, inform } from '../ui/messages';
import { withProgress } from '../ui/progress';
import { ask } from '../ui/prompts';
import { currentGuest } from './current';
import { setPower } from './power';

/** Retries the command, as a different SSH user if one is given. */
type Retry = (user?: string) => Promise<void>;

function askUser({ guest }: GuestNode): Promise<string> {
  return ask({
    title: `SSH to ${titleOf(guest)}`,
    prompt:
      'Enter the user to log in as. To make this permanent, add a User line for this guest to ~/.ssh/config.',
    accept(text) {
      if (/^\S+$/.test(text.trim())) return text.trim();
      throw new SlipwayError('Enter a single user name.');
    },
  });
}

function offersFor(services: Services, node: GuestNode, error: unknown, retry: Retry): Offer[] {
  const { connection, guest } = node;
  const powering = (title: string, action: 'start' | 'reboot'): Offer => {
    return { title, run: () => setPower(services, [node], action).then(() => retry()) };
  };

  async function addPort(): Promise<void> {
    const session = await services.connections.session(connection);
    const title = `Adding a serial port to ${titleOf(guest)}`;
    const added = await withProgress(title, async ({ signal }) =>
      addSerialPort(session.client, await currentGuest(session, guest, { signal }), { signal }),
    );
    if (!added.needsReboot) return retry();
    const text = `${titleOf(guest)} gets ${added.port} when Proxmox next starts or reboots it.`;
    inform(services.log, text, [powering('Reboot', 'reboot')]);
  }

  if (error instanceof GuestStoppedError) return [powering('Start', 'start')];
  if (error instanceof NoSerialPortError) {
    return [
      error.isPending ? powering('Reboot', 'reboot') : { title: 'Add Serial Port', run: addPort },
    ];
  }
  const isRefused =
    error instanceof SshAuthenticationError ||
    (error instanceof SlipwayError && hasCode(error.cause, 'guest-ssh'));
  return isRefused ? [{ title: 'Try Another User', run: () => askUser(node).then(retry) }] : [];
}

export function withRemedies<T>(
  services: Services,
  node: GuestNode,
  work: Promise<T>,
  retry: Retry,
): Promise<T> {
  return work.catch((error: unknown) => {
    const offers = offersFor(services, node, error, retry);
    throw offers.length > 0 ? new ErrorWithOffers(error, offers) : error;
  });
}
