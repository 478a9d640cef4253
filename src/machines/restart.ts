import type { ProxmoxClient } from '../proxmox/client';
import { changePower, getStatus } from '../proxmox/guests';
import type { Activity } from '../support/activity';
import { readOwned, type OwnedGuest } from './owned';
import { shutDownMachine, startMachine } from './power';
import { taskOptions } from './taskOptions';

const SHUTDOWN_SECONDS = 300;

/** Restarts a machine, so that the settings that `writeSettings` writes take effect. */
export async function restartMachine(
  client: ProxmoxClient,
  guest: OwnedGuest,
  writeSettings: () => Promise<void>,
  activity: Activity,
): Promise<void> {
  const { ref, config } = await readOwned(client, guest, activity.signal);
  const { status, isHaManaged } = await getStatus(client, ref, activity.signal);
  // A container, or a VM that hot-plugs memory, would lose memory that is still in use.
  const staysPending = ref.type === 'qemu' && !config.hotplug?.includes('memory');
  // The HA manager is not notified of a reboot, and would treat the VM as failed while it is off.
  if (status === 'running' && staysPending && !isHaManaged) {
    await writeSettings();
    activity.status('Rebooting');
    // Proxmox's own reboot starts the VM from `qm cleanup`, so the start cannot collide with it.
    const options = { ...taskOptions(activity), shutdownSeconds: SHUTDOWN_SECONDS };
    return changePower(client, ref, 'reboot', options);
  }
  await shutDownMachine(client, guest, activity);
  await writeSettings();
  await startMachine(client, guest, activity);
}
