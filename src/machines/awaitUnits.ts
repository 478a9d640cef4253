import type { Activity } from '../support/activity';
import { MINUTE, NotYet, waitFor } from '../support/wait';
import type { Shell } from './shell';

/** Waits for units that something else has started. */
export async function awaitUnits(shell: Shell, units: string[], activity: Activity): Promise<void> {
  for (const unit of units) {
    const wait = {
      what: `${unit} to run on ${shell.machine}`,
      timeoutMs: 5 * MINUTE,
      hint: `Slipway stopped before changing any more machines. See \`journalctl -u ${unit}\` on ${shell.machine}, then run the same command again.`,
      signal: activity.signal,
      onWait: activity.status,
    };
    await waitFor(wait, async () => {
      const { exitCode, stdout } = await shell.attempt(['systemctl', 'is-active', unit]);
      return exitCode === 0 ? undefined : new NotYet(`The unit is ${stdout.trim()}.`);
    });
  }
}
