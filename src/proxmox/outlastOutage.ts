/** A task goes on while Proxmox does not answer, so its result is unknown then, not a failure. */
import { UnreachableError } from '../net/errors';
import { MINUTE, NotYet, waitFor } from '../support/wait';
import { LostReplyError } from './errors';

export interface OutageOptions {
  signal?: AbortSignal;
  /** Told of each unanswered look at a request that was sent. With it, Slipway keeps looking. */
  onOutage?: () => void;
}

export function isOutage(error: unknown): error is LostReplyError | UnreachableError {
  return error instanceof LostReplyError || error instanceof UnreachableError;
}

/** Repeats `read`, which must change nothing, until Proxmox answers it. */
export function outlastOutage<T>(
  { signal, onOutage }: OutageOptions,
  read: () => Promise<T>,
): Promise<T> {
  if (!onOutage) return read();
  const hint = "When it does, look at the guest's Task History.";
  return waitFor({ what: 'Proxmox to answer again', timeoutMs: 30 * MINUTE, hint, signal }, () =>
    read().catch((error: unknown) => {
      if (!isOutage(error)) throw error;
      onOutage();
      return new NotYet(error.message);
    }),
  );
}
