/** The networks of a spec, and which of them a machine is on. */
import { subnetOf } from './addresses';
import type {
  AddressRange,
  ClusterSpec,
  MachineSettings,
  Network,
  Nic,
  SpecPath,
  Subnet,
} from './model';

export function subnetCalled(
  { networks }: Pick<ClusterSpec, 'networks'>,
  name: string | undefined,
): Subnet | undefined {
  return name !== undefined && Object.hasOwn(networks, name) ? networks[name] : undefined;
}

/** The spec's `network`, as it is for the first NIC of a machine with these settings. */
export function networkOf(spec: ClusterSpec, settings: Pick<MachineSettings, 'network'>): Network {
  const own = subnetCalled(spec, settings.network);
  if (!own) return spec.network;
  const { bridge, vlan, mtu, addresses, gateway, dns } = own;
  return { ...spec.network, bridge, vlan, mtu, addresses, gateway, dns };
}

/** Where a network is written. Without a name, it is the spec's own. */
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

/** What each NIC of such a machine is connected to, the first one first. */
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

/** Those of a machine's further NICs, without their prefixes. */
export function nicAddresses({ nics = [] }: { nics?: Pick<Nic, 'addresses'>[] }): string[] {
  return nics.flatMap(({ addresses }) => addresses.map((one) => one.replace(/\/.*/, '')));
}

/** What a proxy must leave out beside a machine's own subnet, once the spec has several. */
export function directSubnets(spec: ClusterSpec): string[] {
  if (!spec.mirrors.httpProxy || Object.keys(spec.networks).length === 0) return [];
  return allSubnets(spec).flatMap(({ addresses }) =>
    addresses ? subnetOf(addresses.first, addresses.prefix) : [],
  );
}
