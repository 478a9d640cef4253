import type { Operation } from '../../operations/operation';
import { SlipwayError } from '../../support/errors';
import { ClusterPanel } from '../panel/clusterPanel';
import type { ClusterJob } from '../runs/clusterJob';
import type { Target } from '../runs/target';
import type { Services } from '../services';
import { reportingErrors } from '../ui/messages';
import { followChanges } from './followChanges';
import { answer } from './panelRequests';
import { planJob } from './planJob';
import { runJob } from './runJob';

function createPanel(services: Services, job: ClusterJob): ClusterPanel {
  const panel: ClusterPanel = new ClusterPanel(services.extensionUri, job, (request) => {
    void reportingErrors(services.log, () => answer(services, panel, request));
  });
  panel.subscriptions.push(followChanges(services, panel));
  return panel;
}

/** Plans, and shows the plan in the spec's panel. Throws if that panel is busy. */
export async function openPlan(
  services: Services,
  target: Target,
  operation: Operation,
): Promise<{ panel: ClusterPanel; job: ClusterJob; earlier?: ClusterJob }> {
  const { panels } = services;
  const key = target.file.uri.toString();
  const requireIdle = (): void => {
    const working = panels.get(key);
    if (!working?.job.isBusy) return;
    working.reveal();
    throw new SlipwayError(`Slipway is already working on ${working.job.proposal.target.label}.`, {
      hint: 'Wait for the operation to finish, or cancel it.',
    });
  };

  requireIdle();
  const job = await planJob(services, target, operation);
  requireIdle();
  const earlier = panels.get(key)?.job;
  const panel = panels.get(key) ?? createPanel(services, job);
  panels.set(key, panel);
  panel.follow(job);
  panel.reveal();
  return { panel, job, earlier };
}

/** A plan with changes waits in the panel for the user's approval. */
export async function propose(
  services: Services,
  target: Target,
  operation: Operation,
): Promise<void> {
  const { panel, job } = await openPlan(services, target, operation);
  if (job.stage === 'done') await runJob(services, job, panel);
}
