// ShellCheck and systemd read what the backup timer is made of. schedule*.test.ts run it.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { distributionCalled } from '../../src/distributions/registry';
import { calendarOf } from '../../src/machines/backupTimer/calendar';
import { backupScript } from '../../src/machines/backupTimer/script';
import { nextDueAfter } from '../../src/spec/cron';
import { schedules, times } from '../support/schedules';
import { run, shellcheck } from './lab/programs';

test.each(['k3s', 'kubeadm'])('ShellCheck accepts the backup script of %s', async (name) => {
  const script = backupScript(distributionCalled(name).backupScript);
  expect(await shellcheck(script, 'bash')).toMatchObject({ exitCode: 0, stdout: '' });
});

test('systemd elapses when Slipway takes a backup to be due', async () => {
  const agrees = fc.asyncProperty(schedules, times, async (schedule, time) => {
    const command = ['systemd-analyze', 'calendar', `--base-time=@${time.getTime() / 1000}`];
    const output = await run([...command, ...calendarOf(schedule)], { env: { TZ: 'UTC' } });
    const elapses = [...output.matchAll(/Next elapse: \w+ (\S+) (\S+) UTC/g)].map(
      ([, day, clock]) => Date.parse(`${day}T${clock}Z`),
    );
    expect(new Date(Math.min(...elapses))).toEqual(nextDueAfter(schedule, time));
  });
  await fc.assert(agrees, { numRuns: 100 });
});
