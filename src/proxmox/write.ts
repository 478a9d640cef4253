import { z } from 'zod';
import { MINUTE, SECOND, sleep } from '../support/wait';
import type { ProxmoxClient } from './client';
import {
  isLockTimeout,
  isVmidTaken,
  LostReplyError,
  ProxmoxError,
  TaskFailedError,
} from './errors';
import { parseReply } from './fields';
import { outlastOutage } from './outlastOutage';
import { apiPath } from './request';
import { waitForTask, type TaskOptions } from './tasks';
import { isTransient } from './transient';
import { parseUpid, type Task } from './upid';

/** How a write's task appears in a host's task list. */
export interface TaskTrace {
  host: string;
  types: string[];
  id: string;
  /** Tasks of other writes look the same, so a failed task may belong to another write. */
  ambiguous?: boolean;
}

export interface Write {
  /** Returns the ID of the task, if one starts. */
  send(): Promise<unknown>;
  trace?: TaskTrace;
  /** Called after a lost reply, with a matching task that succeeded, or with no task. */
  tookEffect(task: Task | undefined): Promise<boolean>;
  /** Completes a write that failed but still took effect. False if it had no effect. */
  finish?(failure: unknown): Promise<boolean>;
  /** Inspects what a failed attempt left behind, and returns whether a retry is safe. */
  mayRepeat?(failure: unknown): Promise<boolean>;
}

const MAX_LOST_REPLIES = 3;
const MAX_FAILED_TASKS = 5;
const LOCK_TIMEOUT_MS = 5 * MINUTE;
const LEAST_SETTLING_MS = 2 * SECOND;
// Task times are whole seconds, and the clocks of a cluster's hosts differ slightly.
const CLOCK_SLACK_SECONDS = 2;
const MAX_CLAIMS = 1000;

/** For each client, recent tasks that are known to belong to other writes, and so are ignored. */
const claims = new WeakMap<ProxmoxClient, string[]>();

function claim(client: ProxmoxClient, upid: string): void {
  claims.set(client, [...(claims.get(client) ?? []).slice(-MAX_CLAIMS), upid]);
}

/** One write, from its first attempt to its known outcome. */
class WriteRun {
  private readonly started = Date.now();
  private readonly examined = new Set<string>();
  private lostReplies = 0;
  private failedTasks = 0;

  constructor(
    private readonly client: ProxmoxClient,
    private readonly write: Write,
    private readonly options: TaskOptions,
  ) {}

  async complete(): Promise<void> {
    for (let attempt = 1; ; attempt++) {
      try {
        if (await this.attempt()) return;
      } catch (error) {
        const explanation = this.reasonToRepeat(error);
        const mayBeDone = isVmidTaken(error) || (explanation && error instanceof TaskFailedError);
        if (mayBeDone && (await this.write.finish?.(error))) return;
        if (!explanation) throw error;
        this.options.onLog?.(explanation);
        // Random jitter keeps writes that collided from colliding again.
        await sleep(Math.min(100 * 2 ** attempt, 10 * SECOND) * Math.random(), this.options.signal);
        if ((await this.write.mayRepeat?.(error)) === false) throw error;
      }
    }
  }

  private reasonToRepeat(error: unknown): string | undefined {
    if (isLockTimeout(error) && Date.now() - this.started <= LOCK_TIMEOUT_MS)
      return 'Waiting for another operation in Proxmox to release a lock';
    // The client has already retried a refused call, but it cannot see a task fail.
    const mayPass = error instanceof TaskFailedError && isTransient(error);
    if (mayPass && ++this.failedTasks <= MAX_FAILED_TASKS)
      return 'The task failed with a transient error; sending the request again';
    return undefined;
  }

  /** False if the write left no trace and must be sent again. */
  private async attempt(): Promise<boolean> {
    const sentAt = Date.now();
    let reply: unknown;
    try {
      reply = await this.write.send();
    } catch (error) {
      if (error instanceof LostReplyError) return this.settle(error, Date.now() - sentAt);
      // This attempt may have been refused because an earlier attempt arrived late.
      if (this.lostReplies > 0 && error instanceof ProxmoxError && (await this.lookUp()))
        return true;
      throw error;
    }
    if (typeof reply !== 'string') return true;
    claim(this.client, reply);
    await waitForTask(this.client, reply, this.options);
    return true;
  }

  /** Polls for the effect of the write, and for longer if the request was slow to fail. */
  private async settle(loss: LostReplyError, waitedMs: number): Promise<boolean> {
    this.lostReplies++;
    const settlingMs = Math.max(LEAST_SETTLING_MS, waitedMs);
    const until = Date.now() + settlingMs;
    this.options.onLog?.('The reply was lost; checking whether Proxmox carried out the request');
    try {
      for (;;) {
        const isLastLook = Date.now() >= until;
        if (await outlastOutage(this.options, () => this.lookUp())) return true;
        if (isLastLook) break;
        await sleep(settlingMs / 8, this.options.signal);
      }
    } catch (error) {
      throw error instanceof LostReplyError ? loss : error;
    }
    if (this.lostReplies >= MAX_LOST_REPLIES) throw loss;
    if ((await this.write.mayRepeat?.(loss)) === false) throw loss;
    return false;
  }

  private async lookUp(): Promise<boolean> {
    const { client, write } = this;
    for (const task of await this.newTasks()) {
      this.examined.add(task.upid);
      try {
        await waitForTask(client, task.upid, this.options);
      } catch (error) {
        if (error instanceof TaskFailedError && write.trace?.ambiguous) continue;
        claim(client, task.upid);
        throw error;
      }
      if (!(await write.tookEffect(task))) continue;
      claim(client, task.upid);
      return true;
    }
    return write.tookEffect(undefined);
  }

  private async newTasks(): Promise<Task[]> {
    const { client } = this;
    const { trace } = this.write;
    if (!trace) return [];
    const since = Math.floor(client.serverTime(this.started) / SECOND) - CLOCK_SLACK_SECONDS;
    const filter = { source: 'all', since, userfilter: client.user.split('!')[0], limit: 1000 };
    const data = await client.get(apiPath`/nodes/${trace.host}/tasks`, filter, this.options.signal);
    return parseReply(z.array(z.object({ upid: z.string() })), data, 'a list of tasks')
      .filter(({ upid }) => !this.examined.has(upid) && !claims.get(client)?.includes(upid))
      .map(({ upid }) => parseUpid(upid))
      .filter(({ type, id }) => trace.types.includes(type) && id === trace.id)
      .filter(({ user }) => user === client.user);
  }
}

/**
 * Sends a write and waits for its task. After a lost reply, it resends the write only if neither
 * the task list nor the state shows it. After a lock timeout, it retries for five minutes.
 */
export function runWrite(client: ProxmoxClient, write: Write, options: TaskOptions): Promise<void> {
  return new WriteRun(client, write, options).complete();
}
