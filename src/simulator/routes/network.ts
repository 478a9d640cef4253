import type { Host } from '../model/datacenter';
import { portOf } from '../model/network';
import type { Call, Route } from './route';

/** An MTU is listed as a string, and only if /etc/network/interfaces sets one. */
function interfaceRow(host: Host, iface: string): object {
  const isManagement = iface === host.bridges[0];
  const { mtu, cidr = isManagement ? `${host.address}/24` : undefined } =
    host.interfaces[iface] ?? {};
  const [address, netmask] = cidr?.split('/') ?? [];
  return {
    iface,
    active: 1,
    families: ['inet'],
    method: cidr ? 'static' : 'manual',
    method6: 'manual',
    address,
    netmask,
    cidr,
    gateway: isManagement ? host.address.replace(/\d+$/, '1') : undefined,
    mtu: mtu?.toString(),
  };
}

function listInterfaces({ datacenter, host: name, caller, params }: Call): object[] {
  const host = datacenter.host(name);
  const rows = host.bridges.flatMap((iface, index) => {
    const portName = portOf(host, iface);
    const port = { ...interfaceRow(host, portName), type: 'eth', exists: 1, priority: 3 + index };
    const vlanAware = host.interfaces[iface]?.vlanAware ?? index > 0;
    const bridge = {
      ...interfaceRow(host, iface),
      ...(vlanAware && { bridge_vlan_aware: 1, bridge_vids: '2-4094' }),
      type: 'bridge',
      priority: port.priority + host.bridges.length,
      autostart: 1,
      bridge_ports: portName,
      bridge_stp: 'off',
      bridge_fd: '0',
    };
    return caller.maySeeBridge(iface) ? [port, bridge] : [port];
  });
  const wanted = params.optional('type')?.replace(/^any_(local_)?/, '');
  return rows.filter(({ type }) => !wanted || wanted === 'include_sdn' || wanted === type);
}

function readResolver({ datacenter, host }: Call): object {
  const servers = datacenter
    .host(host)
    .nameservers.map((address, index): [string, string] => [`dns${index + 1}`, address]);
  return { search: 'example.com', ...Object.fromEntries(servers) };
}

export const networkRoutes: Route[] = [
  { method: 'GET', path: '/nodes/{node}/network', handle: listInterfaces },
  {
    method: 'GET',
    path: '/nodes/{node}/dns',
    needs: ['/nodes/{node}', 'Sys.Audit'],
    handle: readResolver,
  },
];
