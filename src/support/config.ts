import { createHash } from 'node:crypto';
import { Document, visit } from 'yaml';

type Config = Record<string, unknown>;

export function isMap(value: unknown): value is Config {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** `{ $secret: ... }` represents a string, so it is not merged as a map. */
function merges(value: unknown): value is Config {
  return isMap(value) && !Object.hasOwn(value, '$secret');
}

function mergeValues(ours: unknown, theirs: unknown): unknown {
  if (merges(ours) && merges(theirs)) return mergeConfig(ours, theirs);
  if (Array.isArray(ours)) return (ours as unknown[]).concat(theirs ?? []);
  return theirs;
}

/** Merges a user's settings over generated ones. Lists are appended, to keep generated entries. */
export function mergeConfig(ours: Config, theirs: Config): Config {
  const merged = new Map(Object.entries(ours));
  for (const [key, value] of Object.entries(theirs)) {
    merged.set(key, mergeValues(merged.get(key), value));
  }
  return Object.fromEntries(merged);
}

// YAML 1.1 reads some of these as line breaks and rejects the rest. `yaml` does not escape them.
const UNPRINTABLE = /[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g;

/** cloud-init's parser fails on a bare `=` or tab, and misreads a block with leading spaces. */
function needsQuotes(text: string): boolean {
  const hasBareTab = text.includes('\t') && !text.includes('\n');
  return text === '=' || hasBareTab || /^\s/.test(text) || text.search(UNPRINTABLE) >= 0;
}

/** YAML that means the same to 1.1 readers (cloud-init, Kubernetes) and to 1.2 readers. */
export function toYaml(value: unknown): string {
  const document = new Document(value, { compat: 'yaml-1.1', aliasDuplicateObjects: false });
  visit(document, {
    Scalar(_key, scalar) {
      if (typeof scalar.value === 'string' && needsQuotes(scalar.value))
        scalar.type = 'QUOTE_DOUBLE';
    },
  });
  return document
    .toString({ lineWidth: 0, doubleQuotedAsJSON: true })
    .replace(UNPRINTABLE, (character) => {
      return `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
    });
}

function withSortedKeys(_key: string, value: unknown): unknown {
  if (!isMap(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
}

/** A short digest of some settings. It does not depend on the order of their keys. */
export function digestOf(value: unknown): string {
  const text = JSON.stringify(value, withSortedKeys);
  return createHash('sha256').update(text).digest('hex').slice(0, 16);
}
