/** A row's data is seconds old when clicked, and may be minutes old after a confirmation. */
import { readGuest } from '../../machines/access/guest';
import type { Session } from '../../machines/access/session';
import type { Guest } from '../../proxmox/cluster';
import { SlipwayError } from '../../support/errors';
import { MINUTE, NotYet, waitFor, type WaitOptions } from '../../support/wait';
import { titleOf } from '../inventory/guestText';

/** The guest with its current host and status. Waits for a migration in progress to finish. */
export function currentGuest(
  session: Session,
  guest: Guest,
  { signal, onWait }: Pick<WaitOptions, 'signal' | 'onWait'>,
): Promise<Guest> {
  const wait = {
    what: `the migration of ${titleOf(guest)} to finish`,
    timeoutMs: 30 * MINUTE,
    code: 'failed' as const,
    hint: 'Try again after the migration finishes. If no migration is running, unlock the guest with "qm unlock" or "pct unlock".',
  };
  return waitFor({ ...wait, signal, onWait }, async () => {
    const { ref, config, status } = await readGuest(session, guest, signal);
    const name = config.name ?? config.hostname;
    // Proxmox reuses a deleted guest's VMID, so this may now be a different guest.
    if (ref.type !== guest.type || (name && guest.name && name !== guest.name)) {
      throw new SlipwayError(
        `Guest ${guest.vmid} is no longer ${guest.name}, so nothing was done.`,
        {
          hint: 'Refresh the view, then choose the guest again.',
        },
      );
    }
    if (status.lock === 'migrate') return new NotYet();
    return { ...guest, ...ref, status: status.runState ?? status.status, lock: status.lock };
  });
}
