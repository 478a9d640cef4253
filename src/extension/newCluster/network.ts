/** The one question about the network: a range of addresses, and their gateway. */
import type { NetworkFacts } from '../../operations/preview/networkFacts';
import type { BridgeSubnet } from '../../proxmox/subnets';
import {
  addressToNumber,
  blockOf,
  isIpv4,
  numberToAddress,
  overlaps,
  type Block,
} from '../../spec/addresses';
import { DEFAULT_BRIDGE } from '../../spec/defaults';
import { SlipwayError } from '../../support/errors';
import type { Shape } from './choices';

export const NETWORK_EXAMPLE = '192.0.2.40-192.0.2.59/24 via 192.0.2.1';
const ANSWER = /^([\d.]+)\s*[-–]\s*([\d.]+)\s*\/\s*(\d{1,2})(?:[\s,]+(?:via\s+)?([\d.]+))?$/i;
/** Leaves a cluster room to grow. */
const ROOMY_LENGTH = 20;
/** The first addresses of a subnet tend to go to devices that Proxmox knows nothing of. */
const USUAL_OFFSET = 40;

export interface Network extends Block {
  bridge: string;
  prefix: number;
  gateway: string;
}

/** Several control planes share one more address. */
function addressesNeeded({ controlPlanes, workers }: Shape): number {
  return controlPlanes + workers + (controlPlanes > 1 ? 1 : 0);
}

/** The bridge with the default route comes first. */
function ranked(bridges: BridgeSubnet[]): BridgeSubnet[] {
  const rank = ({ gateway, cidr, bridge }: BridgeSubnet): number =>
    [gateway, cidr, bridge === DEFAULT_BRIDGE, true].findIndex(Boolean);
  return bridges.toSorted((a, b) => rank(a) - rank(b));
}

function firstHeld({ first, last }: Block, { holders }: NetworkFacts): string | undefined {
  return [...holders.keys()].filter(isIpv4).find((address) => {
    const value = addressToNumber(address);
    return first <= value && value <= last;
  });
}

/** Roomy ranges lie side by side, so that two clusters never grow into each other. */
function freeRange(subnet: Block, needed: number, facts: NetworkFacts): Block | undefined {
  const searches = [
    { offset: USUAL_OFFSET, length: ROOMY_LENGTH, stride: ROOMY_LENGTH },
    { offset: 1, length: needed, stride: 1 },
  ];
  for (const { offset, length, stride } of searches) {
    for (let first = subnet.first + offset; first + length <= subnet.last; first += stride) {
      const range = { first, last: first + length - 1 };
      if (!firstHeld(range, facts)) return range;
    }
  }
  return undefined;
}

export function formatRange({ first, last }: Block, prefix: number): string {
  return `${numberToAddress(first)}-${numberToAddress(last)}/${prefix}`;
}

/** Undefined when no bridge has a subnet with room. */
export function suggestNetwork(facts: NetworkFacts, shape: Shape): string | undefined {
  for (const { cidr = '', gateway } of ranked(facts.bridges)) {
    const [address = '', prefix] = cidr.split('/');
    if (!isIpv4(address) || !prefix) continue;
    const range = freeRange(blockOf(cidr), addressesNeeded(shape), facts);
    // On a bridge without a gateway, the host itself is the usual way out.
    if (range) return `${formatRange(range, Number(prefix))} via ${gateway ?? address}`;
  }
  return undefined;
}

/** The bridge, and a gateway that is left out, are those of the range's subnet. */
export function readNetwork(answer: string, facts: NetworkFacts, shape: Shape): Network {
  const [, from = '', end = '', prefix, typedGateway] = ANSWER.exec(answer.trim()) ?? [];
  const to = end.includes('.') ? end : from.replace(/\d+$/, end);
  if (![from, to, typedGateway ?? from].every(isIpv4) || Number(prefix) > 32) {
    throw new SlipwayError(`Write a range, its prefix and the gateway, as in ${NETWORK_EXAMPLE}.`);
  }
  const bridges = ranked(facts.bridges);
  const home = bridges.find(({ cidr }) => cidr?.includes('.') && overlaps(cidr, from));
  const gateway = typedGateway ?? home?.gateway;
  if (!gateway) throw new SlipwayError(`Add the gateway, as in ${NETWORK_EXAMPLE}.`);

  const range = blockOf(`${from}-${to}`);
  const needed = addressesNeeded(shape);
  if (range.last - range.first + 1 < needed) {
    throw new SlipwayError(`This cluster needs ${needed} or more addresses, the lowest first.`);
  }
  const held = firstHeld({ first: range.first, last: range.first + needed - 1 }, facts);
  if (held) {
    const holder = facts.holders.get(held);
    throw new SlipwayError(`${held} belongs to ${holder}.`, { hint: 'Choose another range.' });
  }
  const bridge = (home ?? bridges[0])?.bridge ?? DEFAULT_BRIDGE;
  return { ...range, bridge, gateway, prefix: Number(prefix) };
}
