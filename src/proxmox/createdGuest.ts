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
      { evidence: messageOf(error), hint: 'Add it to that pool in Proxmox, then apply again.' },
    );
  }
}

/** True if the failed create made its guest, which is then in its pool. Throws if that is unknown. */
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
    // With privileges on a pool only, a guest that did not get into it cannot be read.
    if (isVmidTaken(failure) || (await isVmidFree(client, guest.vmid, signal))) return undefined;
    throw new SlipwayError(`${messageOf(failure)}. This login cannot read guest ${guest.vmid}.`, {
      hint: 'If that task left the guest, add it to the pool in Proxmox. Then apply again.',
    });
  });
  if (config?.description?.trimEnd() !== description.trimEnd()) return false;
  if (config.lock) {
    throw new SlipwayError(`${messageOf(failure)}. Guest ${guest.vmid} is left locked.`, {
      hint: `Once no task works on it, unlock and remove it on ${guest.host}. Then apply again.`,
    });
  }
  if (typeof pool === 'string') await addToPool(client, guest, pool, failure, signal);
  return true;
}
