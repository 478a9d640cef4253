import { roleOfPool } from './defaults';
import type { ClusterSpec, ExistingMachine, MachineEntry, Pool } from './model';

type Rule = (entry: MachineEntry, machine: ExistingMachine, pool: Pool) => boolean;

const byNumber = new Intl.Collator('en', { numeric: true });

export function generatedName(cluster: string, pool: string, number: number): string {
  return `${cluster}-${pool}-${number}`;
}

/** Whether the entry says more about which machine it is than its host. */
export function hasIdentity(entry: MachineEntry): boolean {
  return (entry.name ?? entry.vmid ?? entry.address ?? entry.mac) !== undefined;
}

/** From the surest sign to the weakest. Each rule is tried on all entries before the next. */
function rulesFor(spec: ClusterSpec): Rule[] {
  const poolNames = new Set(spec.pools.map((pool) => pool.name));
  // An address that a machine of another pool has is more likely a mistake than a move.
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
    // An entry that would change nothing goes before one that would change a name or an address.
    (entry, machine, pool) => !hasIdentity(entry) && askedSameHost(entry, machine, pool),
    askedSameHost,
    (entry, machine, pool) =>
      !isCounted(entry) && !machine.requestedHost && takesAny(entry, machine, pool),
    (entry, machine, pool) => !hasIdentity(entry) && wasPlacedThere(entry, machine, pool),
    wasPlacedThere,
    takesAny,
  ];
}

/** The existing machine that each entry stands for. A machine never changes its role. */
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
 * An entry that names only a host, and has no machine yet, takes one that was migrated there. If
 * that machine is another entry's, the other entry moves on in the same way, or nothing changes.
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

/** Low numbers first, so that the highest are left over. Names that a user chose come last. */
function inKeepingOrder(cluster: string, existing: readonly ExistingMachine[]): ExistingMachine[] {
  const isChosen = ({ name, pool }: ExistingMachine): number =>
    name === generatedName(cluster, pool, Number(name.split('-').at(-1))) ? 0 : 1;
  return existing.toSorted(
    (a, b) => isChosen(a) - isChosen(b) || byNumber.compare(a.name, b.name) || a.vmid - b.vmid,
  );
}
