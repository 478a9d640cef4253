import { EventEmitter } from 'node:events';
import type { FoundCluster } from '../../operations/clusters';
import type { Overview } from '../../operations/status/overview';
import type { Resources } from '../../proxmox/cluster';
import { describeError, isCancellation } from '../../support/errors';
import { MINUTE } from '../../support/wait';
import type { Connection } from '../connections/connections';
import type { ProxmoxReader } from './reader';

export interface KnownCluster extends FoundCluster {
  /** Absent until Kubernetes has been queried since the machines last changed. */
  readiness?: Overview;
}

interface Check {
  fingerprint: string;
  /** Infinity while the check is in progress. */
  dueAt: number;
  /** Set when the check must be repeated. `afresh` also logs in to every machine. */
  expired?: 'quickly' | 'afresh';
  readiness?: Overview;
}

interface Listing {
  clusters?: FoundCluster[];
  checks: Map<string, Check>;
  isReading: boolean;
  isExpired?: boolean;
}

/** A readiness check needs an SSH connection, so it runs less often than a refresh. */
const RECHECK_MS = { ready: MINUTE, otherwise: MINUTE / 4 };
/** Checking certificates and pending reboots needs an SSH connection to every machine. */
const MAINTENANCE_RECHECK_MS = 30 * MINUTE;

function fingerprintOf({ machines }: FoundCluster): string {
  return machines.map(({ guest }) => `${guest.vmid} ${guest.status}`).join();
}

export function isStopped({ machines }: Pick<FoundCluster, 'machines'>): boolean {
  return machines.every(({ guest }) => guest.status === 'stopped');
}

/** The Slipway clusters on each connection, and how ready they are. */
export class ClusterDirectory extends EventEmitter<{ change: [] }> {
  private readonly listings = new Map<string, Listing>();

  constructor(private readonly reader: Pick<ProxmoxReader, 'clusters' | 'readiness'>) {
    super();
  }

  /** Undefined until the first search has finished. */
  clustersOn(connection: Connection): KnownCluster[] | undefined {
    const listing = this.listings.get(connection.id);
    return listing?.clusters?.map((cluster) => {
      const check = listing.checks.get(cluster.name);
      const isCurrent = check?.fingerprint === fingerprintOf(cluster);
      return { ...cluster, readiness: isCurrent ? check.readiness : undefined };
    });
  }

  /** Never rejects. The clusters named in `busy` are being changed, and are not checked. */
  async update(connection: Connection, resources: Resources, busy: string[]): Promise<void> {
    const empty: Listing = { checks: new Map(), isReading: false };
    const listing = this.listings.get(connection.id) ?? empty;
    this.listings.set(connection.id, listing);
    if (listing.isReading) return;
    listing.isReading = true;
    const { isExpired } = listing;
    listing.isExpired = false;
    // This fails only when the session is lost, which the inventory already reports.
    const clusters = await this.reader.clusters(connection, resources, isExpired).catch(() => {});
    listing.isReading = false;
    if (!clusters) return;
    listing.clusters = clusters;
    this.emit('change');
    const idle = clusters.filter(({ name }) => !busy.includes(name));
    await Promise.all(idle.map((cluster) => this.check(connection, cluster, listing)));
  }

  /** Makes the next update read every record, and check every cluster and machine. */
  expire(): void {
    for (const listing of this.listings.values()) {
      listing.isExpired = true;
      for (const check of listing.checks.values()) check.expired = 'afresh';
    }
  }

  /** Makes the next update compare every cluster with its spec. */
  expireComparisons(): void {
    for (const { checks } of this.listings.values()) {
      for (const check of checks.values()) check.expired ??= 'quickly';
    }
  }

  forget(connectionId: string): void {
    this.listings.delete(connectionId);
  }

  private async check(
    connection: Connection,
    cluster: FoundCluster,
    listing: Listing,
  ): Promise<void> {
    const { checks } = listing;
    const fingerprint = fingerprintOf(cluster);
    const last = checks.get(cluster.name);
    const isSame = last?.fingerprint === fingerprint;
    const isDue = last && last.dueAt < Infinity && (last.expired ?? last.dueAt <= Date.now());
    if (isSame && !isDue) return;
    const check: Check = {
      fingerprint,
      dueAt: Infinity,
      readiness: isSame ? last.readiness : undefined,
    };
    checks.set(cluster.name, check);
    const maxAgeMs = last?.expired === 'afresh' ? 0 : MAINTENANCE_RECHECK_MS;
    const reading = this.reader.readiness(connection, cluster, maxAgeMs);
    check.readiness = await reading.catch((error: unknown) => {
      const text = isCancellation(error) ? 'Kubernetes did not respond.' : describeError(error);
      return { state: 'unknown' as const, machines: [], notes: [{ text }] };
    });
    check.dueAt =
      Date.now() + RECHECK_MS[check.readiness.state === 'ready' ? 'ready' : 'otherwise'];
    // Records are cached for minutes, and another computer may have upgraded the cluster.
    const { version } = check.readiness;
    if (version && version !== cluster.version) {
      cluster.version = version;
      listing.isExpired = true;
    }
    this.emit('change');
  }
}
