import { unescape } from 'node:querystring';
import type { Duplex } from 'node:stream';
import { SlipwayError } from '../support/errors';
import { formatDuration } from '../support/format';
import { addressOf, formatAddress, parseUrl } from './address';
import { withDeadline } from './deadline';
import { DIAL_TIMEOUT_MS, directDialer, type Dialer } from './direct';
import { UnreachableError } from './errors';
import { dialSystemTrusted } from './tls';

const MAX_HEAD_BYTES = 16 * 1024;
const TUNNEL_TIMEOUT_MS = 2 * DIAL_TIMEOUT_MS;

function parseProxy(text: string): URL {
  const url = parseUrl(text.includes('://') ? text.trim() : `http://${text.trim()}`);
  if (url && ['http:', 'https:'].includes(url.protocol)) return url;
  // The text is not repeated, since it may hold a password.
  throw new SlipwayError('The guest proxy is not an HTTP proxy address.', {
    hint: 'Write it like http://proxy.example.com:3128.',
  });
}

function connectRequest(proxy: URL, target: string): string {
  const lines = [`CONNECT ${target} HTTP/1.1`, `Host: ${target}`];
  if (proxy.username) {
    const login = unescape(`${proxy.username}:${proxy.password}`);
    lines.push(`Proxy-Authorization: Basic ${Buffer.from(login).toString('base64')}`);
  }
  return `${lines.join('\r\n')}\r\n\r\n`;
}

/** Reads the reply's headers, and leaves what follows in the stream, such as an SSH banner. */
function readStatusLine(socket: Duplex): Promise<string | undefined> {
  return new Promise((resolve) => {
    let received = Buffer.alloc(0);
    const finish = (line?: string): void => {
      socket.off('readable', read).off('end', finish).off('close', giveUp);
      resolve(line);
    };
    const giveUp = (): void => finish();
    const read = (): void => {
      const chunk = socket.read() as Buffer | null;
      if (chunk === null) return;
      received = Buffer.concat([received, chunk]);
      const text = received.toString('latin1');
      const end = /\r?\n\r?\n/.exec(text);
      if (!end && received.length <= MAX_HEAD_BYTES) return;
      if (end) socket.unshift(received.subarray(end.index + end[0].length));
      finish(end ? text.split(/\r?\n/, 1)[0] : '');
    };
    socket.on('readable', read).on('end', finish).on('close', giveUp);
  });
}

function refusal(proxy: URL, target: string, statusLine: string | undefined): Error | undefined {
  const status = /^HTTP\/1\.[01] (\d{3})/.exec(statusLine ?? '')?.[1];
  if (status?.startsWith('2')) return undefined;
  if (statusLine === undefined || status?.startsWith('5')) {
    return new UnreachableError(`Cannot reach ${target} through the proxy ${proxy.host}.`, {
      evidence: statusLine ?? 'The proxy closed the connection.',
      hint: 'Check that the machine is running and that the proxy has a route to it.',
    });
  }
  return new SlipwayError(`The proxy ${proxy.host} refused a tunnel to ${target}.`, {
    evidence: statusLine.slice(0, 200),
    hint:
      status === '407'
        ? 'Put valid credentials in the proxy URL: http://user:password@host:port.'
        : 'It must be an HTTP proxy that allows CONNECT to this address and port.',
  });
}

/** Dials through an HTTP CONNECT proxy, which is itself reached by `via`. */
export function proxyDialer(url: string, via: Dialer = directDialer): Dialer {
  const proxy = parseProxy(url);
  const address = addressOf(proxy);

  async function openTunnel(target: string, abandoned: AbortSignal): Promise<Duplex> {
    const socket =
      proxy.protocol === 'https:'
        ? await dialSystemTrusted({ dialer: via, ...address, signal: abandoned })
        : await via.dial(address.host, address.port, abandoned);
    abandoned.addEventListener('abort', () => socket.destroy());
    socket.write(connectRequest(proxy, target));
    const error = refusal(proxy, target, await readStatusLine(socket));
    if (error) throw error;
    return socket;
  }

  return {
    async dial(host, port, signal) {
      if (!/^[\w.:%-]+$/.test(host)) {
        throw new SlipwayError(`${JSON.stringify(host)} is not a host name or an address.`);
      }
      const target = formatAddress(host, port);
      const silence = `No response within ${formatDuration(TUNNEL_TIMEOUT_MS)}.`;
      const timeoutError = (): Error =>
        new UnreachableError(`Cannot reach ${target} through the proxy ${proxy.host}.`, {
          evidence: silence,
        });
      return withDeadline({ timeoutMs: TUNNEL_TIMEOUT_MS, timeoutError, signal }, (abandoned) =>
        openTunnel(target, abandoned),
      );
    },
    close: () => via.close(),
  };
}
