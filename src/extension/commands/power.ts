import type { Guest } from '../../proxmox/cluster';
import { guestsFor } from '../guests/choose';
import { POWER, setPower, type PowerCommand } from '../guests/power';
import type { Command } from './table';

function powerCommand(command: PowerCommand): Command {
  const power = POWER[command];
  const fits = (guest: Guest): boolean => !guest.template && power.fits(guest);
  return async (services, argument) => {
    const wanted = { title: `${power.verb} Guest`, fits, isMany: true };
    await setPower(services, await guestsFor(services, argument, wanted), command);
  };
}

export const startGuest = powerCommand('start');
export const resumeGuest = powerCommand('resume');
export const shutDownGuest = powerCommand('shutdown');
export const stopGuest = powerCommand('stop');
export const rebootGuest = powerCommand('reboot');
