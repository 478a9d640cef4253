/** A machine's NICs and addresses, in one format for the first NIC and the additional NICs. */
import { familyOf, withoutPrefix, type Family } from './addresses';
import type { Machine, Network, Nic } from './model';

export interface MachineNic extends Omit<Nic, 'network'> {
  /** Only the first NIC has default routes, and only it may get its IPv4 address by DHCP. */
  gateways?: string[];
  dhcp?: boolean;
}

/** A machine of the spec, or its record. */
export type Addressed = Pick<Machine, 'address' | 'prefix' | 'ipv6' | 'nics'>;

/** What a machine's first NIC is connected to. */
export type FirstNetwork = Pick<Network, 'bridge'> &
  Partial<Pick<Network, 'vlan' | 'mtu' | 'dhcp' | 'gateway' | 'ipv6'>>;

export function nicsOf(machine: Addressed & { mac: string }, network: FirstNetwork): MachineNic[] {
  const { address, prefix, ipv6, mac, nics = [] } = machine;
  const { bridge, vlan, mtu, dhcp } = network;
  const addresses = [dhcp ? undefined : `${address}/${prefix}`, ipv6];
  const gateways = [dhcp ? undefined : network.gateway, ipv6 && network.ipv6?.gateway];
  const addressing = {
    addresses: addresses.filter((one) => one !== undefined),
    gateways: gateways.filter((one) => one !== undefined),
    dhcp,
  };
  return [{ index: 0, mac, bridge, vlan, mtu, ...addressing }, ...nics];
}

/** The first NIC's addresses, which Kubernetes uses for the node. IPv4 is first. */
export function nodeAddresses({ address, ipv6 }: Addressed): string[] {
  return [address, ipv6].flatMap((one) => (one ? withoutPrefix(one) : []));
}

export function furtherAddresses({ nics = [] }: Pick<Addressed, 'nics'>): string[] {
  return nics.flatMap(({ addresses }) => addresses.map(withoutPrefix));
}

/** The IPv4 and IPv6 addresses of all NICs, without prefixes. */
export function allAddresses(machine: Addressed): string[] {
  return [...nodeAddresses(machine), ...furtherAddresses(machine)];
}

export function inFamily(addresses: string[] | undefined, family: Family): string | undefined {
  return addresses?.find((address) => familyOf(address) === family);
}
