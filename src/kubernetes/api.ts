/** The few Kubernetes calls that Slipway makes. */
import type { Dispatcher } from 'undici';
import { z } from 'zod';
import type { Dialer } from '../net/dialer';
import { sendRequest } from '../net/http';
import { clientCertificateDispatcher } from '../net/tls';
import { messageOf, SlipwayError, throwIfCancelled } from '../support/errors';
import { MIB } from '../support/format';
import { SECOND } from '../support/wait';
import type { ClusterAccess } from './kubeconfig/access';
import { groupPath, placeObject, resourceListSchema } from './objects';
import type { ApiResource, KubernetesObject } from './objects';

const REQUEST_TIME = 15 * SECOND;

function isTransient(status: number | undefined): boolean {
  return status === undefined || [409, 429].includes(status) || status >= 500;
}

export class KubernetesError extends SlipwayError {
  constructor(
    message: string,
    /** Absent if the API did not respond. */
    readonly status?: number,
    /** The reason that the API gave. */
    readonly reason?: string,
  ) {
    super(message, {
      code: status === undefined ? 'unreachable' : 'kubernetes-refused',
      hint: isTransient(status)
        ? ['Check the control-plane nodes with ', { action: 'status' }, ', then try again.']
        : 'Correct what Kubernetes reported, then try again.',
    });
  }

  /** Whether the same call may succeed shortly, such as while a control plane starts. */
  get isTransient(): boolean {
    return isTransient(this.status);
  }
}

const statusSchema = z.object({
  message: z.string(),
  details: z.object({ causes: z.array(z.object({ message: z.string() })).optional() }).optional(),
});

function reasonIn(body: string): string {
  try {
    const { message, details } = statusSchema.parse(JSON.parse(body));
    // Only the causes name the PodDisruptionBudget that blocks an eviction.
    const causes = (details?.causes ?? []).map((cause) => cause.message);
    return [message, ...causes.filter((cause) => !message.includes(cause))].join(' ');
  } catch {
    // A health endpoint lists every check, and marks those that fail.
    const failed = body.split('\n').filter((line) => line.startsWith('[-]'));
    return (failed.join('; ') || body.trim()).slice(0, 500);
  }
}

export class KubernetesApi {
  readonly server: string;
  private readonly token: string | undefined;
  private readonly dispatcher: Dispatcher;
  private readonly resources = new Map<string, ApiResource[]>();

  constructor(access: ClusterAccess, dialer: Dialer) {
    if (!access.certificateAuthority) {
      throw new SlipwayError(`The kubeconfig for ${access.server} names no certificate authority.`);
    }
    this.server = access.server;
    this.token = access.token;
    this.dispatcher = clientCertificateDispatcher({
      dialer,
      ca: access.certificateAuthority,
      cert: access.clientCertificate,
      key: access.clientKey,
      serverName: access.tlsServerName,
    });
  }

  async checkReady(signal?: AbortSignal): Promise<void> {
    await this.send('GET', '/readyz', undefined, signal);
  }

  async get(path: string, signal?: AbortSignal): Promise<unknown> {
    return JSON.parse(await this.send('GET', path, undefined, signal)) as unknown;
  }

  async post(path: string, content: unknown, signal?: AbortSignal): Promise<void> {
    await this.send('POST', path, { type: 'application/json', content }, signal);
  }

  async patch(path: string, content: unknown, signal?: AbortSignal): Promise<void> {
    await this.send('PATCH', path, { type: 'application/merge-patch+json', content }, signal);
  }

  /** Unlike `patch`, this merges the lists of built-in kinds by their keys. */
  async patchStrategically(path: string, content: unknown, signal?: AbortSignal): Promise<void> {
    const type = 'application/strategic-merge-patch+json';
    await this.send('PATCH', path, { type, content }, signal);
  }

  async delete(path: string, signal?: AbortSignal): Promise<void> {
    await this.send('DELETE', path, undefined, signal);
  }

  async deleteIfPresent(path: string, signal?: AbortSignal): Promise<void> {
    await this.delete(path, signal).catch((error: unknown) => {
      if (!(error instanceof KubernetesError && error.status === 404)) throw error;
    });
  }

  /** Server-side apply: creates the object, or updates the fields that we set. */
  async apply(written: KubernetesObject, signal?: AbortSignal): Promise<void> {
    const { object, path } = placeObject(written, await this.resourceOf(written, signal));
    const body = { type: 'application/apply-patch+yaml', content: object };
    await this.send('PATCH', `${path}?fieldManager=slipway&force=true`, body, signal);
  }

  async pathOf(object: KubernetesObject, signal?: AbortSignal): Promise<string> {
    return placeObject(object, await this.resourceOf(object, signal)).path;
  }

  close(): Promise<void> {
    return this.dispatcher.destroy();
  }

  /** Repeats discovery for an unknown kind, because a new CRD may have added it. */
  private async resourceOf(
    { apiVersion, kind }: KubernetesObject,
    signal: AbortSignal | undefined,
  ): Promise<ApiResource> {
    // A name with a slash is a subresource, such as pods/status.
    const isWanted = (one: ApiResource): boolean => one.kind === kind && !one.name.includes('/');
    if (!this.resources.get(apiVersion)?.some(isWanted)) {
      const list = await this.get(groupPath(apiVersion), signal).catch((error: unknown) => {
        if (error instanceof KubernetesError && error.status === 404) return { resources: [] };
        throw error;
      });
      this.resources.set(apiVersion, resourceListSchema.parse(list).resources);
    }
    const resource = this.resources.get(apiVersion)?.find(isWanted);
    if (resource) return resource;
    throw new KubernetesError(`The cluster has no kind ${kind} in ${apiVersion}.`, 404);
  }

  private async send(
    method: Dispatcher.HttpMethod,
    path: string,
    body: { type: string; content: unknown } | undefined,
    signal: AbortSignal | undefined,
  ): Promise<string> {
    const api = `The Kubernetes API at ${this.server}`;
    const headers: Record<string, string> = {};
    if (body) headers['content-type'] = body.type;
    if (this.token) headers.authorization = `Bearer ${this.token}`;
    const reply = await sendRequest({
      dispatcher: this.dispatcher,
      url: new URL(this.server + path),
      method,
      headers,
      body: body && JSON.stringify(body.content),
      timeoutMs: REQUEST_TIME,
      maxBytes: 64 * MIB,
      signal,
    }).catch((error: unknown) => {
      throwIfCancelled(signal);
      throw new KubernetesError(`${api} is not responding. ${messageOf(error)}`);
    });
    const { status } = reply;
    const text = reply.body.toString();
    if (status < 300) return text;
    const reason = reasonIn(text);
    throw new KubernetesError(`${api} refused ${method} ${path}: ${reason}`, status, reason);
  }
}
