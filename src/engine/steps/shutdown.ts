/** Some systems drain their node on a Proxmox shutdown, which a PodDisruptionBudget can block. */
import { distributionCalled } from '../../distributions/registry';
import { readOwned, type OwnedGuest } from '../../machines/owned';
import { shutDownMachine } from '../../machines/power';
import type { ProxmoxClient } from '../../proxmox/client';
import { getStatus } from '../../proxmox/guests';
import { runsKubernetes } from '../../spec/defaults';
import type { Activity } from '../../support/activity';
import { describeError, SlipwayError, throwIfCancelled } from '../../support/errors';
import { MINUTE, NotYet, waitFor } from '../../support/wait';
import type { StepContext } from '../model/stepContext';

export function awaitPowerOff(
  client: ProxmoxClient,
  { ref, record }: OwnedGuest,
  { signal, status: onWait }: Activity,
): Promise<void> {
  const wait = {
    what: `${record.name} to power off`,
    timeoutMs: 5 * MINUTE,
    hint: 'Check its console. If it hangs, stop it in Proxmox, then run the same command again.',
    signal,
    onWait,
  };
  return waitFor(wait, async () => {
    const { status } = await getStatus(client, ref, signal);
    return status === 'stopped' ? undefined : new NotYet();
  });
}

/** Runs before the Proxmox shutdown, and tells such a system to power off without a drain. */
export async function shutDownFromInside(
  { session: { client }, links }: StepContext,
  guest: OwnedGuest,
  activity: Activity,
): Promise<void> {
  const { record } = guest;
  const distribution = distributionCalled(record.cluster.distribution);
  // A machine that has no config yet is not a node.
  if (!distribution.shutDown || !runsKubernetes(record.role) || !record.secretsId) return;
  const owned = await readOwned(client, guest, activity.signal);
  const { status, isHaManaged } = await getStatus(client, owned.ref, activity.signal);
  if (status === 'stopped') return;
  try {
    await distribution.shutDown(links.guest(owned.record, activity), activity);
  } catch (error) {
    throwIfCancelled(activity.signal);
    if (!(error instanceof SlipwayError)) throw error;
    activity.warn(
      `Slipway could not shut down ${record.name} directly, so it uses Proxmox, which makes the node drain itself first. ${describeError(error)}`,
    );
    return;
  }
  // High availability would restart the guest, unless a Proxmox shutdown follows immediately.
  if (!isHaManaged) await awaitPowerOff(client, owned, activity);
}

export async function shutDown(
  context: StepContext,
  guest: OwnedGuest,
  activity: Activity,
): Promise<void> {
  await shutDownFromInside(context, guest, activity);
  await shutDownMachine(context.session.client, guest, activity);
}
