import { throwIfCancelled } from './errors';

/** How a long-running task reports its progress, and learns that it should stop. */
export interface Activity {
  readonly signal: AbortSignal | undefined;
  /** What is happening now, in a few words. */
  status: (text: string) => void;
  /** One line of detail, such as a program's output. */
  log: (line: string) => void;
  warn: (text: string) => void;
  /** Keeps a secret out of everything that is reported from now on. */
  conceal: (secret: string) => void;
}

/** An activity that reports nothing, or only its status. */
export function quietActivity(signal?: AbortSignal, status?: (text: string) => void): Activity {
  const ignore = (): void => {};
  return { signal, status: status ?? ignore, log: ignore, warn: ignore, conceal: ignore };
}

const GRACE_MS = 15_000;

/**
 * Delays cancellation for a short write. The server would complete the write anyway, and the
 * cleanup needs to know its outcome.
 */
export async function withGrace<T>(
  activity: Activity,
  work: (activity: Activity) => Promise<T>,
): Promise<T> {
  throwIfCancelled(activity.signal);
  const late = new AbortController();
  const startGrace = (): void => void setTimeout(() => late.abort(), GRACE_MS).unref();
  activity.signal?.addEventListener('abort', startGrace);
  try {
    return await work({ ...activity, signal: late.signal });
  } finally {
    activity.signal?.removeEventListener('abort', startGrace);
  }
}
