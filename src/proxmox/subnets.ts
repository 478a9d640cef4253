import { z } from 'zod';
import type { ProxmoxClient } from './client';
import { optionalText, parseReply, text } from './fields';
import { apiPath } from './request';

export interface BridgeSubnet {
  bridge: string;
  /** The host's own IPv4 address on the bridge, with its prefix. Many bridges have none. */
  cidr?: string;
  gateway?: string;
}

const bridgeRow = z
  .object({ iface: text, cidr: optionalText, gateway: optionalText })
  .transform(({ iface, cidr, gateway }): BridgeSubnet => ({ bridge: iface, cidr, gateway }));

/** The bridges and VNets of a host that the user may see. */
export async function listBridgeSubnets(
  client: ProxmoxClient,
  host: string,
  signal?: AbortSignal,
): Promise<BridgeSubnet[]> {
  const data = await client.get(apiPath`/nodes/${host}/network`, { type: 'any_bridge' }, signal);
  return parseReply(z.array(bridgeRow), data, `the bridges of ${host}`);
}
