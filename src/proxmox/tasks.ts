import { z } from 'zod';
import { isCancellation } from '../support/errors';
import { MINUTE, NotYet, waitFor } from '../support/wait';
import type { ProxmoxClient } from './client';
import { TaskFailedError } from './errors';
import { byteText, integer, parseReply, text } from './fields';
import { isOutage, outlastOutage, type OutageOptions } from './outlastOutage';
import { apiPath } from './request';
import { describeTask, parseUpid, type Task } from './upid';

export interface TaskOptions extends OutageOptions {
  /** Ends the wait. The task itself continues, because stopping it halfway could leave a mess. */
  signal?: AbortSignal;
  onLog?: (line: string) => void;
  /** Called with each warning of a task that succeeded with warnings. */
  onWarning?: (text: string) => void;
  timeoutMs?: number;
}

const TASK_TIMEOUT_MS = 60 * MINUTE;
const LONGEST_OUTAGE_MS = 2 * MINUTE;

const statusReply = z.object({ status: text, exitstatus: byteText });
const logReply = z.array(z.object({ n: integer, t: byteText }));

function taskPath(task: Task): string {
  return apiPath`/nodes/${task.host}/tasks/${task.upid}`;
}

/** The lines of a task's log, without the first `start` lines. */
export async function readTaskLog(
  client: ProxmoxClient,
  task: Task,
  start = 0,
  signal?: AbortSignal,
): Promise<string[]> {
  const data = await client.get(`${taskPath(task)}/log`, { start, limit: 0 }, signal);
  const rows = parseReply(logReply, data, `the log of ${describeTask(task)}`);
  // An empty log is reported as this one line.
  const isPlaceholder = rows.length === 1 && rows[0]?.n === 1 && rows[0].t === 'no content';
  return isPlaceholder ? [] : rows.map((row) => row.t);
}

/** Returns a function that fetches the log's new lines and reports them. */
function followLog(
  client: ProxmoxClient,
  task: Task,
  options: TaskOptions,
): () => Promise<string[]> {
  const log: string[] = [];
  return async () => {
    // The last line is read again, since it may have been only half written.
    const start = Math.max(log.length - 1, 0);
    const lines = await readTaskLog(client, task, start, options.signal).catch((error: unknown) => {
      // A log that cannot be read must not hide how the task ended.
      if (isCancellation(error)) throw error;
      return [];
    });
    for (const [offset, line] of lines.entries()) {
      if (log[start + offset] !== line) options.onLog?.(line);
      log[start + offset] = line;
    }
    return log;
  };
}

function warningsIn(log: string[], task: Task, exitStatus: string): string[] {
  const warnings = log.filter((line) => line.startsWith('WARN: ')).map((line) => line.slice(6));
  return warnings.length > 0 ? warnings : [`The ${describeTask(task)} ended with ${exitStatus}`];
}

export async function waitForTask(
  client: ProxmoxClient,
  upid: string,
  options: TaskOptions = {},
): Promise<void> {
  const { signal, timeoutMs = TASK_TIMEOUT_MS } = options;
  const task = parseUpid(upid);
  const updateLog = followLog(client, task, options);
  let lastHeard = Date.now();

  async function probe(): Promise<string | NotYet> {
    try {
      const data = await outlastOutage(options, () =>
        client.get(`${taskPath(task)}/status`, {}, signal),
      );
      const { status, exitstatus } = parseReply(statusReply, data, 'the status of a task');
      lastHeard = Date.now();
      if (status === 'stopped') return exitstatus || 'it ended without a result';
      return new NotYet(options.onLog && (await updateLog()).at(-1));
    } catch (error) {
      if (!isOutage(error) || Date.now() - lastHeard > LONGEST_OUTAGE_MS) throw error;
      return new NotYet(error.message);
    }
  }

  const hint = "The task may still be running. Check the host's Task History in Proxmox.";
  const what = `the ${describeTask(task)}`;
  const exitStatus = await waitFor({ what, timeoutMs, hint, signal }, probe);
  if (exitStatus === 'OK' && !options.onLog) return;
  const log = await updateLog();
  if (exitStatus === 'OK') return;
  if (!/^WARNINGS: \d+$/.test(exitStatus)) {
    throw new TaskFailedError(`The ${describeTask(task)}`, exitStatus, log);
  }
  for (const warning of warningsIn(log, task, exitStatus)) options.onWarning?.(warning);
}
