import ipaddr from 'ipaddr.js';

/** The addresses from `first` to `last`, both included, as numbers. */
export interface Block {
  first: number;
  last: number;
}

/** Four decimal parts. Leading zeros are refused, since programs disagree on what they mean. */
export function isIpv4(text: string): boolean {
  return ipaddr.IPv4.isValidFourPartDecimal(text);
}

/** False for loopback, multicast and the like, which no machine on a network can have. */
export function isHostAddress(address: string): boolean {
  const range = ipaddr.IPv4.parse(address).range();
  return !['unspecified', 'broadcast', 'multicast', 'loopback'].includes(range);
}

export function addressToNumber(address: string): number {
  return ipaddr.IPv4.parse(address).octets.reduce((sum, octet) => sum * 256 + octet, 0);
}

export function numberToAddress(value: number): string {
  return new ipaddr.IPv4([24, 16, 8, 0].map((shift) => (value >>> shift) & 0xff)).toString();
}

/** `subnetOf('192.0.2.50', 24)` is `192.0.2.0/24`. */
export function subnetOf(address: string, prefix: number): string {
  return `${ipaddr.IPv4.networkAddressFromCIDR(`${address}/${prefix}`).toString()}/${prefix}`;
}

/** Takes one address, a CIDR, or `first-last`. */
export function blockOf(text: string): Block {
  if (text.includes('/')) {
    return {
      first: addressToNumber(ipaddr.IPv4.networkAddressFromCIDR(text).toString()),
      last: addressToNumber(ipaddr.IPv4.broadcastAddressFromCIDR(text).toString()),
    };
  }
  const [first = text, last = first] = text.split('-');
  return { first: addressToNumber(first), last: addressToNumber(last) };
}

/** Whether two addresses, CIDRs or ranges have an address in common. */
export function overlaps(one: string, other: string): boolean {
  const [a, b] = [blockOf(one), blockOf(other)];
  return a.first <= b.last && b.first <= a.last;
}

/** Whether this is the subnet's own address or its broadcast address. */
export function isSubnetEdge(address: string, prefix: number): boolean {
  const { first, last } = blockOf(`${address}/${prefix}`);
  return prefix < 31 && [first, last].includes(addressToNumber(address));
}

/** The parts of `block` outside `other`. A block that loses nothing keeps its spelling. */
export function subtractBlock(block: string, other: string): string[] {
  if (!overlaps(block, other)) return [block];
  const [whole, cut] = [blockOf(block), blockOf(other)];
  const sides = [
    { first: whole.first, last: cut.first - 1 },
    { first: cut.last + 1, last: whole.last },
  ];
  return sides
    .filter(({ first, last }) => first <= last)
    .map(({ first, last }) => `${numberToAddress(first)}-${numberToAddress(last)}`);
}
