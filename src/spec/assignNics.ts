/** The further NICs and the IPv6 addresses of machines, and the network that each machine's own address is in. */
import { overlaps, subnetOf, withoutPrefix, type Family } from './addresses';
import type { Allocator } from './allocate';
import type {
  AddressRange,
  ClusterSpec,
  ExistingMachine,
  Machine,
  MachineSettings,
  Nic,
  Problem,
} from './model';
import {
  addressingOf,
  FAMILIES,
  familyPath,
  networkOf,
  networkPath,
  subnetCalled,
} from './networks';
import { error, formatPath } from './problems';

export function isInSubnet(address: string, range: AddressRange | undefined): boolean {
  return range !== undefined && overlaps(subnetOf(range.first, range.prefix), address);
}

interface Wanted {
  network: string | undefined;
  family: Family;
  /** The addresses that the NIC has, with their prefixes. */
  has?: string[];
  isUnread?: boolean;
}

/** With its prefix. Undefined when the network lacks that family, or its range is used up. */
function assignAddress(
  spec: ClusterSpec,
  { network, family, has = [], isUnread }: Wanted,
  allocator: Allocator,
): string | undefined {
  const range = addressingOf(networkOf(spec, { network }), family).addresses;
  const address =
    has.map(withoutPrefix).find((one) => isInSubnet(one, range)) ??
    (isUnread ? allocator.likelyAddress(network, family) : allocator.address(network, family));
  return address && `${address}/${range?.prefix}`;
}

/** For the first NIC. */
export function assignIpv6(
  spec: ClusterSpec,
  { network }: Pick<MachineSettings, 'network'>,
  match: ExistingMachine | undefined,
  allocator: Allocator,
): string | undefined {
  if (!networkOf(spec, { network }).ipv6) return undefined;
  const wanted: Wanted = { network, family: 'ipv6', isUnread: match?.isUnread };
  return match?.ipv6 ?? assignAddress(spec, wanted, allocator);
}

/** A NIC keeps its place, its MAC and its address, whatever is added to `nics` around it. */
export function assignNics(
  spec: ClusterSpec,
  { name, entry }: Pick<Machine, 'name' | 'entry'>,
  match: ExistingMachine | undefined,
  allocator: Allocator,
): Nic[] {
  const wanted = entry.settings.nics.filter((network) => subnetCalled(spec, network));
  const kept = (match?.nics ?? []).filter(({ network }) => wanted.includes(network));
  let highest = Math.max(0, ...kept.map(({ index }) => index));
  const nics = wanted.map((network): Nic => {
    const { bridge, vlan, mtu } = networkOf(spec, { network });
    const own = kept.find((nic) => nic.network === network);
    const known = { network, has: own?.addresses, isUnread: match?.isUnread };
    const addresses = FAMILIES.flatMap(
      (family) => assignAddress(spec, { ...known, family }, allocator) ?? [],
    );
    const mac = own?.mac ?? allocator.mac(`${name}/${network}`);
    return { network, index: own?.index ?? ++highest, mac, bridge, vlan, mtu, addresses };
  });
  return nics.sort((a, b) => a.index - b.index);
}

/** The record of a lost machine cannot be read, so its pool tells which NICs it has. */
export function reserveLostNics(
  { pools }: ClusterSpec,
  lost: readonly { pool?: string }[],
  allocator: Allocator,
): void {
  for (const { pool } of lost) {
    const entries = pools.find(({ name }) => name === pool)?.entries ?? [];
    const networks = new Set(entries.flatMap(({ settings }) => settings.nics));
    for (const network of networks)
      for (const family of FAMILIES) allocator.likelyAddress(network, family);
    allocator.likelyAddress(entries[0]?.settings.network, 'ipv6');
  }
}

/** A machine keeps its address, even when it is replaced, so it cannot follow its pool to another network. */
export function checkKeptAddresses(
  spec: ClusterSpec,
  machines: Machine[],
  existing: readonly ExistingMachine[],
): Problem[] {
  // If none is there, the spec is that of another cluster, which has a message of its own.
  const usesOwnNetwork =
    !spec.network.dhcp &&
    existing.some(({ address }) => address && isInSubnet(address, spec.network.addresses));
  return machines.flatMap(({ name, address, prefix, entry }) => {
    const { network } = entry.settings;
    const range = network ? subnetCalled(spec, network)?.addresses : spec.network.addresses;
    if (!range || !address || entry.address || (!network && !usesOwnNetwork)) return [];
    if (isInSubnet(address, { ...range, prefix: Math.min(range.prefix, prefix ?? 32) })) return [];
    const message = `${name} has the address ${address}, which is not in the subnet of ${formatPath(networkPath(network))}. Put the machine's network back, or add a pool on the new one and remove this one.`;
    return [error(entry.origins.network ?? entry.path, message)];
  });
}

/** The same holds for its IPv6 address. */
export function checkKeptIpv6(spec: ClusterSpec, machines: Machine[]): Problem[] {
  return machines.flatMap(({ name, ipv6, entry }) => {
    const range = networkOf(spec, entry.settings).ipv6?.addresses;
    if (!ipv6 || !range || isInSubnet(withoutPrefix(ipv6), range)) return [];
    const path = [...familyPath(entry.settings.network, 'ipv6'), 'addresses'];
    const message = `${name} has the address ${ipv6}, which is not in the subnet of ${formatPath(path)}. Put that back, or back up the cluster, destroy it and restore it in the new subnet.`;
    return [error(path, message)];
  });
}
