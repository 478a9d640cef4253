/** A create task adds its guest to the pool last, and leaves the guest in place if that fails. */
import { isCancellation, messageOf, SlipwayError } from '../support/errors';
import type { Params, ProxmoxClient } from './client';
import { isVmidFree } from './cluster';
import { hasReason, isForbidden, isVmidTaken } from './errors';
import { findConfig, type GuestRef } from './guestState';

async function addToPool(
  client: ProxmoxClient,
  { vmid }: GuestRef,
  pool: string,
  failure: unknown,
  signal: AbortSignal | undefined,
): Promise<void> {
  try {
    await client.put('/pools', { poolid: pool, vms: String(vmid) }, signal);
  } catch (error) {
    if (isCancellation(error)) throw error;
    if (hasReason(error, /already a pool member/)) return;
    throw new SlipwayError(
      `Guest ${vmid} was created, but not added to the pool ${pool}. ${messageOf(failure)}`,
      {
        evidence: messageOf(error),
        hint: 'Add the guest to the pool in Proxmox, then apply again.',
      },
    );
  }
}

/** True if the failed task did create the guest, which is then in its pool. Throws if unknown. */
export async function finishCreating(
  client: ProxmoxClient,
  guest: GuestRef,
  { description, pool }: Params,
  failure: unknown,
  signal: AbortSignal | undefined,
): Promise<boolean> {
  if (typeof description !== 'string' || !description.trim()) return false;
  const config = await findConfig(client, guest, signal).catch(async (error: unknown) => {
    if (!isForbidden(error)) throw error;
    // A user with privileges only on a pool cannot read a guest that was not added to the pool.
    if (isVmidTaken(failure) || (await isVmidFree(client, guest.vmid, signal))) return undefined;
    throw new SlipwayError(
      `${messageOf(failure)}. The Proxmox user or token cannot read guest ${guest.vmid}.`,
      {
        hint: 'If the task created the guest, add the guest to the pool in Proxmox. Then apply again.',
      },
    );
  });
  if (config?.description?.trimEnd() !== description.trimEnd()) return false;
  if (config.lock) {
    throw new SlipwayError(`${messageOf(failure)}. Guest ${guest.vmid} is still locked.`, {
      hint: `When no task is running for the guest, unlock and remove it on ${guest.host}. Then apply again.`,
    });
  }
  if (typeof pool === 'string') await addToPool(client, guest, pool, failure, signal);
  return true;
}
