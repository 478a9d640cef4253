import { isIP } from 'node:net';
import tls, { type ConnectionOptions, type TLSSocket } from 'node:tls';
import { formatDuration } from '../support/format';
import { SECOND } from '../support/wait';
import { formatAddress } from './address';
import { withDeadline } from './deadline';
import type { Dialer } from './direct';
import { causeInWords, UnreachableError } from './errors';

export interface TlsTarget {
  dialer: Dialer;
  host: string;
  port: number;
  /** The name that the certificate must cover, if not `host`. */
  serverName?: string;
  signal?: AbortSignal;
}

const HANDSHAKE_TIMEOUT_MS = 15 * SECOND;

let systemContext: tls.SecureContext | undefined;

const { getCACertificates: list } = tls as { getCACertificates?: (type: string) => string[] };

/** Node's own authorities and, from Node 22.15 on, those of the operating system. */
export function trustedAuthorities(): readonly string[] {
  return list ? [...list('default'), ...list('system')] : tls.rootCertificates;
}

export function systemTrust(): ConnectionOptions {
  if (!list) return {};
  systemContext ??= tls.createSecureContext({ ca: [...trustedAuthorities()] });
  return { secureContext: systemContext };
}

let emptyContext: tls.SecureContext | undefined;

/** For a pinned server. Cached, since each write opens a connection and a context is expensive. */
export function noAuthorities(): ConnectionOptions {
  emptyContext ??= tls.createSecureContext({ ca: [] });
  return { secureContext: emptyContext };
}

/** Accepts any certificate. The caller must verify it before writing anything. */
export async function dialUnverified(
  target: TlsTarget,
  options: ConnectionOptions,
): Promise<TLSSocket> {
  const { dialer, host, port, serverName = host, signal } = target;
  const failure = (why: string, cause?: unknown): Error =>
    new UnreachableError(`Cannot open a TLS connection to ${formatAddress(host, port)}: ${why}.`, {
      hint: 'Check the address and the port.',
      cause,
    });
  const timeoutError = (): Error =>
    failure(`it did not respond within ${formatDuration(HANDSHAKE_TIMEOUT_MS)}`);

  const stream = await dialer.dial(host, port, signal);
  const handshake = (abandoned: AbortSignal): Promise<TLSSocket> =>
    new Promise((resolve, reject) => {
      const socket = tls.connect({
        ...options,
        socket: stream,
        host: serverName,
        servername: isIP(serverName) ? undefined : serverName,
        rejectUnauthorized: false,
      });
      abandoned.addEventListener('abort', () => socket.destroy());
      socket.once('secureConnect', () => resolve(socket));
      socket.on('error', (error) => reject(failure(causeInWords(error), error)));
      socket.once('close', () => reject(failure('the connection was closed')));
    });
  try {
    return await withDeadline({ timeoutMs: HANDSHAKE_TIMEOUT_MS, timeoutError, signal }, handshake);
  } catch (error) {
    stream.destroy();
    throw error;
  }
}
