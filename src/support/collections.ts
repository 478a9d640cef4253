/** Groups items by a key, in the order in which the keys first appear. No group is empty. */
export function groupBy<T, K>(items: Iterable<T>, keyOf: (item: T) => K): Map<K, [T, ...T[]]> {
  const groups = new Map<K, [T, ...T[]]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

export function sumOf<T>(items: readonly T[], valueOf: (item: T) => number): number {
  return items.reduce((sum, item) => sum + valueOf(item), 0);
}

/** Keeps the first item with each key. */
export function uniqueBy<T>(items: readonly T[], keyOf: (item: T) => string): T[] {
  return [...groupBy(items, keyOf).values()].map(([first]) => first);
}

/** The item with the highest scores. Later preferences only break ties between earlier ones. */
export function best<T>(items: T[], preferences: (item: T) => (number | boolean)[]): T | undefined {
  const rated = items.map((item) => ({ item, scores: preferences(item).map(Number) }));
  rated.sort((a, b) => {
    const differences = b.scores.map((score, index) => score - (a.scores[index] ?? 0));
    return differences.find((difference) => difference !== 0) ?? 0;
  });
  return rated[0]?.item;
}
