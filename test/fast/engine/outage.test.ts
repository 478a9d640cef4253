import { afterEach, expect, test, vi } from 'vitest';
import { reportingOutages } from '../../../src/engine/run/outage';
import { OutageWatch } from '../../../src/proxmox/outage';
import { smallCluster, startWorld } from '../../support/world';

afterEach(() => vi.useRealTimers());

test('an outage dates from the first call that got no answer, and ends with any answer', () => {
  vi.useFakeTimers({ now: 100_000 });
  const watch = new OutageWatch();
  watch.noteFailure(Date.now());
  vi.advanceTimersByTime(2000);
  expect(watch.since).toBeUndefined();
  watch.noteFailure(Date.now());
  vi.advanceTimersByTime(1000);
  expect(watch.since).toEqual(new Date(100_000));
  watch.noteAnswer();
  expect(watch.since).toBeUndefined();

  // A pulled cable refuses nothing, so a read only hangs.
  void watch.timeRead(new Promise(() => {}));
  vi.advanceTimersByTime(9000);
  expect(watch.since).toBeUndefined();
  vi.advanceTimersByTime(1000);
  expect(watch.since).toEqual(new Date(103_000));
});

test("a step's own status is held back during an outage, and shown after it", async () => {
  vi.useFakeTimers();
  const client = { endpoint: 'https://pve1:8006', unreachableSince: undefined };
  const texts = [];
  await reportingOutages(
    client,
    (event) => texts.push(event.text ?? event.type),
    async (onEvent) => {
      const step = { id: 'create:a', title: 'Create it' };
      onEvent({ type: 'started', step });
      client.unreachableSince = new Date(0);
      vi.advanceTimersByTime(2000);
      onEvent({ type: 'status', step, text: 'Importing the disk' });
      client.unreachableSince = undefined;
      vi.advanceTimersByTime(2000);
    },
  );
  expect(texts).toEqual([
    'started',
    'Proxmox at pve1:8006 has been unreachable since 1970-01-01 00:00:00 UTC. Slipway is retrying.',
    'Importing the disk',
  ]);
});

test(
  'a run says that Proxmox is unreachable, and ends once it is back',
  { tags: ['e2e'] },
  async () => {
    const world = await startWorld();
    const plan = await world.plan(smallCluster({ workers: {} }));
    let release;
    const until = new Promise((resolve) => (release = resolve));
    const start = { method: 'POST', path: /\/status\/start$/ };
    const held = world.proxmox.addFault({ ...start, effect: { kind: 'hold-task', until } });
    const outages = [];
    const run = world.run(plan, { onEvent: (event) => event.isOutage && outages.push(event) });
    await expect.poll(() => held.hits, { timeout: 60_000 }).toBe(1);

    const cut = world.proxmox.addFault({ path: /./, times: 1e6, effect: { kind: 'drop-reply' } });
    await expect.poll(() => outages.length, { timeout: 60_000 }).toBeGreaterThan(0);
    expect(outages[0].step.title).toBe('Start the machine');
    expect(outages[0].text).toMatch(/^Proxmox at \S+ has been unreachable since .* is retrying\.$/);
    cut.remove();
    release();
    await run;
    expect(world.record('homelab-cp-1').stage).toBe('ready');
  },
);
