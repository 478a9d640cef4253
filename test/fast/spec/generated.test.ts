import { Ajv } from 'ajv';
import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { descriptors } from '../../../src/distributions/descriptors';
import { toJsonSchema } from '../../../src/spec/reference/jsonSchema';
import { toMarkdown } from '../../../src/spec/reference/markdown';
import { complete, EXAMPLES, network, problemsOf, readProjectFile } from './specs';

const schema = JSON.parse(readProjectFile('schemas/slipway.schema.json'));
const STALE = 'Run "npm run generate"';

it('has generated files that match the definition', () => {
  expect(schema, STALE).toEqual(toJsonSchema(descriptors));
  const template = readProjectFile('src/spec/reference/template.md');
  expect(readProjectFile('docs/spec.md'), STALE).toBe(toMarkdown(template, descriptors));
});

it('shows a valid spec in the reference', () => {
  const [, yaml] = /```yaml\n([^`]+)```/.exec(readProjectFile('docs/spec.md'))!;
  expect(problemsOf(yaml)).toEqual([]);
});

describe('the JSON schema', () => {
  const validate = new Ajv({ strict: false }).compile(schema);

  it('describes every key', () => {
    const keys: [string, { description?: string }][] = [];
    JSON.stringify(schema, (name, value) => {
      if (name === 'properties') keys.push(...Object.entries<object>(value));
      return value;
    });
    expect(keys.length).toBeGreaterThan(200);
    expect(keys.filter(([, { description }]) => !description)).toEqual([]);
  });

  it.each(EXAMPLES)('accepts $name', ({ text }) => {
    validate(parse(text));
    expect(validate.errors).toBeNull();
  });

  it.each([
    'version: 1.30\nname: 007\ndistribution: K3s',
    network('dhcp: yes, vlan: "10", dns: 192.0.2.53'),
    'defaults: { memory: 4 gb, disk: 32, arch: x86_64, labels: { a: 1.10, b: true, c: } }',
    'defaults: { image: { template: 9000 }, extraDisks: { size: 1 }, taints: }',
    'x-big: &big { cpu: 8 }\ndefaults: *big\nssh: { password: { sops: a.yaml, key: b } }',
    'addons: { proxmoxCsi: }\nworkers:\nssh: { password: { env: PASSWORD } }',
  ])('accepts %s, as Slipway does', (yaml) => {
    expect(problemsOf(yaml)).toEqual([]);
    validate(parse(complete(yaml)));
    expect(validate.errors).toBeNull();
  });

  it('demands no key of a spec with a base, and lets it remove any', () => {
    const partial = { name: null, join: { token: null }, defaults: { arch: null, tags: null } };
    expect(validate(partial)).toBe(false);
    expect(validate({ extends: 'base.slipway.yaml', ...partial })).toBe(true);
    expect(validate({ extends: 'base.slipway.yaml', defaults: { memory: 'lots' } })).toBe(false);
  });

  it.each([
    'nmae: a',
    'distribution: k0s',
    'defaults: { memory: lots }',
    'controlPlane: { machines: [cores: 2] }',
    'ssh: { password: inline }',
    'ssh: { password: }',
    'join: { server: 192.0.2.9 }',
  ])('refuses %s', (yaml) => {
    expect(validate(parse(complete(yaml)))).toBe(false);
  });
});
