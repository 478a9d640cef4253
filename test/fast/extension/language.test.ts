import { describe, expect, it } from 'vitest';
import snippets from '../../../snippets/slipway.json';
import { previewCluster } from '../../../src/operations/preview/preview';
import { fixesFor } from '../../../src/extension/language/text/fixes';
import { poolHoverAt } from '../../../src/extension/language/text/poolHover';
import { slotAt } from '../../../src/extension/language/text/slot';
import { summarizeStatus } from '../../../src/extension/language/text/specStatus';
import { SpecText } from '../../../src/extension/language/text/specText';
import {
  outline,
  schemaCompletions,
  schemaHover,
} from '../../../src/extension/language/text/yamlService';
import { ProblemLayers } from '../../../src/extension/specs/problemLayers';
import { startWorld } from '../../support/world';
import { complete, EXAMPLES } from '../spec/specs';

/** A whole spec that starts with this YAML, in which `|` is the cursor. */
function at(yaml: string, lineEnd = '\n') {
  const before = yaml.slice(0, yaml.indexOf('|')).split('\n');
  const source = complete(yaml.replace('|', '')).replaceAll('\n', lineEnd);
  return {
    source,
    text: new SpecText(source),
    position: { line: before.length - 1, character: before.at(-1).length },
  };
}

describe('the value at the cursor', () => {
  it.each([
    ['controlPlane:\n  hosts: [pve1, |]', { kind: 'host' }],
    ['controlPlane:\n  hosts: [pve1, p|', { kind: 'host', span: { column: 17, endColumn: 18 } }],
    ['workers:\n  a:\n    hosts:\n      - |', { kind: 'host' }],
    [
      'controlPlane:\n  machines:\n    - { host: "pv|e" }',
      { isQuoted: true, span: { column: 16, endColumn: 19 } },
    ],
    [
      'controlPlane:\n  hosts: [pve2]\n  storage: |',
      { kind: 'diskStorage', hosts: ['pve2'], types: ['vm'] },
    ],
    [
      'defaults: { type: lxc, storage: | }\ncontrolPlane: { hosts: [a], storage: own }\nworkers: { w: { hosts: [b] } }',
      { hosts: ['b'], types: ['lxc'] },
    ],
    [
      'controlPlane:\n  hosts: [a]\n  extraDisks:\n    - size: 1\n      storage: |',
      { kind: 'diskStorage', hosts: ['a'] },
    ],
    ['volumes:\n  media: { host: a, storage: | }', { kind: 'diskStorage', hosts: ['a'] }],
    [
      'network:\n  bridge: |\ncontrolPlane: { hosts: [a, b] }',
      { kind: 'bridge', hosts: ['a', 'b'] },
    ],
    ['defaults:\n  image: { template: | }', { kind: 'template' }],
    [
      'controlPlane:\n  machines:\n    - { host: a, pci: [|] }\n    - { host: b }',
      { kind: 'pci', hosts: ['a'] },
    ],
    ['controlPlane:\n  machines:\n    - vmid: 800\n    - vmid: |', { kind: 'vmid', vmids: [800] }],
    [
      'proxmox:\n  connection: my r|ack # here',
      { kind: 'connection', span: { column: 15, endColumn: 22 } },
    ],
  ])('is found in %j', (yaml, slot) => {
    for (const { text, position } of [at(yaml), at(yaml, '\r\n')])
      expect(slotAt(text, position)).toMatchObject(slot);
  });

  it.each([
    'defaults:\n  stor|age: a',
    'defaults:\n  storage: a # b|',
    'defaults:\n  labels:\n    storage: |',
    'k3s:\n  config:\n    host: |',
  ])("is none of Proxmox's in %j", (yaml) =>
    expect(slotAt(at(yaml).text, at(yaml).position)).toBeUndefined(),
  );
});

describe('the schema', () => {
  const labels = async ({ source, position }) =>
    (await schemaCompletions(source, position)).map(({ label }) => label);

  it('completes keys and choices, whichever schema the file names for other editors', async () => {
    expect(await labels(at('# yaml-language-server: $schema=./a.json\ndefaults:\n  |'))).toContain(
      'memory',
    );
    expect(await labels(at('distribution: |'))).toEqual(expect.arrayContaining(['k3s', 'kubeadm']));
  });

  it('explains a key, and outlines the file', async () => {
    const { source, position } = at('defaults:\n  mem|ory: 1GiB');
    expect(await schemaHover(source, position)).toBe('Memory. A bare number is MiB.');
    expect((await outline(source))[0]).toMatchObject({
      name: 'defaults',
      children: [{ name: 'memory' }],
    });
  });
});

it.each([
  ['defaults: { memroy: 8GiB }', 'defaults: { memory: 8GiB }'],
  ['distribution: "kubeadn"', 'distribution: kubeadm'],
  ['controlPlane: { hosts: [pve1, pv3e] }\napi: { address: 192.0.2.9 }', 'hosts: [pve1, pve3]'],
  ['controlPlane: { machines: [{ host: pv2e }] }', 'host: pve2'],
  ['controlPlane: { machines: [{ vmid: 9000 }] }', 'vmid: 9001'],
  ['defaults: { storage: local-zsf }', 'storage: local-zfs'],
  ['defaults: { image: { template: ubuntu } }', 'template: ubuntu-24.04-cloud'],
  ['network: { dhcp: true, bridge: vmbr7 }', 'bridge: vmbr1'],
  ['network: { dhcp: true }', 'network: { bridge: vmbr1, dhcp: true }'],
  ['network:\n    dhcp: true', 'network:\n    bridge: vmbr1\n    dhcp: true'],
])('the first quick fix repairs %j', async (yaml, repaired) => {
  const world = await startWorld();
  if (yaml.startsWith('network'))
    for (const host of world.proxmox.state.hosts.values()) host.bridges = ['vmbr1'];
  const errorsOf = async (text) => {
    const live =
      text.spec && (await world.withSession(({ client }) => previewCluster(client, text.spec)));
    return (live?.problems.map(text.locate) ?? text.problems).filter(
      ({ severity }) => severity === 'error',
    );
  };
  const text = new SpecText(complete(yaml));
  const [{ span, newText }] = fixesFor(text, (await errorsOf(text))[0]);
  const offset = (column) => text.offsetAt({ line: span.line - 1, character: column - 1 });
  const fixed =
    text.source.slice(0, offset(span.column)) + newText + text.source.slice(offset(span.endColumn));
  expect(fixed).toContain(repaired);
  expect(await errorsOf(new SpecText(fixed))).toEqual([]);
});

it('a pool says what it becomes, and where each value came from', () => {
  const { text, position } = at(
    'defaults:\n  cpu: 3\nworkers:\n  da|ta:\n    memory: 8G\n    machines: [{ host: a }, { cpu: 6, labels: { k: v_w } }]',
  );
  const rows = poolHoverAt(text, position).markdown.replaceAll('\\', '').split('\n');
  expect(rows).toEqual(
    expect.arrayContaining([
      '| lab-data-1 | a | 192.0.2.51 | next free |  |',
      '| cpu | 3 | defaults, line 2, for lab-data-1 |',
      '| cpu | 6 | workers.data.machines[1], line 6, for lab-data-2 |',
      '| memory | 8 GiB | workers.data, line 5 |',
      '| disk | 32 GiB | default |',
    ]),
  );
  expect(poolHoverAt(text, { line: 1, character: 3 })).toBeUndefined();
});

it.each([
  [{ exists: false }, 'Not created on rack'],
  [{}, 'Up to date on rack'],
  [{ changes: [{}, {}, {}] }, '3 changes on rack'],
  [{ changes: [{}], unchecked: ['charts'] }, 'At least 1 change on rack'],
  [{ unchecked: ['charts'] }, 'Machines match on rack, charts not checked'],
  [{ problems: [{ severity: 'error' }] }, '1 error on rack'],
])('the state for %j is "%s"', (differences, title) => {
  const preview = { exists: true, problems: [], changes: [], unchecked: [], ...differences };
  expect(summarizeStatus({ kind: 'checked', connection: { name: 'rack' }, preview }).title).toBe(
    title,
  );
});

it('a problem that a plan and the live check both find shows once, and goes with the live one', () => {
  const memory = (free) => ({
    path: ['memory'],
    code: 'capacity',
    subject: 'pve1',
    message: `pve1 has ${free} GiB free.`,
  });
  const answering = { path: ['addresses'], message: 'A machine answers on SSH.' };
  const layers = new ProblemLayers();
  layers.setPlanned([memory(2), answering]);
  layers.setChecked([], [memory(2.1)]);
  expect(layers.all).toEqual([memory(2.1), answering]);
  layers.setChecked([], []);
  expect(layers.all).toEqual([answering]);
  layers.dropPlanned();
  expect(layers.all).toEqual([]);
});

it('a live problem follows its text through an edit, until that text changes', () => {
  const before = new SpecText(complete('defaults: { storage: a }'));
  const live = [before.locate({ severity: 'error', path: ['defaults', 'storage'], message: '' })];
  expect(new SpecText(`\n${before.source}`).carryOver(live, before)).toMatchObject([{ line: 2 }]);
  expect(new SpecText(complete('defaults: { storage: b }')).carryOver(live, before)).toEqual([]);
});

describe('snippets', () => {
  const specs = Object.entries(snippets).map(([kind, { body }]) => {
    return { kind, text: new SpecText(body.join('\n').replace(/\$\{\d+:(.*?)\}/g, '$1')) };
  });

  it.each(specs)('$kind can be provisioned as it stands', async ({ text }) => {
    expect(text.problems.filter(({ severity }) => severity === 'error')).toEqual([]);
    const plan = await (await startWorld()).plan(text.spec);
    expect(plan.problems.filter(({ severity }) => severity === 'error')).toEqual([]);
    expect(plan.changes).not.toEqual([]);
  });

  it('cover each example', () => {
    const kinds = EXAMPLES.map(({ name }) => name.replace(/(-minimal)?\.slipway\.yaml/, ''));
    expect(specs.map(({ kind }) => kind).sort()).toEqual(kinds.sort());
  });
});
