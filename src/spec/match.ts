import { roleOfPool } from './defaults';
import type { ClusterSpec, ExistingMachine, MachineEntry, Pool } from './model';

type Rule = (entry: MachineEntry, machine: ExistingMachine, pool: Pool) => boolean;

const byNumber = new Intl.Collator('en', { numeric: true });

export function generatedName(cluster: string, pool: string, number: number): string {
  return `${cluster}-${pool}-${number}`;
}

/** Whether the entry identifies its machine by something other than its host. */
export function hasIdentity(entry: MachineEntry): boolean {
  return (entry.name ?? entry.vmid ?? entry.address ?? entry.mac) !== undefined;
}

/** Ordered from most to least reliable. Each rule is tried on all entries before the next rule. */
function rulesFor(spec: ClusterSpec): Rule[] {
  const poolNames = new Set(spec.pools.map((pool) => pool.name));
  // If a machine in another pool has this address, that is more likely a mistake than a move.
  const mayMove: Rule = (_, machine, pool) =>
    machine.pool === pool.name || !poolNames.has(machine.pool);
  const askedSameHost: Rule = (entry, machine, pool) =>
    machine.pool === pool.name && entry.host !== undefined && entry.host === machine.requestedHost;
  const wasPlacedThere: Rule = (entry, machine, pool) =>
    machine.pool === pool.name &&
    !machine.requestedHost &&
    !!entry.host &&
    entry.host === machine.host;
  const takesAny: Rule = (entry, machine, pool) =>
    machine.pool === pool.name && !entry.host && !hasIdentity(entry);
  const isCounted = (entry: MachineEntry): boolean => entry.path.at(-1) === 'count';

  return [
    (entry, machine) => entry.name === machine.name,
    (entry, machine) => entry.vmid === machine.vmid,
    (entry, machine, pool) =>
      !!entry.address && entry.address === machine.address && mayMove(entry, machine, pool),
    (entry, machine, pool) => entry.mac === machine.mac && mayMove(entry, machine, pool),
    // Prefer an entry that changes nothing over an entry that would change a name or an address.
    (entry, machine, pool) => !hasIdentity(entry) && askedSameHost(entry, machine, pool),
    askedSameHost,
    (entry, machine, pool) =>
      !isCounted(entry) && !machine.requestedHost && takesAny(entry, machine, pool),
    (entry, machine, pool) => !hasIdentity(entry) && wasPlacedThere(entry, machine, pool),
    wasPlacedThere,
    takesAny,
  ];
}

/** Matches each entry to an existing machine. A machine never changes its role. */
export function matchEntries(
  spec: ClusterSpec,
  existing: readonly ExistingMachine[],
): Map<MachineEntry, ExistingMachine> {
  const free = inKeepingOrder(spec.name, existing).map((machine) => ({
    machine,
    role: roleOfPool(machine.pool),
  }));
  const matches = new Map<MachineEntry, ExistingMachine>();
  for (const rule of rulesFor(spec)) {
    for (const pool of spec.pools) {
      for (const entry of pool.entries.filter((candidate) => !matches.has(candidate))) {
        const found = free.find(
          ({ machine, role }) => role === pool.role && rule(entry, machine, pool),
        );
        if (!found) continue;
        matches.set(entry, found.machine);
        free.splice(free.indexOf(found), 1);
      }
    }
  }
  const unmatched = free.map(({ machine }) => machine);
  for (const pool of spec.pools) followMigrations(pool, matches, unmatched);
  return matches;
}

/**
 * Matches an unmatched entry that names only a host to a machine that was migrated to that host. If
 * another entry has that machine, it must find a new match the same way, or nothing changes.
 */
function followMigrations(
  pool: Pool,
  matches: Map<MachineEntry, ExistingMachine>,
  unmatched: ExistingMachine[],
): void {
  const entries = pool.entries.filter((entry) => entry.host && !hasIdentity(entry));
  const machines = [
    ...unmatched.filter((machine) => machine.pool === pool.name),
    ...entries.flatMap((entry) => matches.get(entry) ?? []),
  ];
  const give = (entry: MachineEntry, tried: Set<ExistingMachine>): boolean =>
    machines.some((machine) => {
      if (tried.has(machine) || ![machine.host, machine.requestedHost].includes(entry.host))
        return false;
      tried.add(machine);
      const holder = entries.find((other) => matches.get(other) === machine);
      if (holder && !give(holder, tried)) return false;
      matches.set(entry, machine);
      return true;
    });
  for (const entry of entries.filter((candidate) => !matches.has(candidate)))
    give(entry, new Set());
}

/** Sorts by number, so that the highest are removed first. Names that a user chose come last. */
function inKeepingOrder(cluster: string, existing: readonly ExistingMachine[]): ExistingMachine[] {
  const isChosen = ({ name, pool }: ExistingMachine): number =>
    name === generatedName(cluster, pool, Number(name.split('-').at(-1))) ? 0 : 1;
  return existing.toSorted(
    (a, b) => isChosen(a) - isChosen(b) || byNumber.compare(a.name, b.name) || a.vmid - b.vmid,
  );
}
