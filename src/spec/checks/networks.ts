/** Checks lists of address ranges, `networks`, and the machines that refer to those networks. */
import { listInWords } from '../../support/format';
import { overlaps, subnetOf } from '../addresses';
import { MAX_NICS } from '../limits';
import type { MachineEntry, Problem, Role, SpecPath } from '../model';
import { FAMILIES, familyPath, subnetCalled } from '../networks';
import { closest, didYouMean, error, formatPath } from '../problems';
import type { RangePart } from '../schema/networkValues';
import { entriesOf, type CheckContext } from './context';
import { writtenSettings } from './machines';
import { checkInSubnet, furtherSubnets, ownSubnets } from './network';

function* checkList(parts: (RangePart | undefined)[], path: SpecPath): Generator<Problem> {
  const prefixed = parts.find((part) => part?.prefix);
  if (!prefixed?.prefix) {
    const example = path.at(-2) === 'ipv6' ? '2001:db8::50/64' : '192.0.2.50-192.0.2.59/24';
    const fix = `Add the subnet's prefix length to one entry, as in ${example}.`;
    if (parts.every(Boolean)) yield error(path, `${formatPath(path)} has no prefix length. ${fix}`);
    return;
  }
  const subnet = subnetOf(prefixed.first, prefixed.prefix);
  for (const [index, part] of parts.entries()) {
    if (!part) continue;
    const { first, last, prefix = prefixed.prefix } = part;
    if ([first, last].every((end) => subnetOf(end, prefix) === subnet)) continue;
    const message = `${formatPath([...path, index])} is not in the subnet ${subnet} of the other entries. To use a second subnet, define it under networks.`;
    yield error([...path, index], message);
  }
}

function* checkSubnets({ file, spec }: CheckContext): Generator<Problem> {
  for (const [name, written] of [[undefined, file.network] as const, ...(file.networks ?? [])]) {
    for (const family of FAMILIES) {
      const ranges = (family === 'ipv4' ? written : written?.ipv6)?.addresses;
      if (Array.isArray(ranges))
        yield* checkList(ranges, [...familyPath(name, family), 'addresses']);
    }
  }
  const seen = ownSubnets(spec);
  for (const own of furtherSubnets(spec)) {
    const parent = own.path.slice(0, -1);
    const { gateway } = subnetCalled(spec, String(parent.at(-1))) ?? {};
    yield* checkInSubnet([...parent, 'gateway'], gateway, own.block, 'Correct it.');
    const other = seen.find(({ block }) => overlaps(block, own.block));
    seen.push(own);
    if (!other) continue;
    const message = `${formatPath(own.path)} overlaps the subnet ${other.block} of ${formatPath(other.path)}. Each network needs its own subnet.`;
    yield error(own.path, message);
  }
}

function* checkNames(context: CheckContext): Generator<Problem> {
  const known = Object.keys(context.spec.networks);
  for (const [parent, { network, nics = [] }] of writtenSettings(context)) {
    const uses = nics.map((name, index) => ({ name, path: [...parent, 'nics', index] }));
    for (const { name, path } of [{ name: network, path: [...parent, 'network'] }, ...uses]) {
      if (!name || known.includes(name) || context.failures.touch(['networks', name])) continue;
      const near = closest(name, known);
      const others = known.length > 0 ? `Use ${listInWords(known, 'or')}.` : 'Add it there.';
      const message = `${formatPath(path)} is not defined under networks. ${near ? didYouMean(near) : others}`;
      yield { ...error(path, message, near), choices: known };
    }
    if (nics.length <= MAX_NICS) continue;
    const path = [...parent, 'nics'];
    yield error(path, `${formatPath(path)} has more than the limit of ${MAX_NICS} entries.`);
  }
}

function whyNotFirst({ spec }: CheckContext, role: Role, name: string): string | undefined {
  const { api, network } = spec;
  if (network.dhcp) return 'cannot be used with network.dhcp. Give the machines static addresses.';
  if (!subnetCalled(spec, name)?.gateway)
    return `names a network without a gateway. Add networks.${name}.gateway, or list it under nics.`;
  const hasBalancers = entriesOf(spec, 'balancer').length > 0;
  const holdsApi = role === (hasBalancers ? 'balancer' : 'control-plane');
  return holdsApi && api.address && !api.external
    ? 'cannot be set for the machines that hold api.address, because that address is on the top-level network.'
    : undefined;
}

function* checkEntry(context: CheckContext, role: Role, entry: MachineEntry): Generator<Problem> {
  const { network } = entry.settings;
  const { addresses } = subnetCalled(context.spec, network) ?? {};
  const origin = entry.origins.network;
  if (!network || !addresses || !origin) return;
  const fault = whyNotFirst(context, role, network);
  if (fault) yield error(origin, `${formatPath(origin)} ${fault}`);
  const subnet = subnetOf(addresses.first, addresses.prefix);
  yield* checkInSubnet(
    [...entry.path, 'address'],
    entry.address,
    subnet,
    'Use an address in that subnet.',
  );
}

/** A machine with an additional NIC on a node network would reply from the wrong address. */
function* checkNodeNetworks({ spec }: CheckContext): Generator<Problem> {
  const entries = entriesOf(spec);
  const withNodes = new Set(entries.map(({ settings }) => settings.network));
  for (const { settings, origins } of entries) {
    const shared = settings.nics.find((name) => withNodes.has(name));
    if (!shared || !origins.nics) continue;
    const message = `${formatPath(origins.nics)} lists ${shared}, which a machine uses for its first NIC. Traffic between nodes would then leave through the additional NIC. Use separate networks for first NICs and additional NICs.`;
    yield error(origins.nics, message);
  }
}

export function* checkNetworks(context: CheckContext): Generator<Problem> {
  yield* checkNodeNetworks(context);
  yield* checkSubnets(context);
  yield* checkNames(context);
  for (const { role, entries } of context.spec.pools)
    for (const entry of entries) yield* checkEntry(context, role, entry);
}
