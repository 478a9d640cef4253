import { createHash } from 'node:crypto';
import { addressToNumber, isSubnetEdge, numberToAddress } from './addresses';
import { generatedName } from './match';
import type { ClusterSpec, ExistingMachine } from './model';

/** DHCP reservations rest on this, so the derivation must never change. */
export function derivedMac(cluster: string, machine: string, attempt = 0): string {
  const hash = createHash('sha256').update(`${cluster}/${machine}/${attempt}`);
  // 02 marks a unicast address that no maker gave out.
  return `02${hash.digest('hex').slice(0, 10).replace(/../g, ':$&')}`.toUpperCase();
}

/** Hands out names, addresses and MACs that neither the spec nor an existing machine has. */
export class Allocator {
  private readonly names = new Set<string | undefined>();
  private readonly macs = new Set<string | undefined>();
  private readonly addresses: Set<string | undefined>;
  private readonly lastNumbers = new Map<string, number>();
  private nextAddress: number;
  /** A machine whose address is unknown most likely has one of the lowest that seem free. */
  private readonly direction: 1 | -1;

  constructor(
    private readonly spec: ClusterSpec,
    existing: readonly Pick<ExistingMachine, 'name' | 'address' | 'mac'>[],
  ) {
    const { gateway, dns, addresses, dhcp } = spec.network;
    const joined = spec.join && new URL(spec.join.server).hostname;
    this.addresses = new Set([gateway, spec.api.address, joined, ...dns]);
    this.direction = !dhcp && existing.some(({ address }) => !address) ? -1 : 1;
    const start = this.direction > 0 ? addresses?.first : addresses?.last;
    this.nextAddress = start ? addressToNumber(start) : 0;
    for (const holder of [...existing, ...spec.pools.flatMap((pool) => pool.entries)]) {
      this.names.add(holder.name);
      this.macs.add(holder.mac);
      this.addresses.add(holder.address);
    }
  }

  name(pool: string): string {
    for (let number = (this.lastNumbers.get(pool) ?? 0) + 1; ; number++) {
      const name = generatedName(this.spec.name, pool, number);
      if (this.names.has(name)) continue;
      this.lastNumbers.set(pool, number);
      return name;
    }
  }

  /** Undefined when there is no range, or it is used up. */
  address(): string | undefined {
    const range = this.spec.network.addresses;
    if (!range) return undefined;
    const [first, last] = [addressToNumber(range.first), addressToNumber(range.last)];
    while (first <= this.nextAddress && this.nextAddress <= last) {
      const address = numberToAddress(this.nextAddress);
      this.nextAddress += this.direction;
      if (!this.addresses.has(address) && !isSubnetEdge(address, range.prefix)) return address;
    }
    return undefined;
  }

  mac(machine: string): string {
    for (let attempt = 0; ; attempt++) {
      const mac = derivedMac(this.spec.name, machine, attempt);
      if (this.macs.has(mac)) continue;
      this.macs.add(mac);
      return mac;
    }
  }
}
