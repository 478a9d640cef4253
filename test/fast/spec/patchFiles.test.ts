import { realpathSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { BASE, SPEC, specFiles } from './specFiles';
import { complete, specOf } from './specs';

const talos = (patches: string) => `distribution: talos\ntalos:\n  patches: ${patches}`;
const withFile = (content: string | Buffer) =>
  specFiles({ [SPEC]: complete(talos('{ all: a.yaml }')), 'a.yaml': content });

const SYSCTL = '{ machine: { sysctls: { a: off }, files: [{ permissions: 0644 }] } }';
const TIME = '{ apiVersion: v1alpha1, kind: TimeSyncConfig }';

it('gives the spec that has the patches inline', () => {
  const files = specFiles({
    [SPEC]: complete(talos(`{ all: ["@p/a.yaml", { debug: true }], workers: p/none.yaml }`)),
    'p/a.yaml': Buffer.from(
      `\uFEFF---\r\n${SYSCTL}\r\n---\r\n# None.\r\n---\r\n${TIME}`,
      'utf16le',
    ),
    'p/none.yaml': '# Nothing yet.\n',
  });
  expect(files.spec()).toEqual(specOf(talos(`{ all: [${SYSCTL}, ${TIME}, { debug: true }] }`)));
  expect(files.read().spec.includedFiles[0]).toEqual({
    path: ['talos', 'patches', 'all', 0],
    realPath: realpathSync.native(join(files.folder, 'p/a.yaml')),
  });
});

it('starts each path at the folder of the file that has it', () => {
  const patch = (file: string) => `{ machine: { env: { A: { $secret: { file: ${file} } } } } }`;
  const files = specFiles({
    [SPEC]: `extends: common/${BASE}`,
    [`common/${BASE}`]: complete(talos('{ controlPlane: p/a.yaml }')),
    'common/p/a.yaml': patch('token'),
  });
  expect(files.spec()).toEqual(specOf(talos(`{ controlPlane: ${patch('common/p/token')} }`)));
});

it.each([
  [`${TIME}\n---\nmachine:\n  network:\n    hostname: a`, /^a.yaml:5 .*hostname is managed/],
  [`${TIME}\n---\nmachine: [`, /^a.yaml:3 .*not valid YAML/],
  ['machine:\n  env:\n    A: { $secret: hunter2 }', /^a.yaml:3 .*must be a reference to a secret/],
  ['machine:\n  token: ENC[AES256_GCM,data:a]', /^a.yaml:2 .*encrypted with SOPS/],
  ['- op: add\n  path: /machine/a\n  value: b', /^a.yaml:1 .*JSON 6902/],
  ['[{"op": "remove", "path": "/machine/a"}]', /^a.yaml:1 .*JSON 6902/],
  ['apiVersion: v1\nkind: Config\nhunter2: a\nhunter2: b', /^a.yaml:1 .*not a Talos patch/],
  ['hunter2', /^a.yaml:1 .*not a Talos patch/],
])('points into a file that holds %j', (content, pattern) => {
  const problems = withFile(content).problems();
  expect(problems).toEqual([expect.stringMatching(pattern)]);
  expect(problems.join()).not.toContain('hunter2');
});

it.each([
  ['b.yaml', /Cannot read .*b.yaml: there is no such file/],
  ['"https://a.example/a.yaml"', /or the path of a file on this computer/],
  ['[{ op: remove, path: /machine/a }]', /JSON 6902/],
])('refuses the entry %s on its line', (entry, pattern) => {
  const problems = specFiles({ [SPEC]: complete(talos(`{ all: ${entry} }`)) }).problems();
  expect(problems).toEqual([expect.stringMatching(pattern)]);
  expect(problems[0]).toMatch(/^lab.slipway.yaml:3 error/);
});

it('counts every use of a file towards the limit', () => {
  const files = specFiles({
    [SPEC]: complete(talos('{ all: [a.yaml, a.yaml, a.yaml] }')),
    'a.yaml': `machine: { env: { A: ${'a'.repeat(900_000)} } }`,
  });
  expect(files.problems()).toEqual([expect.stringMatching(/all\[2\].*larger than 2 MiB/)]);
});
