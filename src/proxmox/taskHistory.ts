import { z } from 'zod';
import { SECOND } from '../support/wait';
import type { ProxmoxClient } from './client';
import { amount, byteText, parseReply } from './fields';
import { apiPath } from './request';
import { parseUpid, type Task } from './upid';

/** Can be passed to `readTaskLog`. */
export interface ListedTask extends Task {
  startedAt: Date;
  /** Absent while the task runs. */
  endedAt?: Date;
  state: 'running' | 'ok' | 'warnings' | 'failed';
  /** The exit status in Proxmox's words, such as the error message. */
  result?: string;
}

const RECENT_TASKS = 50;

function stateOf(result: string | undefined): ListedTask['state'] {
  if (result === undefined) return 'running';
  if (result === 'OK') return 'ok';
  return /^WARNINGS: \d+$/.test(result) ? 'warnings' : 'failed';
}

const taskRow = z
  .object({ upid: z.string(), starttime: amount, endtime: amount, status: byteText })
  .transform(({ upid, starttime, endtime, status }): ListedTask => {
    const result = endtime ? status || 'unknown' : undefined;
    return {
      ...parseUpid(upid),
      startedAt: new Date(starttime * SECOND),
      endedAt: endtime ? new Date(endtime * SECOND) : undefined,
      state: stateOf(result),
      result,
    };
  });

/** A host's latest tasks, or a guest's latest tasks on its current host. Newest first. */
export async function listRecentTasks(
  client: ProxmoxClient,
  { host, vmid }: { host: string; vmid?: number },
  signal?: AbortSignal,
): Promise<ListedTask[]> {
  const filter = { vmid, source: 'all', limit: RECENT_TASKS };
  const data = await client.get(apiPath`/nodes/${host}/tasks`, filter, signal);
  const tasks = parseReply(z.array(taskRow), data, 'a list of tasks');
  return tasks.sort((a, b) => b.startedAt.getTime() - a.startedAt.getTime());
}
