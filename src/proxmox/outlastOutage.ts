/** A task keeps running while Proxmox is unreachable, so an outage does not mean that it failed. */
import { UnreachableError } from '../net/errors';
import { MINUTE, NotYet, waitFor } from '../support/wait';
import { LostReplyError } from './errors';

export interface OutageOptions {
  signal?: AbortSignal;
  /** Called each time a poll for a request's result gets no response. If set, polling continues. */
  onOutage?: () => void;
}

export function isOutage(error: unknown): error is LostReplyError | UnreachableError {
  return error instanceof LostReplyError || error instanceof UnreachableError;
}

/** Retries `read`, which must change nothing, until Proxmox responds. */
export function outlastOutage<T>(
  { signal, onOutage }: OutageOptions,
  read: () => Promise<T>,
): Promise<T> {
  if (!onOutage) return read();
  const hint = "When Proxmox responds again, check the guest's Task History.";
  return waitFor({ what: 'Proxmox to respond again', timeoutMs: 30 * MINUTE, hint, signal }, () =>
    read().catch((error: unknown) => {
      if (!isOutage(error)) throw error;
      onOutage();
      return new NotYet(error.message);
    }),
  );
}
