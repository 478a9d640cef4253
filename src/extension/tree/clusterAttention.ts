/** The rows that show what needs attention in a cluster. Clicking a row starts its fix. */
import { basename } from 'node:path';
import type { Note, Remedy } from '../../operations/status/notes';
import { isStopped } from '../inventory/clusterDirectory';
import type { ClusterNode, NoticeNode } from '../inventory/nodes';
import type { SavedSpec } from '../specs/specMatching';
import type { CommandId } from '../ui/commands';

/** Every remedy that changes the cluster shows its plan first. */
const REMEDIES: Record<Remedy, [CommandId, words: string]> = {
  apply: ['slipway.planCluster', 'see the plan'],
  start: ['slipway.startCluster', 'plan starting the cluster'],
  restart: ['slipway.restartCluster', 'plan a restart'],
  patch: ['slipway.patchCluster', 'plan the OS updates'],
  upgrade: ['slipway.upgradeCluster', 'set this version in the spec and see the plan'],
  'renew-certificates': ['slipway.renewCertificates', 'plan the renewal'],
  'merge-kubeconfig': ['slipway.mergeKubeconfig', 'merge the kubeconfig'],
  'back-up': ['slipway.backUpCluster', 'take a backup'],
  'restore-host': ['slipway.restoreHost', 'plan restoring the host'],
  'give-up-host': ['slipway.giveUpLostHost', 'choose a host to give up'],
};

function firstSentence(text: string): string {
  return text.split(/(?<=\.) |\n/)[0] ?? '';
}

function noteRow(cluster: ClusterNode, { text, remedy, only }: Note): NoticeNode {
  const icon = remedy === 'upgrade' ? 'info' : 'warning';
  const row = { kind: 'notice', icon, text: firstSentence(text), details: text } as const;
  if (!remedy) return row;
  const [command, words] = REMEDIES[remedy];
  const details = `${text}\nClick to ${words}.`;
  return { ...row, details, remedy: { command, argument: { ...cluster, only } } };
}

function specRows(cluster: ClusterNode, specs: SavedSpec[]): NoticeNode[] {
  const remedy = { command: 'slipway.openClusterSpec', argument: cluster } as const;
  const names = specs.map(({ uri }) => basename(uri.fsPath));
  if (specs.length > 1) {
    const text = `${specs.length} specs describe this cluster.`;
    const details = `${names.join('\n')}\nEach command asks which to use, and drift is not checked.`;
    return [{ kind: 'notice', icon: 'warning', text, details, remedy }];
  }
  const error = specs[0]?.firstError;
  if (!error) return [];
  const place = `${basename(error.file ?? names[0] ?? '')}, line ${error.line}`;
  const details = `${place}: ${error.message}\nClick to open it.`;
  return [{ kind: 'notice', icon: 'error', text: 'The spec has an error.', details, remedy }];
}

export function attentionRows(node: ClusterNode, specs: SavedSpec[]): NoticeNode[] {
  const { cluster } = node;
  // Omit the machines: a row is redrawn whenever its argument changes, and their usage varies.
  const { name, machineNames } = cluster;
  const argument = { ...node, cluster: { name, machineNames, machines: [] } };
  // A stopped cluster is expected to be unreachable, so omit its notes.
  const notes = isStopped(cluster) ? [] : (cluster.readiness?.notes ?? []);
  return [...specRows(argument, specs), ...notes.map((note) => noteRow(argument, note))];
}
