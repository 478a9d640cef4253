/** What happens after a run: updating the kubeconfig, and checking the cluster's health. */
import * as vscode from 'vscode';
import { removeClusterKubeconfig } from '../../operations/kubeconfig/cluster';
import { mergesKubeconfig } from '../../operations/operation';
import { clusterStatus } from '../../operations/status/status';
import { identityOf } from '../../spec/identity';
import { isCancellation } from '../../support/errors';
import { announceMerge } from '../kubeconfig/announce';
import { mergeCluster } from '../kubeconfig/merge';
import type { ClusterJob } from '../runs/clusterJob';
import type { Services } from '../services';
import { ErrorWithOffers, inform, summarize } from '../ui/messages';
import { withActivity } from '../ui/progress';

export async function checkHealth({ log }: Services, job: ClusterJob): Promise<void> {
  const { session, file, label } = job.proposal.target;
  const health = await job.busyWith('Checking the nodes', () => {
    return withActivity(log, `Checking ${label}`, (activity) => {
      return clusterStatus(session, identityOf(file.spec), activity);
    });
  });
  job.update({ health, checkedAt: new Date() });
}

export async function mergeKubeconfigOf(
  services: Services,
  job: ClusterJob,
  lead: string[] = [],
): Promise<void> {
  const { connection, file, label } = job.proposal.target;
  try {
    const merge = await job.busyWith('Merging the kubeconfig', () => {
      return mergeCluster(services, connection, identityOf(file.spec));
    });
    const where = connection.simulated ? "the demo's own file" : merge.result.file;
    const text = `Merged into ${where} as ${merge.result.context}`;
    job.update({ kubeconfig: { isMerged: true, text } });
    announceMerge(services, merge, lead);
  } catch (error) {
    const text = `Not merged. ${summarize(error)}`;
    job.update({ kubeconfig: { isMerged: false, text } });
    if (isCancellation(error)) return;
    const offers = [{ title: 'Merge Kubeconfig', run: () => mergeKubeconfigOf(services, job) }];
    throw new ErrorWithOffers(error, offers, `The kubeconfig of ${label} was not merged.`);
  }
}

/** Returns a sentence that reports the removal, if there was a context to remove. */
async function removeContext({ proposal }: ClusterJob, lead: string): Promise<string[]> {
  const { target, plan } = proposal;
  const removed = await removeClusterKubeconfig(target.session, plan.cluster).catch(
    (error: unknown) => {
      throw new ErrorWithOffers(error, [], `${lead} Its kubeconfig context was not removed.`);
    },
  );
  return removed ? [`Its kubeconfig context was removed from ${removed.file}.`] : [];
}

export async function afterRun(services: Services, job: ClusterJob): Promise<void> {
  const { operation, target, plan } = job.proposal;
  // Whether the cluster is ready is read afterwards, and shown in the panel.
  const lead = operation.wording.finished(target.label, plan);
  // Completes the walkthrough.
  if (operation.appliesSpec && !target.connection.simulated) {
    void vscode.commands.executeCommand('setContext', 'slipway.hasProvisioned', true);
  }
  try {
    const removal = operation.removesKubeconfig ? await removeContext(job, lead) : [];
    if (mergesKubeconfig(operation, target.file.spec))
      await mergeKubeconfigOf(services, job, [lead]);
    else inform(services.log, [lead, ...removal].join(' '));
  } finally {
    if (operation.leavesRunning) await checkHealth(services, job);
  }
}
