/** A palette command may be meant for the active spec or for the selected row. */
import * as vscode from 'vscode';
import { clusterRowOf, type ClusterNode } from '../inventory/nodes';
import type { Services } from '../services';
import { choose } from '../ui/prompts';

/** The selected row, if it belongs to a different cluster than `spec` and the user picks it. */
export async function rowInPlaceOf(
  { view, clusters, specs }: Services,
  spec: vscode.Uri,
): Promise<ClusterNode | undefined> {
  const row = clusterRowOf(view.selection());
  if (!row) return undefined;
  const { connection, cluster } = row;
  if (!clusters.clustersOn(connection)?.some(({ name }) => name === cluster.name)) return undefined;
  const own = await specs.candidates(connection, cluster.name);
  if (own.some(({ uri }) => String(uri) === String(spec))) return undefined;
  return choose<ClusterNode | undefined>('Which cluster?', 'Choose the cluster to act on', [
    {
      label: `${cluster.name} on ${connection.name}`,
      description: 'selected in the Clusters view',
      icon: 'layers',
      value: { kind: 'cluster', ...row },
    },
    { label: vscode.workspace.asRelativePath(spec), icon: 'file', value: undefined },
  ]);
}
