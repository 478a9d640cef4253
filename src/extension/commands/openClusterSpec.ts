import * as vscode from 'vscode';
import { chooseCluster } from '../clusters/choose';
import { clusterRowOf } from '../inventory/nodes';
import type { Services } from '../services';
import { rangeOf, uriOf } from '../specs/diagnostics';

/** If the spec has an error, it opens at the first one. */
export async function openClusterSpec(services: Services, argument: unknown): Promise<void> {
  const { specs } = services;
  const { connection, cluster } =
    clusterRowOf(argument) ?? (await chooseCluster(services, "Open Cluster's Spec"));
  const uri = await specs.find(connection, cluster.name);
  const saved = specs
    .known(connection, cluster.name)
    .find((one) => String(one.uri) === String(uri));
  const error = saved?.firstError;
  if (error) await vscode.window.showTextDocument(uriOf(error, uri), { selection: rangeOf(error) });
  else await vscode.window.showTextDocument(uri);
}
