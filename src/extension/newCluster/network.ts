/** The one question about the network: a range of addresses, and their gateway. */
import type { NetworkFacts } from '../../operations/preview/networkFacts';
import type { BridgeSubnet } from '../../proxmox/subnets';
import {
  blockOf,
  familyOf,
  isIpv4,
  numberToAddress,
  overlaps,
  type Block,
} from '../../spec/addresses';
import { DEFAULT_BRIDGE } from '../../spec/defaults';
import { SlipwayError } from '../../support/errors';
import type { SpecBlock } from '../specs/takenAddresses';
import { rolesIn, type Shape } from './choices';

export const NETWORK_EXAMPLE = '192.0.2.40-192.0.2.59/24 via 192.0.2.1';
const ANSWER = /^([\d.]+)\s*[-–]\s*([\d.]+)\s*\/\s*(\d{1,2})(?:[\s,]+(?:via\s+)?([\d.]+))?$/i;
/** Leaves spare addresses for the cluster to grow. */
const ROOMY_LENGTH = 20;
/** The first addresses of a subnet often belong to devices outside Proxmox. */
const USUAL_OFFSET = 40;

export interface Network extends Block {
  bridge: string;
  prefix: number;
  gateway: string;
}

export interface Surroundings extends Pick<NetworkFacts, 'bridges' | 'holders' | 'unheard'> {
  otherSpecs: SpecBlock[];
}

/** Multiple control-plane nodes, or the load balancers, need one more address as a virtual IP. */
export function hasApiAddress({ controlPlanes, balancers }: Shape): boolean {
  return controlPlanes > 1 || balancers > 0;
}

function addressesNeeded(shape: Shape): number {
  return rolesIn(shape).length + (hasApiAddress(shape) ? 1 : 0);
}

/** The bridge with the default route comes first. */
function ranked(bridges: BridgeSubnet[]): BridgeSubnet[] {
  const rank = ({ gateway, cidr, bridge }: BridgeSubnet): number =>
    [gateway, cidr, bridge === DEFAULT_BRIDGE, true].findIndex(Boolean);
  return bridges.toSorted((a, b) => rank(a) - rank(b));
}

interface Held extends Block {
  holder: string;
}

function heldIn({ holders, otherSpecs }: Surroundings): Held[] {
  const known = [...holders].map(([block, holder]) => ({ block, holder }));
  return [...known.filter(({ block }) => isIpv4(block)), ...otherSpecs]
    .filter(({ block }) => familyOf(block) === 'ipv4')
    .map(({ block, holder }) => ({ ...blockOf(block), holder }));
}

function firstHeld({ first, last }: Block, held: Held[]): Held | undefined {
  return held.find((other) => other.first <= last && first <= other.last);
}

/** Full-size ranges are aligned side by side, so two clusters never grow into each other. */
function freeRange(subnet: Block, needed: number, held: Held[]): Block | undefined {
  const searches = [
    { offset: USUAL_OFFSET, length: ROOMY_LENGTH, stride: ROOMY_LENGTH },
    { offset: 1, length: needed, stride: 1 },
  ];
  for (const { offset, length, stride } of searches) {
    for (let first = subnet.first + offset; first + length <= subnet.last; first += stride) {
      const range = { first, last: first + length - 1 };
      if (!firstHeld(range, held)) return range;
    }
  }
  return undefined;
}

export function formatRange({ first, last }: Block, prefix: number): string {
  return `${numberToAddress(first)}-${numberToAddress(last)}/${prefix}`;
}

/** Undefined if no bridge has a subnet with enough free addresses. */
export function suggestNetwork(facts: Surroundings, shape: Shape): string | undefined {
  for (const { cidr = '', gateway } of ranked(facts.bridges)) {
    const [address = '', prefix] = cidr.split('/');
    if (!isIpv4(address) || !prefix) continue;
    const range = freeRange(blockOf(cidr), addressesNeeded(shape), heldIn(facts));
    // On a bridge without a gateway, the host itself is usually the router.
    if (range) return `${formatRange(range, Number(prefix))} via ${gateway ?? address}`;
  }
  return undefined;
}

/** The range's subnet determines the bridge, and also the gateway if the answer omits it. */
export function readNetwork(answer: string, facts: Surroundings, shape: Shape): Network {
  const [, from = '', end = '', prefix, typedGateway] = ANSWER.exec(answer.trim()) ?? [];
  const to = end.includes('.') ? end : from.replace(/\d+$/, end);
  if (![from, to, typedGateway ?? from].every(isIpv4) || Number(prefix) > 32) {
    throw new SlipwayError(
      `Enter a range, its prefix length and the gateway, as in ${NETWORK_EXAMPLE}.`,
    );
  }
  const bridges = ranked(facts.bridges);
  const home = bridges.find(({ cidr }) => cidr?.includes('.') && overlaps(cidr, from));
  const gateway = typedGateway ?? home?.gateway;
  if (!gateway) throw new SlipwayError(`Add the gateway, as in ${NETWORK_EXAMPLE}.`);

  const range = blockOf(`${from}-${to}`);
  const needed = addressesNeeded(shape);
  if (range.last - range.first + 1 < needed) {
    throw new SlipwayError(
      `This cluster needs ${needed} or more addresses. Enter a range from the lowest to the highest.`,
    );
  }
  const held = firstHeld({ first: range.first, last: range.first + needed - 1 }, heldIn(facts));
  if (held) {
    const address = numberToAddress(Math.max(held.first, range.first));
    throw new SlipwayError(`${address} belongs to ${held.holder}.`, {
      hint: 'Choose another range.',
    });
  }
  const bridge = (home ?? bridges[0])?.bridge ?? DEFAULT_BRIDGE;
  return { ...range, bridge, gateway, prefix: Number(prefix) };
}
