import { expect, test } from 'vitest';
import { parseSpec } from '../../src/distributions/parseSpec';
import type { RunEvent } from '../../src/engine/run/events';
import { startWorld } from '../../test/support/world';
import { IS_TRIAL, record, seconds, TIME_SCALE, times } from '../harness/results';
import { specText } from '../harness/site';

const WORKERS = IS_TRIAL ? 8 : 48;

/** From the start of the first worker's upgrade to the end of the last one's. */
async function workersPhaseMs(maxUnavailable: number | string): Promise<number> {
  const world = await startWorld({ hosts: 10, timeScale: TIME_SCALE });
  const specAt = (version: string) =>
    parseSpec(specText(WORKERS + 3, { version, rollout: { maxUnavailable } })).spec;
  await world.apply(specAt('1.33'));

  const moments: number[] = [];
  const onEvent = ({ step }: RunEvent): void => {
    if (step.id.startsWith('update-node:homelab-general-')) moments.push(performance.now());
  };
  await world.apply(specAt('1.34'), { onEvent });

  const { state, machines } = await world.status(specAt('1.34'));
  const upgraded = machines.filter(({ version }) => version?.startsWith('v1.34.'));
  expect([state, upgraded.length]).toEqual(['ready', WORKERS + 3]);
  return moments.at(-1) - moments[0];
}

test('upgrade', async () => {
  const [single, batched] = await Promise.all([workersPhaseMs(1), workersPhaseMs('25%')]);
  record('upgrade', {
    work: `Upgrading ${WORKERS} workers with \`maxUnavailable: 25%\`, against one at a time (modelled)`,
    measured: `${seconds(batched)} against ${seconds(single)}: ${times(single / batched)} as fast`,
    target: 'At least 8 ×',
    isMet: single / batched >= 8,
  });
});
