import { changePower, type PowerAction } from '../../proxmox/guests';
import type { GuestNode } from '../inventory/nodes';
import type { Services } from '../services';
import { actOn, confirmFor } from './act';

interface Power {
  verb: string;
  doing: string;
  after: 'running' | 'stopped';
  /** Those that have one are confirmed. */
  consequence?: string;
}

export const POWER: Record<PowerAction, Power> = {
  start: { verb: 'Start', doing: 'Starting', after: 'running' },
  shutdown: {
    verb: 'Shut Down',
    doing: 'Shutting down',
    after: 'stopped',
    consequence: 'The system inside is asked to shut down.',
  },
  stop: {
    verb: 'Stop',
    doing: 'Stopping',
    after: 'stopped',
    consequence: 'This is like pulling the plug: what is not yet on disk is lost.',
  },
  reboot: {
    verb: 'Reboot',
    doing: 'Rebooting',
    after: 'running',
    consequence: 'It shuts down and starts again, with any pending changes to its hardware.',
  },
};

export async function setPower(
  services: Services,
  nodes: GuestNode[],
  action: PowerAction,
): Promise<void> {
  const { verb, doing, after, consequence } = POWER[action];
  if (consequence) await confirmFor(nodes, verb, consequence);
  await actOn(services, nodes, {
    doing,
    run: (client, guest, options) => changePower(client, guest, action, options).then(() => after),
  });
}
