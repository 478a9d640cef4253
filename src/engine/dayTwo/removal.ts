/** Machines that the spec no longer has, or that are replaced. Deleting comes last. */
import { editOwned, readOwned } from '../../machines/owned';
import { serviceFor } from '../../services/registry';
import { runsKubernetes } from '../../spec/defaults';
import type { Activity } from '../../support/activity';
import type { ClusterState } from '../observe/observe';
import type { ObservedMachine } from '../observe/discovery';
import { dataLostWith, recheckDisks, recheckVolumes } from '../plan/dataLoss';
import { deletion, deletionStepId } from '../plan/deletion';
import { leavesEarly, stageOf, type ClusterScope } from '../plan/members';
import { combine, type Step, type Work } from '../plan/types';
import type { RunContext } from '../run/context';
import { beforeCreating } from '../steps/files';
import { hostStepId } from '../steps/hosts';
import { finalServeStep } from '../steps/serve';
import { alsoAfter } from '../steps/stepOf';
import { cordon, drain } from './cordon';
import { removeNode } from './departure';
import { afterClusterStarts, controlPlaneFaults, reachCluster } from './health';
import { hostReleaseWork } from './hostFiles';
import { CLEAR_STEP } from './lost';
import { isJoinedControlPlane, requireQuorumWithout } from './quorum';
import { recordReplacementStepId, replacementWork } from './replacement';

export function leaveStepId({ ref }: ObservedMachine): string {
  return `leave:${ref.vmid}`;
}

/** Add-ons that were installed through a control plane stay installed without it. */
async function handOverAddons(
  { joinTarget }: ClusterScope,
  installed: Record<string, string>,
  context: RunContext,
  activity: Activity,
): Promise<void> {
  if (!joinTarget || Object.keys(installed).length === 0) return;
  await context.edit(joinTarget, activity, ({ record }) => ({
    record: { addons: { ...installed, ...record.addons } },
  }));
}

interface RemovalRequest {
  removed: ObservedMachine;
  /** Those that leave after it. */
  later: ObservedMachine[];
  wantedAddons: string[];
  state: ClusterState;
}

function leaveStep(
  scope: ClusterScope,
  { removed, later, wantedAddons, state }: RemovalRequest,
): Step {
  const { record, running } = removed;
  const { name } = record;
  const { spec } = scope.cluster;
  const planned = dataLostWith(spec, removed, state.deletions);
  const run: Step['run'] = async (context, activity) => {
    if (context.removedNodes.has(name)) return;
    const api = await reachCluster(scope, context, activity);
    const { client } = context.session;
    const current = await readOwned(client, removed, activity.signal);
    await recheckDisks(client, { spec, planned }, current, activity);
    await recheckVolumes(api, removed, planned, activity);
    if (!record.leaving) {
      if (isJoinedControlPlane(removed)) {
        const others = later
          .filter(
            (other) => isJoinedControlPlane(other) && !context.removedNodes.has(other.record.name),
          )
          .map((other) => other.record);
        await requireQuorumWithout(scope, { name, later: others }, context, activity);
      }
      // Pods must not move to a worker that goes next.
      const workers = later.filter((other) => other.record.role === 'worker');
      for (const guest of [removed, ...workers]) await cordon(api, guest, context, activity);
      if (running) await drain(api, name, activity);
      // A claim may have been bound just before the cordon.
      await recheckVolumes(api, removed, planned, activity);
      // Up to here, putting the machine back into the spec keeps it.
      const mark = { record: { leaving: true } };
      await editOwned(client, removed, () => mark, activity.signal);
    }
    const addons = Object.entries(record.addons ?? {}).filter(([key]) =>
      wantedAddons.includes(key),
    );
    await handOverAddons(scope, Object.fromEntries(addons), context, activity);
    const isControlPlane = record.role === 'control-plane';
    const nodeRemoval = { name, isControlPlane, running: running ? removed : undefined };
    await removeNode(scope, nodeRemoval, context, activity);
  };
  return {
    id: leaveStepId(removed),
    title: 'Drain it and take it out of the cluster',
    machine: name,
    after: [CLEAR_STEP, ...afterClusterStarts(scope)],
    run,
  };
}

export function healthCheckStepId({ ref }: ObservedMachine): string {
  return `triage:${ref.vmid}`;
}

/** A control plane that is down leaves at once: it would block every join and endanger every restart. */
function healthCheckStep(scope: ClusterScope, order: RemovalRequest): Step {
  const leave = leaveStep(scope, order);
  return {
    ...leave,
    id: healthCheckStepId(order.removed),
    title: 'See whether it still works',
    async run(context, activity) {
      const faults = await controlPlaneFaults(scope, [order.removed.record], context, activity);
      if (faults.length === 0) return;
      activity.log(faults.join('\n'));
      await leave.run(context, activity);
    },
  };
}

/** Nothing is given up before its successor is known to be possible. */
function beforeReplacing({ desiredMachines }: ClusterScope, { record }: ObservedMachine): string[] {
  const placement = desiredMachines.find(({ machine }) => machine.name === record.name)?.placement;
  return placement ? [...beforeCreating(placement), hostStepId(placement.host.name)] : [];
}

/** One node at a time: those that are off or replaced, then workers, then control planes. */
function inLeavingOrder({ toRemove, joinTarget }: ClusterScope): ObservedMachine[] {
  if (!joinTarget || stageOf(joinTarget) === 'created') return [];
  const rank = (removed: ObservedMachine): number => {
    if (leavesEarly(removed)) return Number(removed.running);
    return removed.record.role === 'worker' ? 2 : 3;
  };
  return toRemove
    .filter(({ record }) => runsKubernetes(record.role))
    .sort((a, b) => rank(a) - rank(b));
}

/** `settled` are the steps after which the machines that stay are as the spec asks. */
export function removalWork(
  scope: ClusterScope,
  state: ClusterState,
  { settled, wantedAddons }: { settled: string[]; wantedAddons: string[] },
): Work {
  const nodes = inLeavingOrder(scope);
  const early = nodes.filter(leavesEarly).map(leaveStepId);
  const doubted = nodes.filter((removed) => !leavesEarly(removed) && isJoinedControlPlane(removed));
  const healthChecks = doubted.map((removed, index) => {
    const later = doubted.filter((other) => other !== removed);
    const step = healthCheckStep(scope, { removed, later, wantedAddons, state });
    return alsoAfter(step, ...early, ...doubted.slice(0, index).map(healthCheckStepId));
  });
  const leaving = nodes.map((removed, index) => {
    const step = leaveStep(scope, {
      removed,
      later: nodes.slice(index + 1),
      wantedAddons,
      state,
    });
    const before = nodes.slice(0, index).slice(-1).map(leaveStepId);
    const ready = leavesEarly(removed)
      ? beforeReplacing(scope, removed)
      : [...doubted.map(healthCheckStepId), ...settled];
    return alsoAfter(step, ...before, ...ready);
  });

  const lingering = scope.toRemove.filter((removed) => !leavesEarly(removed));
  const servesWorkers = scope.distribution.networkServices?.balancesWorkers;
  const served = lingering.filter(({ record }) => servesWorkers || record.role !== 'worker');
  const serving = scope.desiredMachines.flatMap((desired) => {
    const service = serviceFor(desired.machine.role);
    if (!service || served.length === 0) return [];
    const step = finalServeStep(scope, desired, service);
    return alsoAfter(step, ...served.map(leaveStepId), ...settled);
  });

  const beforeDeleting = (removed: ObservedMachine): string[] => [
    CLEAR_STEP,
    leaveStepId(removed),
    ...beforeReplacing(scope, removed),
  ];
  const deletions = scope.toRemove.map((removed) => {
    const replaced =
      removed.record.stage === 'created' ? 'never joined, and is replaced' : 'is replaced';
    const reason = removed.isReplaced ? replaced : 'is no longer in the spec';
    const { changes, steps } = deletion(scope.cluster.spec, removed, state);
    const after = [
      ...beforeDeleting(removed),
      recordReplacementStepId(removed),
      ...(lingering.includes(removed) ? settled : []),
      ...(served.includes(removed) ? serving.map(({ id }) => id) : []),
    ];
    return {
      changes: changes.map((change) => ({ ...change, summary: `${change.summary}. It ${reason}` })),
      steps: steps.map((step) => alsoAfter(step, ...after)),
    };
  });
  const releases = hostReleaseWork(scope, scope.toRemove.map(deletionStepId));
  return combine([
    { changes: [], steps: [...healthChecks, ...leaving, ...serving] },
    ...deletions,
    replacementWork(scope, state, beforeDeleting),
    releases,
  ]);
}
