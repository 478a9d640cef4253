/** Runs the plan of any operation, under the cluster's lock. */
import { ClusterBusyError } from '../engine/lock/lock';
import type { Plan, Step } from '../engine/model/plan';
import { hasErrors } from '../engine/problems';
import { RunContext } from '../engine/run/context';
import { Diagnosis } from '../engine/run/diagnosis/diagnose';
import { stepInfo, type RunEvent, type StepEnd, type StepInfo } from '../engine/run/events';
import { GraphRun, type RunOptions } from '../engine/run/graph';
import { reportingOutages } from '../engine/run/outage';
import { underLock } from '../engine/run/underLock';
import type { Session } from '../machines/access/session';
import type { Activity } from '../support/activity';
import { SlipwayError } from '../support/errors';
import { MINUTE } from '../support/wait';
import { requireConsent } from './confirmation';

export type { RunEvent, RunOptions, StepEnd, StepInfo };

/** The plan's steps, in the form that a run's events use. */
export function stepsOf(plan: Plan): StepInfo[] {
  return plan.steps.map(stepInfo);
}

export function stepLabel({ machine, title }: StepInfo): string {
  return machine ? `${machine}: ${title}` : title;
}

/** Has its own deadline, because the run's signal may already be aborted. */
async function cleanUp(steps: Step[], context: RunContext, { onEvent }: RunOptions): Promise<void> {
  const signal = AbortSignal.timeout(2 * MINUTE);
  const reportFailure = (event: RunEvent): void => {
    if (event.type !== 'failed' && event.type !== 'cancelled') return;
    const text =
      "The machine's boot ISO, which contains the cluster's secrets, may still be on its storage. Apply again or destroy the cluster soon.";
    onEvent?.({ type: 'warning', step: event.step, text });
  };
  await new GraphRun(steps, context, { signal, onEvent: reportFailure }).run().catch(() => {});
}

/** `lost` aborts when this run loses the lock. Inside a step, the signal's reason shows that. */
async function runSteps(
  session: Session,
  planned: Plan,
  options: RunOptions & { specFolder: string },
  lost?: AbortSignal,
): Promise<void> {
  const context = new RunContext(session, options.specFolder, planned.machines);
  const identity = planned.snapshot?.identity ?? { name: planned.cluster, machineNames: [] };
  try {
    await new GraphRun(planned.steps, context, options, new Diagnosis(context, identity)).run();
  } catch (error) {
    // After losing the lock, do not clean up: the files may now belong to another run.
    const isLost = lost?.aborted ?? options.signal?.reason instanceof ClusterBusyError;
    if (!isLost) await cleanUp(planned.cleanup ?? [], context, options);
    throw error;
  } finally {
    await context.close();
  }
}

/** Runs a plan inside one step of a run that holds the lock. Progress shows as that step's. */
export function runAsStep(
  session: Session,
  planned: Plan,
  specFolder: string,
  activity: Activity,
): Promise<void> {
  const onEvent = (event: RunEvent): void => {
    if (event.type === 'started') activity.status(stepLabel(event.step));
    else if (event.type === 'status') activity.status(`${stepLabel(event.step)}: ${event.text}`);
    else if (event.type === 'log') activity.log(event.text);
    else if (event.type === 'warning') activity.warn(event.text);
  };
  const { signal } = activity;
  return runSteps(session, planned, { specFolder, signal, onEvent });
}

/**
 * Rejects with a `RunFailedError`, a `CancelledError`, a `ClusterBusyError`, a `StalePlanError`
 * or a `DataLossError`.
 * To resume, plan and run again.
 */
export async function runPlan(
  session: Session,
  planned: Plan,
  options: RunOptions & { specFolder: string; deleteData?: boolean },
): Promise<void> {
  const { cluster, problems } = planned;
  if (hasErrors(problems))
    throw new SlipwayError(`The plan for ${cluster} has errors, so it was not run.`);
  requireConsent(planned, options.deleteData);
  await reportingOutages(session.client, options.onEvent ?? ((): void => {}), (onEvent) =>
    underLock(session, planned, { ...options, onEvent }, (signal, lost) =>
      runSteps(session, planned, { ...options, onEvent, signal }, lost),
    ),
  );
}
