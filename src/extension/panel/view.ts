/** Turns a job into the message that the webview draws. */
import { descriptorOf } from '../../distributions/descriptors';
import { hasKubeconfig } from '../../operations/operation';
import { isGivenBack } from '../../operations/planText';
import { webConsoleOf } from '../../operations/webConsole';
import { listInWords } from '../../support/format';
import type { ClusterJob } from '../runs/clusterJob';
import type { StepProgress } from '../runs/clusterRun';
import type { KubeconfigView } from '../runs/types';
import { planView } from './planView';
import type { OperationView, PanelView, ToWebview } from './protocol';
import { runView } from './runView';

const OUTDATED = 'Plan again to compare the cluster with the current spec.';

function kubeconfigView({ proposal, state }: ClusterJob): KubeconfigView | undefined {
  if (!proposal.operation.leavesRunning || !hasKubeconfig(proposal.target.file.spec))
    return undefined;
  return state.kubeconfig ?? { isMerged: false, text: '' };
}

function operationView({ proposal, state, subject, needsName }: ClusterJob): OperationView {
  const { operation, plan } = proposal;
  const { wording, next, leavesRunning = false } = operation;
  const removed = plan.machines.filter(({ action }) => action === 'delete');
  const onlyGivesBack = removed.length > 0 && removed.every(isGivenBack);
  const { heading } = operation.outcome(plan, state.health);
  // Without a run, the detail says how the cluster compared with the spec.
  const isStale = state.isOutdated && !state.run;
  return {
    planTitle: wording.planTitle?.(plan.cluster) ?? `${wording.verb} ${subject}?`,
    verb: (needsName && !onlyGivesBack && wording.deletingVerb) || wording.verb,
    doing: `${wording.doing} ${subject}`,
    outcome: isStale ? { ...heading, detail: OUTDATED } : heading,
    leavesRunning,
    next: next && { label: next.label, isNeeded: next.isNeeded },
  };
}

function panelView(job: ClusterJob): PanelView {
  const { target, plan } = job.proposal;
  const { run, busy, notice, health, checkedAt, isOutdated = false } = job.state;
  const kubeletVersions = health?.machines.flatMap(({ version }) => version ?? []);
  return {
    planId: job.id,
    stage: job.stage,
    operation: operationView(job),
    cluster: plan.cluster,
    subject: job.subject,
    connection: target.connection.name,
    endpoint: plan.endpoint,
    spec: { path: target.file.path, isUnsaved: target.file.isUnsaved },
    busy: run?.isCancelling ? 'Cancelling' : busy,
    notice,
    notes: plan.notes,
    plan: planView(job),
    bootLog: descriptorOf(target.file.spec.distribution).nodes.ownSystem
      ? 'Boot log'
      : 'Cloud-init',
    run: run && runView(run),
    health,
    kubernetesVersion: listInWords([...new Set(kubeletVersions)]),
    checkedAt: checkedAt?.toLocaleTimeString(),
    isOutdated,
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
