/** Lets the demo's user cut and restore a host's power, which Proxmox's API cannot do. */
import { randomBytes } from 'node:crypto';
import { createServer } from 'node:http';
import type { Controls } from './controls';
import { listen, type Listener } from './http/listen';
import { messageOf } from './model/apiError';

/** Serves `POST URL/on/HOST` and `POST URL/off/HOST`. The URL has a secret path. */
export async function serveHostPower(controls: Controls): Promise<Listener> {
  const secret = randomBytes(8).toString('hex');
  const server = createServer((request, response) => {
    const [, given, state, name] = request.url?.split('/') ?? [];
    if (request.method !== 'POST' || given !== secret) return void response.writeHead(403).end();
    const hosts = [...controls.state.hosts.keys()];
    const host = hosts.find((known) => known === name);
    if (!host) return void response.writeHead(404).end(`Its hosts are ${hosts.join(', ')}.`);
    controls.setHostOnline(host, state === 'on').then(
      () => response.writeHead(204).end(),
      (error: unknown) => response.writeHead(500).end(messageOf(error)),
    );
  });
  const listener = await listen(server, 'http', '127.0.0.1');
  return { ...listener, url: `${listener.url}/${secret}` };
}
