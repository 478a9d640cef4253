/** The interfaces of the Proxmox hosts, and every address that they have or rely on. */
import { addressOf } from '../../net/address';
import type { ProxmoxClient } from '../../proxmox/client';
import { onlineHosts, type Resources } from '../../proxmox/cluster';
import { unlessBroken } from '../../proxmox/faults';
import { listDnsServers, listHostInterfaces, type HostInterface } from '../../proxmox/interfaces';
import { listPveNodes } from '../../proxmox/pveNodes';
import { heldBy, type AddressHolder } from './addresses';

/** Keyed by host name. A host that could not be read is absent. */
export type HostNetworks = Map<string, HostInterface[]>;

export async function readHostNetworks(
  client: ProxmoxClient,
  resources: Resources,
  signal: AbortSignal | undefined,
): Promise<HostNetworks> {
  const listings = onlineHosts(resources).map(async (host) => {
    const interfaces = await unlessBroken(listHostInterfaces(client, host, signal));
    return interfaces ? [[host, interfaces] as const] : [];
  });
  return new Map((await Promise.all(listings)).flat());
}

export async function hostHolders(
  client: ProxmoxClient,
  networks: HostNetworks,
  signal: AbortSignal | undefined,
): Promise<AddressHolder[]> {
  const resolvers = [...networks.keys()].map(async (host) => {
    const servers = (await unlessBroken(listDnsServers(client, host, signal))) ?? [];
    return heldBy(`a DNS server of ${host}`, ...servers);
  });
  // The PVE nodes include offline hosts. Both lists need Sys.Audit, which the user may lack.
  const [pveNodes = [], dnsServers] = await Promise.all([
    unlessBroken(listPveNodes(client, signal)),
    Promise.all(resolvers),
  ]);
  return [
    ...[...networks].flatMap(([host, interfaces]) => [
      ...heldBy(
        `the Proxmox host ${host}`,
        ...interfaces.flatMap((one) => [one.address, one.address6]),
      ),
      ...heldBy(
        `the gateway of ${host}`,
        ...interfaces.flatMap((one) => [one.gateway, one.gateway6]),
      ),
    ]),
    ...pveNodes.flatMap(({ name, address }) => heldBy(`the Proxmox host ${name}`, address)),
    ...heldBy('the Proxmox endpoint', addressOf(new URL(client.endpoint)).host),
    ...dnsServers.flat().map((server) => ({ ...server, mayBeService: true })),
  ];
}

export const DEFAULT_MTU = 1500;
