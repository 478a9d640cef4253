import { setTimeout } from 'node:timers/promises';
import { ProgramError, stopIfKilled } from '../shell/process';
import type { System } from '../system';

const retryIntervalMs = 50;

/** The journal is on the disk, so it survives a reboot. */
export function logTo(system: System, unit: string): (message: string) => void {
  return (message) => {
    const [, day, month, , time] = new Date().toUTCString().split(' ');
    const line = `${month} ${day} ${time} ${system.hostname} ${unit}: ${message}`;
    system.guest.storedJournal.push({ unit: `${unit}.service`, line });
    system.console.print(`[${system.uptimeSeconds.toFixed(6).padStart(12)}] ${unit}: ${message}\n`);
  };
}

/** Retries until the attempt succeeds, and logs the error whenever it changes. */
export async function persist<T>(
  system: System,
  log: (message: string) => void,
  attempt: () => T,
): Promise<T> {
  for (let lastReason = ''; ;) {
    try {
      return attempt();
    } catch (error) {
      if (!(error instanceof ProgramError)) throw error;
      if (error.message !== lastReason) log(error.message);
      lastReason = error.message;
    }
    await setTimeout(retryIntervalMs, undefined, { ref: false });
    await stopIfKilled(system.process());
  }
}
