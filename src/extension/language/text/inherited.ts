/** What a spec's bases set, for completion, hovers and going to a definition. */
import { basename } from 'node:path';
import type { Span, SpecPath } from '../../../spec/model';
import { notesOf } from '../../../spec/schema/builders';
import { listInWords, plural } from '../../../support/format';
import { follow, isEmpty, isWrittenNull, type TreeNode } from '../../../spec/yaml/tree';
import { findPlace, mapAt, type Place } from './cursor';
import { escape } from './poolHover';
import type { Position, SpecText } from './specText';

const MAX_KEYS = 12;
const MAX_VALUE_LENGTH = 60;

/** A list replaces the base's list entirely, so its items inherit nothing. */
function isInList(path: SpecPath): boolean {
  return path.some((part) => typeof part === 'number');
}

/** A secret or a raw config may hold a password, so their values are not shown. */
function summarize({ document }: SpecText, path: SpecPath, node: TreeNode): string {
  const schemas = path.map((_, last) => document.schemaAt(path.slice(0, last + 1)));
  if (schemas.some((schema) => !schema || notesOf(schema).secret)) return 'a value';
  if (node.kind === 'list') return `a list of ${plural(node.items.length, 'item')}`;
  if (isEmpty(node)) return 'no value';
  if (node.kind === 'scalar') return node.text.slice(0, MAX_VALUE_LENGTH);
  const keys = [...node.entries.keys()];
  const more = keys.length > MAX_KEYS ? [`${keys.length - MAX_KEYS} more`] : [];
  return listInWords([...keys.slice(0, MAX_KEYS), ...more]) || '{}';
}

/** The keys that the bases set in the map at the cursor and the spec does not, with a summary. */
export function inheritedKeysAt(text: SpecText, position: Position): Map<string, string> {
  const { inherited, sources } = text.document;
  const own = inherited && mapAt(text, position);
  if (!own || isInList(own.path)) return new Map();
  const { node: map } = follow(inherited, own.path);
  const missing =
    map?.kind === 'map' ? [...map.entries].filter(([key]) => !own.keys.includes(key)) : [];
  return new Map(
    missing.map(([key, { keyAt, node }]) => {
      const file = basename(sources.fileAt(keyAt).path ?? '');
      return [key, `${summarize(text, [...own.path, key], node)} in ${file}`];
    }),
  );
}

function keyAt(text: SpecText, position: Position): Place | undefined {
  const offset = text.offsetAt(position);
  const [root] = text.document.sources.main.roots;
  return findPlace(root, ({ keyAt: at }) => at !== undefined && at[0] <= offset && offset <= at[1]);
}

/** Where a base sets the key at the cursor, and Markdown that says how the spec overrides it. */
export function overriddenAt(
  text: SpecText,
  position: Position,
): { span: Span; markdown: string } | undefined {
  const { document } = text;
  const own = document.inherited && keyAt(text, position);
  if (!own || isInList(own.path)) return undefined;
  const isExtends = own.path.join() === 'extends';
  const path = isExtends ? [] : own.path;
  const { node, at } = follow(document.inherited, path);
  if (!node) return undefined;

  const span = document.spanOf(at);
  const value = `**${escape(summarize(text, path, node))}**`;
  if (isExtends) return { span, markdown: `The base sets ${value}.` };
  const place = escape(text.lineOf(span));
  let effect = 'Replaces';
  if (isWrittenNull(own.node)) effect = 'Removes';
  else if (isEmpty(own.node)) effect = 'Keeps';
  else if (document.mergesAt(path)) effect = 'Merges with';
  return { span, markdown: `${effect} ${value} from ${place}.` };
}
