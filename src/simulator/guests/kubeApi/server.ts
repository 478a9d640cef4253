import type { IncomingMessage, ServerResponse } from 'node:http';
import { createServer, type Server, type ServerOptions } from 'node:https';
import { text } from 'node:stream/consumers';
import type { TLSSocket } from 'node:tls';
import { stringify } from 'yaml';
import { type Certificate, yearMs } from '../../certificates';
import type { Cluster } from './cluster';
import { answer } from './routes';

/** Sent with every response, so that a stand-in program can refuse to write to a real cluster. */
export const simulatedHeader = 'x-simulated';

const reloaders = new WeakMap<Certificate, () => void>();

/** A control-plane node's HTTPS server. Call `listen`, or emit `connection` with any stream. */
export function createApiServer(cluster: Cluster, serving: Certificate): Server {
  const tls = (): ServerOptions => ({
    cert: serving.cert,
    key: serving.key,
    ca: cluster.authority.cert,
    requestCert: true,
    rejectUnauthorized: false,
  });
  const server = createServer(tls(), (request, response) => {
    text(request).then(
      (body) => respond(cluster, request, body, response),
      () => response.destroy(),
    );
  });
  reloaders.set(serving, () => server.setSecureContext(tls()));
  return server;
}

/** Replaces the `serving` certificate in place, and reloads the server that uses it. */
export function serveInstead(serving: Certificate, { cert, key }: Certificate): void {
  Object.assign(serving, { cert, key });
  reloaders.get(serving)?.();
}

function respond(
  cluster: Cluster,
  request: IncomingMessage,
  body: string,
  response: ServerResponse,
): void {
  const reply = answer(cluster, {
    method: request.method ?? 'GET',
    url: request.url ?? '/',
    isAuthenticated: (request.socket as TLSSocket).authorized,
    accept: request.headers.accept,
    contentType: request.headers['content-type'],
    body,
  });
  const headers = { 'content-type': reply.contentType, [simulatedHeader]: 'true' };
  response.writeHead(reply.status, headers).end(reply.body);
}

export interface KubeconfigNames {
  cluster: string;
  user: string;
  context: string;
}

export async function adminKubeconfig(
  { authority }: Pick<Cluster, 'authority'>,
  server: string,
  { cluster, user, context }: KubeconfigNames,
  { subject = 'CN=admin, O=system:masters', validityMs = yearMs } = {},
): Promise<string> {
  const { cert, key } = await authority.issueClient(subject, validityMs);
  const base64 = (pem: string): string => Buffer.from(pem).toString('base64');
  const config = {
    apiVersion: 'v1',
    clusters: [
      { cluster: { 'certificate-authority-data': base64(authority.cert), server }, name: cluster },
    ],
    contexts: [{ context: { cluster, user }, name: context }],
    'current-context': context,
    kind: 'Config',
    users: [
      {
        name: user,
        user: { 'client-certificate-data': base64(cert), 'client-key-data': base64(key) },
      },
    ],
  };
  return stringify(config, { indentSeq: false, lineWidth: 0 });
}
