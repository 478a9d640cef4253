/** OpenSSH's patterns, in which `*` and `?` are wildcards. */
function matchesPattern(name: string, pattern: string): boolean {
  const escaped = pattern.replace(/[.+^${}()|[\]\\]/g, '\\$&');
  return new RegExp(`^${escaped.replaceAll('?', '.').replace(/\*+/g, '.*')}$`).test(name);
}

/** One of the patterns must match, and none of those that start with `!`. */
export function matchesPatterns(name: string, patterns: string[]): boolean {
  const hits = patterns.filter((pattern) => matchesPattern(name, pattern.replace(/^!/, '')));
  return hits.length > 0 && !hits.some((pattern) => pattern.startsWith('!'));
}
