import { expect, test } from 'vitest';
import { GraphRun } from '../../../src/engine/run/graph';
import { ClusterRun } from '../../../src/extension/runs/clusterRun';
import { Runs } from '../../../src/extension/runs/runs';
import { describePlan } from '../../../src/operations/planText';
import { MINUTE, sleep } from '../../../src/support/wait';

const RACK = { id: '1', name: 'rack', endpoint: 'https://127.0.0.2:8006' };

function planOf(steps = [], changes = []) {
  const size = { action: 'create', cpu: 2, memoryMiB: 4096 };
  const machines = ['a', 'b', 'c'].map((name, index) => ({ name, vmid: 100 + index, ...size }));
  return { cluster: 'lab', problems: [], machines, changes, steps };
}

function step(id: string, after: string[], run = async (_context, activity) => activity.log(id)) {
  const keyOf = (target) => ({ kind: 'start', target });
  return { key: keyOf(id), title: `Step ${id}`, machine: id[0], after: after.map(keyOf), run };
}

function start(run: ClusterRun): Promise<void> {
  return run.follow((options) => new GraphRun(run.plan.steps, undefined, options).run());
}

test('a run tells where each machine is, through to a failure', async () => {
  const fail = () => Promise.reject(new Error('no room'));
  const run = new ClusterRun(
    planOf([step('a1', []), step('b1', []), step('b2', ['b1'], fail), step('c1', ['b2'])]),
  );
  await expect(start(run)).rejects.toThrow('"Step b2" failed for b. no room');
  expect(run.state).toBe('failed');
  expect(run.fractionDone).toBe(0.5);
  expect(run.machines).toMatchObject([
    { name: 'a', state: 'done' },
    { name: 'b', state: 'failed', stepsDone: 1, stepCount: 2, step: { id: 'start:b2' } },
    { name: 'c', state: 'waiting', stepsDone: 0 },
  ]);
});

test('a cluster has one run at a time, which can be watched and cancelled', async () => {
  const runs = new Runs();
  const slow = step('a1', [], async (_context, activity) => {
    activity.status('Booting');
    await sleep(MINUTE, activity.signal);
  });
  const run = new ClusterRun(planOf([slow]));
  const ended = runs.exclusively(RACK, 'lab', (announce) => {
    announce(run);
    return start(run);
  });
  await expect.poll(() => runs.progressOf(RACK, 100)?.step?.status).toBe('Booting');

  const work = async () => 'ran';
  const sameProxmox = { ...RACK, id: '2', name: 'again' };
  await expect(runs.exclusively(sameProxmox, 'lab', work)).rejects.toThrow('already working');
  expect(await runs.exclusively(RACK, 'other', work)).toBe('ran');

  runs.cancelOn(RACK);
  await expect(ended).rejects.toThrow('Cancelled');
  expect(run.state).toBe('cancelled');
  expect(runs.progressOf(RACK, 100)).toBeUndefined();
  expect(await runs.exclusively(RACK, 'lab', work)).toBe('ran');
});

test('a plan lists deletions last, and a summary cannot forge a line', () => {
  const changes = [
    { action: 'delete', target: 'iso', summary: 'left over' },
    { action: 'create', target: 'a', summary: 'VM 100\n- b' },
  ];
  expect(describePlan(planOf([], changes), 'lab on rack', ['Even.'])).toBe(
    `Plan for lab on rack
Slipway will create 3 machines (6 CPUs, 12 GiB of memory).

Warning: Even.

Create
+ a    VM 100 - b

Delete
- iso  left over
`,
  );
});
