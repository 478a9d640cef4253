import { unlessCancelled } from '../net/deadline';
import { directDialer, type Dialer } from '../net/dialer';
import { openWebSocket, type MessageSocket } from '../net/webSocket';
import { throwIfCancelled } from '../support/errors';
import type { Peer, ProxmoxConnection } from './connection';
import { normalizeEndpoint } from './endpoint';
import { isForbidden, ProxmoxError } from './errors';
import { peersOf } from './failover';
import { createLogin, type Login } from './login';
import { listFingerprints, listPveNodes } from './pveNodes';
import { encodeRequest, type ApiRequest, type Params, type Upload } from './request';
import { retryTransient } from './transient';
import { Transport, type SendOptions } from './transport';

export type { Params } from './request';

/**
 * Calls the API and returns the `data` of each reply. A read that gets no reply is retried. A write
 * that gets no reply fails with a `LostReplyError`, because it may have run. Any call that fails
 * with one of Proxmox's transient errors is retried.
 */
export class ProxmoxClient {
  /** The configured address. It stays the same after a failover to another host. */
  readonly endpoint: string;
  /** Called after each call that succeeds. */
  onAnswer: (() => void) | undefined;
  private readonly transport: Transport;
  private readonly login: Login;

  constructor(
    connection: ProxmoxConnection,
    private readonly dialer: Dialer = directDialer,
  ) {
    this.endpoint = normalizeEndpoint(connection.endpoint);
    this.login = createLogin(connection.credentials, (params, repeatable) =>
      this.send({ method: 'POST', path: '/access/ticket', params }, { repeatable }),
    );
    const entry = { endpoint: this.endpoint, fingerprint: connection.fingerprint };
    this.transport = new Transport(dialer, entry, connection.peers ?? []);
  }

  /** `user@realm`, or `user@realm!id` for a token. */
  get user(): string {
    return this.login.user;
  }

  /** The host that currently receives the calls. */
  get activeEndpoint(): string {
    return this.transport.hosts.active.endpoint;
  }

  /** Set while no host responds to calls. */
  get unreachableSince(): Date | undefined {
    return this.transport.outage.since;
  }

  /** The hosts that take over when the entry host is down. */
  get peers(): Peer[] {
    return this.transport.hosts.peers;
  }

  /** Asks the entry host for its peers. Keeps the old list during failover or without Sys.Audit. */
  async learnPeers(signal?: AbortSignal): Promise<Peer[]> {
    try {
      const members = await listPveNodes(this, signal);
      const fingerprints = await listFingerprints(this, signal);
      if (this.activeEndpoint === this.endpoint) {
        this.transport.hosts.peers = peersOf(this.endpoint, members, fingerprints);
      }
    } catch (error) {
      if (!isForbidden(error)) throw error;
    }
    return this.peers;
  }

  get(path: string, params?: Params, signal?: AbortSignal): Promise<unknown> {
    return this.call({ method: 'GET', path, params }, signal);
  }

  post(path: string, params?: Params, signal?: AbortSignal): Promise<unknown> {
    return this.call({ method: 'POST', path, params }, signal);
  }

  put(path: string, params?: Params, signal?: AbortSignal): Promise<unknown> {
    return this.call({ method: 'PUT', path, params }, signal);
  }

  delete(path: string, params?: Params, signal?: AbortSignal): Promise<unknown> {
    return this.call({ method: 'DELETE', path, params }, signal);
  }

  upload(path: string, upload: Upload, signal?: AbortSignal): Promise<unknown> {
    return this.call({ method: 'POST', path, upload }, signal);
  }

  async openSocket(
    path: string,
    params: Params,
    onMessage: (bytes: Uint8Array) => void,
    signal?: AbortSignal,
  ): Promise<MessageSocket> {
    const headers = await unlessCancelled(this.login.headers(), signal);
    const { endpoint, fingerprint } = this.transport.hosts.active;
    const { url } = encodeRequest(endpoint, { method: 'GET', path, params });
    const trust = { dialer: this.dialer, fingerprint };
    return openWebSocket({ url, ...trust, headers, protocol: 'binary', onMessage, signal });
  }

  /** Converts a local time to the server's clock, estimated from the server's replies. */
  serverTime(localMs: number): number {
    return this.transport.serverTime(localMs);
  }

  /** Cancels the calls in progress. The dialer stays open, because it belongs to the caller. */
  close(): void {
    this.login.close();
    this.transport.close();
  }

  private async call(request: ApiRequest, signal?: AbortSignal): Promise<unknown> {
    const repeatable = request.method === 'GET';
    for (let attempt = 0; ; attempt++) {
      throwIfCancelled(signal);
      const headers = await unlessCancelled(this.login.headers(), signal);
      try {
        const data = await this.send(request, { headers, repeatable, signal });
        this.onAnswer?.();
        return data;
      } catch (error) {
        // A call whose ticket was rejected did not run, so even a write is safe to retry.
        const isRefused = error instanceof ProxmoxError && error.status === 401;
        if (!isRefused || attempt > 0 || !this.login.discard(headers)) throw error;
      }
    }
  }

  private send(request: ApiRequest, options: SendOptions): Promise<unknown> {
    const attempt = (): Promise<unknown> =>
      this.transport.send({ request, user: this.user }, options);
    return retryTransient(attempt, { isRead: request.method === 'GET', signal: options.signal });
  }
}
