import { createHash } from 'node:crypto';
import { eachAddress, isSubnetEdge, type Family } from './addresses';
import { generatedName } from './match';
import type { AddressRange, ClusterSpec, ExistingMachine } from './model';
import { addressingOf, allAddressing, allSubnets, networkOf, rangesOf } from './networks';
import { allAddresses } from './nics';

/** DHCP reservations depend on this MAC, so the derivation must never change. */
export function derivedMac(cluster: string, machine: string, attempt = 0): string {
  const hash = createHash('sha256').update(`${cluster}/${machine}/${attempt}`);
  // The prefix 02 marks a locally administered unicast address.
  return `02${hash.digest('hex').slice(0, 10).replace(/../g, ':$&')}`.toUpperCase();
}

/** The addresses of a range, or of a list of ranges, in allocation order. */
function* candidates(range: AddressRange, fromTop: boolean): Generator<string> {
  const blocks = rangesOf(range);
  for (const block of fromTop ? blocks.toReversed() : blocks) {
    for (const address of eachAddress(block, fromTop))
      if (!isSubnetEdge(address, range.prefix)) yield address;
  }
}

type Holder = Pick<ExistingMachine, 'name' | 'address' | 'ipv6' | 'mac' | 'nics' | 'isUnread'>;

/** Allocates names, addresses and MACs that neither the spec nor an existing machine uses. */
export class Allocator {
  private readonly names = new Set<string | undefined>();
  private readonly macs = new Set<string | undefined>();
  private readonly addresses: Set<string | undefined>;
  private readonly lastNumbers = new Map<string, number>();
  /** Keyed by network, IP family and direction. */
  private readonly remaining = new Map<string, Iterator<string, void>>();
  /** An unknown address is probably among the lowest that look free, so allocate from the top. */
  private readonly lacksFirstAddress: boolean;
  private readonly lacksNics: boolean;

  constructor(
    private readonly spec: ClusterSpec,
    existing: readonly Holder[],
  ) {
    const joined = spec.join && new URL(spec.join.server).hostname;
    const gateways = allAddressing(spec).map(({ gateway }) => gateway);
    const servers = allSubnets(spec).flatMap(({ dns }) => dns);
    const held = existing.flatMap(allAddresses);
    this.addresses = new Set([spec.api.address, joined, ...gateways, ...servers, ...held]);
    this.lacksFirstAddress = !spec.network.dhcp && existing.some(({ address }) => !address);
    this.lacksNics = existing.some(({ isUnread }) => isUnread);
    for (const holder of [...existing, ...spec.pools.flatMap((pool) => pool.entries)]) {
      this.names.add(holder.name);
      this.macs.add(holder.mac);
      this.addresses.add(holder.address);
    }
    for (const { mac } of existing.flatMap(({ nics = [] }) => nics)) this.macs.add(mac);
  }

  name(pool: string): string {
    for (let number = (this.lastNumbers.get(pool) ?? 0) + 1; ; number++) {
      const name = generatedName(this.spec.name, pool, number);
      if (this.names.has(name)) continue;
      this.lastNumbers.set(pool, number);
      return name;
    }
  }

  /** Undefined when the network has no range, or the range is exhausted. */
  address(network: string | undefined, family: Family = 'ipv4'): string | undefined {
    // For a machine whose record is unreadable, at most its first IPv4 address is known.
    const mayBeUnknown = network !== undefined || family === 'ipv6';
    return this.take(network, family, this.lacksFirstAddress || (mayBeUnknown && this.lacksNics));
  }

  /** Reserves the lowest free address in place of an address that could not be read. */
  likelyAddress(network: string | undefined, family: Family): string | undefined {
    return this.take(network, family, false);
  }

  private take(network: string | undefined, family: Family, fromTop: boolean): string | undefined {
    const range = addressingOf(networkOf(this.spec, { network }), family).addresses;
    if (!range) return undefined;
    const key = JSON.stringify([network, family, fromTop]);
    const remaining = this.remaining.get(key) ?? candidates(range, fromTop);
    this.remaining.set(key, remaining);
    for (let next = remaining.next(); !next.done; next = remaining.next()) {
      if (this.addresses.has(next.value)) continue;
      this.addresses.add(next.value);
      return next.value;
    }
    return undefined;
  }

  /** `nic` is the machine's name, or `machine/network` for an additional NIC. */
  mac(nic: string): string {
    for (let attempt = 0; ; attempt++) {
      const mac = derivedMac(this.spec.name, nic, attempt);
      if (this.macs.has(mac)) continue;
      this.macs.add(mac);
      return mac;
    }
  }
}
