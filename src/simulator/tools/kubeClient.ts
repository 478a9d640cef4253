/** A client that connects to a simulated cluster with the settings in a kubeconfig. */
import { once } from 'node:events';
import { readFile, stat } from 'node:fs/promises';
import { request, type IncomingMessage } from 'node:http';
import type { Duplex } from 'node:stream';
import { json } from 'node:stream/consumers';
import { checkServerIdentity, connect } from 'node:tls';
import { parse } from 'yaml';
import { z } from 'zod';
import { basePath, builtInResources, type KubernetesObject } from '../guests/kubeApi/resources';
import { simulatedHeader } from '../guests/kubeApi/server';

export const pem = z.base64().transform((data) => Buffer.from(data, 'base64'));
const name = z.string();

const kubeconfigSchema = z.strictObject({
  apiVersion: z.literal('v1'),
  kind: z.literal('Config'),
  'current-context': name,
  contexts: z.array(z.object({ name, context: z.strictObject({ cluster: name, user: name }) })),
  clusters: z.array(
    z.object({
      name,
      cluster: z.strictObject({
        server: z.url({ protocol: /^https$/ }),
        'certificate-authority-data': pem,
        'tls-server-name': z.string().optional(),
        // The proxy is required because this computer cannot reach a simulated cluster directly.
        'proxy-url': z.url({ protocol: /^http$/, hostname: /^127\.0\.0\.1$/ }),
      }),
    }),
  ),
  users: z.array(
    z.object({
      name,
      user: z.strictObject({ 'client-certificate-data': pem, 'client-key-data': pem }),
    }),
  ),
});

type Kubeconfig = z.infer<typeof kubeconfigSchema>;

function entry<T extends { name: string }>(entries: T[], wanted: string): T {
  const found = entries.find((candidate) => candidate.name === wanted);
  if (!found) throw new Error(`the kubeconfig has no entry "${wanted}"`);
  return found;
}

export async function openTunnel(proxy: URL, path: string, what: string): Promise<Duplex> {
  const login = Buffer.from(`${proxy.username}:${proxy.password}`).toString('base64');
  const headers = proxy.username ? { 'proxy-authorization': `Basic ${login}` } : {};
  const sent = request(proxy.origin, { method: 'CONNECT', path, headers, agent: false }).end();
  const [reply, socket] = (await once(sent, 'connect')) as [IncomingMessage, Duplex];
  if (reply.statusCode === 200) return socket;
  socket.destroy();
  throw new Error(`${what} unreachable: ${reply.statusMessage}`);
}

function pathOf({ apiVersion, kind, metadata }: KubernetesObject): string {
  const plural = builtInResources.find((resource) => resource.kind === kind)?.name;
  const scope = metadata.namespace ? `/namespaces/${metadata.namespace}` : '';
  return `${basePath(apiVersion)}${scope}/${plural}/${metadata.name}`;
}

export class KubeClient {
  private constructor(private readonly config: Kubeconfig) {}

  static async open(file: string | undefined): Promise<KubeClient> {
    if (!file) throw new Error('KUBECONFIG is not set');
    if (process.platform !== 'win32' && ((await stat(file)).mode & 0o077) !== 0) {
      throw new Error(`${file} is readable by other users`);
    }
    const { data, error } = kubeconfigSchema.safeParse(parse(await readFile(file, 'utf8')));
    if (!data) throw new Error(`invalid kubeconfig: ${z.prettifyError(error)}`);
    const client = new KubeClient(data);
    // Verifies that the cluster is simulated before anything is written.
    await client.call('GET', '/version');
    return client;
  }

  async list(path: string): Promise<KubernetesObject[]> {
    return ((await this.call('GET', path)) as { items: KubernetesObject[] }).items;
  }

  async apply(object: KubernetesObject): Promise<void> {
    await this.call('PATCH', `${pathOf(object)}?fieldManager=helm`, object);
  }

  async delete(object: KubernetesObject): Promise<void> {
    await this.call('DELETE', pathOf(object));
  }

  private async call(method: string, path: string, content?: object): Promise<unknown> {
    const { context } = entry(this.config.contexts, this.config['current-context']);
    const { cluster } = entry(this.config.clusters, context.cluster);
    const { user } = entry(this.config.users, context.user);
    const { hostname, port } = new URL(cluster.server);
    const socket = connect({
      socket: await openTunnel(
        new URL(cluster['proxy-url']),
        `${hostname}:${port || 443}`,
        'kubernetes cluster',
      ),
      ca: cluster['certificate-authority-data'],
      cert: user['client-certificate-data'],
      key: user['client-key-data'],
      checkServerIdentity: (_host, certificate) =>
        checkServerIdentity(cluster['tls-server-name'] ?? hostname, certificate),
    });
    try {
      const headers = { 'content-type': 'application/apply-patch+yaml' };
      const sent = request({ method, path, headers, createConnection: () => socket });
      sent.end(content && JSON.stringify(content));
      const [response] = (await once(sent, 'response')) as [IncomingMessage];
      if (!response.headers[simulatedHeader]) {
        throw new Error(
          `${cluster.server} is not simulated. Take this stand-in out of SLIPWAY_TOOLS.`,
        );
      }
      const body = (await json(response)) as { message?: string };
      if (Number(response.statusCode) >= 300) throw new Error(body.message);
      return body;
    } finally {
      socket.destroy();
    }
  }
}
