/** Detects whether a config is still as Slipway wrote it. The digests are a stored format. */
import type { NodeConfig } from '../../distributions/nodeConfigs';
import { isRawMap } from '../../spec/settings';
import { digestOf } from '../../support/config';
import { differences } from '../../support/differences';
import { matchesDigest, saltedDigest } from '../../support/saltedDigest';

// Each guess needs a slow digest computation.
const MOST_GUESSES = 24;

type Values = Record<string, unknown>;

/** Some programs write out empty values, and others omit them. */
export function isEmpty(value: unknown): boolean {
  if (Array.isArray(value) || isRawMap(value)) return Object.keys(value).length === 0;
  return value === undefined || value === null || value === '';
}

function valuesOf(content: unknown, volatileKeys: string[] = []): Values {
  const values = differences(undefined, content).filter(
    ({ key, to }) => !isEmpty(to) && !volatileKeys.includes(key),
  );
  return Object.fromEntries(values.map(({ key, to }) => [key, to]));
}

/** The digests are salted, because configs contain secrets. */
export async function digestsOf(configs: NodeConfig[]): Promise<Record<string, string>> {
  const entries = configs.map(async ({ name, content, volatileKeys }) => {
    return [name, await saltedDigest(digestOf(valuesOf(content, volatileKeys)))] as const;
  });
  return Object.fromEntries(await Promise.all(entries));
}

/** Whether these are the values that Slipway wrote. */
export type Proof = (values: Values) => Promise<boolean> | boolean;

export function proofByDigests(digests: string[]): Proof {
  return async (values) => {
    for (const digest of digests) if (await matchesDigest(digestOf(values), digest)) return true;
    return false;
  };
}

/** For a record that has only the digest of the raw settings. */
export function proofByRawSettings(digest: string, ownKeys: string[]): Proof {
  return (values) => {
    const raw = Object.entries(values).filter(([key]) => !ownKeys.includes(key));
    return digestOf(Object.fromEntries(raw)) === digest;
  };
}

export async function isAsLeft(
  { content, volatileKeys }: NodeConfig,
  proves: Proof,
): Promise<boolean> {
  return proves(valuesOf(content, volatileKeys));
}

function* choices(keys: string[], count: number): Generator<string[]> {
  if (count === 0) yield [];
  for (const [index, key] of count > 0 ? keys.entries() : [])
    for (const rest of choices(keys.slice(index + 1), count - 1)) yield [key, ...rest];
}

/**
 * Finds the manually edited keys of a changed config. A key can differ from `wanted` because of a
 * spec edit or a manual edit, so this reverts keys until a digest matches. Returns an empty list if
 * none matches, and undefined if writing `wanted` would lose nothing.
 */
export async function keysEditedByHand(
  { content, volatileKeys }: NodeConfig,
  wanted: unknown,
  proves: Proof,
): Promise<string[] | undefined> {
  const [has, to] = [valuesOf(content, volatileKeys), valuesOf(wanted, volatileKeys)];
  const differing = Object.keys({ ...has, ...to }).filter(
    (key) => digestOf([has[key]]) !== digestOf([to[key]]),
  );
  if (differing.length === 0) return undefined;
  let guesses = 0;
  for (let count = 1; count <= differing.length; count++) {
    for (const keys of choices(differing, count)) {
      const guess = { ...has, ...Object.fromEntries(keys.map((key) => [key, to[key]])) };
      if (await proves(guess)) return keys.filter(Boolean);
      if (++guesses >= MOST_GUESSES) return [];
    }
  }
  return [];
}
