import { z } from 'zod';
import type { ProxmoxClient } from './client';
import { flag, optionalText, parseReply, text } from './fields';

/** A host, as the cluster knows it. */
export interface PveNode {
  name: string;
  /** The address that the host resolves its own name to. It may be on a private network. */
  address?: string;
  /** Whether this host handled the request. */
  isEntry: boolean;
}

const statusRows = z.array(z.object({ type: text, name: text, ip: optionalText, local: flag }));
const nodeRows = z.array(z.object({ node: text, ssl_fingerprint: optionalText }));

/** Needs Sys.Audit on /. */
export async function listPveNodes(
  client: ProxmoxClient,
  signal?: AbortSignal,
): Promise<PveNode[]> {
  const data = await client.get('/cluster/status', {}, signal);
  return parseReply(statusRows, data, 'the status of its cluster')
    .filter((row) => row.type === 'node')
    .map((row) => ({ name: row.name, address: row.ip, isEntry: row.local }));
}

/** For each host, the fingerprint of the certificate that it serves. Needs no privilege. */
export async function listFingerprints(
  client: ProxmoxClient,
  signal?: AbortSignal,
): Promise<Map<string, string | undefined>> {
  const rows = parseReply(nodeRows, await client.get('/nodes', {}, signal), 'its hosts');
  return new Map(rows.map((row) => [row.node, row.ssl_fingerprint]));
}
