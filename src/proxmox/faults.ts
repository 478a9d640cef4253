/** A broken host, storage or guest is noted, so that it blocks only a cluster that uses it. */
import { LostReplyError, ProxmoxError } from './errors';
import { messageOf } from '../support/errors';

/** Why one thing could not be read. Rethrows what concerns the whole session, such as its login. */
export function faultOf(error: unknown): string {
  const isRefusal = error instanceof ProxmoxError && error.status !== 401;
  if (!isRefusal && !(error instanceof LostReplyError)) throw error;
  const message = messageOf(error).replaceAll('\n', ' ').trim();
  return message.endsWith('.') ? message : `${message}.`;
}

/** Undefined where that one thing could not be read. */
export function unlessBroken<T>(reading: Promise<T>): Promise<T | undefined> {
  return reading.catch((error: unknown) => void faultOf(error));
}
