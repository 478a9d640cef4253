import { z } from 'zod';
import type { ProxmoxClient } from './client';
import { flag, optionalText, parseReply, text } from './fields';
import { apiPath } from './request';

const rowSchema = z.object({ iface: text, type: optionalText, active: flag });

/** Bridges and VNets. Proxmox omits those on which the user has no SDN privilege. */
export async function listBridges(
  client: ProxmoxClient,
  host: string,
  signal?: AbortSignal,
): Promise<string[]> {
  const data = await client.get(apiPath`/nodes/${host}/network`, { type: 'any_bridge' }, signal);
  const rows = parseReply(z.array(rowSchema), data, `the bridges of ${host}`);
  return (
    rows
      // Proxmox also lists bridges whose config was never applied. No guest can start on those.
      .filter(({ type, active }) => type !== 'bridge' || active)
      .map((row) => row.iface)
      .sort()
  );
}
