/** What follows a run: the kubeconfig, and a look at the cluster. */
import * as vscode from 'vscode';
import { removeClusterKubeconfig } from '../../operations/kubeconfig/cluster';
import { identityOf } from '../../engine/observe/discovery';
import { powerOutcome } from '../../operations/outcome';
import { clusterStatus } from '../../operations/status/status';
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
  job.update({ health });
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

async function afterProvision(services: Services, job: ClusterJob): Promise<void> {
  const { target, plan } = job.proposal;
  // Whether the cluster is ready is read afterwards, and shown in the panel.
  const lead = `${target.label} ${plan.changes.length > 0 ? 'is provisioned' : 'needs no changes'}.`;
  // Completes the walkthrough.
  if (!target.connection.simulated) {
    void vscode.commands.executeCommand('setContext', 'slipway.hasProvisioned', true);
  }
  try {
    if (target.file.spec.join) inform(services.log, lead);
    else await mergeKubeconfigOf(services, job, [lead]);
  } finally {
    await checkHealth(services, job);
  }
}

async function afterDestroy({ log }: Services, job: ClusterJob): Promise<void> {
  const { target, plan } = job.proposal;
  const outcome = `${target.label} ${plan.machines.length > 0 ? 'is destroyed' : 'has no machines'}.`;
  const removed = await removeClusterKubeconfig(target.session, plan.cluster).catch(
    (error: unknown) => {
      throw new ErrorWithOffers(error, [], `${outcome} Its context was not removed.`);
    },
  );
  const context = removed ? ` Its context was removed from ${removed.file}.` : '';
  inform(log, outcome + context);
}

export async function afterRun(services: Services, job: ClusterJob): Promise<void> {
  const { request, target, plan } = job.proposal;
  const tellPower = (goal: string): void => {
    const { headline, details } = powerOutcome(target.label, plan, goal);
    inform(services.log, [headline, ...details].join(' '));
  };
  switch (request.intent) {
    case 'provision':
    case 'replace':
      return afterProvision(services, job);
    case 'destroy':
      return afterDestroy(services, job);
    case 'stop':
      return tellPower('stopped');
    case 'start':
      tellPower('started');
      return checkHealth(services, job);
    case 'adopt':
      return inform(
        services.log,
        `Guest ${request.vmid} is ${request.machine} of ${target.label}.`,
      );
  }
}
