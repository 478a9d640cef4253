import { once } from 'node:events';
import net from 'node:net';
import type { Duplex } from 'node:stream';
import { formatDuration } from '../support/format';
import { SECOND } from '../support/wait';
import { formatAddress } from './address';
import { withDeadline } from './deadline';
import { causeInWords, mayBeBlockedByMacOs, UnreachableError } from './errors';

/** A way to open TCP connections. Bytes that arrive wait in the stream until it is read. */
export interface Dialer {
  dial(host: string, port: number, signal?: AbortSignal): Promise<Duplex>;
  close(): void;
}

export const DIAL_TIMEOUT_MS = 10 * SECOND;

function dial(host: string, port: number, signal?: AbortSignal): Promise<Duplex> {
  const unreachable = (why: string, cause?: unknown): Error =>
    new UnreachableError(`Cannot reach ${formatAddress(host, port)}: ${why}.`, {
      hint: mayBeBlockedByMacOs(cause)
        ? 'Allow VS Code or your terminal under Privacy & Security > Local Network, and restart it. Then check the address.'
        : 'Check the address, that the machine is running, and that no firewall blocks the connection.',
      cause,
    });
  const timeoutError = (): Error =>
    unreachable(`it did not respond within ${formatDuration(DIAL_TIMEOUT_MS)}`);

  return withDeadline({ timeoutMs: DIAL_TIMEOUT_MS, timeoutError, signal }, async (abandoned) => {
    try {
      const socket = net.connect({ host, port, noDelay: true });
      abandoned.addEventListener('abort', () => socket.destroy());
      // A reset that arrives before the caller adds its own listener must not crash the process.
      socket.on('error', () => {});
      await once(socket, 'connect');
      return socket;
    } catch (error) {
      throw unreachable(causeInWords(error), error);
    }
  });
}

export const directDialer: Dialer = { dial, close() {} };
