/** etcd works only while more than half of its members do. */
import type { MachineRecord } from '../../machines/record';
import { datastoreKind } from '../../services/datastore';
import type { Problem } from '../../spec/model';
import type { Activity } from '../../support/activity';
import { SlipwayError } from '../../support/errors';
import { listInWords } from '../../support/format';
import { DeadlineError, MINUTE, NotYet, SECOND, waitFor } from '../../support/wait';
import type { ObservedMachine } from '../observe/discovery';
import { inRole, stageOf, type ClusterScope } from '../model/machines';
import { error } from '../problems';
import type { RunContext } from '../run/context';
import { controlPlaneFaults, workingRecords } from './health';

export function isJoinedControlPlane({ record }: ObservedMachine): boolean {
  return record.role === 'control-plane' && record.stage !== 'created';
}

/** With a database in place of etcd, one control plane is enough. */
export function isQuorum({ cluster }: ClusterScope, working: number, members: number): boolean {
  return datastoreKind(cluster.spec) ? working > 0 : working > members / 2;
}

/** A cluster that this run has stirred up needs time. One at rest is as it will stay. */
export function timeoutFor({ desiredMachines }: ClusterScope): number {
  const isAtRest = desiredMachines.every(
    (desired) =>
      desired.machine.role === 'worker' ||
      (desired.existing?.running && stageOf(desired) === 'ready'),
  );
  return isAtRest ? 10 * SECOND : 3 * MINUTE;
}

export function checkQuorumOfRemovals(scope: ClusterScope): Problem[] {
  const staying = inRole(scope, 'control-plane').filter((one) => stageOf(one) !== 'created');
  const leaving = scope.toRemove.filter((one) => isJoinedControlPlane(one) && !one.record.leaving);
  const stopped = leaving.filter(({ running }) => !running).map(({ record }) => record.name);
  const members = staying.length + leaving.length;
  if (stopped.length === 0 || isQuorum(scope, members - stopped.length, members)) return [];
  const message = `Without ${listInWords(stopped)}, etcd has no quorum, and so cannot drop a member. Start what is stopped, then apply again.`;
  return [error(['controlPlane'], message)];
}

/** `later` are the control planes that leave after this one. */
export async function requireQuorumWithout(
  scope: ClusterScope,
  { name, later }: { name: string; later: MachineRecord[] },
  context: RunContext,
  activity: Activity,
): Promise<void> {
  const staying = workingRecords(inRole(scope, 'control-plane'), context);
  const wait = {
    what: `the other control planes to have a quorum without ${name}`,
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
    throw new SlipwayError(`${name} was not removed, since the cluster would lose its quorum.`, {
      evidence: fault.evidence,
      hint: 'Mend or replace the control planes that do not answer first, then apply again.',
    });
  });
}
