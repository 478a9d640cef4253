import fc from 'fast-check';
import { expect, it } from 'vitest';
import { parseSpec } from '../../../src/distributions/parseSpec';
import { editedExample } from './editedExamples';
import { EXAMPLES } from './specs';

function expectSound(text: string) {
  const { spec, problems } = parseSpec(text);
  const lines = text.split('\n');
  expect(spec === undefined).toBe(problems.some(({ severity }) => severity === 'error'));
  for (const { message, line, column, endColumn } of problems) {
    // The first is what parseSpec says when something inside it threw.
    expect(message).not.toMatch(/could not be read|undefined|NaN|\[object/);
    expect(column).toBeGreaterThanOrEqual(1);
    expect(endColumn).toBeGreaterThanOrEqual(column);
    expect(endColumn).toBeLessThanOrEqual(lines[line - 1].length + 1);
  }
}

it('gives a spec or located errors for any edit of an example', () => {
  fc.assert(fc.property(editedExample, expectSound), { seed: 4, numRuns: 1000 });
});

it('keeps to one line where reading stops early', () => expectSound('a: 1\n}\nb: 2\nc: 3\n'));

it('does so while an example is being typed', () => {
  const { text } = EXAMPLES.find(({ name }) => name.startsWith('talos-csi'))!;
  for (let length = 0; length <= text.length; length++) expectSound(text.slice(0, length));
});
