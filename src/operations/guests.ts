import { readOwnership } from '../distributions/ownership';
import type { GuestDetails } from '../machines/access/guest';

/** Drops a record whose distribution is not registered, so the guest is treated as unmanaged. */
export function withKnownRecord(guest: GuestDetails): GuestDetails {
  const { kind } = readOwnership(guest.ref.vmid, guest.config.description);
  return kind === 'ours' ? guest : { ...guest, record: undefined };
}
