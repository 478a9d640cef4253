import { readdirSync, readFileSync } from 'node:fs';
import { expect } from 'vitest';
import { stringify } from 'yaml';
import { parseSpec } from '../../../src/distributions/parseSpec';

export const ROOT = new URL('../../../', import.meta.url);

export function readProjectFile(path: string) {
  return readFileSync(new URL(path, ROOT), 'utf8').replaceAll('\r\n', '\n');
}

export const EXAMPLES = readdirSync(new URL('examples', ROOT))
  .filter((name) => name.endsWith('.slipway.yaml'))
  .map((name) => ({ name, text: readProjectFile(`examples/${name}`) }));

const BASE = {
  apiVersion: 'slipway/v1',
  name: 'lab',
  distribution: 'k3s',
  network: '{ addresses: 192.0.2.50-192.0.2.69/24, gateway: 192.0.2.1 }',
  controlPlane: '{ count: 1 }',
};

/** The given YAML, followed by whichever required top-level keys it lacks. */
export function complete(yaml: string | object) {
  const text = typeof yaml === 'string' ? yaml : stringify(yaml);
  const missing = Object.entries(BASE).filter(([key]) => !new RegExp(`^${key}:`, 'm').test(text));
  return [text, ...missing.map(([key, value]) => `${key}: ${value}`), ''].join('\n');
}

/** A one-line network block with more keys in it. */
export function network(keys: string) {
  return `network: { addresses: 192.0.2.50-192.0.2.69/24, gateway: 192.0.2.1, ${keys} }`;
}

export function specOf(yaml: string | object) {
  const { spec, problems } = parseSpec(complete(yaml));
  expect(problems.filter(({ severity }) => severity === 'error')).toEqual([]);
  return spec!;
}

export function settingsOf(defaults: string) {
  return specOf(`defaults:\n  ${defaults}`).pools[0].entries[0].settings;
}

/** Each problem as "line severity: message". */
export function problemsOf(yaml: string | object) {
  return parseSpec(complete(yaml)).problems.map((p) => `${p.line} ${p.severity}: ${p.message}`);
}

export function expectProblems(yaml: string | object, ...patterns: RegExp[]) {
  expect(problemsOf(yaml)).toEqual(patterns.map((pattern) => expect.stringMatching(pattern)));
}
