import fc from 'fast-check';
import { expect, it } from 'vitest';
import { parse } from 'yaml';
import { parseSpec } from '../../../src/distributions/parseSpec';
import { toYaml } from '../../../src/support/config';
import { decodeText } from '../../../src/support/text';
import { awkwardText } from '../../support/awkwardText';
import { EXAMPLES } from './specs';

const MARK = '$(id)';

function leavesOf(value, path = []) {
  if (typeof value !== 'object' || value === null) return [path];
  return Object.entries(value).flatMap(([key, inner]) => leavesOf(inner, [...path, key]));
}

function withAppended(text, path, suffix) {
  const values = parse(text);
  const parent = path.slice(0, -1).reduce((inner, key) => inner[key], values);
  parent[path.at(-1)] += suffix;
  return toYaml(values);
}

// These hold free text. Every other value goes into scripts and settings that take only names.
const FREE_TEXT = /(^|\.)(cloudInit|values|config|agentConfig|patches|\w+Configuration|file)(\.|$)/;

it.each(EXAMPLES)(
  'refuses shell syntax in each value of $name that is not free text',
  ({ text }) => {
    const accepted = leavesOf(parse(text)).filter((path) => {
      const { spec } = parseSpec(withAppended(text, path, MARK));
      return JSON.stringify(spec ?? {}).includes(MARK);
    });
    expect(accepted.map((path) => path.join('.')).filter((path) => !FREE_TEXT.test(path))).toEqual(
      [],
    );
  },
);

it('reads any free text as it was written', () => {
  const minimal = parse(EXAMPLES.find(({ name }) => name.startsWith('k3s-minimal')).text);
  const property = fc.property(awkwardText, (text) => {
    const config = { 'kubelet-arg': [text] };
    const { spec, problems } = parseSpec(toYaml({ ...minimal, k3s: { config } }));
    expect(problems).toEqual([]);
    expect(spec.k3s.config).toEqual(config);
  });
  fc.assert(property, { seed: 5, numRuns: 300 });
});

it('gives an error, and never throws, for any bytes', () => {
  const property = fc.property(fc.uint8Array({ maxLength: 200, size: 'max' }), (bytes) => {
    const { spec, problems } = parseSpec(decodeText(bytes));
    expect(spec).toBeUndefined();
    expect(problems[0].message).not.toMatch(/could not be read|undefined|\[object/);
  });
  fc.assert(property, { seed: 6, numRuns: 300 });
});
