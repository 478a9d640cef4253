/** The keys in which two configs differ. */
import { isDeepStrictEqual } from 'node:util';
import { isMap } from './config';

/** One key of a change. `from` is absent for a key that is added, and `to` for one that is removed. */
export interface Detail {
  key: string;
  from?: unknown;
  to?: unknown;
}

/** In the place of a value that could not be read. */
export const UNKNOWN = '<unknown>';

/** A name with a dot of its own, such as a label's, is quoted, so that a key reads only one way. */
export function dottedKey(parent: string, name: string): string {
  if (!/^[\w/$-]+$/.test(name)) return `${parent}[${JSON.stringify(name)}]`;
  return parent ? `${parent}.${name}` : name;
}

/** Follows maps down to their values. A list is one value. Mask the secrets of both sides first. */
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
