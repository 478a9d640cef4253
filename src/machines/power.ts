import type { ProxmoxClient } from '../proxmox/client';
import { isVmidFree } from '../proxmox/cluster';
import { isForbidden, isMissing } from '../proxmox/errors';
import { changePower, destroyGuest, getStatus, resumeVm } from '../proxmox/guests';
import { isPaused } from '../proxmox/guestState';
import type { Activity } from '../support/activity';
import { SlipwayError } from '../support/errors';
import { readOwned, type OwnedGuest, type OwnedState } from './owned';
import { taskOptions } from './taskOptions';

export async function startMachine(
  client: ProxmoxClient,
  guest: OwnedGuest,
  activity: Activity,
): Promise<void> {
  const { ref } = await readOwned(client, guest, activity.signal);
  const state = await getStatus(client, ref, activity.signal);
  if (isPaused(state)) {
    activity.status('Resuming');
    return resumeVm(client, ref, taskOptions(activity));
  }
  if (state.status === 'running') return;
  activity.status('Starting');
  await changePower(client, ref, 'start', taskOptions(activity));
}

// systemd gives a container that ignores its signal 90 s, which is more than Proxmox waits.
const SHUTDOWN_SECONDS = 300;

export async function shutDownMachine(
  client: ProxmoxClient,
  guest: OwnedGuest,
  activity: Activity,
): Promise<void> {
  const { ref } = await readOwned(client, guest, activity.signal);
  activity.status('Waiting for the machine to power off');
  const options = { ...taskOptions(activity), shutdownSeconds: SHUTDOWN_SECONDS };
  await changePower(client, ref, 'shutdown', options);
}

/** Powers the machine off without a clean shutdown, because it may be hung. */
export async function stopMachine(
  client: ProxmoxClient,
  guest: OwnedGuest,
  activity: Activity,
): Promise<void> {
  const { ref } = await readOwned(client, guest, activity.signal);
  activity.status('Stopping');
  await changePower(client, ref, 'stop', taskOptions(activity));
}

/** Undefined only when no host has the guest any more. */
export function findOwned(
  client: ProxmoxClient,
  guest: OwnedGuest,
  signal: AbortSignal | undefined,
): Promise<OwnedState | undefined> {
  return readOwned(client, guest, signal).catch(async (error: unknown) => {
    // Privileges that were inherited from a pool disappear when the guest is deleted.
    const mayBeGone = isMissing(error) || isForbidden(error);
    if (mayBeGone && (await isVmidFree(client, guest.ref.vmid, signal))) return undefined;
    throw error;
  });
}

export interface DeleteOptions {
  /** Also removes the VMID from backup jobs, replication jobs and high availability. */
  purge?: boolean;
  /** Disks that outlive the machine must be unmounted cleanly. */
  keepsDisks?: boolean;
}

export async function deleteMachine(
  client: ProxmoxClient,
  guest: OwnedGuest,
  activity: Activity,
  { purge = true, keepsDisks = false }: DeleteOptions = {},
): Promise<void> {
  const owned = await findOwned(client, guest, activity.signal);
  if (!owned) return;
  if (owned.record.adopted) {
    throw new SlipwayError(
      `${owned.record.name} was not deleted, because Slipway did not create the container ${owned.ref.vmid}.`,
      { hint: 'Plan again. To give the container back, remove it from the spec and apply.' },
    );
  }

  const { status } = await getStatus(client, owned.ref, activity.signal);
  if (status !== 'stopped') {
    activity.status('Stopping');
    if (keepsDisks) await shutDownMachine(client, owned, activity);
    else await changePower(client, owned.ref, 'stop', taskOptions(activity));
  }
  activity.status('Deleting');
  await destroyGuest(client, owned.ref, { ...taskOptions(activity), purge });
}
