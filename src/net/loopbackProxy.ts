import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { Duplex } from 'node:stream';
import { formatAddress } from './address';
import type { Dialer } from './direct';

export interface LoopbackProxy {
  /** Includes the password, which keeps other users of this computer out. */
  url: string;
  password: string;
  /** Why the last tunnel failed to open, if it did fail. */
  failure?: unknown;
  close(): void;
}

/** An HTTP CONNECT proxy that lets another program use a dialer, for one machine only. */
export async function startLoopbackProxy(
  dialer: Dialer,
  destination: { host: string; port: number; otherPorts?: number[] },
): Promise<LoopbackProxy> {
  const { host, otherPorts = [] } = destination;
  const ports = [destination.port, ...otherPorts];
  const password = randomUUID();
  const login = `Basic ${Buffer.from(`slipway:${password}`).toString('base64')}`;
  const closing = new AbortController();
  const clients = new Set<Duplex>();

  async function tunnel(request: IncomingMessage, client: Duplex, head: Buffer): Promise<void> {
    const refuse = (status: string): void => void client.end(`HTTP/1.1 ${status}\r\n\r\n`);
    if (request.headers['proxy-authorization'] !== login) {
      return refuse('407 Proxy Authentication Required');
    }
    const port = ports.find((allowed) => request.url === formatAddress(host, allowed));
    if (port === undefined) return refuse('403 Forbidden');
    try {
      const remote = await dialer.dial(host, port, closing.signal);
      proxy.failure = undefined;
      if (client.destroyed) return void remote.destroy();
      client.on('close', () => remote.destroy());
      remote.on('error', () => client.destroy()).on('close', () => client.end());
      client.write('HTTP/1.1 200 OK\r\n\r\n');
      remote.write(head);
      client.pipe(remote).pipe(client);
    } catch (error) {
      proxy.failure = error;
      refuse('502 Bad Gateway');
    }
  }

  const server = createServer((_request, response) => response.writeHead(405).end());
  server.on('connect', (request, client, head) => {
    clients.add(client);
    client.on('error', () => client.destroy()).on('close', () => clients.delete(client));
    void tunnel(request, client, head);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const proxy: LoopbackProxy = {
    url: `http://slipway:${password}@127.0.0.1:${(server.address() as AddressInfo).port}`,
    password,
    close() {
      closing.abort();
      server.close();
      server.closeAllConnections();
      for (const client of clients) client.destroy();
    },
  };
  return proxy;
}
