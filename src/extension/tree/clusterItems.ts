/** How clusters and their machines look. */
import { basename } from 'node:path';
import * as vscode from 'vscode';
import type { MachineStatus } from '../../operations/status/status';
import { plural } from '../../support/format';
import { isStopped, type KnownCluster } from '../inventory/clusterDirectory';
import type { ClusterNode, GuestNode } from '../inventory/nodes';
import type { Services } from '../services';
import { attentionRows } from './clusterAttention';
import { icon, itemOf, type Row } from './row';

type Appearance = [text: string, ...Parameters<typeof icon>];

const NODE_APPEARANCES: Record<MachineStatus['node'], Appearance> = {
  Ready: ['Ready', 'pass', 'good'],
  NotReady: ['NotReady', 'error', 'bad'],
  absent: ['not joined', 'circle-large-outline', 'wary'],
  unknown: ['readiness unknown', 'question', 'off'],
  none: ['running', 'vm-running', 'good'],
};

function clusterAppearance({ machines, readiness }: KnownCluster): Appearance {
  if (isStopped({ machines })) return ['stopped', 'layers', 'off'];
  if (!readiness) return ['checking', 'layers'];
  const nodes = readiness.machines.filter(({ node }) => node !== 'none');
  const colour = readiness.state === 'ready' ? 'good' : 'wary';
  if (nodes.every(({ node }) => node === 'unknown')) return ['readiness unknown', 'layers', 'off'];
  const ready = nodes.filter(({ node, status }) => node === 'Ready' && status === 'running');
  return [`${ready.length} of ${nodes.length} Ready`, 'layers', colour];
}

export function clusterItem(services: Services, node: ClusterNode): vscode.TreeItem {
  const { connections, runs, specs } = services;
  const { connection, cluster } = node;
  const { name, distribution, version, machines } = cluster;
  const isBusy = runs.clustersOn(connection).includes(name);
  const busy: Appearance = ['changing', 'loading~spin'];
  const [state, ...look] = isBusy ? busy : clusterAppearance(cluster);
  const kind = [distribution, version].filter(Boolean).join(' ');
  const found = specs.known(connection, name);
  const files = found.map(({ uri }) => vscode.workspace.asRelativePath(uri));
  const warnings = attentionRows(node, found).filter((row) => row.icon !== 'info');
  const attention = !isBusy && warnings.length > 0 && plural(warnings.length, 'warning');
  const needsPlace = connection.simulated || connections.list().length > 1;
  return itemOf({
    id: `${connection.id}/cluster/${name}`,
    label: name,
    description: [
      state,
      attention,
      needsPlace && connection.name,
      kind,
      ...files.map((file) => basename(file)),
    ],
    tooltip: [
      `${name} on ${connection.name}: ${state}`,
      kind,
      plural(machines.length, 'machine'),
      files.length > 0 ? `Spec: ${files.join(', ')}` : 'Its spec is not in this workspace.',
      ...warnings.map(({ text }) => text),
    ],
    icon: attention ? icon('layers', 'wary') : icon(...look),
    words: ['cluster', files.length > 0 && 'hasSpec', distribution],
    isOpen: true,
  });
}

export function machineAppearance({
  machine,
  cluster,
}: NonNullable<GuestNode['member']>): Partial<Row> {
  const { guest, record } = machine;
  const { readiness } = cluster;
  const status = readiness?.machines.find(({ vmid }) => vmid === guest.vmid);
  const [state, ...look] = NODE_APPEARANCES[readiness ? (status?.node ?? 'unknown') : 'none'];
  const reboot = status?.rebootRequired && 'reboot required';
  return {
    description: [state, reboot, record?.role.replace('-', ' '), record?.address, guest.host],
    spoken: undefined,
    icon: icon(...look),
  };
}
