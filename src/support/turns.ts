import { setImmediate as nextTurn } from 'node:timers/promises';

const ITEMS_IN_A_TURN = 500;

/** Like `map`, but yields to the event loop so that a long list does not block other extensions. */
export async function mapInTurns<T, R>(items: readonly T[], convert: (item: T) => R): Promise<R[]> {
  const results: R[] = [];
  for (let start = 0; start < items.length; start += ITEMS_IN_A_TURN) {
    if (items.length > ITEMS_IN_A_TURN) await nextTurn();
    results.push(...items.slice(start, start + ITEMS_IN_A_TURN).map(convert));
  }
  return results;
}
