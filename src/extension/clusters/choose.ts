import { dirname } from 'node:path';
import * as vscode from 'vscode';
import { findClusters } from '../../operations/clusters';
import { identityOf, type ClusterIdentity } from '../../spec/identity';
import { SlipwayError } from '../../support/errors';
import type { Connection } from '../connections/connections';
import { activeSpec } from '../editor/activeSpec';
import { rowInPlaceOf } from '../editor/selectedCluster';
import { findTarget } from '../editor/target';
import { readAll, type Listed } from '../guests/choose';
import { clusterRowOf } from '../inventory/nodes';
import type { Services } from '../services';
import { isSpecFile } from '../specs/specFinder';
import { withProgress } from '../ui/progress';
import { choose, type Choice } from '../ui/prompts';

export interface ClusterTarget {
  connection: Connection;
  cluster: ClusterIdentity;
  /** Set whenever `cluster.spec` is set. */
  specFolder?: string;
}

/** The cluster of a row or a spec's URI. Without an argument, the active spec's cluster. */
export async function givenCluster(
  services: Services,
  argument: unknown,
): Promise<ClusterTarget | undefined> {
  const row = clusterRowOf(argument);
  if (row) return row;
  const active = argument ? undefined : activeSpec(services);
  const uri = argument ?? active?.uri;
  if (!(uri instanceof vscode.Uri) || !isSpecFile(uri)) return undefined;
  const selected = argument ? undefined : await rowInPlaceOf(services, uri);
  if (selected) return selected;
  const { connection, file } = await findTarget(services, uri, active?.connection);
  return { connection, cluster: identityOf(file.spec), specFolder: dirname(file.uri.fsPath) };
}

export function clusterChoices(
  { connections }: Services,
  listed: Listed[],
): Promise<Choice<ClusterTarget>[]> {
  return withProgress('Looking for clusters', async ({ signal }) => {
    const lists = listed.map(async ({ connection, resources }) => {
      const found = await findClusters(await connections.session(connection), resources, signal);
      return found.map((cluster) => ({
        label: cluster.name,
        description: `cluster on ${connection.name}`,
        icon: 'layers',
        value: { connection, cluster },
      }));
    });
    return (await Promise.all(lists)).flat();
  });
}

export async function chooseCluster(services: Services, title: string): Promise<ClusterTarget> {
  const choices = await clusterChoices(services, await readAll(services));
  if (choices.length > 0) return choose(title, 'Choose a cluster', choices);
  throw new SlipwayError('No cluster that Slipway built was found on any connection.', {
    hint: 'For any other cluster, run "Proxmox: Merge Kubeconfig" on one of its control-plane nodes.',
  });
}

export async function clusterFor(
  services: Services,
  argument: unknown,
  title: string,
): Promise<ClusterTarget> {
  return (await givenCluster(services, argument)) ?? chooseCluster(services, title);
}
