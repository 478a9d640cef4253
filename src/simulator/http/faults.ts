import type { TaskWork } from '../model/tasks';
import { hashOf } from '../model/values';
import type { RawParameters } from './parameters';

export type FaultEffect =
  /** Performs the request, then closes the connection without a reply. */
  | { kind: 'drop-reply' }
  /** Returns this status, such as 595 or 596, instead of or after performing the request. */
  | { kind: 'status'; status: number; when: 'before' | 'after'; message?: string }
  /** `500 user name not set`, before the call has done anything. */
  | { kind: 'no-user' }
  /** `500 got no worker upid`: the call itself takes effect, but its task never starts. */
  | { kind: 'no-worker' }
  /** Another client acts just before the call, or between the call and its task. */
  | { kind: 'race'; before: 'call' | 'task'; act(params: RawParameters): void }
  /** The request's task fails with this message, without doing its work. */
  | { kind: 'fail-task'; message: string }
  /** The request's task does its work and ends with `WARNINGS: 1`. */
  | { kind: 'warn-task'; message: string }
  /** The request's task runs, but starts its work only once `until` has resolved. */
  | { kind: 'hold-task'; until: Promise<unknown> };

export interface Fault {
  method?: string;
  /** The whole path after `/api2/json`, without the query, or a pattern for it. */
  path: string | RegExp;
  /** How many matching requests to let through first. Default: 0. */
  skip?: number;
  /** How many requests the fault affects. Default: 1. */
  times?: number;
  effect: FaultEffect;
}

export interface ArmedFault {
  /** How many requests the fault has affected so far. */
  hits: number;
  remove(): void;
}

export interface TransientErrors {
  /** The fraction of writes that fail, from 0 to 1. */
  fraction: number;
  /** The same seed fails the same writes, counted in the order of their arrival. */
  seed: number;
}

const writesWithoutTask = [
  /^\w+ \/(access|cluster|pools|storage)\b/,
  /^PUT .*\/config$/,
  /^POST .*\/(content|agent\/[^/]+)$/,
  /^DELETE .*\/tasks\//,
];

function transientError(
  { fraction, seed }: TransientErrors,
  count: number,
  request: string,
): FaultEffect | undefined {
  const draw = Buffer.from(hashOf('sha1', `${seed}:${count}`), 'hex').readUInt32BE() / 2 ** 32;
  if (draw >= fraction) return undefined;
  const startsTask = !writesWithoutTask.some((pattern) => pattern.test(request));
  return { kind: startsTask && draw < fraction / 2 ? 'no-worker' : 'no-user' };
}

export class Faults {
  private transient?: TransientErrors & { handle: ArmedFault; writes: number };
  private readonly armed = new Map<ArmedFault, Fault & { skip: number; times: number }>();

  add(fault: Fault): ArmedFault {
    const handle: ArmedFault = { hits: 0, remove: () => void this.armed.delete(handle) };
    this.armed.set(handle, { ...fault, skip: fault.skip ?? 0, times: fault.times ?? 1 });
    return handle;
  }

  failWrites(errors: TransientErrors): ArmedFault {
    const handle: ArmedFault = { hits: 0, remove: () => (this.transient = undefined) };
    this.transient = { ...errors, handle, writes: 0 };
    return handle;
  }

  take(method: string, path: string): FaultEffect | undefined {
    return this.takeTransient(method, path) ?? this.takeArmed(method, path);
  }

  private takeTransient(method: string, path: string): FaultEffect | undefined {
    const { transient } = this;
    // Neither error can affect a login request, which has no authenticated user and no task.
    if (!transient || method === 'GET' || path === '/access/ticket') return undefined;
    transient.writes += 1;
    const effect = transientError(transient, transient.writes, `${method} ${path}`);
    if (effect) transient.handle.hits += 1;
    return effect;
  }

  private takeArmed(method: string, path: string): FaultEffect | undefined {
    for (const [handle, fault] of this.armed) {
      const pathMatches =
        typeof fault.path === 'string' ? fault.path === path : path.search(fault.path) >= 0;
      if (!pathMatches || (fault.method ?? method) !== method) continue;
      if (fault.skip-- > 0 || handle.hits >= fault.times) continue;
      handle.hits += 1;
      return fault.effect;
    }
    return undefined;
  }
}

export function withFault(effect: FaultEffect | undefined, work: TaskWork): TaskWork {
  return async (task) => {
    if (effect?.kind === 'fail-task') throw new Error(effect.message);
    if (effect?.kind === 'hold-task') await task.until(effect.until);
    await work(task);
    if (effect?.kind === 'warn-task') task.warn(effect.message);
  };
}
