/** A client for a simulated machine, which is reachable only through the proxy in HTTPS_PROXY. */
import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { request, type IncomingMessage } from 'node:http';
import { resolve } from 'node:path';
import { text } from 'node:stream/consumers';
import { checkServerIdentity, connect, type ConnectionOptions } from 'node:tls';
import { z } from 'zod';
import { simulatedHeader } from '../../guests/kubeApi/server';
import { parseFile } from '../../guests/scripted/documents';
import { talosPort } from '../../guests/scripted/talos/api';
import { openTunnel, pem } from '../kubeClient';
import type { Invocation } from '../standIn';

const talosconfigSchema = z.object({
  context: z.string(),
  contexts: z.record(z.string(), z.object({ ca: pem, crt: pem, key: pem })),
});

export type TalosCall = (command: string, body?: string) => Promise<string>;

async function readCredentials(file: string): Promise<ConnectionOptions> {
  const { context, contexts } = parseFile(talosconfigSchema, await readFile(file, 'utf8'), file);
  const credentials = contexts[context];
  if (!credentials) throw new Error(`context "${context}" is not defined`);
  return { ca: credentials.ca, cert: credentials.crt, key: credentials.key };
}

function proxyOf({ env }: Invocation): URL {
  const proxy = env.HTTPS_PROXY ?? env.https_proxy;
  const isLocal = proxy && new URL(proxy).hostname === '127.0.0.1';
  if (isLocal && !env.NO_PROXY && !env.no_proxy) return new URL(proxy);
  throw new Error('a simulated machine is reached only through HTTPS_PROXY, without NO_PROXY');
}

export async function talosClient(
  invocation: Invocation,
  talosconfig: string,
  node: string,
): Promise<TalosCall> {
  const credentials = await readCredentials(resolve(invocation.cwd, talosconfig));
  return async (command, body = '') => {
    const socket = connect({
      ...credentials,
      socket: await openTunnel(proxyOf(invocation), `${node}:${talosPort}`, 'machine'),
      checkServerIdentity: (_host, certificate) => checkServerIdentity(node, certificate),
    });
    try {
      const sent = request({ method: 'POST', path: `/${command}`, createConnection: () => socket });
      const [response] = (await once(sent.end(body), 'response')) as [IncomingMessage];
      if (!response.headers[simulatedHeader]) throw new Error(`${node} is not simulated`);
      const answer = await text(response);
      if (response.statusCode !== 200) throw new Error(answer);
      return answer;
    } finally {
      socket.destroy();
    }
  };
}
