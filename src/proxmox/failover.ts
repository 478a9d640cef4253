import { addressOf, formatAddress } from '../net/address';
import type { Dialer } from '../net/dialer';
import { UnreachableError } from '../net/errors';
import { normalizeFingerprint } from '../net/fingerprint';
import { dialTrusted } from '../net/tls';
import { messageOf, throwIfCancelled } from '../support/errors';
import { MINUTE } from '../support/wait';
import type { ApiHost, Peer } from './connection';
import type { PveNode } from './pveNodes';

const API_PORT = 8006;
const RETURN_CHECK_MS = MINUTE;

/** The other hosts, each pinned to the certificate fingerprint that the entry host reports. */
export function peersOf(
  endpoint: string,
  members: PveNode[],
  fingerprints: Map<string, string | undefined>,
): Peer[] {
  const url = new URL(endpoint);
  // Assume that peers use the same port, unless the endpoint is a proxy and not a host.
  const isDirect =
    url.pathname === '/' && members.some(({ address }) => address === addressOf(url).host);
  const port = isDirect && url.port ? Number(url.port) : API_PORT;
  return members.flatMap(({ name, address, isEntry }) => {
    const fingerprint = fingerprints.get(name);
    if (isEntry || !address || !fingerprint) return [];
    return [{ name, endpoint: `https://${formatAddress(address, port)}`, fingerprint }];
  });
}

/** Tracks which host of a cluster receives the calls, and finds another when that host is down. */
export class Failover {
  active: ApiHost;
  private search: Promise<ApiHost> | undefined;
  private entryTriedAt = 0;

  constructor(
    private readonly entry: ApiHost,
    public peers: Peer[],
    private readonly dialer: Dialer,
    private readonly lifetime: AbortSignal,
  ) {
    this.active = entry;
  }

  /** Resolves once another host is active. Calls that fail together share one search. */
  async leave(down: ApiHost, failure: UnreachableError): Promise<void> {
    if (this.active !== down) return;
    if (this.peers.length === 0) throw failure;
    this.search ??= this.findOther(down, failure).finally(() => (this.search = undefined));
    this.active = await this.search;
    this.entryTriedAt = Date.now();
  }

  /** Checks in the background, at most once a minute, whether the entry host is reachable again. */
  considerReturn(): void {
    if (this.active === this.entry || Date.now() - this.entryTriedAt < RETURN_CHECK_MS) return;
    this.entryTriedAt = Date.now();
    void this.isEntryUp().then((isUp) => {
      if (isUp) this.active = this.entry;
    });
  }

  /** A changed certificate counts as up, so that the next call reports it and does not hide it. */
  private isEntryUp(): Promise<boolean> {
    return this.greet(this.entry, this.lifetime).then(
      () => true,
      (error: unknown) => !(error instanceof UnreachableError),
    );
  }

  private async findOther(down: ApiHost, failure: UnreachableError): Promise<ApiHost> {
    if (down !== this.entry && (await this.isEntryUp())) return this.entry;
    const found = new AbortController();
    const signal = AbortSignal.any([found.signal, this.lifetime]);
    const others = this.peers.filter((peer) => peer !== down);
    try {
      return await Promise.any(others.map((peer) => this.greet(peer, signal)));
    } catch (error) {
      throwIfCancelled(this.lifetime);
      throw new UnreachableError(
        `${failure.message} Slipway could not use any other host of that Proxmox cluster.`,
        {
          evidence: (error as AggregateError).errors.map(messageOf).join('\n') || undefined,
          hint: failure.hint,
        },
      );
    } finally {
      found.abort();
    }
  }

  /** Checks the certificate, and sends nothing. */
  private async greet(host: ApiHost, signal: AbortSignal): Promise<ApiHost> {
    const target = { dialer: this.dialer, ...addressOf(new URL(host.endpoint)), signal };
    const pin = host.fingerprint ? normalizeFingerprint(host.fingerprint) : undefined;
    (await dialTrusted(target, pin)).destroy();
    return host;
  }
}
