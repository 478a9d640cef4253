/** Encodes the addresses that a run claims, compactly enough for its lock's file name. */
import { createHash } from 'node:crypto';
import { blockOf, familyOf, spanOf, type Block } from '../../spec/addresses';

// A file name has at most 255 bytes.
const MOST_RANGES = 4;

const LOW_BITS = 24n;
const LOW_MASK = 2n ** LOW_BITS - 1n;

/**
 * Maps IPv6 to numbers above the IPv4 range that encode just as short: 12 bits of a hash of the
 * /64, then the last 24 bits of the address. Overlapping ranges in one /64 still overlap.
 */
function numbersOf(block: string): Block {
  if (familyOf(block) === 'ipv4') return blockOf(block);
  const { first, last } = spanOf(block);
  const hash = createHash('sha256').update(String(first >> 64n));
  const base = 2 ** 32 + (hash.digest().readUInt16BE() >> 4) * 2 ** Number(LOW_BITS);
  const wraps = first >> LOW_BITS !== last >> LOW_BITS;
  return {
    first: base + Number(wraps ? 0n : first & LOW_MASK),
    last: base + Number(wraps ? LOW_MASK : last & LOW_MASK),
  };
}

/** Covers all of `blocks`. If there are too many ranges, it also covers the smallest gaps. */
export function coveringRanges(blocks: string[]): Block[] {
  const merged: (Block & { gap: number })[] = [];
  for (const { first, last } of blocks.map(numbersOf).sort((a, b) => a.first - b.first)) {
    const previous = merged.at(-1);
    const gap = previous ? first - previous.last - 1 : Number.MAX_SAFE_INTEGER;
    if (previous && gap <= 0) previous.last = Math.max(previous.last, last);
    else merged.push({ first, last, gap });
  }
  const starts = merged.toSorted((a, b) => b.gap - a.gap).slice(0, MOST_RANGES);
  const ranges: Block[] = [];
  for (const range of merged) {
    const previous = ranges.at(-1);
    if (previous && !starts.includes(range)) previous.last = range.last;
    else ranges.push({ first: range.first, last: range.last });
  }
  return ranges;
}

export function encodeRange({ first, last }: Block): string {
  return `${first.toString(36)}-${(last - first).toString(36)}`;
}

export function decodeRange(text: string): Block {
  const [first = NaN, more = NaN] = text.split('-').map((part) => parseInt(part, 36));
  return { first, last: first + more };
}

export function shareAddresses(ours: Block[], theirs: Block[]): boolean {
  return ours.some((a) => theirs.some((b) => a.first <= b.last && b.first <= a.last));
}
