import type { Duplex } from 'node:stream';
import { WebSocket } from 'undici';
import { SECOND } from '../support/wait';
import { withDeadline } from './deadline';
import type { Dialer } from './direct';
import { NoReplyError } from './errors';
import { trustedDispatcher } from './tls';

export interface SocketRequest {
  url: URL;
  dialer: Dialer;
  fingerprint?: string;
  headers: Record<string, string>;
  protocol: string;
  onMessage: (bytes: Uint8Array) => void;
  signal?: AbortSignal;
}

export interface MessageSocket {
  send(bytes: Uint8Array): void;
  /** The number of bytes that have not been sent yet. */
  backlog(): number;
  close(): void;
  readonly closed: Promise<void>;
}

const OPENING_TIMEOUT_MS = 30 * SECOND;
const GOODBYE_MS = SECOND;

/** Opens a WebSocket, and verifies the server's certificate as for any other request. */
export async function openWebSocket(request: SocketRequest): Promise<MessageSocket> {
  const { url, headers, fingerprint, signal } = request;
  // After the upgrade, the dispatcher no longer owns the connection, so it is tracked here.
  let stream: Duplex | undefined;
  const dialer: Dialer = {
    dial: async (...address) => (stream = await request.dialer.dial(...address)),
    close() {},
  };
  const dispatcher = trustedDispatcher({ dialer, fingerprint, signal });
  const socket = new WebSocket(url, { protocols: [request.protocol], dispatcher, headers });
  socket.binaryType = 'arraybuffer';
  socket.onmessage = ({ data }: { data: ArrayBuffer | string }) =>
    request.onMessage(typeof data === 'string' ? Buffer.from(data) : new Uint8Array(data));
  const closed = new Promise<void>((resolve) => (socket.onclose = () => resolve()));

  function release(): void {
    void dispatcher.destroy();
    stream?.destroy();
  }
  void closed.then(release);
  const failure = (): Error =>
    new NoReplyError(`${url.host} did not open a WebSocket.`, {
      hint: 'If a reverse proxy is in front of the server, it must forward WebSocket upgrades.',
    });
  const deadline = { timeoutMs: OPENING_TIMEOUT_MS, timeoutError: failure, signal };
  await withDeadline(deadline, (abandoned) => {
    abandoned.addEventListener('abort', release);
    return new Promise((resolve, reject) => {
      socket.onopen = resolve;
      socket.onerror = () => reject(failure());
    });
  });
  return {
    send: (bytes) => socket.readyState === WebSocket.OPEN && socket.send(bytes),
    backlog: () => socket.bufferedAmount,
    close() {
      socket.close(1000);
      setTimeout(release, GOODBYE_MS).unref();
    },
    closed,
  };
}
