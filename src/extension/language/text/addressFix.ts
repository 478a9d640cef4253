/** Suggests a free address or range to replace one that is in use. */
import type { NetworkFacts } from '../../../operations/preview/networkFacts';
import {
  familyOf,
  integerToAddress,
  overlaps,
  spanOf,
  subnetOf,
  type Span,
} from '../../../spec/addresses';
import type { Problem, SpecPath } from '../../../spec/model';
import { blocksTakenBy, writtenBlocks, type WrittenBlock } from '../../specs/writtenAddresses';
import type { Fix } from './fixes';
import type { SpecText } from './specText';

/** The length to try when a range of the original size does not fit. */
const ROOMY_LENGTH = 20n;

export function isAddressConflict({ code, path }: Problem): boolean {
  const key = path.findLast((part) => typeof part === 'string');
  return code === 'conflict' && (key === 'address' || key === 'addresses');
}

function isWithin(path: SpecPath, start: SpecPath): boolean {
  return start.every((part, index) => part === path[index]);
}

/** The first gap at or after `from`. It never includes the subnet's first or last address. */
function firstGap(subnet: Span, from: bigint, length: bigint, taken: Span[]): Span | undefined {
  let first = from > subnet.first ? from : subnet.first + 1n;
  for (const span of taken.toSorted((a, b) => Number(a.first - b.first))) {
    if (span.first >= first + length) break;
    if (span.last >= first) first = span.last + 1n;
  }
  return first + length <= subnet.last ? { first, last: first + length - 1n } : undefined;
}

function subnetAround(
  { block }: WrittenBlock,
  all: WrittenBlock[],
  { bridges }: NetworkFacts,
): string | undefined {
  const written = all.flatMap((other) =>
    other.prefix ? subnetOf(other.block.replace(/-.*/, ''), other.prefix) : [],
  );
  const subnets = [...written, ...bridges.flatMap(({ cidr }) => cidr ?? [])];
  return subnets.find((subnet) => overlaps(subnet, block));
}

/** A range for machines may shrink, as long as they all fit. */
function lengthsFor({ block, path }: WrittenBlock, { machines }: SpecText): bigint[] {
  const { first, last } = spanOf(block);
  const [own, needed] = [last - first + 1n, BigInt(machines.length)];
  const smaller = path.at(-1) === 'addresses' && path[0] !== 'addons' ? [ROOMY_LENGTH, needed] : [];
  return [own, ...smaller.filter((length) => needed <= length && length < own)];
}

/**
 * `otherSpecs` holds the blocks that other specs use. In a list, only the conflicting entry
 * changes.
 */
export function addressFix(
  text: SpecText,
  problem: Problem,
  facts: NetworkFacts,
  otherSpecs: string[],
): Fix | undefined {
  const all = writtenBlocks(text.document);
  const marked = all.filter(({ path }) => isWithin(path, problem.path));
  const held = [...facts.holders.keys()];
  // Only a plan's address probe can detect a device outside Proxmox.
  const probed = marked.length === 1 && problem.severity === 'error' ? marked[0] : undefined;
  const written = marked.find(({ block }) => held.some((one) => overlaps(one, block))) ?? probed;
  const subnet = written && subnetAround(written, all, facts);
  const node = written && text.document.nodeAt(written.path);
  if (!written || !subnet || !node) return undefined;

  const taken = [...held, ...otherSpecs, ...blocksTakenBy(text)]
    .filter((block) => overlaps(block, subnet))
    .map(spanOf);
  const [free] = lengthsFor(written, text).flatMap((length) =>
    [spanOf(written.block).first, 0n].flatMap(
      (from) => firstGap(spanOf(subnet), from, length, taken) ?? [],
    ),
  );
  if (!free) return undefined;
  const ends = [...new Set([free.first, free.last])].map((end) =>
    integerToAddress(end, familyOf(subnet)),
  );
  const newText = ends.join('-') + (written.prefix ? `/${written.prefix}` : '');
  const title = `Change to ${newText}, which no guest or spec is known to use`;
  return { title, span: text.document.spanOf(node.at), newText };
}
