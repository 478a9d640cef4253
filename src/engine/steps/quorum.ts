/** Checks that the remaining control planes keep their quorum when one is removed. */
import type { MachineRecord } from '../../machines/record';
import type { Activity } from '../../support/activity';
import { SlipwayError } from '../../support/errors';
import { DeadlineError, MINUTE, NotYet, SECOND, waitFor } from '../../support/wait';
import { isQuorum } from '../model/controlPlane';
import { inRole, stageOf, type ClusterScope } from '../model/machines';
import type { StepContext } from '../model/stepContext';
import { withCurrentForeignNodes } from './foreign';
import { controlPlaneFaults, workingRecords } from './health';

/** The wait is longer if this run starts or joins machines. */
export function timeoutFor({ desiredMachines }: ClusterScope): number {
  const isAtRest = desiredMachines.every(
    (desired) =>
      desired.machine.role === 'worker' ||
      (desired.existing?.running && stageOf(desired) === 'ready'),
  );
  return isAtRest ? 10 * SECOND : 3 * MINUTE;
}

/** `later` are the control planes that leave after this one. */
export async function requireQuorumWithout(
  planned: ClusterScope,
  { name, later }: { name: string; later: MachineRecord[] },
  context: StepContext,
  activity: Activity,
): Promise<void> {
  const scope = await withCurrentForeignNodes(planned, context, activity);
  const staying = workingRecords(inRole(scope, 'control-plane'), context);
  const wait = {
    what: `the other control-plane nodes to have a quorum without ${name}`,
    timeoutMs: timeoutFor(scope),
    signal: activity.signal,
    onWait: activity.status,
  };
  await waitFor(wait, async () => {
    for (const remaining of [staying, [...staying, ...later]]) {
      const faults = await controlPlaneFaults(scope, remaining, context, activity);
      if (!isQuorum(scope, remaining.length - faults.length, remaining.length))
        return new NotYet(faults.join('\n'));
    }
  }).catch((fault: unknown) => {
    if (!(fault instanceof DeadlineError)) throw fault;
    throw new SlipwayError(`${name} was not removed, because the cluster would lose its quorum.`, {
      evidence: fault.evidence,
      hint: 'Repair or replace the control-plane nodes that do not respond, then apply again.',
    });
  });
}
