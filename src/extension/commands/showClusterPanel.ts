import * as vscode from 'vscode';
import { activeSpec } from '../editor/activeSpec';
import { clusterRowOf, type ClusterNode } from '../inventory/nodes';
import type { ClusterPanel } from '../panel/clusterPanel';
import type { Services } from '../services';
import { choose } from '../ui/prompts';
import { planCluster } from './planCluster';

function isUnfinished({ job, hasUnseenRun }: ClusterPanel): boolean {
  return job.isBusy || job.stage === 'stopped' || hasUnseenRun;
}

function panelOfRow(
  { panels }: Services,
  { connection, cluster }: Omit<ClusterNode, 'kind'>,
): ClusterPanel | undefined {
  return [...panels.values()].filter(isUnfinished).find(({ job: { proposal } }) => {
    return (
      proposal.target.connection.id === connection.id && proposal.plan.cluster === cluster.name
    );
  });
}

/** From the palette: the active spec's panel, or else the panel of any unfinished run. */
async function findPanel(services: Services, argument: unknown): Promise<ClusterPanel | undefined> {
  const { panels } = services;
  const uri = argument instanceof vscode.Uri ? argument : activeSpec(services)?.uri;
  if (uri) return panels.get(uri.toString());
  const unfinished = [...panels.values()].filter(isUnfinished);
  if (unfinished.length <= 1) return unfinished[0];
  const choices = unfinished.map((value) => ({ label: value.job.proposal.target.label, value }));
  return choose('Which cluster?', 'Choose a run', choices);
}

/** Shows a run's progress. If there is no run, shows the cluster's status or its plan. */
export async function showClusterPanel(services: Services, argument: unknown): Promise<void> {
  const row = clusterRowOf(argument);
  const panel = row ? panelOfRow(services, row) : await findPanel(services, argument);
  if (panel && isUnfinished(panel)) panel.reveal();
  else await planCluster(services, argument);
}
