import type { VolumeDisk } from '../../addons/csi/objects';
import type { ForeignNode } from '../../engine/model/foreign';
import { formatVolumeSize } from '../../support/volumeSizes';
import type { BackupStatus } from '../../operations/status/backups';
import type { Connection } from '../connections/connections';
import type { TreeNode } from '../inventory/nodes';
import type { Services } from '../services';
import { attentionRows } from './clusterAttention';

function rowsOf({ inventory, clusters }: Services, connection: Connection): TreeNode[] {
  const snapshot = inventory.snapshotOf(connection);
  if (snapshot && 'error' in snapshot) {
    const text = `${connection.name} cannot be read.`;
    return [
      { kind: 'notice', icon: 'warning', text, details: 'See the Inventory view for the reason.' },
    ];
  }
  const found = clusters.clustersOn(connection);
  if (found) return found.map((cluster) => ({ kind: 'cluster', connection, cluster }));
  return [
    { kind: 'notice', icon: 'loading~spin', text: `Looking for clusters on ${connection.name}…` },
  ];
}

function volumeRow({ name, sizeGiB, storage, host, volid }: VolumeDisk): TreeNode {
  const text = `${name}: ${formatVolumeSize(sizeGiB)} on ${host ? `${storage}, ${host}` : storage}`;
  return {
    kind: 'notice',
    icon: 'database',
    text,
    details: `The volume ${volid} is kept when the cluster is destroyed.`,
  };
}

function foreignRow({ name, role, node }: ForeignNode): TreeNode {
  const text = `${name}: ${node === 'absent' ? 'no Node' : node}, ${role.replace('-', ' ')}, created elsewhere`;
  return {
    kind: 'notice',
    icon: 'info',
    text,
    details: `${text}. Slipway never changes this node.`,
  };
}

function backupRow(id: string, text: string, backup: BackupStatus | undefined): TreeNode {
  return { kind: 'notice', id, icon: 'archive', text, details: backup?.newest?.name };
}

export function clusterRows(services: Services, parent: TreeNode | undefined): TreeNode[] {
  if (!parent) return services.connections.list().flatMap((each) => rowsOf(services, each));
  if (parent.kind !== 'cluster') return [];
  const { connection, cluster } = parent;
  const attention = attentionRows(parent, services.specs.known(connection, cluster.name));
  const machines = cluster.machines.map((machine): TreeNode => {
    return { kind: 'guest', connection, guest: machine.guest, member: { machine, cluster } };
  });
  const { foreignNodes = [], volumes = [], backup, backupText } = cluster.readiness ?? {};
  const backupId = `${connection.id}/cluster/${cluster.name}/backup`;
  const backups = backupText ? [backupRow(backupId, backupText, backup)] : [];
  const foreign = foreignNodes.map(foreignRow);
  return [...attention, ...machines, ...foreign, ...volumes.map(volumeRow), ...backups];
}
