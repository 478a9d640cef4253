/** Some systems drain their node when Proxmox shuts them down, and a disruption budget blocks that. */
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
    hint: 'Look at its console. If it hangs, stop it in Proxmox, then run the same command again.',
    signal,
    onWait,
  };
  return waitFor(wait, async () => {
    const { status } = await getStatus(client, ref, signal);
    return status === 'stopped' ? undefined : new NotYet();
  });
}

/** Comes before Proxmox's own shutdown, and has such a system power itself off with no drain. */
export async function shutDownFromInside(
  { session: { client }, links }: StepContext,
  guest: OwnedGuest,
  activity: Activity,
): Promise<void> {
  const { record } = guest;
  const distribution = distributionCalled(record.cluster.distribution);
  // A machine that has no config yet is no node.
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
      `${record.name} is shut down through Proxmox instead, which drains its node first. ${describeError(error)}`,
    );
    return;
  }
  // High availability would start it again, unless Proxmox's shutdown is asked for at once.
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
