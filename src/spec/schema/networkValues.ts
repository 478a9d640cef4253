import {
  addressToNumber,
  blockOf,
  isHostAddress,
  isIpv4,
  numberToAddress,
  subnetOf,
} from '../addresses';
import { didYouMean } from '../problems';
import { annotate, Refusal, textJson, value } from './builders';

const MAX_LENGTH = 100;
const STRING = { type: 'string' };
// Word processors and web pages turn a hyphen into one of the other dashes.
const RANGE_SEPARATOR = /[-‐-―−]|\.\.|\bto\b/;

interface PrefixedAddress {
  address: string;
  prefix?: number;
}

function readAddress(text: string): PrefixedAddress | Refusal | undefined {
  const [address = '', prefix, ...rest] = text.split('/').map((part) => part.trim());
  if (address.split(':').length > 2) return new Refusal('IPv6 is not supported.');
  if (/(^|\.)0\d/.test(address)) {
    return new Refusal('Remove the leading zeros, which some programs read as octal.');
  }
  if (!isIpv4(address) || rest.length > 0) return undefined;
  if (!isHostAddress(address)) return new Refusal('No machine on a network can have this one.');
  if (prefix === undefined) return { address };
  const isPrefix = /^\d+$/.test(prefix) && Number(prefix) >= 1 && Number(prefix) <= 32;
  return isPrefix ? { address, prefix: Number(prefix) } : new Refusal('A prefix is /1 to /32.');
}

function isRead<T>(result: T | Refusal | undefined): result is T {
  return result !== undefined && !(result instanceof Refusal);
}

interface Ends {
  first: string;
  last: string;
  prefix?: number;
}

function readEnds(text: string): Ends | Refusal | undefined {
  if (text.length > MAX_LENGTH) return undefined;
  const [start = '', end = start, ...rest] = text.split(RANGE_SEPARATOR).map((part) => part.trim());
  const first = readAddress(start);
  if (rest.length > 0) return undefined;
  if (!isRead(first)) return first;
  // In `192.0.2.50-69`, the end gives only its last part.
  const last = readAddress(
    /^\d+\s*(\/|$)/.test(end) ? first.address.replace(/\d+$/, '') + end : end,
  );
  if (!isRead(last)) return last;
  if (addressToNumber(first.address) > addressToNumber(last.address)) {
    return new Refusal('The lower address comes first.');
  }
  if (first.prefix && last.prefix && first.prefix !== last.prefix) {
    return new Refusal('Its two ends have different prefixes.');
  }
  return { first: first.address, last: last.address, prefix: last.prefix ?? first.prefix };
}

export const address = value('an IPv4 address such as 192.0.2.1', STRING, (text) => {
  const result = readAddress(text);
  return isRead(result) ? result.address : result;
});

export const machineAddress = value('an IPv4 address such as 192.0.2.50/24', STRING, readAddress);

/** An item of a list of ranges. One of them gives the prefix. */
export type RangePart = Ends;

function readRange(text: string): Ends | Refusal | undefined {
  const ends = readEnds(text);
  if (!isRead(ends) || ends.prefix === undefined) return ends;
  const { first, last, prefix } = ends;
  const subnet = subnetOf(first, prefix);
  if (subnet !== subnetOf(last, prefix)) {
    return new Refusal(`Its two ends are not in the same /${prefix} subnet.`);
  }
  const isWholeSubnet = subnet === `${last}/${prefix}`;
  return { first, last: isWholeSubnet ? numberToAddress(blockOf(subnet).last) : last, prefix };
}

export const addressRange = annotate(
  value<RangePart | (RangePart | undefined)[]>(
    'a range with its prefix, such as 192.0.2.50-192.0.2.69/24',
    { type: ['string', 'array'], items: STRING },
    (text) => {
      const range = readRange(text);
      const lacksPrefix = isRead(range) && range.prefix === undefined;
      return lacksPrefix ? new Refusal('Add the prefix length of the subnet.') : range;
    },
  ),
  { listOf: value('a range such as 192.0.2.50-192.0.2.69/24, or one address', STRING, readRange) },
);

function checkedCidr(start: string, prefix: number): string | Refusal {
  const subnet = subnetOf(start, prefix);
  return subnet === `${start}/${prefix}` ? subnet : new Refusal(didYouMean(subnet), subnet);
}

export const cidr = value('a subnet such as 10.42.0.0/16', STRING, (text) => {
  const result = readAddress(text);
  if (!isRead(result)) return result;
  return result.prefix === undefined ? undefined : checkedCidr(result.address, result.prefix);
});

/** In the two forms that MetalLB takes. */
export const addressPool = value(
  'a range such as 192.0.2.200-192.0.2.220, a subnet, or one address',
  STRING,
  (text) => {
    const ends = readEnds(text);
    if (!isRead(ends)) return ends;
    if (ends.first !== ends.last) return `${ends.first}-${ends.last}`;
    return checkedCidr(ends.first, ends.prefix ?? 32);
  },
);

const MAC = /^[0-9A-Fa-f]{2}([:.-]?[0-9A-Fa-f]{2}){5}$/;

export const mac = value('a MAC address such as BC:24:11:00:08:00', textJson(MAC), (text) => {
  if (!MAC.test(text)) return undefined;
  const pairs = text.toUpperCase().match(/[0-9A-F]{2}/g) ?? [];
  if (pairs.every((pair) => pair === '00')) return new Refusal('It cannot be all zeros.');
  const isMulticast = parseInt(text.slice(0, 2), 16) % 2 === 1;
  if (isMulticast) return new Refusal('This one is multicast: its first byte must be even.');
  return pairs.join(':');
});
