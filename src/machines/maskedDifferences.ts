/** Compares what a machine has with what the spec asks for, and shows no secret of either. */
import { formatPath } from '../spec/problems';
import { replaceSecrets } from '../spec/secrets';
import { isRawMap } from '../spec/settings';
import { differences, type Detail } from '../support/differences';
import { mask } from './mask';
import { MASKED } from './system';

export const CHANGED_SECRET = '<changed secret>';

/** The spec's keys of embedded secrets, as `formatPath` writes them. */
export interface SecretKeys {
  current: string[];
  /** Those that a machine was given, and that the spec no longer has. */
  former: string[];
}

type Visitor = (value: unknown, place: string) => unknown;

/** A place has no indexes, since lists are merged on their way from the spec to a machine. */
function mapScalars(value: unknown, visit: Visitor, names: string[] = []): unknown {
  if (Array.isArray(value)) return value.map((item) => mapScalars(item, visit, names));
  if (!isRawMap(value)) return value === undefined ? value : visit(value, formatPath(names));
  const entries = Object.entries(value).map(([name, item]) => {
    return [name, mapScalars(item, visit, [...names, name])];
  });
  return Object.fromEntries(entries);
}

function isPlaceOf(keys: string[], place: string): boolean {
  return keys.some((key) => `.${key.replace(/\[\d+\]/g, '')}`.endsWith(`.${place}`));
}

/** `has`, with a mask wherever `wanted` has one. A plan does not know what is behind those. */
export function withMasksOf(wanted: unknown, has: unknown): unknown {
  if (wanted === MASKED && has !== undefined) return MASKED;
  if (Array.isArray(wanted) && Array.isArray(has))
    return has.map((item, index) => withMasksOf(wanted[index], item));
  if (!isRawMap(wanted) || !isRawMap(has)) return has;
  const entries = Object.entries(has).map(([name, item]) => [
    name,
    withMasksOf(wanted[name], item),
  ]);
  return Object.fromEntries(entries);
}

/** `key` goes before each key of the result. */
export function maskedDifferences(
  has: unknown,
  wanted: unknown,
  key = '',
  { current, former }: SecretKeys = { current: [], former: [] },
): Detail[] {
  const to = replaceSecrets(wanted, [], () => MASKED);
  const from = withMasksOf(to, has);
  // A list may hold secrets beside values that the spec has in plain text.
  const written = new Set<string>();
  mapScalars(to, (value, place) => written.add(JSON.stringify([place, value])));
  const hide: Visitor = (value, place) => {
    const mayBeSecret = isPlaceOf(current, place) && !written.has(JSON.stringify([place, value]));
    return mayBeSecret || isPlaceOf(former, place) ? MASKED : value;
  };
  const shown = differences(mask(mapScalars(from, hide)), mask(mapScalars(to, hide)), key);
  const byKey = new Map(shown.map((detail) => [detail.key, detail]));
  return differences(from, to, key).map(
    (real) => byKey.get(real.key) ?? { key: real.key, from: MASKED, to: CHANGED_SECRET },
  );
}
