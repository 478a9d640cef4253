/** A row is seconds old when it is clicked, and may be minutes old when its question is answered. */
import { readGuest } from '../../machines/access/guest';
import type { Session } from '../../machines/access/session';
import type { Guest } from '../../proxmox/cluster';
import { SlipwayError } from '../../support/errors';
import { MINUTE, NotYet, waitFor, type WaitOptions } from '../../support/wait';
import { titleOf } from '../inventory/guestText';

/** With its present host and status. A migration that is under way is waited for. */
export function currentGuest(
  session: Session,
  guest: Guest,
  { signal, onWait }: Pick<WaitOptions, 'signal' | 'onWait'>,
): Promise<Guest> {
  const wait = {
    what: `the migration of ${titleOf(guest)} to end`,
    timeoutMs: 30 * MINUTE,
    code: 'failed' as const,
    hint: 'Try again when it has. If none is running, unlock the guest with "qm unlock" or "pct unlock".',
  };
  return waitFor({ ...wait, signal, onWait }, async () => {
    const { ref, config, status } = await readGuest(session, guest, signal);
    const name = config.name ?? config.hostname;
    // A deleted guest's VMID is the next one that Proxmox hands out.
    if (ref.type !== guest.type || (name && guest.name && name !== guest.name)) {
      throw new SlipwayError(
        `Guest ${guest.vmid} is no longer ${guest.name}, so nothing was done.`,
        {
          hint: 'Refresh the view, then choose it again.',
        },
      );
    }
    if (status.lock === 'migrate') return new NotYet();
    return { ...guest, ...ref, status: status.runState ?? status.status, lock: status.lock };
  });
}
