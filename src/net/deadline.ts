import { setMaxListeners } from 'node:events';
import { CancelledError, throwIfCancelled } from '../support/errors';

/** Settles as `work` does, or immediately when the signal aborts. The work itself continues. */
export async function unlessCancelled<T>(work: Promise<T>, signal?: AbortSignal): Promise<T> {
  if (!signal) return work;
  // One signal serves every machine of a cluster, so many listeners do not indicate a leak.
  setMaxListeners(0, signal);
  return new Promise<T>((resolve, reject) => {
    const cancel = (): void => reject(new CancelledError());
    signal.addEventListener('abort', cancel, { once: true });
    if (signal.aborted) cancel();
    work.then(resolve, reject).finally(() => signal.removeEventListener('abort', cancel));
  });
}

interface Deadline {
  timeoutMs: number;
  timeoutError(): Error;
  signal?: AbortSignal;
}

/** Runs `work`, whose signal aborts on any failure so that it can release what it holds. */
export async function withDeadline<T>(
  deadline: Deadline,
  work: (abandoned: AbortSignal) => Promise<T>,
): Promise<T> {
  throwIfCancelled(deadline.signal);
  const controller = new AbortController();
  let timer: NodeJS.Timeout | undefined;
  const expiry = new Promise<never>((_, reject) => {
    timer = setTimeout(() => reject(deadline.timeoutError()), deadline.timeoutMs);
  });
  try {
    return await unlessCancelled(Promise.race([work(controller.signal), expiry]), deadline.signal);
  } catch (error) {
    controller.abort();
    throw error;
  } finally {
    clearTimeout(timer);
  }
}
