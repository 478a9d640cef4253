import pLimit, { type LimitFunction } from 'p-limit';
import type { Dispatcher } from 'undici';
import { unlessCancelled } from '../net/deadline';
import type { Dialer } from '../net/dialer';
import { NoReplyError, UnreachableError } from '../net/errors';
import { sendRequest, type HttpReply } from '../net/http';
import { trustedDispatcher } from '../net/tls';
import { SlipwayError, throwIfCancelled } from '../support/errors';
import { MIB } from '../support/format';
import { SECOND, sleep } from '../support/wait';
import type { ApiHost, Peer } from './connection';
import { LostReplyError } from './errors';
import { Failover } from './failover';
import { OutageWatch } from './outage';
import { dataOf, lostReply, type Call } from './reply';
import { encodeRequest, type ApiRequest } from './request';

export interface SendOptions {
  headers?: Record<string, string>;
  /** Whether the request is safe to send twice. */
  repeatable: boolean;
  signal?: AbortSignal;
}

// Proxmox has three workers for reads (pveproxy) and three for writes (pvedaemon).
const WORKERS = 3;
// Proxmox gives up on a forwarded call after 30 s, and its error says more than our timeout.
const REPLY_TIMEOUT_MS = 45 * SECOND;
const SLOWEST_UPLOAD_BYTES_PER_MS = 50;
const MAX_REPLY_BYTES = 64 * MIB;
const RETRY_PAUSES_MS = [50, 400, 1500];
const RETRY_WINDOW_MS = 40 * SECOND;

interface Lane {
  dispatcher: Dispatcher;
  limit: LimitFunction;
}

type Lanes = Record<'reads' | 'writes' | 'agents', Lane>;

/** A call to an unresponsive guest agent takes 3 s to fail, and must not delay other reads. */
function laneOf({ method, path }: ApiRequest): keyof Lanes {
  if (method !== 'GET') return 'writes';
  return /\/qemu\/\d+\/agent\//.test(path) ? 'agents' : 'reads';
}

/** Sends calls to a host of the cluster, and retries those that are safe to retry. */
export class Transport {
  readonly hosts: Failover;
  readonly outage = new OutageWatch();
  private readonly lanes = new Map<ApiHost, Lanes>();
  private readonly lifetime = new AbortController();
  private hasAnswered = false;
  private clockOffsetMs = 0;

  constructor(
    private readonly dialer: Dialer,
    entry: ApiHost,
    peers: Peer[],
  ) {
    this.hosts = new Failover(entry, peers, dialer, this.lifetime.signal);
    // Refuses a malformed fingerprint at once.
    this.lanesTo(entry);
  }

  async send(call: Omit<Call, 'endpoint'>, options: SendOptions): Promise<unknown> {
    const started = Date.now();
    for (let attempt = 0; ; attempt++) {
      try {
        return await this.sendToAnyHost(call, options);
      } catch (error) {
        const pause = RETRY_PAUSES_MS[attempt];
        // If the server has never responded, a wrong address is more likely than a restart.
        const wasNotSent = error instanceof UnreachableError && this.hasAnswered;
        const mayRepeat = wasNotSent || (error instanceof LostReplyError && options.repeatable);
        if (!mayRepeat || !pause || Date.now() - started > RETRY_WINDOW_MS) throw error;
        await sleep(pause, options.signal);
      }
    }
  }

  /** Converts a local time to the server's clock. The result may be up to a second early. */
  serverTime(localMs: number): number {
    return localMs + this.clockOffsetMs;
  }

  close(): void {
    this.lifetime.abort();
    for (const lanes of this.lanes.values()) {
      for (const { dispatcher } of Object.values(lanes)) void dispatcher.destroy();
    }
  }

  private lanesTo(host: ApiHost): Lanes {
    const trust = { dialer: this.dialer, fingerprint: host.fingerprint };
    const lane = (): Lane => ({
      dispatcher: trustedDispatcher({ ...trust, signal: this.lifetime.signal }),
      limit: pLimit(WORKERS),
    });
    const lanes = this.lanes.get(host) ?? { reads: lane(), writes: lane(), agents: lane() };
    this.lanes.set(host, lanes);
    return lanes;
  }

  /** A call fails over only if none of it was sent, so no write can run twice. */
  private async sendToAnyHost(
    call: Omit<Call, 'endpoint'>,
    options: SendOptions,
  ): Promise<unknown> {
    const sendTo = async (host: ApiHost): Promise<unknown> => {
      const addressed = { ...call, endpoint: host.endpoint };
      return dataOf(addressed, await this.sendOnce(host, addressed, options));
    };
    this.hosts.considerReturn();
    const { active } = this.hosts;
    try {
      return await sendTo(active);
    } catch (error) {
      if (!(error instanceof UnreachableError)) throw error;
      await unlessCancelled(this.hosts.leave(active, error), options.signal);
      return sendTo(this.hosts.active);
    }
  }

  private async sendOnce(host: ApiHost, call: Call, options: SendOptions): Promise<HttpReply> {
    const { method } = call.request;
    const isRead = method === 'GET';
    const lane = this.lanesTo(host)[laneOf(call.request)];
    const exchange = async (): Promise<HttpReply> => {
      const { url, headers, body } = encodeRequest(call.endpoint, call.request);
      // Queued calls skip a host that is already known to be down.
      if (host !== this.hosts.active) throw new UnreachableError(`${url.host} is down.`);
      return sendRequest({
        dispatcher: lane.dispatcher,
        url,
        method,
        headers: { ...headers, ...options.headers, 'user-agent': 'slipway' },
        body,
        // A write gets its own connection, so it cannot race with the server closing an idle one.
        reset: !isRead,
        timeoutMs: REPLY_TIMEOUT_MS + (body?.length ?? 0) / SLOWEST_UPLOAD_BYTES_PER_MS,
        maxBytes: MAX_REPLY_BYTES,
        signal: options.signal,
      });
    };
    const sentAt = Date.now();
    try {
      const sending = unlessCancelled(lane.limit(exchange), options.signal);
      const reply = await (isRead ? this.outage.timeRead(sending) : sending);
      this.hasAnswered = true;
      this.outage.noteAnswer();
      const serverNow = Date.parse(String(reply.headers.date));
      if (!Number.isNaN(serverNow)) this.clockOffsetMs = serverNow - Date.now();
      return reply;
    } catch (error) {
      throwIfCancelled(this.lifetime.signal);
      if (error instanceof NoReplyError || error instanceof UnreachableError)
        this.outage.noteFailure(sentAt);
      if (error instanceof NoReplyError) throw lostReply(call, error.message, error);
      throw error instanceof UnreachableError ? withPortHint(error, new URL(call.endpoint)) : error;
    }
  }
}

export function withPortHint(error: UnreachableError, url: URL): SlipwayError {
  if (url.port) return error;
  const hint = `Use ${url.origin}:8006, unless Proxmox is behind a reverse proxy.`;
  return new UnreachableError(error.message, { hint, cause: error });
}
