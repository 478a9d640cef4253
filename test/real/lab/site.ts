/** The servers of a site without internet access. Each server logs its requests. */
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createReadStream, statSync } from 'node:fs';
import http from 'node:http';
import type { AddressInfo } from 'node:net';
import { join, normalize } from 'node:path';
import { GATEWAY } from './sandbox';

export interface Logged {
  method: string;
  path: string;
  status: number;
  authorization?: string;
}

export interface SiteServer {
  url: string;
  log: Logged[];
  close(): void;
}

export async function startServer(listener: http.RequestListener): Promise<SiteServer> {
  const log: Logged[] = [];
  const note = ({ method, url, headers }: http.IncomingMessage, status: number) =>
    log.push({ method, path: url, status, authorization: headers.authorization });
  const server = http.createServer((request, response) => {
    response.on('close', () => note(request, response.statusCode));
    listener(request, response);
  });
  server.on('connect', (request, socket) => {
    note(request, 403);
    socket.on('error', () => {}).end('HTTP/1.1 403 Forbidden\r\n\r\n');
  });
  await once(server.listen(0, GATEWAY), 'listening');
  return {
    url: `http://${GATEWAY}:${(server.address() as AddressInfo).port}`,
    log,
    close: () => server.close().closeAllConnections(),
  };
}

export function answering(status: number, headers = {}): http.RequestListener {
  return (_request, response) =>
    response.writeHead(status, { ...headers, 'content-length': 0 }).end();
}

/** A plain static web server. */
export function files(folder: string, otherwise = answering(404)): http.RequestListener {
  return (request, response) => {
    const file = join(folder, normalize(decodeURIComponent(request.url.split('?')[0])));
    const found = statSync(file, { throwIfNoEntry: false });
    if (request.method !== 'GET' || !found?.isFile()) return otherwise(request, response);
    createReadStream(file).pipe(response.writeHead(200, { 'content-length': found.size }));
  };
}

export function basicLogin(username: string, password: string): string {
  return `Basic ${Buffer.from(`${username}:${password}`).toString('base64')}`;
}

/** Guards a registry like Docker Hub and Harbor: clients exchange credentials for a token. */
export function behindTokens(registry: string, login: () => string): http.RequestListener {
  const tokens = new Map<string, string>();
  return (request, response) => {
    const { method, url, headers } = request;
    if (url.startsWith('/token')) {
      // containerd first tries OAuth, which many registries do not support.
      if (method !== 'GET') return answering(404)(request, response);
      if (headers.authorization !== login()) return answering(401)(request, response);
      const token = randomUUID();
      tokens.set(`Bearer ${token}`, login());
      return response.end(JSON.stringify({ token }));
    }
    if (tokens.get(headers.authorization) !== login()) {
      const challenge = `Bearer realm="http://${headers.host}/token",service="site"`;
      return answering(401, { 'www-authenticate': challenge })(request, response);
    }
    http
      .request(registry + url, { method }, (reply) =>
        reply.pipe(response.writeHead(reply.statusCode, reply.headers)),
      )
      .on('error', () => response.destroy())
      .end();
  };
}
