import { readOwnership } from '../distributions/ownership';
import type { GuestDetails } from '../machines/access/guest';

/** Drops a record whose distribution is not registered, so that the guest counts as any other. */
export function withKnownRecord(guest: GuestDetails): GuestDetails {
  const { kind } = readOwnership(guest.ref.vmid, guest.config.description);
  return kind === 'ours' ? guest : { ...guest, record: undefined };
}
