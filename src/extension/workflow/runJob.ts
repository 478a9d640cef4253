/** Carries out a plan that the user has approved. */
import { dirname } from 'node:path';
import { describePlan } from '../../operations/planText';
import { runPlan } from '../../operations/run';
import { hasCode, isCancellation } from '../../support/errors';
import { plural } from '../../support/format';
import type { ClusterJob } from '../runs/clusterJob';
import { ClusterRun } from '../runs/clusterRun';
import { showRun } from '../runs/runProgress';
import type { Services } from '../services';
import type { Offer } from '../ui/commands';
import { ErrorWithOffers, summarize, warn } from '../ui/messages';
import { afterRun } from './outcome';

/** The view that shows the job. While it is visible, its contents need no notification. */
export interface JobView {
  readonly isVisible: boolean;
  reveal(): void;
}

function runSteps({ runs, log }: Services, job: ClusterJob): Promise<void> {
  const { operation, target, plan, warnings } = job.proposal;
  const specFolder = dirname(target.file.uri.fsPath);
  return runs.exclusively(target.connection, plan.cluster, (announce) => {
    if (plan.changes.length > 0)
      log.info(describePlan(plan, target.label, warnings, operation.wording));
    const run = new ClusterRun(plan);
    run.on('event', () => job.emit('change')).once('end', () => job.emit('change'));
    showRun(log, run, target, `${operation.wording.doing} ${job.subject}`);
    job.update({ run, notice: undefined });
    announce(run);
    // `isApprovedBy` has already required consent if the plan deletes data.
    const approved = { specFolder, deleteData: true };
    return run.follow((options) => runPlan(target.session, plan, { ...options, ...approved }));
  });
}

export async function runJob(services: Services, job: ClusterJob, view: JobView): Promise<void> {
  const { operation, target, plan } = job.proposal;
  const offers: Offer[] = [{ title: 'Show Panel', run: () => view.reveal() }];
  try {
    if (plan.changes.length + plan.steps.length > 0) await runSteps(services, job);
  } catch (error) {
    if (isCancellation(error) || !job.state.run) throw error;
    const isInTimeline = hasCode(error, 'step-failed');
    if (!isInTimeline) job.update({ notice: summarize(error) });
    if (isInTimeline && view.isVisible) return;
    const doing = `${operation.wording.doing} ${job.subject} on ${target.connection.name}`;
    throw new ErrorWithOffers(error, offers, `${doing} did not finish.`);
  }

  const warnings = job.state.run?.warnings.length ?? 0;
  if (warnings > 0 && !view.isVisible) {
    warn(
      services.log,
      `The run on ${plan.cluster} reported ${plural(warnings, 'warning')}.`,
      offers,
    );
  }
  await afterRun(services, job);
}
