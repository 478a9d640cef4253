import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, it } from 'vitest';
import { GraphRun } from '../../../src/engine/run/graph';
import { SlipwayError } from '../../../src/support/errors';

function step(id, after = [], run = async () => {}, queue = undefined) {
  return { key: { kind: id }, title: id, needs: after.map((kind) => ({ kind })), run, queue };
}

async function runSteps(steps) {
  const events = [];
  const run = new GraphRun(steps, undefined, { onEvent: (event) => events.push(event) });
  const error = await run.run().catch((thrown) => thrown);
  return {
    events,
    error,
    ends: Object.fromEntries(events.map((event) => [event.step.id, event.type])),
  };
}

it('skips only what waits for a failed step', async () => {
  const fail = () => Promise.reject(new Error('broken'));
  const { ends, error } = await runSteps([
    step('a', [], fail),
    step('b', ['a']),
    step('c', ['b']),
    step('d'),
  ]);
  expect(ends).toEqual({ a: 'failed', b: 'skipped', c: 'skipped', d: 'done' });
  expect(error.message).toBe('"a" failed. broken');
});

it.each([
  [undefined, 5],
  [{ name: 'disks', width: 2 }, 2],
])('with the queue %j, runs %i steps at once', async (queue, expected) => {
  let running = 0;
  let most = 0;
  const work = async () => {
    most = Math.max(most, ++running);
    await nextTurn();
    running--;
  };
  await runSteps(['a', 'b', 'c', 'd', 'e'].map((id) => step(id, [], work, queue)));
  expect(most).toBe(expected);
});

it.each([
  ['a needed step that is missing', [step('a', ['b'])], 'a needs the step b'],
  ['a duplicate', [step('a'), step('a')], 'the step a twice'],
  ['a cycle', [step('c'), step('a', ['b']), step('b', ['a'])], 'a waits for b waits for a'],
])('refuses a graph with %s', (_, steps, message) => {
  expect(() => new GraphRun(steps, undefined, {})).toThrow(message);
});

it('follows an optional step only if the plan has it', async () => {
  const { events } = await runSteps([
    { ...step('a'), after: [{ kind: 'b' }, { kind: 'c' }] },
    step('b'),
  ]);
  expect(events.map(({ type, step }) => `${type} ${step.id}`)).toEqual([
    'started b',
    'done b',
    'started a',
    'done a',
  ]);
});

it('keeps secrets and terminal codes out of events and errors', async () => {
  const leak = async (_, activity) => {
    activity.conceal('s3cret');
    activity.log('\u001b]0;title\u0007token s3cret\u001b[2J');
    throw new SlipwayError('s3cret is wrong', { evidence: 'got s3cret', hint: 'not s3cret' });
  };
  const { events, error } = await runSteps([step('a', [], leak)]);
  expect(events[1].text).toBe('token ***');
  expect(error).toMatchObject({
    message: '"a" failed. *** is wrong',
    evidence: 'got ***',
    hint: 'not ***',
  });
});
