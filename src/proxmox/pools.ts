import { z } from 'zod';
import type { ProxmoxClient } from './client';
import { parseReply, text } from './fields';
import { runWrite } from './write';

/** The pool and its parent pools, if they do not exist yet. Outermost first. */
export function missingPools(pool: string | undefined, existing: string[]): string[] {
  if (pool === undefined || existing.includes(pool)) return [];
  const parts = pool.split('/');
  const nested = parts.map((_, index) => parts.slice(0, index + 1).join('/'));
  return nested.filter((name) => !existing.includes(name));
}

/** Tolerates another run creating the same pool at the same time. */
export async function createPool(
  client: ProxmoxClient,
  poolid: string,
  signal: AbortSignal | undefined,
): Promise<void> {
  async function exists(): Promise<boolean> {
    const data = await client.get('/pools', {}, signal);
    const pools = parseReply(z.array(z.object({ poolid: text })), data, 'its pools');
    return pools.some((pool) => pool.poolid === poolid);
  }
  const write = { send: () => client.post('/pools', { poolid }, signal), tookEffect: exists };
  await runWrite(client, write, { signal }).catch(async (error: unknown) => {
    if (!(await exists())) throw error;
  });
}
