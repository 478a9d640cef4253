import ipaddr from 'ipaddr.js';

export type Family = 'ipv4' | 'ipv6';

/** The IPv4 addresses from `first` to `last`, both included, as numbers. */
export interface Block {
  first: number;
  last: number;
}

/** Like `Block`, but for IPv4 or IPv6. */
export interface Span {
  first: bigint;
  last: bigint;
}

export const IPV4_SIZE = 2n ** 32n;

/** Requires four decimal parts. Refuses leading zeros, which programs interpret differently. */
export function isIpv4(text: string): boolean {
  return ipaddr.IPv4.isValidFourPartDecimal(text);
}

/** Accepts any IPv6 notation, but no zone ID. */
export function isIpv6(text: string): boolean {
  return !text.includes('%') && ipaddr.IPv6.isValid(text);
}

/** Takes an address, a CIDR or a range. */
export function familyOf(text: string): Family {
  return text.includes(':') ? 'ipv6' : 'ipv4';
}

export function bitsOf(text: string): number {
  return familyOf(text) === 'ipv6' ? 128 : 32;
}

export function withoutPrefix(cidr: string): string {
  return cidr.replace(/\/.*/, '');
}

export function prefixOf(cidr: string): number {
  return Number(cidr.split('/')[1]);
}

/** `ipaddr`'s own functions try IPv6 first, which is slow for every IPv4 address. */
function parserFor(text: string): typeof ipaddr.IPv4 | typeof ipaddr.IPv6 {
  return familyOf(text) === 'ipv6' ? ipaddr.IPv6 : ipaddr.IPv4;
}

function toInteger(address: ipaddr.IPv4 | ipaddr.IPv6): bigint {
  return address.toByteArray().reduce((value, byte) => (value << 8n) + BigInt(byte), 0n);
}

export function addressToInteger(address: string): bigint {
  return toInteger(parserFor(address).parse(address));
}

/** Formats IPv6 as in RFC 5952, so that equal addresses are equal strings. */
export function integerToAddress(value: bigint, family: Family): string {
  const hex = value.toString(16).padStart(family === 'ipv4' ? 8 : 32, '0');
  const address = ipaddr.fromByteArray([...Buffer.from(hex, 'hex')]);
  return address instanceof ipaddr.IPv6 ? address.toRFC5952String() : address.toString();
}

export function canonicalAddress(address: string): string {
  return integerToAddress(addressToInteger(address), familyOf(address));
}

/** False for loopback, multicast and the like, which no machine on a network can have. */
export function isHostAddress(address: string): boolean {
  if (familyOf(address) === 'ipv6' && addressToInteger(address) < IPV4_SIZE) return false;
  const range = ipaddr.parse(address).range();
  return !['unspecified', 'broadcast', 'multicast', 'loopback', 'ipv4Mapped'].includes(range);
}

export function isIpv6LinkLocal(address: string): boolean {
  return isIpv6(address) && ipaddr.parse(address).range() === 'linkLocal';
}

export function addressToNumber(address: string): number {
  return Number(addressToInteger(address));
}

export function numberToAddress(value: number): string {
  return integerToAddress(BigInt(value >>> 0), 'ipv4');
}

/** Takes one address, a CIDR, or `first-last`. */
export function spanOf(text: string): Span {
  if (text.includes('/')) {
    const [address, prefix] = parserFor(text).parseCIDR(text);
    const size = 2n ** BigInt(bitsOf(text) - prefix);
    const first = (toInteger(address) / size) * size;
    return { first, last: first + size - 1n };
  }
  const [first = text, last = first] = text.split('-');
  return { first: addressToInteger(first), last: addressToInteger(last) };
}

/** `spanOf` for IPv4. */
export function blockOf(text: string): Block {
  const { first, last } = spanOf(text);
  return { first: Number(first), last: Number(last) };
}

/** `subnetOf('192.0.2.50', 24)` is `192.0.2.0/24`. */
export function subnetOf(address: string, prefix: number): string {
  return `${integerToAddress(spanOf(`${address}/${prefix}`).first, familyOf(address))}/${prefix}`;
}

/** Whether two addresses, CIDRs or ranges have an address in common. */
export function overlaps(one: string, other: string): boolean {
  if (familyOf(one) !== familyOf(other)) return false;
  const [a, b] = [spanOf(one), spanOf(other)];
  return a.first <= b.last && b.first <= a.last;
}

/** Whether this is the subnet's network address or, for IPv4, its broadcast address. */
export function isSubnetEdge(address: string, prefix: number): boolean {
  const { first, last } = spanOf(`${address}/${prefix}`);
  const edges = familyOf(address) === 'ipv4' ? [first, last] : [first];
  return prefix < bitsOf(address) - 1 && edges.includes(addressToInteger(address));
}

/** A generator, because an IPv6 subnet is too large to list. */
export function* eachAddress(block: string, fromTop = false): Generator<string> {
  const { first, last } = spanOf(block);
  for (let offset = 0n; offset <= last - first; offset++)
    yield integerToAddress(fromTop ? last - offset : first + offset, familyOf(block));
}

/** The parts of `block` outside `other`. Returns `block` as written if they do not overlap. */
export function subtractBlock(block: string, other: string): string[] {
  if (!overlaps(block, other)) return [block];
  const [whole, cut] = [spanOf(block), spanOf(other)];
  const sides = [
    { first: whole.first, last: cut.first - 1n },
    { first: cut.last + 1n, last: whole.last },
  ];
  return sides
    .filter(({ first, last }) => first <= last)
    .map(({ first, last }) => [first, last].map((end) => integerToAddress(end, familyOf(block))))
    .map((ends) => ends.join('-'));
}
