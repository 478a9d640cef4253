/** The engine's front door: plan a cluster or its end, then run that plan. */
import { distributionCalled } from '../distributions/registry';
import type { ClusterSpec } from '../spec/model';
import type { Activity } from '../support/activity';
import { SlipwayError } from '../support/errors';
import { listInWords } from '../support/format';
import { MINUTE } from '../support/wait';
import { checkLogins } from '../engine/dayTwo/logins';
import { Diagnosis } from '../engine/diagnosis/diagnose';
import { checkKubeconfig, hasKubeconfigEntry } from './kubeconfig/cluster';
import { withLocalInputs } from '../engine/localInputs';
import { finishPlan } from '../engine/lock/guard';
import { underLock } from '../engine/lock/underLock';
import { assignTo, observe, observeForDestroy } from '../engine/observe/observe';
import { requireConsent } from '../engine/plan/dataLoss';
import { planDeletion } from '../engine/plan/destroy';
import { plan, refusedPlan } from '../engine/plan/plan';
import type { Plan, Step } from '../engine/plan/types';
import { checkOffline } from '../engine/preflight/offline';
import { error, hasErrors } from '../engine/problems';
import { RunContext } from '../engine/run/context';
import type { RunEvent } from '../engine/run/events';
import { GraphRun, type RunOptions } from '../engine/run/graph';
import type { Session } from '../engine/session';

/** Changes nothing. Charts and manifests are read from `specFolder`. `replace` names a machine. */
export async function planCluster(
  session: Session,
  spec: ClusterSpec,
  activity: Activity,
  specFolder: string,
  { replace }: { replace?: string } = {},
): Promise<Plan> {
  const distribution = distributionCalled(spec.distribution);
  const refusals = await checkOffline(spec, specFolder);
  if (hasErrors(refusals)) return refusedPlan(spec.name, refusals);

  const observed = await observe(session, { spec, specFolder, replace }, distribution, activity);
  const names = observed.machines.map(({ record }) => record.name);
  // A replacement that failed after the deletion is resumed by creating the machine.
  const wanted = names.length > 0 || spec.join ? assignTo(spec, observed.machines).machines : [];
  const isKnown = [...names, ...wanted.map(({ name }) => name)].includes(replace ?? '');
  if (replace !== undefined && !isKnown && observed.unverified.length === 0) {
    const choice = names.length > 0 ? ` Name ${listInWords(names, 'or')}.` : '';
    const message = `${spec.name} has no machine "${replace}".${choice} Apply makes those that are missing.`;
    return refusedPlan(spec.name, [error(['name'], message)]);
  }
  const planned = plan(spec, distribution, observed);
  planned.problems.push(...(await checkLogins(session, planned.logins ?? [], activity)));
  if (observed.machines.length === 0 && !spec.join)
    planned.problems.push(...(await checkKubeconfig(session, spec.name)));
  const listed = await withLocalInputs(planned, spec, { env: session.settings.env, specFolder });
  const state = { ...observed, machines: observed.recorded ?? observed.machines };
  return finishPlan(session, listed, { spec, state }, activity);
}

/** Changes nothing. */
export async function planDestroy(
  session: Session,
  spec: ClusterSpec,
  activity: Activity,
): Promise<Plan> {
  const state = await observeForDestroy(session, spec, activity);
  const planned = planDeletion(spec, state);
  // With no machine to delete there would be nothing to confirm, yet the entry would go.
  const findsNothing = planned.machines.length === 0 && !hasErrors(planned.problems);
  if (findsNothing && (await hasKubeconfigEntry(session, spec.name))) {
    planned.changes.push({
      action: 'delete',
      target: `context/${spec.name}`,
      summary: 'Its entry in your kubeconfig',
    });
  }
  return finishPlan(session, planned, { spec, state }, activity);
}

/** Has a deadline of its own, since the run's signal may be what stopped it. */
async function cleanUp(steps: Step[], context: RunContext, { onEvent }: RunOptions): Promise<void> {
  const signal = AbortSignal.timeout(2 * MINUTE);
  const reportFailure = (event: RunEvent): void => {
    if (event.type !== 'failed' && event.type !== 'cancelled') return;
    const text =
      "Its boot ISO, which holds the cluster's secrets, may still be on its storage. Apply again or destroy the cluster soon.";
    onEvent?.({ type: 'warning', step: event.step, text });
  };
  await new GraphRun(steps, context, { signal, onEvent: reportFailure }).run().catch(() => {});
}

/**
 * Rejects with a `RunFailedError`, a `CancelledError`, a `ClusterBusyError`, a `StalePlanError`
 * or a `DataLossError`.
 * Planning and running again resumes.
 */
export async function runPlan(
  session: Session,
  planned: Plan,
  options: RunOptions & { specFolder: string; deleteData?: boolean },
): Promise<void> {
  const { cluster, problems, steps, cleanup = [] } = planned;
  if (hasErrors(problems))
    throw new SlipwayError(`The plan for ${cluster} has errors, so it was not run.`);
  requireConsent(planned, options.deleteData);
  const context = new RunContext(session, options.specFolder, planned.machines);
  const identity = planned.snapshot?.identity ?? { name: cluster, machineNames: [] };
  const diagnosis = new Diagnosis(context, identity);
  await underLock(session, planned, options, async (signal, lost) => {
    try {
      await new GraphRun(steps, context, { ...options, signal }, diagnosis).run();
    } catch (error) {
      // Without the lock, what is there may be another run's.
      if (!lost.aborted) await cleanUp(cleanup, context, options);
      throw error;
    } finally {
      await context.links.close();
    }
  });
}
