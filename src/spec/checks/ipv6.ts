/** Dual stack: the IPv6 subnets of machines, pods and services, and what depends on them. */
import { familyOf, isIpv6LinkLocal, overlaps, prefixOf, subnetOf } from '../addresses';
import type { ClusterSpec, Problem } from '../model';
import { allSubnets, networkPath, subnetCalled } from '../networks';
import { error, formatPath } from '../problems';
import { entriesOf, type CheckContext } from './context';
import { checkInSubnet, checkPodRoom, type Place } from './network';

const IPV6 = ['network', 'ipv6'];
const NODE_PREFIX = 64;
const MIN_MTU = 1280;
/** The overhead of VXLAN over IPv6, as Flannel uses it. Cilium's tunnel needs less. */
const VXLAN_HEADERS = 70;

/** Kubernetes allows 16 bits for node subnets and 20 for services. DNS uses the tenth address. */
const PREFIXES = {
  podCidr: { shortest: 48, longest: NODE_PREFIX, why: `Each node takes a /${NODE_PREFIX} of it` },
  serviceCidr: { shortest: 108, longest: 124, why: 'Kubernetes limits its size' },
};

function machineSubnets(spec: ClusterSpec): (Place & { gateway?: string })[] {
  return allSubnets(spec).flatMap(({ path, ipv6: { addresses, gateway } = {} }) => {
    if (!addresses) return [];
    const block = subnetOf(addresses.first, addresses.prefix);
    return { path: [...path, 'ipv6', 'addresses'], block, gateway };
  });
}

function* checkSubnets({ spec }: CheckContext): Generator<Problem> {
  const subnets = machineSubnets(spec);
  for (const [index, { path, block, gateway }] of subnets.entries()) {
    const fix = "Correct it, or use the router's link-local address.";
    if (gateway && !isIpv6LinkLocal(gateway))
      yield* checkInSubnet(path.with(-1, 'gateway'), gateway, block, fix);
    const other = subnets.slice(0, index).find((one) => overlaps(one.block, block));
    if (!other) continue;
    const message = `${formatPath(path)} overlaps the subnet ${other.block} of ${formatPath(other.path)}. Each network needs its own subnet.`;
    yield error(path, message);
  }
}

function* checkCidrs({ file, spec, failures }: CheckContext): Generator<Problem> {
  const { ipv6, dns } = spec.network;
  if (!ipv6) return;
  const taken = [
    ...machineSubnets(spec),
    ...dns.map((block) => ({ path: ['network', 'dns'], block })),
  ];
  for (const key of ['podCidr', 'serviceCidr'] as const) {
    const own = { path: [...IPV6, key], block: ipv6[key] };
    if (failures.touch(own.path)) continue;
    const isWritten = file.network?.ipv6?.[key] !== undefined;
    const subject = `${formatPath(own.path)} ${own.block}${isWritten ? '' : ' (the default)'}`;
    const { shortest, longest, why } = PREFIXES[key];
    const hit = taken.find(({ block }) => overlaps(block, own.block));
    taken.push(own);
    if (prefixOf(own.block) < shortest || prefixOf(own.block) > longest) {
      yield error(own.path, `${subject} must be /${shortest} to /${longest}. ${why}.`);
    } else if (hit) {
      const message = `${subject} overlaps ${hit.block} of ${formatPath(hit.path)}. Set ${formatPath(own.path)} to a subnet that is not in use.`;
      yield error(isWritten ? own.path : hit.path, message);
    } else if (key === 'podCidr') {
      yield* checkPodRoom(spec, own, NODE_PREFIX);
    }
  }
}

/** Every node needs the same IP families as the cluster, whichever network it is on. */
function* checkNodeNetworks({ spec, failures }: CheckContext): Generator<Problem> {
  for (const name of new Set(entriesOf(spec).flatMap(({ settings }) => settings.network ?? []))) {
    const subnet = subnetCalled(spec, name);
    const path = ['networks', name, 'ipv6'];
    if (!subnet || failures.touch(path, IPV6)) continue;
    const subject = `networks.${name} is used for a machine's first NIC`;
    if (spec.network.ipv6 && !subnet.ipv6?.gateway) {
      const message = `${subject} in a dual-stack cluster. Set ipv6.addresses and ipv6.gateway on that network.`;
      yield { ...error(subnet.ipv6 ? path : path.slice(0, -1), message), onKey: true };
    } else if (!spec.network.ipv6 && subnet.ipv6) {
      const message = `${subject} and has ipv6, but the cluster is not dual-stack. Add network.ipv6, or remove networks.${name}.ipv6.`;
      yield { ...error(path, message), onKey: true };
    }
  }
}

/** Linux disables IPv6 on a link with an MTU below 1280. That includes the pod network's tunnel. */
function* checkMtus({ spec }: CheckContext): Generator<Problem> {
  const ofNodes = entriesOf(spec, 'control-plane', 'worker').map(({ settings }) =>
    formatPath(networkPath(settings.network)),
  );
  for (const { path, mtu, ipv6 } of allSubnets(spec)) {
    const hasTunnel = spec.network.cni !== 'none' && ofNodes.includes(formatPath(path));
    const least = MIN_MTU + (hasTunnel ? VXLAN_HEADERS : 0);
    if (!ipv6 || !mtu || mtu >= least) continue;
    const why = hasTunnel ? `: ${MIN_MTU} for pods, and ${VXLAN_HEADERS} for VXLAN` : '';
    const message = `${formatPath([...path, 'mtu'])} must be at least ${least} with IPv6${why}. Raise it, or remove ${formatPath([...path, 'ipv6'])}.`;
    yield error([...path, 'mtu'], message);
  }
}

function* checkUses({ file, spec, failures }: CheckContext): Generator<Problem> {
  if (spec.network.ipv6 || failures.touch(IPV6)) return;
  const lists = [
    { path: ['addons', 'metallb', 'addresses'], items: file.addons?.metallb?.addresses },
    { path: ['network', 'dns'], items: file.network?.dns },
    ...[...(file.networks ?? [])].map(([name, one]) => {
      return { path: ['networks', name, 'dns'], items: one?.dns };
    }),
  ];
  for (const { path, items = [] } of lists) {
    for (const [index, item] of items.entries()) {
      if (!item || familyOf(item) === 'ipv4') continue;
      const message = `${formatPath([...path, index])} is IPv6, but the cluster is not dual-stack. Add network.ipv6, or use IPv4.`;
      yield error([...path, index], message);
    }
  }
}

export function* checkIpv6(context: CheckContext): Generator<Problem> {
  for (const check of [checkSubnets, checkCidrs, checkNodeNetworks, checkMtus, checkUses])
    yield* check(context);
}
