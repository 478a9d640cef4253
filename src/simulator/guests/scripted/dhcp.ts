import { createHash } from 'node:crypto';
import type { Link, System } from './system';

export const lanGateway = '192.0.2.1';
/** The pool avoids the addresses of the demo's guests and hosts, and those in the example specs. */
const pool = { network: '192.0.2.', first: 226, last: 254, prefix: 24 };

/** A single DHCP server that serves every bridge and VLAN. Leases never expire. */
export class DhcpServer {
  /** While this is false, no client gets an address. */
  isUp = true;
  /** Addresses by client ID. */
  readonly leases = new Map<string, string>();
  private readonly reservations = new Map<string, string>();

  /** Two MACs may reserve the same address, to simulate an address conflict. */
  reserve(mac: string, address: string): void {
    this.reservations.set(mac.toLowerCase(), address);
  }

  /** As on many routers, a reservation applies only if the client's ID is its MAC address. */
  lease(clientId: string): string | undefined {
    if (!this.isUp) return undefined;
    const address = this.reservations.get(clientId) ?? this.leases.get(clientId) ?? this.nextFree();
    if (address) this.leases.set(clientId, address);
    return address;
  }

  private nextFree(): string | undefined {
    const taken = new Set([...this.leases.values(), ...this.reservations.values()]);
    for (let host = pool.first; host <= pool.last; host++) {
      if (!taken.has(pool.network + host)) return pool.network + host;
    }
    return undefined;
  }
}

/** systemd-networkd derives its default client ID from the machine ID and NIC slot, not the MAC. */
export function machineClientId({ files }: System, cardIndex: number): string {
  const machineId = files.readOptional('/etc/machine-id') ?? '';
  return `duid-${createHash('sha1').update(`${machineId}${cardIndex}`).digest('hex')}`;
}

/** Adds the DHCP lease's address, gateway and name server to a link. */
export function withLease(link: Link, { world }: System, clientId: string): Link {
  const address = world.dhcp.lease(clientId);
  if (!address) return link;
  return {
    ...link,
    addresses: [{ address, prefix: pool.prefix }, ...link.addresses],
    gateway: link.gateway ?? address.replace(/\d+$/, '1'),
    nameservers: [...link.nameservers, lanGateway],
  };
}
