import type { VolumeDisk } from '../../addons/csi/objects';
import { formatVolumeSize } from '../../support/volumeSizes';
import type { BackupStatus } from '../../operations/status/backups';
import type { Connection } from '../connections/connections';
import { isStopped } from '../inventory/clusterDirectory';
import type { TreeNode } from '../inventory/nodes';
import type { Services } from '../services';

function rowsOf({ inventory, clusters }: Services, connection: Connection): TreeNode[] {
  const snapshot = inventory.snapshotOf(connection);
  if (snapshot && 'error' in snapshot) {
    const text = `${connection.name} cannot be read.`;
    return [{ kind: 'notice', icon: 'warning', text, details: 'The Inventory view says why.' }];
  }
  const found = clusters.clustersOn(connection);
  if (found) return found.map((cluster) => ({ kind: 'cluster', connection, cluster }));
  return [{ kind: 'notice', icon: 'loading~spin', text: `Looking on ${connection.name}…` }];
}

function volumeRow({ name, sizeGiB, storage, host, volid }: VolumeDisk): TreeNode {
  const text = `${name}: ${formatVolumeSize(sizeGiB)} on ${host ? `${storage}, ${host}` : storage}`;
  return {
    kind: 'notice',
    icon: 'database',
    text,
    details: `The volume ${volid} outlives the cluster.`,
  };
}

function backupRow(text: string, backup: BackupStatus | undefined): TreeNode {
  return { kind: 'notice', icon: 'archive', text, details: backup?.newest?.name };
}

export function clusterRows(services: Services, parent: TreeNode | undefined): TreeNode[] {
  if (!parent) return services.connections.list().flatMap((each) => rowsOf(services, each));
  if (parent.kind !== 'cluster') return [];
  const { connection, cluster } = parent;
  // That a stopped cluster does not answer is no news.
  const remarks = isStopped(cluster) ? [] : (cluster.readiness?.notes ?? []);
  const notes = remarks.map((details): TreeNode => {
    return { kind: 'notice', icon: 'warning', text: details.split('\n')[0] ?? '', details };
  });
  const machines = cluster.machines.map((machine): TreeNode => {
    return { kind: 'guest', connection, guest: machine.guest, member: { machine, cluster } };
  });
  const { volumes = [], backup, backupText } = cluster.readiness ?? {};
  const backups = backupText ? [backupRow(backupText, backup)] : [];
  return [...machines, ...volumes.map(volumeRow), ...backups, ...notes];
}
