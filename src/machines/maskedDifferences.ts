/** Compares a machine's config with the spec, without showing the secrets of either. */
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
  /** The keys that a machine was given, but that the spec no longer has. */
  former: string[];
}

type Visitor = (value: unknown, place: string[]) => unknown;

/** A `place` has no list indexes, because lists are merged between the spec and the machine. */
function mapScalars(value: unknown, visit: Visitor, names: string[] = []): unknown {
  if (Array.isArray(value)) return value.map((item) => mapScalars(item, visit, names));
  if (!isRawMap(value)) return value === undefined ? value : visit(value, names);
  const entries = Object.entries(value).map(([name, item]) => {
    return [name, mapScalars(item, visit, [...names, name])];
  });
  return Object.fromEntries(entries);
}

/** A place may start with the name of its document, which the spec's key does not have. */
function isPlaceOf(keys: string[], place: string[]): boolean {
  const ends = [place, place.slice(1)].map((names) => `.${formatPath(names)}`);
  return keys.some((key) => ends.some((end) => `.${key.replace(/\[\d+\]/g, '')}`.endsWith(end)));
}

/** `wanted`, with each mask replaced by the value in `has`. A plan does not read masked secrets. */
export function withUnmasked(wanted: unknown, has: unknown): unknown {
  if (wanted === MASKED) return has ?? MASKED;
  if (Array.isArray(wanted) && Array.isArray(has))
    return wanted.map((item, index) => withUnmasked(item, has[index]));
  if (!isRawMap(wanted) || !isRawMap(has)) return wanted;
  const entries = Object.entries(wanted).map(([name, item]) => [
    name,
    withUnmasked(item, has[name]),
  ]);
  return Object.fromEntries(entries);
}

/** `has`, with a mask wherever `wanted` has one. */
function withMasksOf(wanted: unknown, has: unknown): unknown {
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

interface Sides {
  from: unknown;
  to: unknown;
}

const NO_SECRET_KEYS: SecretKeys = { current: [], former: [] };

/** Masks each embedded secret on both sides. Other secrets are not masked yet. */
function comparable(has: unknown, wanted: unknown): Sides {
  const to = replaceSecrets(wanted, [], () => MASKED);
  return { from: withMasksOf(to, has), to };
}

/** Both sides in full, masked so that they are safe to show. */
export function maskedSides(
  has: unknown,
  wanted: unknown,
  { current, former }: SecretKeys = NO_SECRET_KEYS,
): Sides {
  const { from, to } = comparable(has, wanted);
  // A list may hold secrets beside values that the spec has in plain text.
  const written = new Set<string>();
  mapScalars(to, (value, place) => written.add(JSON.stringify([place, value])));
  const hide: Visitor = (value, place) => {
    const mayBeSecret = isPlaceOf(current, place) && !written.has(JSON.stringify([place, value]));
    return mayBeSecret || isPlaceOf(former, place) ? MASKED : value;
  };
  return { from: mask(mapScalars(from, hide)), to: mask(mapScalars(to, hide)) };
}

/** `key` goes before each key of the result. */
export function maskedDifferences(
  has: unknown,
  wanted: unknown,
  key = '',
  secretKeys?: SecretKeys,
): Detail[] {
  const masked = maskedSides(has, wanted, secretKeys);
  const shown = differences(masked.from, masked.to, key);
  const byKey = new Map(shown.map((detail) => [detail.key, detail]));
  const { from, to } = comparable(has, wanted);
  return differences(from, to, key).map(
    (real) => byKey.get(real.key) ?? { key: real.key, from: MASKED, to: CHANGED_SECRET },
  );
}
