import { expect, test } from 'vitest';
import { runCli } from '../../test/support/cli';
import { CRITICAL_PATH_MS } from '../harness/criticalPath';
import { record, seconds, TIME_SCALE, times } from '../harness/results';
import { startSite, timeApply } from '../harness/site';

async function applyTime(machines: number, hosts: number): Promise<number> {
  return (await timeApply(await startSite(machines, hosts), machines)).elapsedMs;
}

let five: Promise<number> | undefined;

test('apply', async () => {
  const elapsed = await (five ??= applyTime(5, 3));
  const least = CRITICAL_PATH_MS * TIME_SCALE;
  record('apply', {
    work: 'Apply of 3 + 2 machines (modelled)',
    measured: `${seconds(elapsed)}; the critical path is ${seconds(least)}: ${times(elapsed / least)}`,
    target: 'At most 1.05 ×',
    isMet: elapsed / least <= 1.05,
  });
});

test('scale', async () => {
  const small = await (five ??= applyTime(5, 3));
  const large = await applyTime(50, 10);
  record('scale', {
    work: '50 machines on 10 hosts, against 5 on 3 (modelled)',
    measured: `${seconds(large)} against ${seconds(small)}: ${times(large / small)}`,
    target: 'At most 2 ×',
    isMet: large / small <= 2,
  });
});

test('restore', async () => {
  const original = await startSite(5, 3);
  const first = (await timeApply(original, 5)).elapsedMs;
  const backup = await runCli(['backup', original.specFile, '--json'], original.env);
  expect(backup.status, backup.stderr).toBe(0);

  // Another Proxmox and another SLIPWAY_HOME, so that the restore has no image and no keys either.
  const empty = await startSite(5, 3);
  const { elapsedMs } = await timeApply(empty, 5, ['restore', empty.specFile, backup.json().file]);
  record('restore', {
    work: 'Restore of 3 + 2 machines onto an empty Proxmox, against a first apply (modelled)',
    measured: `${seconds(elapsedMs)} against ${seconds(first)}: ${times(elapsedMs / first)}`,
    target: 'At most 1.3 ×',
    isMet: elapsedMs / first <= 1.3,
  });
});
