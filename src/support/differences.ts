/** Finds the keys that differ between two configs. */
import { isDeepStrictEqual } from 'node:util';
import { isMap } from './config';

/** One changed key. `from` is absent for an added key, and `to` is absent for a removed key. */
export interface Detail {
  key: string;
  from?: unknown;
  to?: unknown;
}

/** The placeholder for a value that could not be read. */
export const UNKNOWN = '<unknown>';

/** Quotes a name that contains a dot, such as a label's, so that the key is unambiguous. */
export function dottedKey(parent: string, name: string): string {
  if (!/^[\w/$-]+$/.test(name)) return `${parent}[${JSON.stringify(name)}]`;
  return parent ? `${parent}.${name}` : name;
}

/** Recurses into maps, and compares a list as one value. Mask secrets on both sides first. */
export function differences(from: unknown, to: unknown, key = ''): Detail[] {
  const [before, after] = [from ?? {}, to ?? {}];
  if (isMap(before) && isMap(after)) {
    const [had, has] = [new Map(Object.entries(before)), new Map(Object.entries(after))];
    const names = [...new Set([...had.keys(), ...has.keys()])];
    if (names.length > 0)
      return names.flatMap((name) =>
        differences(had.get(name), has.get(name), dottedKey(key, name)),
      );
  }
  if (isDeepStrictEqual(from, to)) return [];
  return [{ key, ...(from === undefined ? {} : { from }), ...(to === undefined ? {} : { to }) }];
}
