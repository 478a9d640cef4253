import { z } from 'zod';
import type { ProxmoxClient } from './client';
import { amount, parseReply } from './fields';
import { apiPath } from './request';

/** The size in bytes of the disk inside an image. A listing gives only the size of the file. */
export async function virtualSizeOf(
  client: ProxmoxClient,
  host: string,
  volid: string,
  signal?: AbortSignal,
): Promise<number> {
  const [storage = ''] = volid.split(':');
  const data = await client.get(
    apiPath`/nodes/${host}/storage/${storage}/content/${volid}`,
    {},
    signal,
  );
  return parseReply(z.object({ size: amount }), data, `the size of ${volid}`).size;
}
