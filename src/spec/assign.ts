import { plural } from '../support/format';
import type { Family } from './addresses';
import { Allocator } from './allocate';
import {
  assignIpv6,
  assignNics,
  checkKeptAddresses,
  checkKeptIpv6,
  reserveLostNics,
} from './assignNics';
import { matchEntries } from './match';
import type { ClusterSpec, ExistingMachine, Machine, MachineEntry, Problem } from './model';
import { addressingOf, FAMILIES, familyPath, networkOf } from './networks';
import { inFamily, nodeAddresses } from './nics';
import { error, formatPath } from './problems';

export type AssignedMachine = Machine & { existingName?: string };

export interface Assignment {
  machines: AssignedMachine[];
  /** The existing machines that match no entry in the spec. */
  surplus: ExistingMachine[];
  problems: Problem[];
}

export type LostMachine = Pick<ExistingMachine, 'name' | 'address' | 'mac'> & {
  pool?: string;
  host: string;
  vmids: number[];
};

type Matches = Map<MachineEntry, ExistingMachine>;

export const IDENTITY_WORDS = { name: 'name', address: 'address', mac: 'MAC', vmid: 'VMID' };
export const IDENTITY_KEYS = ['name', 'address', 'mac', 'vmid'] as const;

/**
 * Gives each entry its name, addresses and MAC: from the entry itself, else from its existing
 * machine, else newly allocated. Never reuses a `lost` machine's values, since it may come back.
 */
export function assignMachines(
  spec: ClusterSpec,
  existing: readonly ExistingMachine[],
  lost: readonly LostMachine[] = [],
): Assignment {
  const known = existing.map((machine) => ({ ...machine, mac: machine.mac.toUpperCase() }));
  const matches = matchEntries(spec, known);
  const allocator = new Allocator(spec, [
    ...known,
    ...lost.map((machine) => ({ ...machine, isUnread: true })),
  ]);
  reserveLostNics(spec, lost, allocator);

  const machines = spec.pools.flatMap((pool) =>
    pool.entries.map((entry): AssignedMachine => {
      const match = matches.get(entry);
      const name = entry.name ?? match?.name ?? allocator.name(pool.name);
      const address = entry.address ?? match?.address ?? allocator.address(entry.settings.network);
      const prefix =
        entry.prefix ?? match?.prefix ?? networkOf(spec, entry.settings).addresses?.prefix;
      const ipv6 = assignIpv6(spec, entry.settings, match, allocator);
      const nics = assignNics(spec, { name, entry }, match, allocator);
      return {
        name,
        pool: pool.name,
        role: pool.role,
        ...(address && { address, prefix }),
        ...(ipv6 && { ipv6 }),
        mac: entry.mac ?? match?.mac ?? allocator.mac(name),
        ...(nics.length > 0 && { nics }),
        entry,
        ...(match && { existingName: match.name }),
      };
    }),
  );

  const matched = new Set<ExistingMachine | undefined>(matches.values());
  const surplus = existing.filter((_, index) => !matched.has(known[index]));
  const problems = [
    ...[undefined, ...Object.keys(spec.networks)].flatMap((network) =>
      FAMILIES.flatMap((family) =>
        checkRange(spec, { network, family }, machines, { surplus, lost }),
      ),
    ),
    ...checkKeptAddresses(spec, machines, known),
    ...checkKeptIpv6(spec, machines),
    ...checkLost(machines, lost),
    ...checkTaken(machines, known, matches),
    ...checkApiAddress(spec, known),
  ];
  return { machines, surplus, problems };
}

function checkRange(
  spec: ClusterSpec,
  { network, family }: { network: string | undefined; family: Family },
  machines: Machine[],
  { surplus, lost }: { surplus: ExistingMachine[]; lost: readonly LostMachine[] },
): Problem[] {
  const first = machines.filter(
    ({ entry }) => entry.settings.network === network && (family === 'ipv6' || !entry.address),
  );
  const further = machines.flatMap(({ nics = [] }) =>
    nics.filter((nic) => nic.network === network),
  );
  const held = [...first.map(nodeAddresses), ...further.map(({ addresses }) => addresses)];
  const missing = held.filter((addresses) => !inFamily(addresses, family)).length;
  if (missing === 0 || !addressingOf(networkOf(spec, { network }), family).addresses) return [];
  const wanted = held.length;
  const path = [...familyPath(network, family), 'addresses'];
  const message = [
    `${formatPath(path)} is too small: the range has addresses for ${wanted - missing} of ${plural(wanted, 'machine')}.`,
    `Extend the range by ${missing}.`,
    surplus.length > 0
      ? 'A machine that you remove from the spec keeps its address until it is deleted.'
      : '',
    lost.length > 0
      ? 'The machines of a lost host keep their addresses while Proxmox lists them.'
      : '',
  ];
  return [error(path, message.filter(Boolean).join(' '))];
}

/** An entry cannot use a value that another machine still has, even one about to be deleted. */
function checkTaken(machines: Machine[], existing: ExistingMachine[], matches: Matches): Problem[] {
  return IDENTITY_KEYS.flatMap((key) => {
    const holders = new Map(existing.map((machine) => [machine[key], machine]));
    return machines.flatMap(({ entry }) => {
      const holder = entry[key] === undefined ? undefined : holders.get(entry[key]);
      if (!holder || matches.get(entry)?.[key] === entry[key]) return [];
      const path = [...entry.path, key];
      const message = `${formatPath(path)}: the ${IDENTITY_WORDS[key]} ${entry[key]} belongs to the machine ${holder.name} in pool ${holder.pool}. Choose a different ${IDENTITY_WORDS[key]}, or first remove that machine from the spec and apply.`;
      return [error(path, message)];
    });
  });
}

function checkLost(machines: AssignedMachine[], lost: readonly LostMachine[]): Problem[] {
  const added = machines.filter(({ existingName }) => !existingName);
  return added.flatMap(({ entry }) =>
    IDENTITY_KEYS.flatMap((key) => {
      const holder = lost.find((old) => {
        return key === 'vmid'
          ? old.vmids.includes(entry.vmid ?? 0)
          : entry[key] && old[key] === entry[key];
      });
      if (!holder) return [];
      const path = [...entry.path, key];
      const message = `${formatPath(path)}: the ${IDENTITY_WORDS[key]} ${entry[key]} belongs to a machine on the lost host ${holder.host}. The two machines would conflict if that host came back. Choose a different ${IDENTITY_WORDS[key]}, or omit \`${key}\`.`;
      return error(path, message);
    }),
  );
}

function checkApiAddress({ api }: ClusterSpec, existing: ExistingMachine[]): Problem[] {
  const holder = existing.find((machine) => machine.address === api.address);
  if (!api.address || api.external || !holder) return [];
  const message = `api.address ${api.address} belongs to the machine ${holder.name}. Choose a free address.`;
  return [error(['api', 'address'], message)];
}
