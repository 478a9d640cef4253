/** Slipway's own patches to the machine config that talosctl generates, in 1.12 and 1.13 format. */
import { NETWORK_INTERFACE, slotOf } from '../../machines/networkInterface';
import { proxyVariables } from '../../machines/proxy';
import { isIpv4, withoutPrefix } from '../../spec/addresses';
import { runsKubernetes } from '../../spec/defaults';
import { registryLogins } from '../../spec/mirrors';
import type { ClusterSpec, Machine, RawConfig, SpecPath } from '../../spec/model';
import { cidrsOf, networkOf } from '../../spec/networks';
import { furtherAddresses, nicsOf, type MachineNic } from '../../spec/nics';
import { isRawMap } from '../../spec/settings';
import { minorOf } from '../../spec/versions';
import { balancerKind } from '../apiServer';
import type { PlannedCluster } from '../distribution';

function document(kind: string, fields: RawConfig): RawConfig {
  return { apiVersion: 'v1alpha1', kind, ...fields };
}

/** The kernel numbers links in order of appearance, so extra NICs are matched by MAC address. */
function nicDocuments(nic: MachineNic): RawConfig[] {
  const isFirst = nic.index === 0;
  const name = isFirst ? NETWORK_INTERFACE : slotOf(nic);
  const match = `mac(link.permanent_addr) == "${nic.mac.toLowerCase()}"`;
  const addresses = nic.addresses.map((address) => ({ address }));
  const routes = (nic.gateways ?? []).map((gateway) => ({ gateway }));
  const addressing = {
    ...(addresses.length > 0 && { addresses }),
    ...(routes.length > 0 && { routes }),
  };
  return [
    ...(isFirst ? [] : [document('LinkAliasConfig', { name, selector: { match } })]),
    document('LinkConfig', { name, up: true, mtu: nic.mtu, ...addressing }),
  ];
}

/** By default, the kubelet and etcd pick the lowest of several addresses. */
function ipv4Subnets({ network }: ClusterSpec, machine: Machine): string[] | undefined {
  if (!network.dhcp) return [`${machine.address}/32`];
  const others = furtherAddresses(machine)
    .filter(isIpv4)
    .map((address) => `!${address}/32`);
  return others.length > 0 || machine.ipv6 ? ['0.0.0.0/0', ...others] : undefined;
}

function nodeSubnets(spec: ClusterSpec, machine: Machine): string[] | undefined {
  const ipv6 = machine.ipv6 ? [`${withoutPrefix(machine.ipv6)}/128`] : [];
  return ipv4Subnets(spec, machine)?.concat(ipv6);
}

function networkDocuments(spec: ClusterSpec, machine: Machine): RawConfig[] {
  const network = networkOf(spec, machine.entry.settings);
  const { dhcp, dns, domain } = network;
  const name = NETWORK_INTERFACE;
  const documents = [
    // Unless `auto` is off, the config fails validation.
    document('HostnameConfig', { hostname: machine.name, auto: 'off' }),
    ...nicsOf(machine, network).flatMap(nicDocuments),
  ];
  if (dhcp) documents.push(document('DHCPv4Config', { name, clientIdentifier: 'mac' }));
  if (dns.length > 0 || domain) {
    const nameservers = dns.length > 0 ? dns.map((address) => ({ address })) : undefined;
    documents.push(
      document('ResolverConfig', { nameservers, searchDomains: domain && { domains: [domain] } }),
    );
  }
  if (machine.role === 'control-plane' && spec.api.address && !balancerKind(spec)) {
    documents.push(document('Layer2VIPConfig', { name: spec.api.address, link: name }));
  }
  return documents;
}

function clusterSettings(spec: ClusterSpec, machine: Machine): RawConfig {
  const { network } = spec;
  const { role, nics, ipv6 } = machine;
  const cni = network.cni === 'flannel' ? undefined : { name: 'none' };
  const forControlPlanes = {
    allowSchedulingOnControlPlanes: true,
    proxy: network.kubeProxy ? undefined : { disabled: true },
    etcd: nics || ipv6 ? { advertisedSubnets: ipv4Subnets(spec, machine) } : undefined,
  };
  return {
    network: {
      podSubnets: cidrsOf(network, 'podCidr'),
      serviceSubnets: cidrsOf(network, 'serviceCidr'),
      cni,
    },
    ...(role === 'control-plane' ? forControlPlanes : {}),
  };
}

function machineSettings(spec: ClusterSpec, machine: Machine): RawConfig {
  const { taints } = machine.entry.settings;
  const validSubnets = nodeSubnets(spec, machine);
  return {
    kubelet: {
      // Otherwise the node would be named by the first label of its host name alone.
      registerWithFQDN: machine.name.includes('.'),
      nodeIP: validSubnets && { validSubnets },
      extraConfig: taints.length > 0 ? { registerWithTaints: taints } : undefined,
    },
  };
}

function environment({ spec, version }: PlannedCluster, machine: Machine): RawConfig[] {
  const proxies = Object.entries(proxyVariables(spec, machine));
  if (proxies.length === 0) return [];
  const variables = Object.fromEntries(proxies.map(([name, value]) => [name.toLowerCase(), value]));
  if (minorOf(version) === 'v1.12') return [{ machine: { env: variables } }];
  return [document('EnvironmentConfig', { variables })];
}

export interface WrittenPatch {
  patch: RawConfig;
  path: SpecPath;
}

function listAt(patches: RawConfig[], ...keys: string[]): WrittenPatch[] {
  return patches.map((patch, index) => ({ patch, path: ['talos', 'patches', ...keys, index] }));
}

/** The user's patches that apply to a pool, from the most general to the most specific. */
export function writtenPatches(
  { talos: { patches } }: ClusterSpec,
  { role, pool }: Pick<Machine, 'role' | 'pool'>,
): WrittenPatch[] {
  const all = listAt(patches.all, 'all');
  if (role === 'control-plane') return [...all, ...listAt(patches.controlPlane, 'controlPlane')];
  return [
    ...all,
    ...listAt(patches.workers, 'workers'),
    ...listAt(patches.pools[pool] ?? [], 'pools', pool),
  ];
}

/** The patches that apply to each pool of nodes. */
export function patchesByPool(spec: ClusterSpec): WrittenPatch[][] {
  return spec.pools
    .filter(({ role }) => runsKubernetes(role))
    .map(({ role, name }) => writtenPatches(spec, { role, pool: name }));
}

export function valueAt(patch: RawConfig, keys: string[]): unknown {
  return keys.reduce<unknown>((map, key) => (isRawMap(map) ? map[key] : undefined), patch);
}

/** Their digest is stored in each machine's record. */
export function userPatches(
  spec: ClusterSpec,
  machine: Pick<Machine, 'role' | 'pool'>,
): RawConfig[] {
  return writtenPatches(spec, machine).map(({ patch }) => patch);
}

export function ownPatches(cluster: PlannedCluster, machine: Machine): RawConfig[] {
  const { spec } = cluster;
  const { caCertificates } = spec.mirrors;
  const roots = document('TrustedRootsConfig', {
    name: 'slipway',
    certificates: caCertificates.join('\n'),
  });
  return [
    { machine: machineSettings(spec, machine), cluster: clusterSettings(spec, machine) },
    ...networkDocuments(spec, machine),
    ...environment(cluster, machine),
    ...(caCertificates.length > 0 ? [roots] : []),
    ...registryLogins(spec.mirrors).map(({ host, username, password }) =>
      document('RegistryAuthConfig', { name: host, username, password }),
    ),
  ];
}

/** In the order in which they apply. */
export function patchesFor(cluster: PlannedCluster, machine: Machine): RawConfig[] {
  return [...ownPatches(cluster, machine), ...userPatches(cluster.spec, machine)];
}
