/** Gathers the steps of an apply, and puts them in order. */
import type { Addon } from '../../addons/addon';
import { alterationsIn, leaderAmong, inRollingOrder } from '../diff/machine';
import { hasBegunUpgrade, backupWork } from '../steps/backup';
import { describeBookkeeping, bookkeepingSteps, backfillSteps } from '../diff/record';
import { clusterUpgradeWork } from '../steps/clusterUpgrade';
import { describeAlterations } from '../diff/describe';
import { inPlaceSteps } from '../steps/inPlace';
import { clearingWork } from '../steps/orphanedNodes';
import { removalWork } from '../steps/removal';
import { pendingAddons } from '../observe/addons';
import type { Observation } from '../observe/observe';
import type { ClusterScope } from '../model/machines';
import { combine, type Work } from '../model/plan';
import { addonWork } from '../steps/addons';
import { bootstrapWork } from '../steps/bootstrap';
import { withClaims } from '../steps/addressClaims';
import { clusterWork } from '../steps/cluster';
import { configCheckSteps } from '../steps/configs';
import { fileWork, strayIsoWork } from '../steps/files';
import { hostWork } from '../steps/hosts';
import { machineWork } from '../steps/machine';
import { applyAction } from '../steps/nodeActions';
import type { StoragePlan } from '../diff/volumes';
import { storageWork } from '../steps/volumes';
import { orderDependencies } from './dependencies';
import { StepGraph } from './graph';
import { orderPhases } from './phases';
import { rollingUpdate } from './rollingUpdate';

export function scheduleApply(
  scope: ClusterScope,
  observed: Observation,
  storage: StoragePlan,
): Work & { addons: Addon[] } {
  // Storage goes first, since the user's own charts may claim volumes.
  const wanted = [...storage.addons, ...observed.addons.wanted].sort((a, b) =>
    a.phase.localeCompare(b.phase),
  );
  const addons = pendingAddons(wanted, observed.machines);
  const all = alterationsIn(scope);
  const leader = leaderAmong(scope, all);
  const upgrade = clusterUpgradeWork(scope);
  const isNewRelease = leader?.disruptions.includes('upgrade') || upgrade.steps.length > 0;
  const work = combine([
    ...(isNewRelease && !hasBegunUpgrade(scope) ? [backupWork(scope)] : []),
    fileWork(scope),
    hostWork(scope),
    ...scope.desiredMachines.map((desired) => machineWork(scope, desired)),
    bootstrapWork(scope),
    clusterWork(scope),
    storageWork(scope, storage),
    addonWork(scope, { ...observed.addons, wanted, pending: addons }),
    strayIsoWork(observed.strayIsos),
    clearingWork(scope, observed.nodes),
    upgrade,
    ...all.map((one) => ({
      changes: [...describeAlterations(one), ...describeBookkeeping(one.desired)],
      steps: [...inPlaceSteps(scope, one), ...bookkeepingSteps(one.desired)],
    })),
    { changes: [], steps: rollingUpdate(scope, all, applyAction(leader?.desired)) },
    removalWork(
      scope,
      observed,
      wanted.map(({ name }) => name),
    ),
  ]);
  if (work.changes.length > 0) work.steps.push(...backfillSteps(scope));
  const { changes, steps } = withClaims(scope, work);

  const graph = new StepGraph([...configCheckSteps(scope, observed.addons.downloads), ...steps]);
  const run = { scope, graph, updates: inRollingOrder(all), leader, addons };
  orderPhases(run);
  orderDependencies(run);
  return { changes, steps: graph.steps, addons };
}
