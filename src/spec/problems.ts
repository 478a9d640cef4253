import { distance } from 'fastest-levenshtein';
import { maskUrls } from '../support/urls';
import type { Problem, Span, SpecPath } from './model';

const MAX_KEY_LENGTH = 80;

export function error(path: SpecPath, message: string, suggestion?: string): Problem {
  const fix = suggestion !== undefined && { suggestion };
  return { severity: 'error', code: 'spec', message: maskUrls(message), path, ...fix };
}

export function warning(path: SpecPath, message: string, suggestion?: string): Problem {
  return { ...error(path, message, suggestion), severity: 'warning' };
}

export function inFileOrder<S extends Span>(spans: S[]): S[] {
  const byFile = (a: Span, b: Span): number => (a.file ?? '').localeCompare(b.file ?? '');
  return spans.toSorted((a, b) => byFile(a, b) || a.line - b.line || a.column - b.column);
}

/** Formats a path, such as `workers.general.hosts[1]`. */
export function formatPath(path: SpecPath): string {
  const parts = path.map((part, index) =>
    typeof part === 'number' ? `[${part}]` : `${index === 0 ? '' : '.'}${formatKey(part)}`,
  );
  return parts.join('');
}

/** Masks control characters. Keeps only the first word, as a mistyped key may contain a secret. */
function formatKey(key: string): string {
  const [word = ''] = key
    .trimStart()
    .slice(0, MAX_KEY_LENGTH)
    .split(/[\s=]|:(?!\d+$)/, 1);
  return `${word.replace(/\p{C}/gu, '?')}${word === key ? '' : '…'}`;
}

/** The candidate that `text` is most likely a typo of. */
export function closest(text: string, candidates: Iterable<string>): string | undefined {
  if (text.length > MAX_KEY_LENGTH) return undefined;
  const typed = simplify(text);
  let best: string | undefined;
  let bestDistance = Math.max(1, Math.floor(typed.length / 3)) + 1;
  for (const candidate of candidates) {
    const apart = slipDistance(typed, simplify(candidate));
    if (apart < bestDistance) [best, bestDistance] = [candidate, apart];
  }
  return best;
}

function simplify(text: string): string {
  return text.toLowerCase().replace(/[-_\s]/g, '');
}

/** Counts two swapped letters as one typo, whereas edit distance counts two. */
function slipDistance(typed: string, candidate: string): number {
  const edits = distance(typed, candidate);
  const sorted = (text: string): string => [...text].sort().join('');
  return edits === 2 && sorted(typed) === sorted(candidate) ? 1 : edits;
}

export function didYouMean(suggestion: string): string {
  return `Did you mean "${suggestion}"?`;
}
