import { isSubnetEdge, overlaps, prefixOf, spanOf, subnetOf } from '../addresses';
import type { ClusterSpec, MachineEntry, Problem, SpecPath } from '../model';
import { allAddressing, rangesOf } from '../networks';
import { error, formatPath, warning } from '../problems';
import { present } from '../settings';
import { entriesOf, type CheckContext } from './context';

const ADDRESSES = ['network', 'addresses'];
const GATEWAY = ['network', 'gateway'];
const API_ADDRESS = ['api', 'address'];

/** An address, a subnet or a range, with its path in the spec. */
export interface Place {
  path: SpecPath;
  block: string;
}

function rangeSubnet({ network: { addresses } }: ClusterSpec): Place | undefined {
  return addresses && { path: ADDRESSES, block: subnetOf(addresses.first, addresses.prefix) };
}

/** The entries whose first NIC is on the top-level `network`. */
function ownEntries(spec: ClusterSpec): MachineEntry[] {
  return entriesOf(spec).filter(({ settings }) => settings.network === undefined);
}

function machineSubnets(spec: ClusterSpec): Place[] {
  return ownEntries(spec).flatMap(({ path, address, prefix }) =>
    address && prefix ? [{ path: [...path, 'address'], block: subnetOf(address, prefix) }] : [],
  );
}

export function ownSubnets(spec: ClusterSpec): Place[] {
  return present([rangeSubnet(spec), ...machineSubnets(spec)]);
}

export function furtherSubnets({ networks }: ClusterSpec): Place[] {
  return Object.entries(networks).flatMap(([name, { addresses }]) => {
    const path = ['networks', name, 'addresses'];
    return addresses ? { path, block: subnetOf(addresses.first, addresses.prefix) } : [];
  });
}

export function* checkStaticAddresses({ file, spec, failures }: CheckContext): Generator<Problem> {
  const { network } = spec;
  if (network.dhcp || failures.touch(['network', 'dhcp'])) return;
  if (!network.gateway && !failures.touch(GATEWAY)) {
    const message = `network.gateway is required without "dhcp: true". Set it to your router's address.`;
    yield error(GATEWAY, message);
  }
  if (file.network?.addresses || failures.touch(ADDRESSES)) return;

  const entries = ownEntries(spec).filter(({ path }) => !failures.touch([...path, 'address']));
  const without = entries.find((entry) => !entry.address);
  if (without) {
    const message = `network.addresses is required, because ${formatPath(without.path)} has no address. Add a range such as 192.0.2.50-192.0.2.69/24, or "dhcp: true".`;
    yield error(ADDRESSES, message);
    return;
  }
  for (const entry of entries.filter(({ prefix }) => !prefix)) {
    const path = [...entry.path, 'address'];
    const message = `${formatPath(path)} needs the prefix length of its subnet, as in ${entry.address}/24.`;
    yield error(path, message);
  }
}

export function* checkSubnets({ spec }: CheckContext): Generator<Problem> {
  const { gateway } = spec.network;
  const subnets = ownSubnets(spec);
  const main =
    rangeSubnet(spec) ?? subnets.find(({ block }) => gateway && overlaps(block, gateway));
  const subnet = (main ?? subnets[0])?.block;
  if (!subnet) return;

  if (gateway && overlaps(subnet, gateway)) {
    for (const { path, block } of subnets.filter((other) => !overlaps(other.block, gateway))) {
      const message = `${formatPath(path)} is in the subnet ${block}, which does not contain the gateway ${gateway}. Use an address in ${subnet}.`;
      yield error(path, message);
    }
  }
  yield* checkInSubnet(
    GATEWAY,
    gateway,
    subnet,
    'Correct the gateway, or the prefix length of the addresses.',
  );
  if (!spec.api.external) {
    const fix =
      'Choose a free address in that subnet, or set "external: true" if the address belongs to your own load balancer.';
    yield* checkInSubnet(API_ADDRESS, spec.api.address, subnet, fix);
  }
  for (const { path, address, prefix } of ownEntries(spec)) {
    if (!address || !prefix) continue;
    yield* checkInSubnet([...path, 'address'], address, subnetOf(address, prefix), '');
  }
}

export function* checkInSubnet(
  path: SpecPath,
  address: string | undefined,
  subnet: string,
  fix: string,
): Generator<Problem> {
  if (!address) return;
  const subject = `${formatPath(path)} ${address}`;
  if (!overlaps(subnet, address)) {
    yield error(path, `${subject} is outside the machines' subnet ${subnet}. ${fix}`);
  } else if (isSubnetEdge(address, Number(subnet.split('/')[1]))) {
    yield error(
      path,
      `${subject} is the network or broadcast address of ${subnet}. Use another address.`,
    );
  }
}

export function* checkCidrs({ file, spec, failures, rules }: CheckContext): Generator<Problem> {
  const { network } = spec;
  const keys = (['podCidr', 'serviceCidr'] as const).filter(
    (key) => file.network?.[key] ?? (file.distribution && !failures.touch(['network', key])),
  );
  const outside = present([
    ...ownSubnets(spec),
    ...furtherSubnets(spec),
    network.gateway ? { path: GATEWAY, block: network.gateway } : undefined,
    spec.api.address ? { path: API_ADDRESS, block: spec.api.address } : undefined,
    ...network.dns.map((block) => ({ path: ['network', 'dns'], block })),
  ]);
  for (const key of keys) {
    const path = ['network', key];
    const isWritten = file.network?.[key] !== undefined;
    const others = keys
      .filter((other) => other !== key && isWritten)
      .map((other) => ({ path: ['network', other], block: network[other] }));
    const hit = [...outside, ...others].find(({ block }) => overlaps(block, network[key]));
    if (!hit) continue;
    const subject = `network.${key} ${network[key]}${isWritten ? '' : ' (the default)'}`;
    const message = `${subject} overlaps ${hit.block} of ${formatPath(hit.path)}. Set network.${key} to a subnet that is not in use.`;
    yield error(isWritten ? path : hit.path, message);
  }
  const pods = { path: ['network', 'podCidr'], block: network.podCidr };
  if (keys.includes('podCidr')) yield* checkPodRoom(spec, pods, rules.podNetwork.nodePrefix);
}

export function* checkPodRoom(
  spec: ClusterSpec,
  { path, block }: Place,
  nodePrefix = 24,
): Generator<Problem> {
  const room = Math.floor(2 ** (nodePrefix - prefixOf(block)));
  const nodes = entriesOf(spec, 'control-plane', 'worker').length;
  if (nodes <= room) return;
  const message = `${formatPath(path)} ${block} is large enough for only ${room} of ${nodes} nodes, because each node takes a /${nodePrefix}. Use a larger subnet.`;
  yield warning(path, message);
}

export function* checkMetallb({ file, spec }: CheckContext): Generator<Problem> {
  const pools = file.addons?.metallb?.addresses;
  const listPath = ['addons', 'metallb', 'addresses'];
  if (pools?.length === 0) yield error(listPath, `${formatPath(listPath)} needs a range.`);

  const { podCidr, serviceCidr, ipv6 } = spec.network;
  const taken = [
    ...allAddressing(spec).flatMap(({ path, addresses, gateway }) => [
      ...rangesOf(addresses).map((block) => ({ path: [...path, 'addresses'], block })),
      { path: [...path, 'gateway'], block: gateway },
    ]),
    { path: API_ADDRESS, block: spec.api.address },
    { path: ['network', 'podCidr'], block: podCidr },
    { path: ['network', 'serviceCidr'], block: serviceCidr },
    { path: ['network', 'ipv6', 'podCidr'], block: ipv6?.podCidr },
    { path: ['network', 'ipv6', 'serviceCidr'], block: ipv6?.serviceCidr },
    ...entriesOf(spec).map(({ path, address }) => ({ path: [...path, 'address'], block: address })),
  ].flatMap(({ path, block }) => (block ? [{ path, ...spanOf(block) }] : []));

  for (const [index, pool] of (pools ?? []).entries()) {
    if (!pool) continue;
    const own = { path: [...listPath, index], ...spanOf(pool) };
    const hit = taken.find(({ first, last }) => first <= own.last && own.first <= last);
    taken.push(own);
    if (!hit) continue;
    const message = `${formatPath(own.path)} overlaps ${formatPath(hit.path)}. MetalLB needs addresses that nothing else uses.`;
    yield error(own.path, message);
  }
}
