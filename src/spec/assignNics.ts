/** The further NICs of machines, and the network that each machine's own address is in. */
import { overlaps, subnetOf } from './addresses';
import type { Allocator } from './allocate';
import type { AddressRange, ClusterSpec, ExistingMachine, Machine, Nic, Problem } from './model';
import { networkOf, networkPath, nicAddresses, subnetCalled } from './networks';
import { error, formatPath } from './problems';

export function isInSubnet(address: string, range: AddressRange | undefined): boolean {
  return range !== undefined && overlaps(subnetOf(range.first, range.prefix), address);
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
    const { bridge, vlan, mtu, addresses: range } = networkOf(spec, { network });
    const own = kept.find((nic) => nic.network === network);
    const address =
      nicAddresses({ nics: own && [own] }).find((one) => isInSubnet(one, range)) ??
      (match?.isUnread ? allocator.likelyAddress(network) : allocator.address(network));
    const addresses = address ? [`${address}/${range?.prefix}`] : [];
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
    for (const network of networks) allocator.likelyAddress(network);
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
