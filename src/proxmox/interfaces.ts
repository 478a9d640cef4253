import { z } from 'zod';
import type { ProxmoxClient } from './client';
import { amount, optionalText, parseReply, text, wordList } from './fields';
import { apiPath } from './request';

/** A network interface of a host, as configured in /etc/network/interfaces. */
export interface HostInterface {
  name: string;
  /** IPv4, without a prefix. */
  address?: string;
  gateway?: string;
  /** The same for IPv6. */
  address6?: string;
  gateway6?: string;
  /** Present only where it is configured. */
  mtu?: number;
  /** A bridge's ports, a bond's members or a VLAN's parent. */
  lower: string[];
}

const interfaceRow = z
  .object({
    iface: text,
    address: optionalText,
    gateway: optionalText,
    address6: optionalText,
    gateway6: optionalText,
    mtu: amount,
    bridge_ports: wordList,
    ovs_ports: wordList,
    slaves: wordList,
    'vlan-raw-device': wordList,
  })
  .transform((row): HostInterface => ({
    name: row.iface,
    address: row.address?.split('/')[0],
    gateway: row.gateway,
    address6: row.address6?.split('/')[0],
    gateway6: row.gateway6,
    mtu: row.mtu || undefined,
    lower: [...row.bridge_ports, ...row.ovs_ports, ...row.slaves, ...row['vlan-raw-device']],
  }));

const resolverConfig = z.object({ dns1: optionalText, dns2: optionalText, dns3: optionalText });

/** Proxmox omits VNets, and the bridges on which the user has no SDN privilege. */
export async function listHostInterfaces(
  client: ProxmoxClient,
  host: string,
  signal?: AbortSignal,
): Promise<HostInterface[]> {
  const data = await client.get(apiPath`/nodes/${host}/network`, {}, signal);
  return parseReply(z.array(interfaceRow), data, `the network interfaces of ${host}`);
}

/** Needs Sys.Audit on the host. */
export async function listDnsServers(
  client: ProxmoxClient,
  host: string,
  signal?: AbortSignal,
): Promise<string[]> {
  const data = await client.get(apiPath`/nodes/${host}/dns`, {}, signal);
  const { dns1, dns2, dns3 } = parseReply(resolverConfig, data, `the DNS servers of ${host}`);
  return [dns1, dns2, dns3].filter((server) => server !== undefined);
}
