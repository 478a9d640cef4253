/** Slipway's clusters in the Clouds view of the Kubernetes extension. */
import * as vscode from 'vscode';
// Importing this module activates the Kubernetes extension.
import { CloudExplorerV1, extension } from 'vscode-kubernetes-tools-api';
import type { FoundCluster } from '../../operations/clusters';
import { messageOf } from '../../support/errors';
import type { Connection } from '../connections/connections';
import type { Services } from '../services';
import type { CommandId } from '../ui/commands';
import { reportingErrors, summarize } from '../ui/messages';
import { withActivity } from '../ui/progress';
import { plain } from '../ui/text';

interface Row {
  item: vscode.TreeItem;
  connection?: Connection;
  cluster?: FoundCluster;
}

function itemOf(label: string, icon: string, more: vscode.TreeItem = {}): vscode.TreeItem {
  return { label: plain(label), iconPath: new vscode.ThemeIcon(icon), ...more };
}

function noticeOf(text: string, icon: string, command: CommandId): Row {
  return { item: itemOf(text, icon, { command: { title: text, command } }) };
}

/** Omits the demo, whose separate kubeconfig is deleted when it stops. */
function connectionRows({ connections }: Services): Row[] {
  const real = connections.list().filter(({ simulated }) => !simulated);
  if (real.length === 0) return [noticeOf('Add Connection', 'add', 'slipway.addConnection')];
  const collapsibleState = vscode.TreeItemCollapsibleState.Expanded;
  return real.map((connection) => {
    return {
      connection,
      item: itemOf(connection.name, 'server-environment', { collapsibleState }),
    };
  });
}

function clusterRow(connection: Connection, cluster: FoundCluster): Row {
  const item = itemOf(cluster.name, 'layers', {
    description: plain([cluster.distribution, cluster.version].filter(Boolean).join(' ')),
    contextValue: `slipway.cluster ${CloudExplorerV1.SHOW_KUBECONFIG_COMMANDS_CONTEXT}`,
  });
  return { connection, cluster, item };
}

async function clusterRows(services: Services, connection: Connection): Promise<Row[]> {
  const { findClusters } = await import('../../operations/clusters');
  try {
    await services.inventory.refresh(connection);
    const snapshot = services.inventory.snapshotOf(connection);
    if (!snapshot) return [];
    if ('error' in snapshot) throw snapshot.error;
    const session = await services.connections.session(connection);
    const clusters = await findClusters(session, snapshot.resources);
    if (clusters.length === 0) return [noticeOf('New Cluster', 'new-file', 'slipway.newCluster')];
    return clusters.map((cluster) => clusterRow(connection, cluster));
  } catch (error) {
    return [{ item: itemOf(messageOf(error), 'error', { tooltip: plain(summarize(error)) }) }];
  }
}

/** The Kubernetes extension leaves it to its providers to report a failure. */
async function kubeconfigOf(services: Services, row: Row): Promise<string | undefined> {
  const { connection, cluster } = row;
  if (!connection || !cluster) return undefined;
  let text: string | undefined;
  await reportingErrors(services.log, async () => {
    const { clusterKubeconfigText } = await import('../../operations/kubeconfig/cluster');
    const session = await services.connections.session(connection);
    const title = `Fetching the kubeconfig of ${cluster.name} on ${connection.name}`;
    text = await withActivity(services.log, title, (activity) => {
      return clusterKubeconfigText(session, cluster, activity);
    });
  });
  return text;
}

export async function registerCloud(services: Services): Promise<void> {
  const explorer = await extension.cloudExplorer.v1;
  if (!explorer.available) {
    return services.log.info(`The Kubernetes extension has no Cloud Explorer: ${explorer.reason}`);
  }
  const treeDataProvider: vscode.TreeDataProvider<Row> = {
    getTreeItem: ({ item }) => item,
    getChildren(row) {
      if (!row) return connectionRows(services);
      return row.connection && !row.cluster ? clusterRows(services, row.connection) : [];
    },
  };
  explorer.api.registerCloudProvider({
    cloudName: 'Proxmox',
    treeDataProvider,
    getKubeconfigYaml: (row: Row) => kubeconfigOf(services, row),
  });
  // The Cloud Explorer ignores a provider's own change events.
  const refresh = (): void => explorer.api.refresh();
  services.connections.on('change', refresh);
  services.runs.on('start', (run) => run.once('end', refresh));
}
