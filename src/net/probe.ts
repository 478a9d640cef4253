/** Probes for a server. It must reply, because some VPNs and proxies accept any connection. */
import { codeOf } from '../support/errors';
import type { Dialer } from './direct';
import { dialUnverified, noAuthorities } from './tlsSocket';

/** False also once `signal` aborts. Sends nothing. */
export async function answersSsh(
  dialer: Dialer,
  host: string,
  port: number,
  signal: AbortSignal,
): Promise<boolean> {
  const socket = await dialer.dial(host, port, signal).catch(() => undefined);
  if (!socket) return false;
  return new Promise<boolean>((resolve) => {
    if (signal.aborted) resolve(false);
    signal.addEventListener('abort', () => resolve(false));
    socket.once('data', (data: Buffer) => resolve(data.toString().startsWith('SSH-')));
    socket.on('error', () => resolve(false)).once('close', () => resolve(false));
    socket.resume();
  }).finally(() => socket.destroy());
}

/** False also once `signal` aborts. Sends nothing but the handshake. */
export async function answersTls(
  dialer: Dialer,
  host: string,
  port: number,
  signal: AbortSignal,
): Promise<boolean> {
  try {
    (await dialUnverified({ dialer, host, port, signal }, noAuthorities())).destroy();
    return true;
  } catch (error) {
    // A server that demands a client certificate may end the handshake with an alert.
    return error instanceof Error && /^ERR_SSL_.*ALERT/.test(codeOf(error.cause) ?? '');
  }
}
