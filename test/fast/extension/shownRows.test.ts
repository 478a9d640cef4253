import { expect, test } from 'vitest';
import { argumentFrom, clusterRowOf } from '../../../src/extension/inventory/nodes';
import { Redraws } from '../../../src/extension/tree/redraws';
import { ShownRows } from '../../../src/extension/tree/shownRows';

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

test.each([[['x']], [['y', 'x']], [['x', 'z']]])('rows that become %j redraw the view', (rows) => {
  const layout = { top: ['a'], a: ['x', 'y'] };
  const { shown } = view(layout);
  layout.a = rows;
  expect(shown.update()).toBe('all');
  expect(shown.under(shown.under(undefined)[0]).map(({ id }) => id)).toEqual(rows);
});

test('many changed rows are redrawn through their parent', () => {
  const ids = Array.from({ length: 500 }, (_, index) => `guest ${index}`);
  const { shown, first, texts } = view({ top: ['a'], a: ids });
  for (const id of ids) texts[id] = 'changed';
  expect(shown.update()).toEqual([first]);
});

test('a row that was lost is not taken for a call from the palette', () => {
  expect(clusterRowOf(argumentFrom([]))).toBeUndefined();
  expect(() => clusterRowOf(argumentFrom([undefined]))).toThrow('being redrawn');
});

test('rows that are selected during a partial redraw are redrawn again, from the top', () => {
  const { shown, children, texts } = view({ top: ['a'], a: ['x', 'y', 'z'] });
  const [x, y, z] = children.map((row) => Object.assign(row, { kind: 'guest' }));
  const redraws = new Redraws(shown);
  texts.x = 'busy';
  expect(redraws.next([x])).toEqual({ rows: [x], isRepair: false });

  redraws.noteSelection([z, x]);
  texts.y = 'busy';
  // VS Code is still fetching one of the two.
  expect(redraws.next([z])).toEqual({ rows: 'all', isRepair: false });
  texts.y = 'idle';
  expect(redraws.next([z, x])).toEqual({ rows: [x, z], isRepair: true });
  expect(redraws.next([z, x])).toEqual({ rows: 'all', isRepair: false });
  expect(y.text).toBe('idle');
  expect(redraws.next([z, x])).toEqual({ rows: [], isRepair: false });
});
