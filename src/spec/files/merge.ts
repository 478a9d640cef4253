/** Merges a spec over its base: maps merge, lists replace, and `null` removes a key. */
import * as z from 'zod';
import type { SpecPath } from '../model';
import { closest, didYouMean, formatPath, warning } from '../problems';
import { childOf, formsOf, notesOf } from '../schema/builders';
import { SECRET_KEY } from '../secrets';
import { isEmpty, isWrittenNull } from '../yaml/tree';
import type { MapEntry, MapNode, PlacedProblem, TreeNode } from '../yaml/tree';

/** Undefined inside a raw config, and below an unknown key. */
type Schema = z.core.$ZodType | undefined;

/** Alternative ways to set a pool's size or an image. Using one drops the base's others. */
const ALTERNATIVES = [
  [['count'], ['hosts'], ['machines']],
  [['url', 'checksum'], ['template'], ['file']],
];

// Each search for a typo reads every key of its map.
const MOST_SUGGESTIONS = 20;

function hasValue(map: MapNode, key: string): boolean {
  const entry = map.entries.get(key);
  return entry !== undefined && !isEmpty(entry.node);
}

function displacedKeys(schema: Schema, base: TreeNode | undefined, child: MapNode): string[] {
  if (!(schema instanceof z.ZodObject)) return [];
  // If the base has both `count` and `hosts`, the spec may override either and keep the other.
  const isSpread = base?.kind === 'map' && hasValue(base, 'count') && hasValue(base, 'hosts');
  if (isSpread && !hasValue(child, 'machines')) return [];
  return ALTERNATIVES.flatMap((ways) => {
    const offered = ways.filter((keys) => keys.every((key) => childOf(schema, key)));
    const unused = offered.filter((keys) => !keys.some((key) => hasValue(child, key)));
    return unused.length < offered.length ? unused.flat() : [];
  });
}

/** False for a secret and for a map written as a one-item list, which are replaced as a unit. */
export function merges(schema: Schema, node: TreeNode | undefined): node is MapNode {
  if (node?.kind !== 'map' || schema instanceof z.ZodArray) return false;
  return !node.entries.has(SECRET_KEY) && !(schema && notesOf(schema).secret);
}

/** Expands a shorthand value into a map with only its first key, such as a mirror's `url`. */
function inFull(schema: Schema, node: TreeNode | undefined): TreeNode | undefined {
  const map = schema && formsOf(schema)?.map;
  const [key] = map instanceof z.ZodObject ? Object.keys(map.shape) : [];
  if (!key || node?.kind !== 'scalar' || isEmpty(node)) return node;
  const { at, weight, height } = node;
  return { kind: 'map', at, weight, height, entries: new Map([[key, { keyAt: at, node }]]) };
}

export class Merger {
  readonly problems: PlacedProblem[] = [];

  merge(schema: Schema, base: TreeNode | undefined, child: TreeNode, path: SpecPath): TreeNode {
    if (!merges(schema, child)) return child;
    const under = inFull(schema, base);
    const entries = new Map(merges(schema, under) ? under.entries : []);
    const displaced = displacedKeys(schema, under, child);
    for (const [key, entry] of child.entries) {
      const inherited = entries.get(key);
      const at = [...path, key];
      if (isWrittenNull(entry.node)) {
        // In a raw config, the base's null is meant for the program, so repeating it keeps it.
        const isRepeated = inherited && isEmpty(inherited.node) && !childOf(schema, key);
        if (isRepeated || !entries.delete(key)) this.removeNothing(schema, entries, key, entry, at);
      } else if (inherited && isEmpty(entry.node)) {
        this.keep(inherited, entry, at);
      } else {
        const node = this.merge(childOf(schema, key), inherited?.node, entry.node, at);
        entries.set(key, { keyAt: entry.keyAt, node });
      }
    }
    for (const key of displaced) entries.delete(key);
    return { ...child, entries };
  }

  /** Commenting out the last pool under `workers:` must not delete the base's pools. */
  private keep(inherited: MapEntry, { keyAt }: MapEntry, path: SpecPath): void {
    if (isEmpty(inherited.node)) return;
    const message = `${formatPath(path)} has no value, so it inherits the value from the base. To remove the inherited value, write null.`;
    this.problems.push({ problem: warning(path, message), at: keyAt });
  }

  private removeNothing(
    schema: Schema,
    entries: MapNode['entries'],
    key: string,
    entry: MapEntry,
    path: SpecPath,
  ): void {
    if (!childOf(schema, key)) {
      // A raw config passes null on, for example to Helm. An unknown key is reported later.
      entries.set(key, entry);
    } else if (schema instanceof z.ZodRecord) {
      const suggests = this.problems.length < MOST_SUGGESTIONS;
      const near = suggests ? closest(key, entries.keys()) : undefined;
      const fix = near ? didYouMean(near) : 'Remove the line.';
      const message = `${formatPath(path)} is null, but the base has no such entry to remove. ${fix}`;
      this.problems.push({ problem: warning(path, message, near), at: entry.keyAt });
    }
  }
}
