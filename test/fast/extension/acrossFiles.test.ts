import { join } from 'node:path';
import { expect, it } from 'vitest';
import { valueAt } from '../../../src/extension/language/text/cursor';
import { fixesFor } from '../../../src/extension/language/text/fixes';
import { inheritedKeysAt, overriddenAt } from '../../../src/extension/language/text/inherited';
import { poolHoverAt } from '../../../src/extension/language/text/poolHover';
import { slotAt } from '../../../src/extension/language/text/slot';
import { SpecText } from '../../../src/extension/language/text/specText';
import { isSecret, pathAt } from '../../../src/extension/language/text/valueKinds';
import { schemaCompletions } from '../../../src/extension/language/text/yamlService';
import { BASE, SPEC, specFiles } from '../spec/specFiles';
import { complete } from '../spec/specs';

const POOLS = 'workers:\n  web: { hosts: [pve2], cpu: 4 }\n  data: { count: 1 }';

/** A spec over this base, in which `|` is the cursor. */
function at(yaml: string, base = POOLS) {
  const marked = `extends: ${BASE}\n${yaml}`;
  const before = marked.slice(0, marked.indexOf('|')).split('\n');
  const { folder, origin } = specFiles({ [BASE]: complete(base) });
  const text = new SpecText(marked.replace('|', ''), origin());
  return { folder, text, position: { line: before.length - 1, character: before.at(-1).length } };
}

it('offers for the hosts that the base gives a pool', () => {
  const { text, position } = at('workers:\n  web:\n    storage: |');
  expect(slotAt(text, position)).toMatchObject({ kind: 'diskStorage', hosts: ['pve2'] });
});

it.each([
  ['workers:\n  |', { web: 'hosts and cpu', data: 'count' }],
  ['workers:\n  d|\n  web: { cpu: 2 }', { data: 'count' }],
  ['workers:\n  web:\n    |', { hosts: 'a list of 1 item', cpu: '4' }],
  ['workers:\n  web: |', {}],
])('knows the keys that the base has in %j', (yaml, keys) => {
  const { text, position } = at(yaml);
  const expected = Object.entries(keys).map(([key, value]) => [key, `${value} in ${BASE}`]);
  expect([...inheritedKeysAt(text, position)]).toEqual(expected);
});

it('inserts no required key, which would override the base', async () => {
  const inserted = async (start: string) => {
    const items = await schemaCompletions(`${start}\njoi`, { line: 1, character: 3 });
    return items.find(({ label }) => label === 'join').insertText;
  };
  expect(await inserted('name: a')).toContain('server');
  expect(await inserted('extends: a')).not.toContain('server');
});

it.each([
  ['workers: { web: { c|pu: 2 } }', /^Replaces \*\*4\*\* from base.*, line 2/],
  ['workers: { w|eb: { cpu: 2 } }', /^Merges with \*\*hosts and cpu/],
  ['workers: { d|ata: null }', /^Removes \*\*count\*\* .*line 3/],
  ['ssh: { pass|word: { env: A } }', /^Replaces \*\*a value/],
  ['defaults: { cloudInit: { pass|word: a } }', /^Replaces \*\*a value/],
])('says what becomes of the base in %j', (yaml, pattern) => {
  const secrets = 'ssh: { password: hunter2 }\ndefaults: { cloudInit: { password: hunter2 } }';
  const { text, position } = at(yaml, `${POOLS}\n${secrets}`);
  expect(overriddenAt(text, position).markdown).toMatch(pattern);
});

it("names the file that each of a pool's settings came from", () => {
  const { text, position } = at('workers:\n  w|eb: { memory: 8G }');
  const { markdown } = poolHoverAt(text, position);
  expect(markdown.replaceAll('\\', '')).toContain(`| cpu | 4 | workers.web, ${BASE}, line 2 |`);
  expect(markdown.replaceAll('\\', '')).toContain('| memory | 8 GiB | workers.web, line 3 |');
});

it('fixes a value where it is written, and adds a key to the nearest file', () => {
  const { text, folder } = at('workers:\n  web:\n    memory: 8G');
  const fixOf = (...path: (string | number)[]) =>
    fixesFor(
      text,
      text.locate({ severity: 'error', code: 'spec', message: '', path, choices: ['a'] }),
    )[0];
  const [base, own] = [join(folder, BASE), join(folder, SPEC)];
  expect(fixOf('workers', 'web', 'hosts', 0).span).toMatchObject({ file: base, line: 2 });
  expect(fixOf('workers', 'data', 'storage')).toMatchObject({
    span: { file: base, line: 3 },
    newText: 'storage: a, ',
  });
  expect(fixOf('workers', 'web', 'storage')).toMatchObject({
    span: { file: own, line: 4 },
    newText: 'storage: a\n    ',
  });
});

it('marks the line that leads to a file with errors', () => {
  const { text } = at('', 'protect: 3\ndefaults: { cpu: many }');
  expect(text.errorsElsewhere(text.problems)).toMatchObject([
    { line: 1, column: 10, message: `${BASE} has 2 errors.`, related: text.problems },
  ]);
});

it.each([
  ['ssh:\n  password: |', true, undefined],
  ['defaults: { cloudInit: { a: { $secret: | } } }', true, undefined],
  ['defaults: { cloudInit: { a: { $secret: { sops: a|b } } } }', false, 'ab'],
  ['defaults: { cloudInit: { file: | } }', false, undefined],
  ['talos: { patches: { all: ["@p/|"] } }', false, 'p/'],
  ['addons: { manifests: a| }', false, 'a'],
  ['addons: { charts: { a: { repo: "https://a.example", chart: a| } } }', false, undefined],
])('tells a secret and a path in %j', (yaml, secret, path) => {
  const { text, position } = at(yaml);
  const cursor = valueAt(text, position);
  expect([isSecret(text, cursor), pathAt(text, cursor)]).toEqual([secret, path]);
});
