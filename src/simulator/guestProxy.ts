import { createServer, type Server } from 'node:http';
import type { Duplex } from 'node:stream';

type Dial = (address: string, port: number) => Promise<Duplex>;

function join(client: Duplex, guest: Duplex): void {
  guest.on('error', () => client.destroy());
  // Unlike destroy(), end() lets the client read the last bytes that the guest sent.
  guest.on('close', () => client.end());
  client.on('close', () => guest.destroy());
  client.pipe(guest).pipe(client);
}

async function tunnel(dial: Dial, target: string, client: Duplex, head: Buffer): Promise<void> {
  const [, address, port] = /^\[?(.+?)\]?:(\d+)$/.exec(target) ?? [];
  const guest = address && (await dial(address, Number(port)).catch(() => undefined));
  if (!guest) {
    const status = address ? '502 Bad Gateway' : '400 Bad Request';
    client.resume().end(`HTTP/1.1 ${status}\r\nContent-Length: 0\r\nConnection: close\r\n\r\n`);
  } else if (client.destroyed) {
    guest.destroy();
  } else {
    client.write('HTTP/1.1 200 Connection established\r\n\r\n');
    if (head.length > 0) guest.write(head);
    join(client, guest);
  }
}

/** An HTTP CONNECT proxy into the guests' network. It opens no socket of its own. */
export function createGuestProxy(dial: Dial): Server {
  const server = createServer((_, response) => response.writeHead(405, { Allow: 'CONNECT' }).end());
  server.on('connect', (request, client, head) => {
    client.on('error', () => client.destroy());
    void tunnel(dial, request.url ?? '', client, head);
  });
  return server;
}
