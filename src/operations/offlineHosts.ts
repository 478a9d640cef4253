import { discoverCluster } from '../engine/observe/clusterAccess';
import { offlineGuests } from '../engine/observe/offlineHosts';
import type { Session } from '../machines/access/session';
import { identityOf } from '../spec/identity';
import type { ClusterSpec } from '../spec/model';
import { groupBy } from '../support/collections';

/** The hosts that could be given up, each with the number of the cluster's guests on it. */
export async function offlineHostsOf(
  session: Session,
  spec: ClusterSpec,
  signal?: AbortSignal,
): Promise<{ host: string; guests: number }[]> {
  const { unverified } = await discoverCluster(session, identityOf(spec), signal);
  const byHost = groupBy(offlineGuests(unverified), ({ host }) => host);
  return [...byHost].map(([host, guests]) => ({ host, guests: guests.length }));
}
