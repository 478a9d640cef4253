import { z } from 'zod';
import type { Architecture } from '../spec/model';
import type { ProxmoxClient } from './client';
import { isForbidden } from './errors';
import { apiPath } from './request';

const hostStatus = z.object({ 'current-kernel': z.object({ machine: z.string() }) });
const ARCHITECTURES: Record<string, Architecture> = { x86_64: 'amd64', aarch64: 'arm64' };

/** Undefined if the user lacks permission to read the host's status. */
export async function getArchitecture(
  client: ProxmoxClient,
  host: string,
  signal?: AbortSignal,
): Promise<Architecture | undefined> {
  try {
    const status = hostStatus.safeParse(
      await client.get(apiPath`/nodes/${host}/status`, {}, signal),
    );
    return ARCHITECTURES[status.data?.['current-kernel'].machine ?? ''];
  } catch (error) {
    if (isForbidden(error)) return undefined;
    throw error;
  }
}
