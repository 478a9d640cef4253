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
  /** Those that have one are confirmed. */
  consequence?: string;
}

/** A guest of unknown status may be in either state. */
const mayRun = ({ status }: Guest): boolean => status === 'running' || status === 'unknown';

/** A shutdown that a Stop has cut short is no failure to report. */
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
    // Proxmox takes a paused VM for started.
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
    consequence: 'The system inside is asked to shut down.',
    run: shutDown,
  },
  stop: {
    verb: 'Stop',
    doing: 'Stopping',
    fits: ({ status }) => status !== 'stopped',
    consequence: 'This is like pulling the plug: what is not yet on disk is lost.',
    run: (client, guest, options) => changePower(client, guest, 'stop', options),
  },
  reboot: {
    verb: 'Reboot',
    doing: 'Rebooting',
    fits: mayRun,
    consequence: 'It shuts down and starts again, with any pending changes to its hardware.',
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
