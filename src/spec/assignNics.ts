/** Assigns additional NICs and IPv6 addresses, and checks that existing addresses still fit. */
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
  /** The NIC's current addresses, with their prefixes. */
  has?: string[];
  isUnread?: boolean;
}

/** Includes the prefix. Undefined if the network lacks that IP family or has no free address. */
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

/** Assigns the IPv6 address of the first NIC. */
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

/** A NIC keeps its index, MAC and address when other entries are added to `nics`. */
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

/** A lost machine's record is unreadable, so infer its NICs from its pool. */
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

/** A machine keeps its address even when replaced, so it cannot move to another network. */
export function checkKeptAddresses(
  spec: ClusterSpec,
  machines: Machine[],
  existing: readonly ExistingMachine[],
): Problem[] {
  // If no machine is in the subnet, the spec is for another cluster. Another check reports that.
  const usesOwnNetwork =
    !spec.network.dhcp &&
    existing.some(({ address }) => address && isInSubnet(address, spec.network.addresses));
  return machines.flatMap(({ name, address, prefix, entry }) => {
    const { network } = entry.settings;
    const range = network ? subnetCalled(spec, network)?.addresses : spec.network.addresses;
    if (!range || !address || entry.address || (!network && !usesOwnNetwork)) return [];
    if (isInSubnet(address, { ...range, prefix: Math.min(range.prefix, prefix ?? 32) })) return [];
    const message = `${name} has the address ${address}, which is not in the subnet of ${formatPath(networkPath(network))}. Revert the change to the machine's network, or add a pool on the new network and remove this pool.`;
    return [error(entry.origins.network ?? entry.path, message)];
  });
}

/** Like `checkKeptAddresses`, for IPv6 addresses. */
export function checkKeptIpv6(spec: ClusterSpec, machines: Machine[]): Problem[] {
  return machines.flatMap(({ name, ipv6, entry }) => {
    const range = networkOf(spec, entry.settings).ipv6?.addresses;
    if (!ipv6 || !range || isInSubnet(withoutPrefix(ipv6), range)) return [];
    const path = [...familyPath(entry.settings.network, 'ipv6'), 'addresses'];
    const message = `${name} has the address ${ipv6}, which is not in the subnet of ${formatPath(path)}. Revert the change to that subnet, or back up the cluster, destroy it and restore it in the new subnet.`;
    return [error(path, message)];
  });
}
