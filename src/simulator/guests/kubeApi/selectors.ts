import { ApiError } from './messages';

type Labels = Record<string, string>;

function requirement(text: string): (labels: Labels) => boolean {
  const [, key, one, several] = /^([\w./-]+)(?:==?([\w.-]*)| in \(([\w., -]+)\))$/.exec(text) ?? [];
  if (!key) throw new ApiError(400, `the selector "${text}" is wrong, or not simulated`);
  const allowed = (one ?? several ?? '').split(',').map((value) => value.trim());
  return (labels) => key in labels && allowed.includes(labels[key] ?? '');
}

/** Supports `key=value` and `key in (a,b)`. */
export function labelSelector(text: string | null): (labels: Labels | undefined) => boolean {
  const requirements = text ? text.split(/,(?![^(]*\))/).map(requirement) : [];
  return (labels = {}) => requirements.every((isMet) => isMet(labels));
}
