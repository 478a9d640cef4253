import { execFileSync } from 'node:child_process';
import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { parse, stringify } from 'yaml';
import { parseSpec } from '../../../src/distributions/parseSpec';
import { MAX_BASES } from '../../../src/spec/limits';
import { BASE, SPEC, specFiles } from './specFiles';
import { complete, EXAMPLES, problemsOf, readProjectFile, specOf } from './specs';

const over = (base: string, child: string) =>
  specFiles({ [BASE]: complete(base), [SPEC]: `extends: ${BASE}\n${child}` });

describe('a spec over its base', () => {
  it.each([
    [
      'merges maps',
      'defaults: { cpu: 4, labels: { a: 1, b: 2 } }',
      'defaults: { memory: 8G, labels: { b: 3 } }',
      'defaults: { cpu: 4, memory: 8G, labels: { a: 1, b: 3 } }',
    ],
    [
      'replaces lists',
      'defaults: { tags: [a, b] }',
      'defaults: { tags: c }',
      'defaults: { tags: c }',
    ],
    [
      'replaces an item that stands without its list',
      'defaults: { extraDisks: { size: 1, mount: /a } }',
      'defaults: { extraDisks: { size: 2 } }',
      'defaults: { extraDisks: { size: 2 } }',
    ],
    [
      'removes what is null',
      'workers: { a: { count: 1 }, b: { count: 1, cpu: 8 } }',
      'workers: { a: null, b: { cpu: ~ } }',
      'workers: { b: { count: 1 } }',
    ],
    ['turns nothing on with null', '', 'addons: { proxmoxCsi: null }', ''],
    ['turns on with an empty value', '', 'addons: { proxmoxCsi: }', 'addons: { proxmoxCsi: {} }'],
    [
      'replaces a secret',
      'ssh: { password: { sops: a.yaml, key: b } }',
      'ssh: { password: { sops: c.yaml } }',
      'ssh: { password: { sops: c.yaml } }',
    ],
    [
      'replaces embedded secrets',
      'addons: { charts: { a: { chart: ./a, values: { a: { $secret: { env: A } }, b: { $secret: { env: B } }, c: { d: 1 } } } } }',
      'addons: { charts: { a: { chart: ./a, values: { a: { $secret: { file: a } }, b: { e: 1 }, c: { $secret: { env: C } } } } } }',
      'addons: { charts: { a: { chart: ./a, values: { a: { $secret: { file: a } }, b: { e: 1 }, c: { $secret: { env: C } } } } } }',
    ],
    [
      'leaves to Helm a null that removes nothing',
      'addons: { charts: { a: { chart: "oci://r.example/a", values: { x: 1, y: 2 } } } }',
      'addons: { charts: { a: { values: { x: null, z: null } } } }',
      'addons: { charts: { a: { chart: "oci://r.example/a", values: { y: 2, z: null } } } }',
    ],
    [
      'keeps a null for Helm that both have',
      'addons: { charts: { a: { chart: "oci://r.example/a", values: { x: null } } } }',
      'addons: { charts: { a: { values: { x: null } } } }',
      'addons: { charts: { a: { chart: "oci://r.example/a", values: { x: null } } } }',
    ],
    [
      "gives a login to the base's mirror, not to the registry itself",
      'mirrors: { registries: { docker.io: "https://m.example" } }',
      'mirrors: { registries: { docker.io: { username: a, password: { env: A } } } }',
      'mirrors: { registries: { docker.io: { url: "https://m.example", username: a, password: { env: A } } } }',
    ],
    [
      'takes count in place of hosts',
      'controlPlane: { hosts: [a, b, c], cpu: 4 }',
      'controlPlane: { count: 1 }',
      'controlPlane: { count: 1, cpu: 4 }',
    ],
    [
      'keeps the hosts that a count is spread over',
      'controlPlane: { count: 3, hosts: [a, b] }',
      'controlPlane: { count: 1 }',
      'controlPlane: { count: 1, hosts: [a, b] }',
    ],
    [
      'takes a download in place of a template',
      'defaults: { image: { template: 9000 } }',
      `defaults: { image: { url: "https://a.example/a.img", checksum: ${'a'.repeat(64)} } }`,
      `defaults: { image: { url: "https://a.example/a.img", checksum: ${'a'.repeat(64)} } }`,
    ],
  ])('%s', (_, base, child, whole) => {
    const files = over(base, child);
    expect(files.problems()).toEqual([]);
    expect(files.spec()).toEqual(specOf(whole));
  });

  it('keeps what an empty value stands over, and warns of it and of a null without effect', () => {
    const base = 'workers: { general: { hosts: [a] } }';
    const files = over(base, 'workers:\n  general:\n    hosts:\n  genral: null');
    expect(files.spec()).toEqual(specOf(base));
    expect(files.problems()).toEqual([
      expect.stringMatching(/^lab.slipway.yaml:4 warning: workers.general.hosts has no value/),
      expect.stringMatching(/^lab.slipway.yaml:5 warning: .*Did you mean "general"/),
    ]);
  });

  it('looks for a slip behind the first nulls only, since each search reads every key', () => {
    const nulls = Array.from({ length: 100 }, (_, index) => `general${index}: null`);
    const files = over('workers: { general1x: { count: 1 } }', `workers: { ${nulls.join(', ')} }`);
    expect(files.problems()).toHaveLength(100);
    expect(files.problems().filter((line) => line.includes('Did you mean'))).toHaveLength(20);
  });

  it('is the same spec however an example is split', () => {
    function split(whole: object, toChild: () => boolean): [object, object] {
      const [base, child] = [{}, {}];
      // The child takes the last keys, since the order of pools and charts counts.
      let isChilds = false;
      for (const [key, value] of Object.entries(whole)) {
        const isSecret = ['env', 'file', 'sops', '$secret'].some((form) => value?.[form]);
        const isMap = value?.constructor === Object && !isSecret;
        if (!isChilds && isMap) [base[key], child[key]] = split(value, toChild);
        else {
          isChilds ||= toChild();
          (isChilds ? child : base)[key] = value;
        }
      }
      return [base, child];
    }
    const choices = fc.infiniteStream(fc.nat(3));
    const property = fc.property(fc.constantFrom(...EXAMPLES), choices, ({ text }, stream) => {
      const whole = parse(text);
      fc.pre(whole.extends === undefined);
      const [base, child] = split(whole, () => stream.next().value === 0);
      const expected = specFiles({ [SPEC]: stringify(whole) }).read().spec;
      fc.pre(expected !== undefined);
      const files = { [BASE]: stringify(base), [SPEC]: stringify({ extends: BASE, ...child }) };
      expect(specFiles(files).spec()).toEqual(expected);
    });
    fc.assert(property, { seed: 16, numRuns: 60 });
  });

  it("starts a base's paths at its folder, and leaves names and addresses alone", () => {
    const addons = (at: string, manifest: string) => `addons:
  manifests: [${manifest}, "https://a.example/a.yaml", { path: /srv/b.yaml }]
  charts:
    local: { chart: ${at}chart, valuesFiles: ${at}values.yaml }
    named: { repo: "https://a.example", chart: web }
    sealed: { chart: /srv/c, values: { a: { $secret: { sops: ${at}a.yaml, key: b } }, b: { $secret: { file: ~/b } } } }
ssh: { password: { file: ${at}password } }`;
    const own = 'backup: { keep: 3 }';
    const files = specFiles({
      [`common/${BASE}`]: complete(addons('./', '../envs/a.yaml')),
      'sites/site.yaml': `extends: ..\\common\\${BASE}`,
      [`envs/${SPEC}`]: `extends: ../sites/site.yaml\n${own}`,
    });
    expect(files.spec(`envs/${SPEC}`)).toEqual(specOf(`${addons('../common/', 'a.yaml')}\n${own}`));
  });

  it('puts each problem into the file that has it, also one that is found later', () => {
    const files = over(
      '# A comment.\ndefaults: { cpu: many, memroy: 4G }',
      'nmae: null\nprotect: 3',
    );
    expect(files.problems()).toEqual([
      expect.stringMatching(/^base.slipway.yaml:2 error: defaults.cpu must be/),
      expect.stringMatching(/^base.slipway.yaml:2 error: defaults.memroy is an unknown key/),
      expect.stringMatching(/^lab.slipway.yaml:2 error: nmae is an unknown key/),
      expect.stringMatching(/^lab.slipway.yaml:3 error: protect must be/),
    ]);
    const { locate, problems } = files.read();
    const found = locate({ ...problems[0], path: ['network', 'gateway'] });
    expect(found).toMatchObject({ file: join(files.folder, BASE), line: 6, column: 58 });
  });

  it('reports nothing as missing while the base is broken', () => {
    const files = specFiles({ [BASE]: 'name: lab\nnetwork: [', [SPEC]: `extends: ${BASE}` });
    expect(files.problems()).toEqual([expect.stringMatching(/^base.*:2 error: .*not valid YAML/)]);
  });

  it('reads a base as Windows saves it', () => {
    const text = `\uFEFF${complete('').replaceAll('\n', '\r\n')}`;
    const files = specFiles({ [BASE]: Buffer.from(text, 'utf16le'), [SPEC]: `extends: ${BASE}` });
    expect(files.spec()).toEqual(specOf(''));
  });
});

describe('a base that cannot be used', () => {
  it.each([
    ['nothing.yaml', /Cannot read .*nothing.yaml: there is no such file/],
    ['.', /it is a folder/],
    ['https://a.example/a.yaml', /must be the path of one spec/],
    ['[a.yaml, b.yaml]', /must be the path of one spec/],
    ['', /must be the path of one spec/],
    [SPEC, /cycle: lab.slipway.yaml extends lab.slipway.yaml/],
    ['huge.yaml', /larger than the limit of 1 MiB/],
  ])('is one error for "%s"', (written, pattern) => {
    const huge = written === 'huge.yaml' ? '#'.repeat(2 ** 20 + 1) : '';
    const files = specFiles({ [SPEC]: `name: lab\nextends: ${written}`, 'huge.yaml': huge });
    expect(files.problems()).toEqual([expect.stringMatching(pattern)]);
    expect(files.problems()[0]).toMatch(/^lab.slipway.yaml:2 error/);
  });

  it.skipIf(process.platform === 'win32')('is not waited for, nor followed through links', () => {
    const files = specFiles({ [SPEC]: 'extends: pipe', [BASE]: `extends: sub/again/${BASE}` });
    execFileSync('mkfifo', [join(files.folder, 'pipe')]);
    mkdirSync(join(files.folder, 'sub'));
    symlinkSync('..', join(files.folder, 'sub/again'));
    expect(files.problems()).toEqual([expect.stringMatching(/it is a pipe/)]);
    expect(files.problems(BASE)).toEqual([expect.stringMatching(/forms a cycle/)]);
  });

  it('is refused past the limits on depth and size', () => {
    function chain(bases: number, filler = '') {
      const files = { [`${bases}.yaml`]: complete('') };
      for (let n = 0; n < bases; n++) files[`${n}.yaml`] = `extends: ${n + 1}.yaml\n${filler}`;
      return specFiles(files).problems('0.yaml');
    }
    expect(chain(MAX_BASES)).toEqual([]);
    expect(chain(MAX_BASES + 1)).toEqual([
      expect.stringMatching(/^8.yaml:1 .*chain of more than 8 bases/),
    ]);
    expect(chain(4, '#'.repeat(900_000))).toEqual([expect.stringMatching(/larger than 2 MiB/)]);
  });

  it.each([
    'apiVersion: v1\nname: hunter2',
    'hunter2: a\nhunter2: b\nname: c',
    'hunter2',
    'hunter2: [',
  ])('is not quoted if it is no spec: %j', (text) => {
    const problems = specFiles({ other: text, [SPEC]: 'extends: other' }).problems();
    expect(problems).toEqual([expect.stringMatching(/other does not look like a spec/)]);
    expect(problems.join()).not.toContain('hunter2');
  });

  it('is an error for a text that is in no file', () => {
    expect(problemsOf(`extends: ${BASE}`)).toEqual([expect.stringMatching(/Save the spec first/)]);
  });
});

it('tells what is wrong with a partial base from what it leaves to others', () => {
  const { problems, problemsAsBase } = parseSpec('distribution: k3s\ndefaults: { cpu: many }');
  expect(problems.length).toBeGreaterThan(3);
  expect(problemsAsBase).toMatchObject([{ path: ['defaults', 'cpu'] }]);
  expect(parseSpec(complete('defaults: { cpu: many }')).problemsAsBase).toBeUndefined();
});

it('ignores x-* at the top level alone', () => {
  const anchored = 'x-big: &big { cpu: 8 }\nworkers: { a: { <<: *big, count: 1 } }';
  expect(specOf(anchored)).toEqual(specOf('workers: { a: { cpu: 8, count: 1 } }'));
  expect(problemsOf('defaults: { x-big: 1 }')).toEqual([expect.stringMatching(/unknown key/)]);
});

it('has a guide whose environments are valid', () => {
  const blocks = readProjectFile('docs/environments.md').matchAll(/```yaml\n# (\S+)\n([^`]+)```/g);
  const files = specFiles(Object.fromEntries([...blocks].map(([, name, text]) => [name, text])));
  expect(files.problems('production.slipway.yaml')).toEqual([]);
  expect(files.problems('staging.slipway.yaml')).toEqual([]);
  expect(files.read('staging.slipway.yaml').machines).toMatchObject([
    { name: 'staging-cp-1' },
    { name: 'staging-general-1', entry: { settings: { memoryMiB: 8192 } } },
  ]);
});
