import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { Redactor } from '../../../src/support/redactor';
import { hintOf } from '../../../src/extension/ui/hints';
import { apply } from '../../../src/operations/apply';
import { confirmationOf, requireConsent } from '../../../src/operations/confirmation';
import { destroy } from '../../../src/operations/destroy';
import { replace } from '../../../src/operations/replace';
import { start } from '../../../src/operations/start';
import { stop } from '../../../src/operations/stop';
import { ERROR_CODES, PROBLEM_CODES } from '../../../src/support/codes';
import { codeOf, hasCode, SlipwayError } from '../../../src/support/errors';

function planThat(action, names, rest = {}) {
  const machines = names.map((name) => ({ name, action }));
  const changes = names.map((target) => ({ target, action }));
  return { cluster: 'lab', machines, changes, ...rest };
}

it.each([
  ['an apply without changes', apply, planThat('keep', []), 'none', []],
  ['an apply that creates', apply, planThat('create', ['a']), 'yes-or-no', []],
  ['an apply that deletes', apply, planThat('delete', ['a', 'b']), 'name', ['a', 'b']],
  [
    'a replacement',
    replace('a'),
    planThat('delete', ['a', 'b'], { replaced: ['a'] }),
    'name',
    ['b'],
  ],
  ['a destroy', destroy, planThat('delete', ['a', 'b']), 'name', []],
])('knows what %s must have confirmed', (_, operation, plan, question, unnamedDeletions) => {
  const name = question === 'name' ? 'lab' : '';
  expect(confirmationOf(operation, plan)).toEqual({
    question,
    name,
    unnamedDeletions,
    isReversible: false,
  });
});

const restores = { name: 'backup.tar.gz', takenAt: '2026-01-01T00:00:00Z' };

it.each([
  ['a restore', 'update', { restores }, true],
  ['an adoption', 'create', { adopts: 'a' }, true],
  ['a restore that deletes a machine', 'delete', { restores }, false],
  ['a restore that gives up a host', 'update', { restores, lostHosts: ['pve3'] }, false],
  ['a restore that deletes data', 'update', { restores, dataLoss: [{ machine: 'a' }] }, false],
])('knows whether %s can be undone', (_, action, rest, isReversible) => {
  expect(confirmationOf(apply, planThat(action, ['a'], rest))).toMatchObject({ isReversible });
});

it('asks for consent to delete data in the words of each front end', () => {
  const plan = planThat('delete', ['a'], { dataLoss: [{ machine: 'a', summary: 'A disk' }] });
  expect(confirmationOf(destroy, plan).dataLoss).toBe('a: A disk');
  requireConsent(plan, true);
  let refusal;
  try {
    requireConsent(plan, false);
  } catch (error) {
    refusal = error;
  }
  expect(refusal.code).toBe('data-loss');
  expect(refusal.hint).toMatch(/instead, add --delete-data\.$/);
  expect(hintOf(refusal)).toMatch(/instead, select "Delete this data too"\.$/);
});

it('finishes a replacement with an apply only once the old machine is gone', () => {
  const operation = replace('a');
  expect(operation.remainder(['b'])).toBe(operation);
  expect(operation.remainder(['a'])).toBe(apply);
});

it.each([
  [apply, { state: 'ready', notes: [] }, {}, true, 'lab matches the spec.', 'lab is ready'],
  [apply, { state: 'not-ready', notes: [] }, {}, false, 'is not ready.', 'lab is not ready'],
  [start, undefined, {}, true, 'lab is running.', 'lab is started'],
  [stop, undefined, { skipped: ['x'] }, true, 'partly stopped.', 'lab is only partly stopped'],
])('tells the outcome (%#)', (operation, status, rest, isSuccess, sentence, title) => {
  const outcome = operation.outcome(planThat('update', ['a'], rest), status);
  expect(outcome).toMatchObject({ isSuccess, heading: { title } });
  expect(outcome.report[0]).toContain(sentence);
});

it('conceals secrets in a diagnosis, and keeps the code and the action', () => {
  const redactor = new Redactor();
  redactor.conceal('hunter2');
  const text = 'with hunter2 ';
  const diagnosis = { failure: text, output: text, causes: [text], logs: [{ title: text, text }] };
  const hint = [text, { action: 'status' }];
  const error = redactor.cleanError(new SlipwayError(text, { code: 'timeout', hint, diagnosis }));
  expect(JSON.stringify(error)).not.toContain('hunter2');
  expect(error).toMatchObject({ code: 'timeout', diagnosis: { causes: ['with *** '] } });
  expect(hintOf(error)).toBe('with *** "Proxmox: Show Cluster Panel"');
});

it("finds a code among an error's causes, and does not take it for a system error's", () => {
  const inner = new SlipwayError('', { code: 'host-ssh' });
  const outer = new SlipwayError('', { cause: new AggregateError([undefined, inner]) });
  expect(hasCode(outer, 'host-ssh')).toBe(true);
  expect(hasCode(outer, 'timeout')).toBe(false);
  expect(codeOf(inner)).toBeUndefined();
});

it('documents every code', () => {
  const manual = readFileSync('docs/troubleshooting.md', 'utf8');
  const codes = [...ERROR_CODES, ...PROBLEM_CODES];
  expect(codes.filter((code) => !manual.includes(`| \`${code}\``))).toEqual([]);
});
