import { z } from 'zod';
import type { ProxmoxClient } from './client';
import { isForbidden } from './errors';
import { flag, parseReply, text } from './fields';

const statusRows = z.array(z.object({ type: text, quorate: flag }));

/** Whether the responding host has quorum, and so may write. Undefined without Sys.Audit on /. */
export async function hasQuorum(
  client: ProxmoxClient,
  signal?: AbortSignal,
): Promise<boolean | undefined> {
  try {
    const data = await client.get('/cluster/status', {}, signal);
    const rows = parseReply(statusRows, data, 'the status of its cluster');
    // A host that is in no cluster has no such row, and needs no quorum.
    return rows.find(({ type }) => type === 'cluster')?.quorate ?? true;
  } catch (error) {
    if (isForbidden(error)) return undefined;
    throw error;
  }
}
