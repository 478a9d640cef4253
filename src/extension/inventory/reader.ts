/** All Proxmox queries that the views make. The engine loads on the first query. */
import type { Session } from '../../machines/access/session';
import type { SpecInFolder } from '../../operations/backup';
import type { FoundCluster } from '../../operations/clusters';
import type { Overview } from '../../operations/status/overview';
import type { Guest, Resources } from '../../proxmox/cluster';
import { quietActivity } from '../../support/activity';
import { MINUTE } from '../../support/wait';
import type { Connection, Connections } from '../connections/connections';
import type { Reading } from './inventory';

const RELEARN_PEERS_MS = 60 * MINUTE;

type SpecLookup = (connection: Connection, cluster: string) => Promise<SpecInFolder | undefined>;

export class ProxmoxReader {
  private readonly peersLearnedAt = new WeakMap<Session, number>();

  /** `specOf` finds the spec that a cluster is compared with, and that names its bucket. */
  constructor(
    private readonly connections: Connections,
    private readonly specOf?: SpecLookup,
    private readonly asksForReleases = (): boolean => false,
  ) {}

  /** Makes one request, plus two more every hour to discover the Proxmox cluster's other hosts. */
  async resources(connection: Connection): Promise<Reading> {
    const { listResources } = await import('../../proxmox/cluster');
    const session = await this.connections.session(connection);
    const { client } = session;
    const resources = await listResources(client);
    const via = client.peers.find((peer) => peer.endpoint === client.activeEndpoint)?.name;
    const isDue = Date.now() - (this.peersLearnedAt.get(session) ?? 0) > RELEARN_PEERS_MS;
    if (isDue && !via && !connection.simulated) {
      this.peersLearnedAt.set(session, Date.now());
      await this.connections
        .learnPeers(connection)
        .catch(() => this.peersLearnedAt.delete(session));
    }
    return { resources, via };
  }

  async addresses(connection: Connection, guest: Guest): Promise<string[]> {
    const { guestAddresses } = await import('../../machines/access/addresses');
    return guestAddresses(await this.connections.session(connection), guest);
  }

  /** `afresh` bypasses the cache of records. */
  async clusters(
    connection: Connection,
    resources: Resources,
    afresh = false,
  ): Promise<FoundCluster[]> {
    const { findClusters, forgetRecords } = await import('../../operations/clusters');
    const session = await this.connections.session(connection);
    if (afresh) forgetRecords(session);
    return findClusters(session, resources);
  }

  async readiness(
    connection: Connection,
    cluster: FoundCluster,
    maxAgeMs: number,
  ): Promise<Overview> {
    const { overviewOf } = await import('../../operations/status/overview');
    const specFile = await this.specOf?.(connection, cluster.name);
    const session = await this.connections.session(connection);
    const options = { maxAgeMs, specFile, asksForReleases: this.asksForReleases() };
    return overviewOf(session, cluster, options, quietActivity(AbortSignal.timeout(MINUTE)));
  }
}
