import {
  addressToInteger,
  bitsOf,
  canonicalAddress,
  familyOf,
  integerToAddress,
  isHostAddress,
  isIpv4,
  isIpv6,
  isIpv6LinkLocal,
  spanOf,
  subnetOf,
  type Family,
} from '../addresses';
import { didYouMean } from '../problems';
import { annotate, Refusal, textJson, value, type Value } from './builders';

const MAX_LENGTH = 120;
const STRING = { type: 'string' };
// Word processors and web pages turn a hyphen into one of the other dashes.
const RANGE_SEPARATOR = /[-‐-―−]|\.\.|\bto\b/;

interface PrefixedAddress {
  address: string;
  prefix?: number;
}

const OTHER_FAMILY = {
  ipv4: 'IPv6 addresses go under network.ipv6.',
  ipv6: 'This address is IPv4.',
};

/** Accepts IPv4 and IPv6 if `family` is omitted. */
function readAddress(text: string, family?: Family): PrefixedAddress | Refusal | undefined {
  const [spelled = '', prefix, ...rest] = text.split('/').map((part) => part.trim());
  const written = spelled.replace(/^\[(.*:.*)\]$/, '$1');
  if (!isIpv6(written) && /(^|\.)0\d/.test(written)) {
    return new Refusal('Remove the leading zeros, which some programs read as octal.');
  }
  if (!(isIpv4(written) || isIpv6(written)) || rest.length > 0) return undefined;
  if (family && familyOf(written) !== family) return new Refusal(OTHER_FAMILY[family]);
  if (!isHostAddress(written)) return new Refusal('This address cannot be assigned to a machine.');
  const address = canonicalAddress(written);
  if (prefix === undefined) return { address };
  const bits = bitsOf(address);
  const isPrefix = /^\d+$/.test(prefix) && Number(prefix) >= 1 && Number(prefix) <= bits;
  return isPrefix
    ? { address, prefix: Number(prefix) }
    : new Refusal(`The prefix length must be /1 to /${bits}.`);
}

/** Refuses a link-local address, which is valid only as a gateway. */
function readRoutable(text: string, family?: Family): PrefixedAddress | Refusal | undefined {
  const result = readAddress(text, family);
  const isLocal = isRead(result) && isIpv6LinkLocal(result.address);
  return isLocal
    ? new Refusal('This address is link-local. Use a global or a unique local address (ULA).')
    : result;
}

function isRead<T>(result: T | Refusal | undefined): result is T {
  return result !== undefined && !(result instanceof Refusal);
}

interface Ends {
  first: string;
  last: string;
  prefix?: number;
}

function readEnds(text: string, family?: Family): Ends | Refusal | undefined {
  if (text.length > MAX_LENGTH) return undefined;
  const [start = '', end = start, ...rest] = text.split(RANGE_SEPARATOR).map((part) => part.trim());
  const first = readRoutable(start, family);
  if (rest.length > 0) return undefined;
  if (!isRead(first)) return first;
  // In `192.0.2.50-69` and `2001:db8::50-6f`, the end gives only its last part.
  const isShort = /^[\da-f]+\s*(\/|$)/i.test(end);
  const last = readRoutable(
    isShort ? first.address.replace(/[\da-f]*$/, '') + end : end,
    familyOf(first.address),
  );
  if (!isRead(last)) return last;
  if (addressToInteger(first.address) > addressToInteger(last.address)) {
    return new Refusal('Write the lower address first.');
  }
  if (first.prefix && last.prefix && first.prefix !== last.prefix) {
    return new Refusal('The two ends of the range have different prefix lengths.');
  }
  return { first: first.address, last: last.address, prefix: last.prefix ?? first.prefix };
}

function addressIn(result: PrefixedAddress | Refusal | undefined): string | Refusal | undefined {
  return isRead(result) ? result.address : result;
}

export const address = value('an IPv4 address such as 192.0.2.1', STRING, (text) =>
  addressIn(readAddress(text, 'ipv4')),
);

export const anyAddress = value('an IP address such as 192.0.2.1', STRING, (text) =>
  addressIn(readRoutable(text)),
);

// Drop the zone ID: a gateway copied from `ip route` may name another machine's interface.
export const ipv6Gateway = value('an IPv6 address such as 2001:db8::1', STRING, (text) =>
  addressIn(readAddress(text.replace(/%[\w.-]+$/, ''), 'ipv6')),
);

export const machineAddress = value('an IPv4 address such as 192.0.2.50/24', STRING, (text) =>
  readAddress(text, 'ipv4'),
);

/** An item in a list of ranges. Only one item needs to have the prefix. */
export type RangePart = Ends;

function readRange(text: string, family: Family): Ends | Refusal | undefined {
  const ends = readEnds(text, family);
  if (!isRead(ends) || ends.prefix === undefined) return ends;
  const { first, last, prefix } = ends;
  const subnet = subnetOf(first, prefix);
  if (subnet !== subnetOf(last, prefix)) {
    return new Refusal(`The two ends of the range are not in the same /${prefix} subnet.`);
  }
  const isWholeSubnet = subnet === `${last}/${prefix}`;
  const highest = integerToAddress(spanOf(subnet).last, family);
  return { first, last: isWholeSubnet ? highest : last, prefix };
}

type Ranges = RangePart | (RangePart | undefined)[];

function rangeValue(family: Family, example: string): Value<Ranges> {
  const part = value(`a range such as ${example}, or one address`, STRING, (text) =>
    readRange(text, family),
  );
  return annotate(
    value<Ranges>(
      `a range with its prefix, such as ${example}`,
      { type: ['string', 'array'], items: STRING },
      (text) => {
        const range = readRange(text, family);
        const lacksPrefix = isRead(range) && range.prefix === undefined;
        return lacksPrefix ? new Refusal('Add the prefix length of the subnet.') : range;
      },
    ),
    { listOf: part },
  );
}

const RANGE_EXAMPLES = {
  ipv4: '192.0.2.50-192.0.2.69/24',
  ipv6: '2001:db8::50-2001:db8::6f/64',
};
export const addressRange = rangeValue('ipv4', RANGE_EXAMPLES.ipv4);
export const ipv6Range = rangeValue('ipv6', RANGE_EXAMPLES.ipv6);

function checkedCidr(start: string, prefix: number): string | Refusal {
  const subnet = subnetOf(start, prefix);
  return subnet === `${start}/${prefix}` ? subnet : new Refusal(didYouMean(subnet), subnet);
}

function cidrValue(family: Family, example: string): Value<string> {
  return value(`a subnet such as ${example}`, STRING, (text) => {
    // Users may write both IP families in one value, as Kubernetes's own flags allow.
    if (text.includes(',')) return new Refusal(`Write only one subnet. ${OTHER_FAMILY.ipv4}`);
    const result = readRoutable(text, family);
    if (!isRead(result)) return result;
    return result.prefix === undefined ? undefined : checkedCidr(result.address, result.prefix);
  });
}

export const cidr = cidrValue('ipv4', '10.42.0.0/16');
export const ipv6Cidr = cidrValue('ipv6', 'fd00:10:244::/56');

/** Normalized to a range or a CIDR, the two forms that MetalLB accepts. */
export const addressPool = value(
  'a range such as 192.0.2.200-192.0.2.220, a subnet, or one address',
  STRING,
  (text) => {
    const ends = readEnds(text);
    if (!isRead(ends)) return ends;
    if (ends.first !== ends.last) return `${ends.first}-${ends.last}`;
    return checkedCidr(ends.first, ends.prefix ?? bitsOf(ends.first));
  },
);

const MAC = /^[0-9A-Fa-f]{2}([:.-]?[0-9A-Fa-f]{2}){5}$/;

export const mac = value('a MAC address such as BC:24:11:00:08:00', textJson(MAC), (text) => {
  if (!MAC.test(text)) return undefined;
  const pairs = text.toUpperCase().match(/[0-9A-F]{2}/g) ?? [];
  if (pairs.every((pair) => pair === '00')) return new Refusal('It cannot be all zeros.');
  const isMulticast = parseInt(text.slice(0, 2), 16) % 2 === 1;
  if (isMulticast) return new Refusal('This is a multicast address. The first byte must be even.');
  return pairs.join(':');
});
