import type { ClusterSpec, MachineEntry, Problem, Role, SpecPath } from '../model';
import type { WrittenPool } from '../pools';
import type { ClusterFile } from '../read';
import type { AllRules, SpecRules } from '../rules';

/** The paths that could not be read. A check that depends on such a value reports nothing. */
export class Failures {
  private readonly exact = new Set<string>();
  private readonly containing = new Set<string>();

  constructor(paths: readonly SpecPath[]) {
    for (const path of paths) {
      this.exact.add(JSON.stringify(path));
      for (const prefix of prefixesOf(path)) this.containing.add(prefix);
    }
  }

  /** Whether reading failed at, below or above any of these paths. */
  touch(...paths: SpecPath[]): boolean {
    if (this.exact.size === 0) return false;
    return paths.some(
      (path) =>
        this.containing.has(JSON.stringify(path)) ||
        prefixesOf(path).some((prefix) => this.exact.has(prefix)),
    );
  }
}

function prefixesOf(path: SpecPath): string[] {
  return path.map((_, index) => JSON.stringify(path.slice(0, index + 1)));
}

export interface CheckContext {
  file: ClusterFile;
  pools: WrittenPool[];
  spec: ClusterSpec;
  failures: Failures;
  /** The rules of the chosen distribution. */
  rules: SpecRules;
  all: AllRules;
}

export type Check = (context: CheckContext) => Iterable<Problem>;

export function entriesOf(spec: ClusterSpec, ...roles: Role[]): MachineEntry[] {
  return spec.pools
    .filter((pool) => roles.length === 0 || roles.includes(pool.role))
    .flatMap((pool) => pool.entries);
}

/** Yields each item that has a duplicate key, paired with another item that has the same key. */
export function* clashes<T>(items: Iterable<T>, keyOf: (item: T) => unknown): Generator<[T, T]> {
  const firsts = new Map<unknown, T>();
  const reported = new Set<T>();
  for (const item of items) {
    const key = keyOf(item);
    const first = firsts.get(key);
    if (key === undefined) continue;
    if (first === undefined) {
      firsts.set(key, item);
      continue;
    }
    if (!reported.has(first)) yield [first, item];
    reported.add(first);
    yield [item, first];
  }
}
