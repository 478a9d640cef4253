/** Finds the path of the key or value that is being typed. */
import type { Span, SpecPath } from '../../../spec/model';
import { YamlFile } from '../../../spec/yaml/document';
import { follow, type Offsets, type TreeNode } from '../../../spec/yaml/tree';
import type { Position, SpecText } from './specText';

// Inserted at the cursor, so that an empty value still has a node in the tree.
const MARKER = 'slipwaycursor';

export interface Cursor {
  path: SpecPath;
  /** What a completion replaces. */
  span: Span;
  isQuoted: boolean;
  /** The parts of the value before and after the cursor. */
  before: string;
  after: string;
  /** The spec's text with a placeholder as this value, so that it parses. */
  completed: string;
}

export interface Place {
  path: SpecPath;
  node: TreeNode;
  keyAt?: Offsets;
}

export function findPlace(
  node: TreeNode | undefined,
  matches: (place: Place) => boolean,
  path: SpecPath = [],
): Place | undefined {
  if (!node || node.kind === 'scalar') return undefined;
  const places: Place[] =
    node.kind === 'list'
      ? node.items.map((item, index) => ({ path: [...path, index], node: item }))
      : [...node.entries].map(([key, entry]) => ({ path: [...path, key], ...entry }));
  for (const place of places) {
    const found = matches(place) ? place : findPlace(place.node, matches, place.path);
    if (found) return found;
  }
  return undefined;
}

function insert(text: SpecText, position: Position, marker: string): YamlFile {
  const offset = text.offsetAt(position);
  return new YamlFile(text.source.slice(0, offset) + marker + text.source.slice(offset));
}

export function valueAt(text: SpecText, position: Position): Cursor | undefined {
  const { roots, text: source } = insert(text, position, MARKER);
  const marked = findPlace(
    roots[0],
    ({ node }) => node.kind === 'scalar' && node.text.includes(MARKER),
  );
  if (marked?.node.kind !== 'scalar') return undefined;
  const [start, end] = marked.node.at;
  const written = source.slice(start, end);
  if (written.includes('\n') || !written.includes(MARKER)) return undefined;

  const quote = /^(["']).*\1$/.test(written) ? 1 : 0;
  const [before = '', after = ''] = marked.node.text.split(MARKER);
  return {
    path: marked.path,
    span: text.document.sources.main.spanOf([start + quote, end - MARKER.length - quote]),
    isQuoted: quote > 0,
    before,
    after,
    completed: source.slice(0, start) + MARKER + source.slice(end),
  };
}

/** The map that a new key would go into, if the line holds at most the start of a key. */
export function mapAt(
  text: SpecText,
  position: Position,
): { path: SpecPath; keys: string[] } | undefined {
  if (!/^ *[\w.-]* *$/.test(text.lines[position.line] ?? '')) return undefined;
  const [root] = insert(text, position, `${MARKER}: `).roots;
  const path = findPlace(root, (place) => String(place.path.at(-1)).endsWith(MARKER))?.path.slice(
    0,
    -1,
  );
  const map = path && follow(root, path).node;
  return path && map?.kind === 'map' ? { path, keys: [...map.entries.keys()] } : undefined;
}
