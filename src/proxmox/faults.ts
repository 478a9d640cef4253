/** Records a broken host, storage or guest, so that it blocks only the clusters that use it. */
import { LostReplyError, ProxmoxError } from './errors';
import { messageOf } from '../support/errors';

/** Why one resource is unreadable. Rethrows errors that affect every call, like bad credentials. */
export function faultOf(error: unknown): string {
  const isRefusal = error instanceof ProxmoxError && error.status !== 401;
  if (!isRefusal && !(error instanceof LostReplyError)) throw error;
  const message = messageOf(error).replaceAll('\n', ' ').trim();
  return message.endsWith('.') ? message : `${message}.`;
}

/** Undefined if that one resource could not be read. */
export function unlessBroken<T>(reading: Promise<T>): Promise<T | undefined> {
  return reading.catch((error: unknown) => void faultOf(error));
}
