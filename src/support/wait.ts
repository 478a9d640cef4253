import { setTimeout as delay } from 'node:timers/promises';
import type { ErrorCode } from './codes';
import { CancelledError, SlipwayError, throwIfCancelled } from './errors';
import { formatDuration } from './format';
import type { Hint } from './hints';

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;

export async function sleep(milliseconds: number, signal?: AbortSignal): Promise<void> {
  try {
    await delay(milliseconds, undefined, { signal });
  } catch {
    throw new CancelledError();
  }
}

/** A probe returns this while its condition is not met yet. */
export class NotYet {
  constructor(
    readonly reason?: string,
    readonly cause?: unknown,
  ) {}
}

export class DeadlineError extends SlipwayError {
  static override readonly code = 'timeout';
}

export interface WaitOptions {
  /** Completes the phrase "Waiting for". */
  what: string;
  timeoutMs: number;
  /** What to do when the deadline passes. */
  hint?: Hint;
  /** The code of the error at the deadline. The default is `timeout`. */
  code?: ErrorCode;
  /** The longest pause between two probes. */
  maxIntervalMs?: number;
  /** Probes four times as often. For a wait that delays the whole run, and that few others overlap. */
  isOnCriticalPath?: boolean;
  signal?: AbortSignal;
  /** Called once with a "Waiting for" message, if the first probe returns `NotYet`. */
  onWait?: (message: string) => void;
}

/**
 * The pause is a fraction of the elapsed time, so both short and long waits overshoot little. A
 * build is mostly a series of waits of a few seconds, so their pauses are capped at half a second.
 */
function pauseAfter(elapsedMs: number, options: WaitOptions): number {
  const usual = Math.max(Math.min(elapsedMs / 8, SECOND / 2), elapsedMs / 32);
  const pause = Math.max(25, options.isOnCriticalPath ? usual / 4 : usual);
  return Math.min(pause, options.maxIntervalMs ?? 2 * SECOND);
}

/** Probes until there is a result, quickly at first. An error from the probe ends the wait. */
export async function waitFor<T>(
  options: WaitOptions,
  probe: () => Promise<T | NotYet>,
): Promise<T> {
  const started = Date.now();
  for (let attempt = 0; ; attempt++) {
    throwIfCancelled(options.signal);
    const result = await probe();
    if (!(result instanceof NotYet)) return result;
    if (attempt === 0) options.onWait?.(`Waiting for ${options.what}`);

    const elapsed = Date.now() - started;
    if (elapsed >= options.timeoutMs) {
      const waited = formatDuration(options.timeoutMs);
      throw new DeadlineError(`Gave up waiting for ${options.what} after ${waited}.`, {
        code: options.code,
        hint: options.hint,
        evidence: result.reason,
        cause: result.cause,
      });
    }
    await sleep(pauseAfter(elapsed, options), options.signal);
  }
}
