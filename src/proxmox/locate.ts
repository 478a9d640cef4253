/** A guest can be migrated at any time. Its old host then reports that it does not exist. */
import type { ProxmoxClient } from './client';
import { listResources } from './cluster';
import { isMissing } from './errors';
import type { GuestRef } from './guestState';

/** Reads a guest on its current host. Rethrows the error of `read` if no other host has it. */
export async function readWherever<T>(
  client: ProxmoxClient,
  { vmid, host, type }: GuestRef,
  read: (ref: GuestRef) => Promise<T>,
  signal: AbortSignal | undefined,
): Promise<T> {
  try {
    return await read({ vmid, host, type });
  } catch (error) {
    if (!isMissing(error)) throw error;
    // Unlike a guest's status, its host does not lag in this list.
    const { guests } = await listResources(client, signal);
    const moved = guests.find((guest) => guest.vmid === vmid && guest.host !== host);
    if (!moved) throw error;
    return read({ vmid, host: moved.host, type: moved.type });
  }
}
