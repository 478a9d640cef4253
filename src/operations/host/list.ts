/** Lists the hosts that a user can choose in a command on a cluster. */
import { discoverCluster } from '../../engine/observe/clusterAccess';
import { offlineGuests } from '../../engine/observe/offlineHosts';
import type { Session } from '../../machines/access/session';
import { identityOf } from '../../spec/identity';
import type { ClusterSpec } from '../../spec/model';
import { groupBy } from '../../support/collections';

export interface ClusterHost {
  host: string;
  /** The number of the cluster's machines that the command would affect. */
  machines: number;
}

function tally(hosts: string[]): ClusterHost[] {
  const byName = groupBy(hosts.toSorted(), (host) => host);
  return [...byName].map(([host, { length }]) => ({ host, machines: length }));
}

export async function hostsOf(
  session: Session,
  spec: ClusterSpec,
  signal?: AbortSignal,
): Promise<Record<'inUse' | 'drained' | 'offline', ClusterHost[]>> {
  const { machines, unverified } = await discoverCluster(session, identityOf(spec), signal);
  const drained = machines.flatMap(({ record: { maintenance } }) => {
    return [...new Set([maintenance?.host, maintenance?.stoppedOn])].flatMap((host) => host ?? []);
  });
  return {
    inUse: tally(machines.map(({ ref }) => ref.host)),
    drained: tally(drained),
    offline: tally(offlineGuests(unverified).map(({ host }) => host)),
  };
}
