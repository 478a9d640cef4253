/** Merges the kubeconfigs of the rows that are selected. */
import { findClusters } from '../../operations/clusters';
import { mergeGuestKubeconfig } from '../../operations/kubeconfig/guest';
import { describeError, isCancellation } from '../../support/errors';
import { printable } from '../../support/lines';
import { withRemedies } from '../guests/remedies';
import { nameOf, titleOf } from '../inventory/guestText';
import { guestKey, type ClusterNode, type GuestNode } from '../inventory/nodes';
import type { Services } from '../services';
import { summarize } from '../ui/messages';
import { announceMerge, announceMerges } from './announce';
import { mergeCluster, mergeFrom } from './merge';
import type { Merge } from './undo';

type Row = ClusterNode | GuestNode;

async function mergeGuest(services: Services, node: GuestNode, user?: string): Promise<Merge> {
  const { connection, guest } = node;
  const session = await services.connections.session(connection);
  const result = await mergeFrom(services, {
    label: titleOf(guest),
    otherName: `${nameOf(guest)}@${connection.name}`,
    merge: (choices, activity) =>
      mergeGuestKubeconfig(session, guest, { ...choices, user }, activity),
  });
  return { result, env: session.settings.env, connection };
}

export async function mergeOneGuest(
  services: Services,
  node: GuestNode,
  user?: string,
): Promise<void> {
  const retry = (other?: string): Promise<void> => mergeOneGuest(services, node, other);
  const merging = mergeGuest(services, node, user);
  announceMerge(services, await withRemedies(services, node, merging, retry));
}

/** All machines of a Slipway cluster share one key, because they yield the same kubeconfig. */
async function keyOf({ connections, inventory }: Services, row: Row): Promise<string> {
  const { connection } = row;
  if (row.kind === 'cluster') return `${connection.id}/cluster/${row.cluster.name}`;
  const snapshot = inventory.snapshotOf(connection);
  const clusters =
    snapshot && 'resources' in snapshot
      ? await findClusters(await connections.session(connection), snapshot.resources)
      : [];
  const cluster = clusters.find(({ machines }) =>
    machines.some(({ guest, record }) => record && guest.vmid === row.guest.vmid),
  );
  return cluster ? `${connection.id}/cluster/${cluster.name}` : guestKey(connection, row.guest);
}

/** Merges one at a time, since each may prompt. Continues after a failure, but stops on cancel. */
export async function mergeSeveral(services: Services, rows: Row[]): Promise<void> {
  const merges = new Map<string, Merge>();
  const failures: string[] = [];
  const labelOf = (row: Row): string =>
    row.kind === 'guest' ? titleOf(row.guest) : row.cluster.name;
  for (const row of rows) {
    try {
      const key = await keyOf(services, row);
      if (merges.has(key)) continue;
      const merging =
        row.kind === 'guest'
          ? mergeGuest(services, row)
          : mergeCluster(services, row.connection, row.cluster, { asks: true });
      merges.set(key, await merging);
    } catch (error) {
      if (isCancellation(error)) {
        if (merges.size + failures.length === 0) throw error;
        failures.push(`The merge was cancelled at ${labelOf(row)}.`);
        break;
      }
      services.log.error(printable(describeError(error)));
      failures.push(`${labelOf(row)} was not merged: ${summarize(error)}`);
    }
  }
  announceMerges(services, [...merges.values()], failures);
}
