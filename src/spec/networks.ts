/** The networks of a spec, and which of them a machine is on. */
import { subnetOf, type Family } from './addresses';
import { DEFAULT_IPV6_CIDRS } from './defaults';
import type {
  Addressing,
  AddressRange,
  ClusterCidrs,
  ClusterSpec,
  MachineSettings,
  Network,
  SpecPath,
  Subnet,
} from './model';

export function subnetCalled(
  { networks }: Pick<ClusterSpec, 'networks'>,
  name: string | undefined,
): Subnet | undefined {
  return name !== undefined && Object.hasOwn(networks, name) ? networks[name] : undefined;
}

/** The effective `network` for the first NIC of a machine with these settings. */
export function networkOf(spec: ClusterSpec, settings: Pick<MachineSettings, 'network'>): Network {
  const own = subnetCalled(spec, settings.network);
  if (!own) return spec.network;
  const { bridge, vlan, mtu, addresses, gateway, dns } = own;
  const ipv6 = own.ipv6 && { ...DEFAULT_IPV6_CIDRS, ...spec.network.ipv6, ...own.ipv6 };
  return { ...spec.network, bridge, vlan, mtu, addresses, gateway, dns, ipv6 };
}

/** The path of a network in the spec. Without a name, it is the top-level `network`. */
export function networkPath(name: string | undefined): SpecPath {
  return name === undefined ? ['network'] : ['networks', name];
}

export function allSubnets(spec: ClusterSpec): (Subnet & { path: SpecPath })[] {
  const further = Object.entries(spec.networks);
  return [
    { ...spec.network, path: networkPath(undefined) },
    ...further.map(([name, subnet]) => ({ ...subnet, path: networkPath(name) })),
  ];
}

export const FAMILIES: Family[] = ['ipv4', 'ipv6'];

export function addressingOf(subnet: Subnet, family: Family): Addressing {
  return family === 'ipv4' ? subnet : (subnet.ipv6 ?? {});
}

/** Where a network's `addresses` and `gateway` of that family are written. */
export function familyPath(name: string | undefined, family: Family): SpecPath {
  return [...networkPath(name), ...(family === 'ipv4' ? [] : ['ipv6'])];
}

/** One entry for each IP family of each network. */
export function allAddressing(spec: ClusterSpec): (Addressing & { path: SpecPath })[] {
  return allSubnets(spec).flatMap(({ addresses, gateway, ipv6, path }) => [
    { addresses, gateway, path },
    ...(ipv6
      ? [{ addresses: ipv6.addresses, gateway: ipv6.gateway, path: [...path, 'ipv6'] }]
      : []),
  ]);
}

/** IPv4 is first, which makes it the cluster's primary family. */
export function cidrsOf(network: Network, key: keyof ClusterCidrs): string[] {
  return [network[key], ...(network.ipv6 ? [network.ipv6[key]] : [])];
}

/** The subnet of each of a machine's NICs, starting with the first NIC. */
export function subnetsOf(
  spec: ClusterSpec,
  { network, nics }: Pick<MachineSettings, 'network' | 'nics'>,
): (Subnet & { path: SpecPath })[] {
  return [network, ...nics].map((name) => ({
    ...networkOf(spec, { network: name }),
    path: networkPath(name),
  }));
}

export function rangesOf(addresses: AddressRange | undefined): string[] {
  if (!addresses) return [];
  return addresses.parts ?? [`${addresses.first}-${addresses.last}`];
}

/** The subnets that must bypass the proxy when the spec has several networks. */
export function directSubnets(spec: ClusterSpec): string[] {
  if (!spec.mirrors.httpProxy || Object.keys(spec.networks).length === 0) return [];
  return allAddressing(spec).flatMap(({ addresses }) =>
    addresses ? subnetOf(addresses.first, addresses.prefix) : [],
  );
}
