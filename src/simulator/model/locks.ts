import type { Clock } from '../clock';
import type { DurationName } from '../durations';

/** Even at time scale 0 a lock holder needs real time, and waiters must not time out meanwhile. */
export const shortestWaitMs = 2_000;

/** Named locks that are granted in request order. A waiter times out as it does in Proxmox. */
export class Locks {
  private readonly queues = new Map<string, (() => void)[]>();

  constructor(private readonly clock: Clock) {}

  /** Resolves to the function that releases the lock. */
  async acquire(
    name: string,
    timeoutMessage: string,
    wait: DurationName = 'lockWait',
  ): Promise<() => void> {
    const queue = this.queues.get(name);
    if (queue) await this.waitIn(queue, timeoutMessage, wait);
    else this.queues.set(name, []);
    return () => {
      const next = this.queues.get(name)?.shift();
      if (next) next();
      else this.queues.delete(name);
    };
  }

  acquireFile(path: string, wait?: DurationName): Promise<() => void> {
    return this.acquire(path, `can't lock file '${path}' - got timeout`, wait);
  }

  private waitIn(queue: (() => void)[], timeoutMessage: string, wait: DurationName): Promise<void> {
    return new Promise((resolve, reject) => {
      const giveUp = (): void => {
        queue.splice(queue.indexOf(take), 1);
        reject(new Error(timeoutMessage));
      };
      const waitMs = Math.max(this.clock.milliseconds(wait), shortestWaitMs);
      const timer = setTimeout(giveUp, waitMs).unref();
      const take = (): void => {
        clearTimeout(timer);
        resolve();
      };
      queue.push(take);
    });
  }
}

export async function holding<T>(
  lock: Promise<() => void>,
  work: () => T | Promise<T>,
): Promise<T> {
  const release = await lock;
  try {
    return await work();
  } finally {
    release();
  }
}
