/** Turns a job into the message that the webview draws. */
import { descriptorOf } from '../../distributions/descriptors';
import { webConsoleOf } from '../../operations/webConsole';
import type { ClusterJob } from '../runs/clusterJob';
import type { StepProgress } from '../runs/clusterRun';
import type { KubeconfigView } from '../runs/types';
import { planView } from './planView';
import type { OperationView, PanelView, ToWebview } from './protocol';
import { runView } from './runView';

function kubeconfigView({ proposal, state }: ClusterJob): KubeconfigView | undefined {
  if (!proposal.operation.leavesRunning || proposal.target.file.spec.join) return undefined;
  return state.kubeconfig ?? { isMerged: false, text: '' };
}

function operationView({ proposal, state, subject, needsName }: ClusterJob): OperationView {
  const { operation, plan } = proposal;
  const { wording, next, leavesRunning = false } = operation;
  return {
    planTitle: wording.planTitle?.(plan.cluster) ?? `${wording.verb} ${subject}?`,
    verb: (needsName && wording.deletingVerb) || wording.verb,
    doing: `${wording.doing} ${subject}`,
    outcome: operation.outcome(plan, state.health).heading,
    leavesRunning,
    next: next && { label: next.label, isNeeded: next.isNeeded },
  };
}

function panelView(job: ClusterJob): PanelView {
  const { target, plan } = job.proposal;
  const { run, busy, notice, health } = job.state;
  return {
    planId: job.id,
    stage: job.stage,
    operation: operationView(job),
    cluster: plan.cluster,
    subject: job.subject,
    connection: target.connection.name,
    endpoint: plan.endpoint,
    busy: run?.isCancelling ? 'Cancelling' : busy,
    notice,
    notes: plan.notes,
    plan: planView(job),
    bootLog: descriptorOf(target.file.spec.distribution).nodes.ownSystem
      ? 'Boot log'
      : 'Cloud-init',
    run: run && runView(run),
    health,
    kubeconfig: kubeconfigView(job),
    webConsole: webConsoleOf(target.file.spec),
  };
}

function logOf({ log, error }: StepProgress): string {
  return [...log, ...(error ? [error.message] : [])].join('\n');
}

export function messageFor(job: ClusterJob, watchedStepIds: string[]): ToWebview {
  const watched = job.state.run?.steps.filter(({ id }) => watchedStepIds.includes(id)) ?? [];
  const logs = Object.fromEntries(watched.map((step) => [step.id, logOf(step)]));
  return { view: panelView(job), logs };
}
