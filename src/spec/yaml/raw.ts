import type { SpecPath } from '../model';
import { SECRET_KEY } from '../secrets';
import type { MapEntry, ScalarNode, TreeNode } from './tree';

/** How the program that receives a raw config would interpret its unquoted values. */
export interface Dialect {
  /** Whether yes, no, on and off are booleans. Talos has settings whose value is the word "off". */
  wordsAreBooleans: boolean;
  /** Whether `0644` is passed on as that string or as the number 420. */
  fileModes: 'text' | 'number';
}

export const TRUE_WORD = /^(true|yes|on)$/i;
export const FALSE_WORD = /^(false|no|off)$/i;

/** Reads a map that has the key `$secret`. `keys` is its path within the raw config. */
type ReadSecret = (entries: Map<string, MapEntry>, keys: SpecPath) => unknown;

export function toRaw(root: TreeNode, dialect: Dialect, readSecret: ReadSecret): unknown {
  // Words in a list are arguments, as in `[ethtool, -K, eth0, tso, off]`.
  const inList = { ...dialect, wordsAreBooleans: false };

  function convert(node: TreeNode, keys: SpecPath): unknown {
    if (node.kind === 'scalar')
      return rawScalar(node, typeof keys.at(-1) === 'number' ? inList : dialect);
    if (node.kind === 'list')
      return node.items.map((item, index) => convert(item, [...keys, index]));
    if (node.entries.has(SECRET_KEY)) return readSecret(node.entries, keys);
    return Object.fromEntries(
      [...node.entries].map(([key, entry]) => [key, convert(entry.node, [...keys, key])]),
    );
  }
  return convert(root, []);
}

function rawScalar({ text, value, plain }: ScalarNode, dialect: Dialect): unknown {
  if (!plain) return value;
  if (dialect.wordsAreBooleans && TRUE_WORD.test(text)) return true;
  if (dialect.wordsAreBooleans && FALSE_WORD.test(text)) return false;
  if (typeof value !== 'number') return value;

  const mode = /^0o?([0-7]{3,4})$/.exec(text)?.[1];
  if (mode) return dialect.fileModes === 'number' ? parseInt(mode, 8) : `0${mode}`;
  // A number that would be written back differently, such as 1.10, was meant as text.
  return String(value) === text ? value : text;
}
