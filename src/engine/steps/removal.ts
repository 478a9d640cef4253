/** Removes the machines that the spec no longer has, and those that are replaced. */
import { editOwned, readOwned } from '../../machines/owned';
import { runsKubernetes } from '../../spec/defaults';
import type { Activity } from '../../support/activity';
import { dataLostWith } from '../diff/dataLoss';
import { isJoinedControlPlane } from '../model/controlPlane';
import {
  hasStarted,
  leavesEarly,
  type ClusterScope,
  type ObservedMachine,
} from '../model/machines';
import { combine, type Step, type Work } from '../model/plan';
import type { StepContext } from '../model/stepContext';
import type { ClusterState } from '../observe/clusterState';
import { cordon, drain } from './cordon';
import { recheckDisks, recheckVolumes } from './dataLoss';
import { deletion } from './deletion';
import { repointWorkers } from './foreign';
import { controlPlaneFaults, reachCluster } from './health';
import { hostReleaseWork } from './hosts';
import { requireQuorumWithout } from './quorum';
import { removeNode } from './removeNode';
import { replacementWork } from './replacement';
import { removeBackendsSteps } from './services';
import { removalKey } from './stepOf';

/** Copies add-on entries to the join target, because the add-ons outlive the removed machine. */
async function handOverAddons(
  { joinTarget }: ClusterScope,
  installed: Record<string, string>,
  context: StepContext,
  activity: Activity,
): Promise<void> {
  if (!joinTarget || Object.keys(installed).length === 0) return;
  await context.edit(joinTarget, activity, ({ record }) => ({
    record: { addons: { ...installed, ...record.addons } },
  }));
}

interface RemovalRequest {
  removed: ObservedMachine;
  /** The machines that are removed after this one. */
  later: ObservedMachine[];
  wantedAddons: string[];
  state: ClusterState;
}

function removeNodeStep(
  scope: ClusterScope,
  { removed, later, wantedAddons, state }: RemovalRequest,
): Step {
  const { record, running } = removed;
  const { name } = record;
  const { spec } = scope.cluster;
  const planned = dataLostWith(spec, removed, state.deletions);
  const run: Step['run'] = async (context, activity) => {
    if (context.hasRemoved(name)) return;
    const api = await reachCluster(scope, context, activity);
    const { client } = context.session;
    const current = await readOwned(client, removed, activity.signal);
    await recheckDisks(client, { spec, planned }, current, activity);
    await recheckVolumes(api, removed, planned, activity);
    if (!record.leaving) {
      if (isJoinedControlPlane(removed)) {
        const others = later
          .filter((other) => isJoinedControlPlane(other) && !context.hasRemoved(other.record.name))
          .map((other) => other.record);
        await requireQuorumWithout(scope, { name, later: others }, context, activity);
      }
      // Pods must not move to a worker that is about to be removed too.
      const workers = later.filter((other) => other.record.role === 'worker');
      for (const guest of [removed, ...workers]) await cordon(api, guest, context, activity);
      if (running) await drain(api, name, activity);
      // A claim may have been bound just before the cordon.
      await recheckVolumes(api, removed, planned, activity);
      // Until this point, restoring the machine to the spec cancels its removal.
      const mark = { record: { leaving: true } };
      await editOwned(client, removed, () => mark, activity.signal);
    }
    const addons = Object.entries(record.addons ?? {}).filter(([key]) =>
      wantedAddons.includes(key),
    );
    await repointWorkers(scope, removed, context, activity);
    await handOverAddons(scope, Object.fromEntries(addons), context, activity);
    const isControlPlane = record.role === 'control-plane';
    const nodeRemoval = { name, isControlPlane, running: running ? removed : undefined };
    await removeNode(scope, nodeRemoval, context, activity);
  };
  return {
    key: removalKey('remove-node', removed),
    title: 'Drain the node and remove it from the cluster',
    machine: name,

    run,
  };
}

/** Removes an unhealthy control plane early: it would block joins and make restarts unsafe. */
function removeIfUnhealthyStep(scope: ClusterScope, request: RemovalRequest): Step {
  const removal = removeNodeStep(scope, request);
  return {
    ...removal,
    key: removalKey('remove-if-unhealthy', request.removed),
    title: "Check the node's health",
    async run(context, activity) {
      const faults = await controlPlaneFaults(scope, [request.removed.record], context, activity);
      if (faults.length === 0) return;
      activity.log(faults.join('\n'));
      await removal.run(context, activity);
    },
  };
}

/** One node at a time: first stopped or replaced nodes, then workers, then control planes. */
export function inRemovalOrder(scope: ClusterScope): ObservedMachine[] {
  if (!hasStarted(scope)) return [];
  const rank = (removed: ObservedMachine): number => {
    if (leavesEarly(removed)) return Number(removed.running);
    return removed.record.role === 'worker' ? 2 : 3;
  };
  // A machine that never joined may share its name with a foreign node.
  const mayBeForeign = ({ record }: ObservedMachine): boolean =>
    scope.foreign?.nodes.some(({ name }) => name === record.name) ??
    (scope.cluster.spec.join !== undefined && record.stage === 'created');
  return scope.toRemove
    .filter((removed) => runsKubernetes(removed.record.role) && !mayBeForeign(removed))
    .sort((a, b) => rank(a) - rank(b));
}

/** The machines that a load balancer or a database must serve until they are removed. */
export function servedUntilRemoved({ toRemove, distribution }: ClusterScope): ObservedMachine[] {
  const servesWorkers = distribution.networkServices?.balancesWorkers;
  return toRemove.filter(
    (one) => !leavesEarly(one) && (servesWorkers || one.record.role !== 'worker'),
  );
}

export function removalWork(
  scope: ClusterScope,
  state: ClusterState,
  wantedAddons: string[],
): Work {
  const nodes = inRemovalOrder(scope);
  const controlPlanes = nodes.filter((one) => !leavesEarly(one) && isJoinedControlPlane(one));
  const healthChecks = controlPlanes.map((removed) => {
    const later = controlPlanes.filter((other) => other !== removed);
    return removeIfUnhealthyStep(scope, { removed, later, wantedAddons, state });
  });
  const removals = nodes.map((removed, index) =>
    removeNodeStep(scope, { removed, later: nodes.slice(index + 1), wantedAddons, state }),
  );
  const losesBackends = servedUntilRemoved(scope).length > 0;
  const backendRemovals = losesBackends
    ? removeBackendsSteps(scope, 'remove-backends', 'Stop serving the removed machines')
    : [];
  const deletions = scope.toRemove.map((removed) => {
    const replaced =
      removed.record.stage === 'created'
        ? 'never joined, and will be replaced'
        : 'will be replaced';
    const reason = removed.isReplaced ? replaced : 'is no longer in the spec';
    const { changes, steps } = deletion(scope.cluster.spec, removed, state);
    return {
      changes: changes.map((change) => ({ ...change, summary: `${change.summary}. It ${reason}` })),
      steps,
    };
  });
  return combine([
    { changes: [], steps: [...healthChecks, ...removals, ...backendRemovals] },
    ...deletions,
    replacementWork(scope, state),
    hostReleaseWork(scope),
  ]);
}
