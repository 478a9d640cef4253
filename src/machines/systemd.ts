import type { Activity } from '../support/activity';
import { SlipwayError } from '../support/errors';
import { DeadlineError, MINUTE, NotYet, waitFor, type WaitOptions } from '../support/wait';
import type { Shell } from './shell';

const TOO_MANY_RESTARTS = 5;

async function unitProperties(shell: Shell, unit: string): Promise<Record<string, string>> {
  const output = await shell.run(['systemctl', 'show', '--property=ActiveState,NRestarts', unit]);
  const pairs = output.split('\n').map((line) => line.split('=') as [string, string]);
  return Object.fromEntries(pairs);
}

async function unitFailure(shell: Shell, unit: string, message: string): Promise<SlipwayError> {
  const journal = await shell.attempt(['journalctl', '--no-pager', '-n', '20', '-u', unit]);
  return new SlipwayError(message, {
    evidence: journal.stdout,
    hint: `\`journalctl -u ${unit}\` on ${shell.machine} shows the full log. Fix the cause, then apply again to resume.`,
  });
}

interface StartOptions extends Pick<WaitOptions, 'isOnCriticalPath'> {
  /** For a unit whose "active" does not mean ready. */
  works?: () => Promise<boolean>;
}

/** Enables and restarts a unit, and waits for it. */
export async function startUnit(
  shell: Shell,
  unit: string,
  activity: Activity,
  { works = async (): Promise<boolean> => true, isOnCriticalPath }: StartOptions = {},
): Promise<void> {
  await shell.run(['systemctl', 'enable', unit]);
  // Stop the unit first, so that an "active" state from an earlier run is not taken for success.
  await shell.run(['systemctl', 'stop', unit]);
  await shell.run(['systemctl', 'start', '--no-block', unit]);
  const restartsBefore = Number((await unitProperties(shell, unit)).NRestarts);

  const wait = {
    what: `${unit} to start on ${shell.machine}`,
    timeoutMs: 10 * MINUTE,
    isOnCriticalPath,
    signal: activity.signal,
    onWait: activity.status,
  };
  await waitFor(wait, async () => {
    const { ActiveState: state, NRestarts: restarts } = await unitProperties(shell, unit);
    if (state === 'active' && (await works())) return;
    if (state === 'failed' || Number(restarts) - restartsBefore >= TOO_MANY_RESTARTS) {
      throw await unitFailure(shell, unit, `${unit} does not stay running on ${shell.machine}.`);
    }
    return new NotYet();
  }).catch(async (error: unknown) => {
    throw error instanceof DeadlineError ? await unitFailure(shell, unit, error.message) : error;
  });
}
