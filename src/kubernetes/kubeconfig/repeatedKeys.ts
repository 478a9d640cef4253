/** Handles repeated keys. kubectl uses the last value of a key that appears twice. */
import { isDeepStrictEqual } from 'node:util';
import { isCollection, isNode, isScalar, visit, type Document, type Pair } from 'yaml';

function isEmpty(node: unknown): boolean {
  if (isCollection(node)) return node.items.length === 0;
  return node === null || (isScalar(node) && (node.value === null || node.value === ''));
}

function keepComments(dropped: Pair, kept: Pair): void {
  if (!isNode(kept.key)) return;
  const comments = [dropped.key, dropped.value]
    .filter(isNode)
    .flatMap((node) => [node.commentBefore, node.comment]);
  kept.key.commentBefore =
    [kept.key.commentBefore, ...comments].filter(Boolean).join('\n') || undefined;
}

/** Drops repeated keys where no value is lost. Returns the offset of the first conflicting key. */
export function dropRepeatedKeys(yaml: Document): number | undefined {
  const valueOf = ({ value }: Pair): unknown => (isNode(value) ? value.toJS(yaml) : value);
  let lossAt: number | undefined;
  visit(yaml, {
    Map(_key, map) {
      const kept = new Map<unknown, Pair>();
      for (const pair of map.items) {
        const key = isScalar(pair.key) ? pair.key.value : pair;
        const earlier = kept.get(key);
        if (!earlier) {
          kept.set(key, pair);
        } else if (isDeepStrictEqual(valueOf(earlier), valueOf(pair))) {
          keepComments(pair, earlier);
        } else if (isEmpty(earlier.value)) {
          keepComments(earlier, pair);
          kept.set(key, pair);
        } else {
          lossAt = isNode(pair.key) ? (pair.key.range?.[0] ?? 0) : 0;
          return visit.BREAK;
        }
      }
      map.items = [...kept.values()];
      return undefined;
    },
  });
  return lossAt;
}
