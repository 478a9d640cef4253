import { expect, test } from 'vitest';
import { parseSpec } from '../../src/distributions/parseSpec';
import { startWorld } from '../../test/support/world';
import { IS_TRIAL, median, ms, record, timed, times } from '../harness/results';
import { specText } from '../harness/site';

const SMALL = IS_TRIAL ? 10 : 50;
const LARGE = 10 * SMALL;
const ROUNDS = 5;

interface Cost {
  elapsedMs: number;
  requests: number;
}

/** In this process, because the time that Node takes to start would flatter the ratio. */
async function costOfStatus(machines: number): Promise<Cost> {
  const world = await startWorld({ hosts: machines / 10 });
  const { spec } = parseSpec(specText(machines));
  await world.apply(spec);

  const before = world.proxmox.requests.length;
  const readStatus = async (): Promise<void> => {
    const status = await world.status(spec);
    expect([status.state, status.machines.length]).toEqual(['ready', machines]);
  };
  const elapsed: number[] = [];
  while (elapsed.length < ROUNDS) elapsed.push(await timed(readStatus));
  const requests = (world.proxmox.requests.length - before) / ROUNDS;
  return { elapsedMs: median(elapsed), requests };
}

test('status', async () => {
  const small = await costOfStatus(SMALL);
  const large = await costOfStatus(LARGE);
  const timeRatio = large.elapsedMs / small.elapsedMs;
  const requestRatio = large.requests / small.requests;
  record(
    'status',
    {
      work: `\`status\` of ${LARGE} machines, against ${SMALL}, with no modelled delays`,
      measured: `${ms(large.elapsedMs)} against ${ms(small.elapsedMs)}: ${times(timeRatio)}`,
      target: 'At most 10 ×',
      isMet: timeRatio <= 10,
    },
    {
      work: 'Its requests',
      measured: `${large.requests} against ${small.requests}: ${times(requestRatio)}`,
      target: 'At most 10 ×',
      isMet: requestRatio <= 10,
    },
  );
});
