import { expect, test } from 'vitest';
import { parseSpec } from '../../src/distributions/parseSpec';
import { startWorld } from '../../test/support/world';
import { IS_TRIAL, record, type Line } from '../harness/results';
import { specText } from '../harness/site';

async function countRequests(machines: number, hosts: number): Promise<Line> {
  const world = await startWorld({ hosts, guests: 200 });
  const { spec } = parseSpec(specText(machines));
  await world.apply(spec);
  const before = world.proxmox.requests.length;
  expect((await world.plan(spec)).changes).toEqual([]);

  const requests = world.proxmox.requests.length - before;
  // A machine's config, its config without pending changes, and its power state.
  const most = 3 * machines + 10 + 3 * hosts;
  return {
    work: `Plan with nothing to change: ${machines} machines on ${hosts} hosts, among 200 other guests`,
    measured: `${requests} requests`,
    target: `At most ${most}: 3 a machine, 3 a host, and 10`,
    isMet: requests <= most,
  };
}

test('plan', async () => {
  record('plan', await countRequests(5, 3), await countRequests(IS_TRIAL ? 10 : 50, 10));
});
