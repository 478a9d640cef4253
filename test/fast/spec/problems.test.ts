import { describe, expect, it } from 'vitest';
import { parseSpec } from '../../../src/distributions/parseSpec';
import { complete, expectProblems, network, problemsOf, readProjectFile } from './specs';

const MINIMAL = readProjectFile('examples/k3s-minimal.slipway.yaml');

describe('reporting', () => {
  it('gives problems of the schema and of meaning together, each once and on its line', () => {
    const text = MINIMAL.replace('gateway', 'gatway')
      .replace('192.0.2.49', '198.51.100.49')
      .replace('count: 3', 'count: 4')
      .replace('count: 2', 'count: 2\n    memory: lots');
    const { spec, machines, problems } = parseSpec(text);
    expect(spec).toBeUndefined();
    expect(machines).toHaveLength(6);
    expect(problems).toMatchObject([
      { line: 6, column: 3, endColumn: 9, suggestion: 'gateway', severity: 'error' },
      { line: 8, column: 12, endColumn: 25, path: ['api', 'address'] },
      { line: 10, severity: 'warning' },
      { line: 14, message: 'workers.general.memory must be a size such as 4GiB.' },
    ]);
  });

  it.each([
    ['controlPlane', 'controlplane', 9, /Did you mean "controlPlane"/],
    ['network', 'netwrok', 4, /Did you mean "network"/],
    ['count: 3', 'replicas: 3', 10, /Did you mean "count"/],
    ['k3s', 'kubeadmin', 3, /Did you mean "kubeadm"/],
    ['homelab', 'Home_Lab', 2, /Did you mean "home-lab"/],
    ['homelab', '“homelab”', 2, /curly quote/],
    ['  gateway', 'gateway', 6, /belongs under network/],
    ['  gateway', '\tgateway', 6, /spaces, not tabs/],
    ['  gateway', '   gateway', 6, /Indent this line to match/],
    ['  gateway', ' gateway', 6, /Indent this line to match/],
    ['homelab', '"homelab', 2, /" that opens here is not closed/],
    ['count: 3', 'hosts: [pve1, pve2', 10, /\[ that opens here is not closed/],
    ['count: 3', 'count:3', 10, /space after the colon/],
    ['count: 3', 'hosts: pve1, pve2', 10, /Put brackets around it/],
    ['  general:\n  ', '', 12, /workers.main.count/],
    ['homelab', '{{ name }}', 2, /in quotes/],
    ['count: 2', 'count: 2\n  b: {\u00a0count: 1}', 14, /no-break space/],
    ['apiVersion', '```yaml\napiVersion', 1, /Markdown/],
    ['homelab', '*name', 2, /no anchor/],
    ['homelab', '!env NAME', 2, /tags are not supported/],
    [' 192.0.2.1\n', '\n', 6, /gateway has no value/],
    ['count: 2\n', 'count: 2\n---\nname: other', 14, /one cluster/],
    ['69/24', '69', 5, /Add the prefix/],
    ['2.1\n', '2.001\n', 6, /leading zeros/],
    ['count: 2', 'count: 2\n    memory: 1,5 GB', 14, /Use a decimal point/],
    ['count: 2', 'count: 2\n    disk: 20.5G', 14, /Did you mean "21GiB"/],
  ])('has one problem when %j becomes %j', (from, to, line, message) => {
    const { problems } = parseSpec(MINIMAL.replace(from, to));
    expect(problems).toMatchObject([{ line, message: expect.stringMatching(message) }]);
  });

  it('marks a duplicate key on both lines', () => {
    expectProblems('name: a\nname: b', /^1 error: name is written more/, /^2 error: name is/);
  });

  it('reports a wrong value once, however many aliases and machines use it', () => {
    expectProblems('workers:\n  a: &a { count: 2, cpu: x }\n  b: *a', /^2 error: workers.a.cpu/);
    expectProblems('defaults: { memory: 100 }\nworkers: { a: { count: 3 } }', /^1 error: defaults/);
  });

  it('keeps the problems above a syntax error', () => {
    expectProblems('name: A\n\nssh: [a', /^1 error: name/, /^3 error: This is not valid YAML/);
  });

  it.each(['', '# Nothing yet', '- a', 'words', '\0\x01'])('refuses %j as a whole', (text) => {
    expect(parseSpec(text).problems).toMatchObject([{ severity: 'error', line: 1 }]);
  });

  it('locates a path that is not written at its nearest ancestor', () => {
    const { locate } = parseSpec(MINIMAL);
    const at = (...path: (string | number)[]) => locate({ severity: 'error', message: '', path });
    expect(at('workers', 'general', 'count')).toMatchObject({ line: 13, column: 12 });
    expect(at('workers', 'general', 'pci', 0)).toMatchObject({
      line: 12,
      column: 3,
      endColumn: 10,
    });
    expect(at('proxmox', 'pool')).toMatchObject({ line: 1, column: 1 });
  });
});

describe('text from the file', () => {
  it.each([
    'ssh: { password: hunter2 }',
    'ssh: { password: { hunter2 } }',
    'ssh: { password: { env: hunter2! } }',
    'ssh: { password:hunter2 }',
    'ssh: { passwd hunter2 }',
    'ssh: { password: *hunter2 }',
    'ssh: { password: !hunter2 }',
    'ssh: { password: "a" hunter2 }',
    'ssh: { authorizedKeys: ["-----BEGIN OPENSSH PRIVATE KEY----- hunter2"] }',
    'datastore: { url: "postgres://kine:hunter2@db/kine" }',
    'mirrors: { httpProxy: "http://me:hunter2@proxy:3128" }',
    'addons: { manifests: ["https://me:hunter2@example.com/a.yaml"] }',
    'k3s: { config: { token: hunter2 } }',
  ])('does not repeat the secret in %s', (yaml) => {
    const problems = problemsOf(yaml).join('\n');
    expect(problems).toContain('1 error');
    expect(problems).not.toContain('hunter2');
  });

  const places = [
    (text: string) => ({ name: `a${text}` }),
    (text: string) => ({ version: `1.34.3${text}` }),
    (text: string) => ({ ssh: { user: `a${text}` } }),
    (text: string) => ({ api: { hostname: `a${text}` } }),
    (text: string) => ({ proxmox: { pool: `a${text}` } }),
    (text: string) => network(`bridge: ${JSON.stringify(`a${text}`)}`),
    (text: string) => ({ mirrors: { aptProxy: `http://a${text}` } }),
    (text: string) => ({ mirrors: { registries: { [`a${text}`]: 'http://a' } } }),
    (text: string) => ({ controlPlane: { machines: [{ name: `a${text}` }] } }),
    (text: string) => ({ controlPlane: { hosts: [`a${text}`] } }),
    (text: string) => ({ defaults: { labels: { [`a${text}`]: 'a' } } }),
    (text: string) => ({ defaults: { labels: { a: `a${text}` } } }),
    (text: string) => ({ defaults: { taints: [`a${text}:NoSchedule`] } }),
    (text: string) => ({ defaults: { extraDisks: [{ size: 1, mount: `/a${text}` }] } }),
    ...['storage', 'cpuType', 'packages', 'tags', 'pci'].map((key) => (text: string) => ({
      defaults: { [key]: `aa${text}` },
    })),
  ];

  it.each(places.map((place) => [JSON.stringify(place('')), place] as const))(
    'refuses shell and property syntax in %s',
    (_, place) => {
      expect(problemsOf(place(''))).toEqual([]);
      for (const text of [';b', '$(b)', '`b`', '"b', "'b", '\nb', ' b', ',b=1', '\\b', '|b']) {
        expect(parseSpec(complete(place(text))).spec, text).toBeUndefined();
      }
    },
  );

  it('does not pass escape sequences in keys on to a terminal', () => {
    expectProblems('"\\e[2Jx": 1', /^1 error: \?\[2Jx is an unknown key/);
  });

  it('lets no key reach a prototype', () => {
    expectProblems('defaults: { cloudInit: { __proto__: { bad: 1 } } }', /"__proto__" cannot be/);
    expectProblems('constructor: 1', /constructor is an unknown key/);
    expectProblems(
      'k3s: { config: { toString: 1 } }',
      /warning: Slipway does not know the k3s key k3s.config.toString/,
    );
    expectProblems('workers: { constructor: { count: 1, labels: { valueOf: a } } }');
    expect({}).not.toHaveProperty('bad');
  });
});

describe('limits', () => {
  it('takes 1 MiB and no more', () => {
    const padded = `${MINIMAL}#`.padEnd(1024 * 1024, 'x');
    expect(parseSpec(padded).problems).toEqual([]);
    expect(parseSpec(`${padded}x`).problems[0].message).toMatch(/larger than 1 MiB/);
  });

  it('takes 1,000 machines and no more', () => {
    const cluster = (workers: number) =>
      `workers: { a: { count: ${workers} } }\nnetwork: { dhcp: true, podCidr: 10.128.0.0/12 }`;
    const { machines, problems } = parseSpec(complete(cluster(999)));
    expect(problems).toEqual([]);
    expect(new Set(machines.map((machine) => machine.mac)).size).toBe(1000);
    expectProblems(cluster(1000), /^1 error: .* 1001 machines .* limit is 1000/);
    expectProblems(cluster(1e12), /^1 error: .* from 0 to 1000/);
  });

  it('bounds aliases and nesting', () => {
    const doubling = Array.from({ length: 50 }, (_, n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}]`);
    expectProblems(['a0: &a0 x', ...doubling].join('\n'), /aliases expand to more than 2 MiB/);
    expectProblems('defaults: &a { cloudInit: { a: *a } }', /no anchor/);
    expectProblems(`a: ${'['.repeat(500_000)}`, /nested more than 64 levels/);
    expectProblems(`a: ${'['.repeat(70)}${']'.repeat(70)}`, /nested more than 64 levels/);
  });

  it('says how many problems it does not list', () => {
    const problems = problemsOf('name: a\n'.repeat(2500));
    expect(problems).toHaveLength(2001);
    expect(problems.at(-1)).toMatch(/500 more problems/);
  });
});
