/** The DNS names, ports and addresses that an OKD cluster needs from its network. */
import type {
  BalancedPort,
  DhcpNeeds,
  DnsRecord,
  NetworkedMachine,
  NetworkNeeds,
} from '../../services/networkNeeds';
import { runsKubernetes } from '../../spec/defaults';
import type { ClusterSpec, Role } from '../../spec/model';
import { API_PORT, balancerKind } from '../apiServer';

export const CONFIG_PORT = 22623;
export const HEALTH_PATH = '/readyz';

type Node = NetworkedMachine & { address: string };

export function zoneOf({ name, network }: ClusterSpec): string {
  return `${name}.${network.domain}`;
}

export function nameServersOf(spec: ClusterSpec): string[] {
  const { api, network } = spec;
  return balancerKind(spec) === 'haproxy' && api.address ? [api.address] : network.dns;
}

/** Whether DHCP gives a node, before it has its config, a DNS server that knows `api-int`. */
export function bootsWithDhcp({ okd, api, network }: ClusterSpec): boolean {
  return okd.serveDhcp || (api.external && network.dhcp);
}

function recordsOf(spec: ClusterSpec, nodes: Node[]): DnsRecord[] {
  const zone = zoneOf(spec);
  const { address = '' } = spec.api;
  return [
    { name: `api.${zone}`, address, kind: 'shared', hasReverse: true },
    { name: `api-int.${zone}`, address, kind: 'shared', hasReverse: false },
    { name: `apps.${zone}`, address, kind: 'wildcard', hasReverse: false },
    ...nodes.map((node): DnsRecord => {
      const name = node.name.includes('.') ? node.name : `${node.name}.${zone}`;
      return { name, address: node.address, kind: 'machine', hasReverse: true };
    }),
  ];
}

function portsOf(nodes: Node[]): BalancedPort[] {
  const serversIn = (...roles: Role[]): BalancedPort['servers'] =>
    nodes
      .filter(({ role }) => roles.includes(role))
      .map(({ name, address }) => ({ name, address }));
  const controlPlanes = serversIn('bootstrap', 'control-plane');
  // Routers move as workers are added and removed. The health check finds the nodes that run one.
  const routers = serversIn('worker', 'control-plane');
  return [
    { name: 'api', port: API_PORT, servers: controlPlanes, healthPath: HEALTH_PATH },
    { name: 'machine-config', port: CONFIG_PORT, servers: controlPlanes },
    { name: 'http', port: 80, servers: routers },
    { name: 'https', port: 443, servers: routers },
  ];
}

function dhcpOf(spec: ClusterSpec, nodes: Node[]): DhcpNeeds {
  const { gateway = '', mtu } = spec.network;
  return {
    prefix: nodes[0]?.prefix ?? 32,
    gateway,
    nameServers: nameServersOf(spec),
    mtu,
    reservations: nodes.map(({ name, address, mac }) => ({ name, address, mac })),
  };
}

export function okdNetworkNeeds(spec: ClusterSpec, machines: NetworkedMachine[]): NetworkNeeds {
  const nodes = machines
    .filter((machine): machine is Node => runsKubernetes(machine.role) && !!machine.address)
    .sort((a, b) => a.name.localeCompare(b.name, 'en', { numeric: true }));
  return {
    zone: zoneOf(spec),
    records: recordsOf(spec, nodes),
    forwarders: spec.network.dns,
    ports: portsOf(nodes),
    dhcp: bootsWithDhcp(spec) ? dhcpOf(spec, nodes) : undefined,
  };
}
