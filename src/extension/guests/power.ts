import type { ProxmoxClient } from '../../proxmox/client';
import type { Guest } from '../../proxmox/cluster';
import { hasReason } from '../../proxmox/errors';
import { changePower, resumeVm, taskType, type PowerAction } from '../../proxmox/guests';
import { listRecentTasks } from '../../proxmox/taskHistory';
import type { TaskOptions } from '../../proxmox/tasks';
import { isOn, isPaused } from '../inventory/guestText';
import type { GuestNode } from '../inventory/nodes';
import type { Services } from '../services';
import { actOn, confirmFor, type Action } from './act';

export type PowerCommand = PowerAction | 'resume';

interface Power extends Action {
  verb: string;
  fits: (guest: Guest) => boolean;
  /** If set, the user must confirm the command. */
  consequence?: string;
}

/** A guest of unknown status may be in either state. */
const mayRun = ({ status }: Guest): boolean => status === 'running' || status === 'unknown';

/** A shutdown that was interrupted by a Stop is not reported as a failure. */
async function shutDown(client: ProxmoxClient, guest: Guest, options: TaskOptions): Promise<void> {
  try {
    await changePower(client, guest, 'shutdown', options);
  } catch (error) {
    if (!hasReason(error, /interrupt/)) throw error;
    const tasks = await listRecentTasks(client, guest, options.signal);
    const latest = tasks.find(({ type }) => /^(qm|vz)(stop|shutdown)$/.test(type));
    if (latest?.type !== taskType(guest, 'stop')) throw error;
  }
}

export const POWER: Record<PowerCommand, Power> = {
  start: {
    verb: 'Start',
    doing: 'Starting',
    fits: (guest) => !isOn(guest),
    // Proxmox treats a paused VM as already started.
    run: (client, guest, options) =>
      isPaused(guest)
        ? resumeVm(client, guest, options)
        : changePower(client, guest, 'start', options),
  },
  resume: { verb: 'Resume', doing: 'Resuming', fits: isPaused, run: resumeVm },
  shutdown: {
    verb: 'Shut Down',
    doing: 'Shutting down',
    fits: mayRun,
    consequence: 'Proxmox asks the guest operating system to shut down.',
    run: shutDown,
  },
  stop: {
    verb: 'Stop',
    doing: 'Stopping',
    fits: ({ status }) => status !== 'stopped',
    consequence:
      'This is like pulling the plug: data that is not yet written to disk will be lost.',
    run: (client, guest, options) => changePower(client, guest, 'stop', options),
  },
  reboot: {
    verb: 'Reboot',
    doing: 'Rebooting',
    fits: mayRun,
    consequence: 'The guest shuts down and starts again. Any pending hardware changes take effect.',
    run: (client, guest, options) => changePower(client, guest, 'reboot', options),
  },
};

export async function setPower(
  services: Services,
  nodes: GuestNode[],
  command: PowerCommand,
): Promise<void> {
  const power = POWER[command];
  if (power.consequence) await confirmFor(nodes, power.verb, power.consequence);
  await actOn(services, nodes, power);
}
