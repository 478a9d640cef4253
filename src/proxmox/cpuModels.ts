import { z } from 'zod';
import type { ProxmoxClient } from './client';
import { parseReply, text } from './fields';
import { apiPath } from './request';

/** Listing all custom models (named `custom-*`) requires Sys.Audit on /nodes. */
export async function listCpuModels(
  client: ProxmoxClient,
  host: string,
  signal?: AbortSignal,
): Promise<string[]> {
  const data = await client.get(apiPath`/nodes/${host}/capabilities/qemu/cpu`, {}, signal);
  const rows = parseReply(z.array(z.object({ name: text })), data, 'its CPU models');
  return rows.map(({ name }) => name);
}
