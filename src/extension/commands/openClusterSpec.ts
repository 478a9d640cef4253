import * as vscode from 'vscode';
import { chooseCluster } from '../clusters/choose';
import { nodeOf } from '../inventory/nodes';
import type { Services } from '../services';

export async function openClusterSpec(services: Services, argument: unknown): Promise<void> {
  const { connection, cluster } =
    nodeOf('cluster', argument) ?? (await chooseCluster(services, "Open Cluster's Spec"));
  await vscode.window.showTextDocument(await services.specs.find(connection, cluster.name));
}
