import { expect, test } from 'vitest';
import { argumentFrom, clusterRowOf } from '../../../src/extension/inventory/nodes';
import { Redraws } from '../../../src/extension/tree/redraws';
import { ShownRows } from '../../../src/extension/tree/shownRows';
import { SteadyHosts } from '../../../src/extension/tree/steadyHosts';

/** `texts` has each row's text by its ID, and `layout` its children. */
function view(layout, texts = {}) {
  const rowsUnder = (parent) =>
    (layout[parent?.id ?? 'top'] ?? []).map((id) => ({ id, text: texts[id] }));
  const shown = new ShownRows(rowsUnder, (row) => ({ ...row }));
  const [first] = shown.under(undefined);
  return { shown, first, children: shown.under(first), texts };
}

test('only the rows that changed are redrawn, and they stay the same objects', () => {
  const { shown, first, children, texts } = view({
    top: ['a', 'closed'],
    a: ['x', 'y'],
    closed: ['z'],
  });
  texts.z = 'never seen';
  expect(shown.update()).toEqual([]);
  texts.y = 'stopped';
  expect(shown.update()).toEqual([{ id: 'y', text: 'stopped' }]);
  expect(shown.under(first)[1]).toBe(children[1]);
  expect(children[1].text).toBe('stopped');
  expect(shown.update()).toEqual([]);
  Object.assign(texts, { a: 'busy', x: 'busy' });
  expect(shown.update()).toEqual([first]);
  expect(children[0].text).toBe('busy');
});

test.each([[['x']], [['y', 'x']], [['x', 'z']]])(
  'rows that become %j redraw their top row',
  (rows) => {
    const layout = { top: ['a'], a: ['x', 'y'] };
    const { shown, first } = view(layout);
    layout.a = rows;
    expect(shown.update()).toEqual([first]);
    expect(shown.under(first).map(({ id }) => id)).toEqual(rows);
    layout.top = ['a', 'b'];
    expect(shown.update()).toBe('all');
  },
);

test('many changed rows are redrawn through their parent', () => {
  const ids = Array.from({ length: 500 }, (_, index) => `guest ${index}`);
  const { shown, first, texts } = view({ top: ['a'], a: ids });
  for (const id of ids) texts[id] = 'changed';
  expect(shown.update()).toEqual([first]);
});

test('a row that was lost is not taken for a call from the palette', () => {
  expect(clusterRowOf(argumentFrom([]))).toBeUndefined();
  expect(() => clusterRowOf(argumentFrom([undefined]))).toThrow('The view was refreshing');
});

test('selected rows are redrawn with those that changed, from the top', () => {
  const { shown, children, texts } = view({ top: ['a'], a: ['x', 'y', 'z'] });
  const [x, y, z] = children.map((row) => Object.assign(row, { kind: 'guest' }));
  const redraws = new Redraws(shown);
  texts.x = 'busy';
  expect(redraws.next([x])).toEqual([x]);

  // The click came during that redraw, and VS Code is still fetching one of the two.
  redraws.noteSelection([z, x]);
  texts.y = 'busy';
  expect([redraws.next([z]), redraws.isRepairDue]).toEqual(['all', true]);
  expect(redraws.next([z, x])).toEqual([x, z]);
  expect([redraws.next([z, x]), redraws.isRepairDue]).toEqual([[], false]);
  texts.y = 'idle';
  expect(redraws.next([z, x])).toEqual([x, y, z]);
  texts.a = 'busy';
  expect([redraws.next([z, x]), redraws.isRepairDue]).toEqual(['all', false]);
});

test('a range across hosts is repaired from the top, with each host in a redraw of its own', () => {
  const { shown, children, texts } = view({ top: ['a', 'b'], a: ['x', 'y'], b: ['z'] });
  const [, b] = shown.under(undefined);
  const [x, y, z] = [...children, ...shown.under(b)].map((row) =>
    Object.assign(row, { kind: 'guest' }),
  );
  const redraws = new Redraws(shown);
  texts.x = 'busy';
  redraws.next([x]);
  const range = [x, y, b, z];
  redraws.noteSelection(range);
  expect([1, 2, 3, 4].map(() => redraws.next(range))).toEqual([[x, y], [b], [z], []]);
});

test("a host's figures stay until they move by five points, or it goes down", () => {
  const hosts = new SteadyHosts();
  const host = { online: true, cpuLoad: 0.1, memoryBytes: 100, usedMemoryBytes: 50 };
  const shown = (changes) => hosts.of('pve1', { ...host, uptimeSeconds: 9, ...changes });
  shown({});
  expect(shown({ cpuLoad: 0.14, usedMemoryBytes: 46 })).toMatchObject(host);
  expect(shown({ cpuLoad: 0.16 }).cpuLoad).toBe(0.16);
  expect(shown({ cpuLoad: 0.15, usedMemoryBytes: 56 }).usedMemoryBytes).toBe(56);
  expect(shown({ cpuLoad: 0.14, usedMemoryBytes: 56, online: false }).cpuLoad).toBe(0.14);
});
