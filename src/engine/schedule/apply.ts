/** Gathers the steps of an apply, and puts them in order. */
import { byRank, type Addon } from '../../addons/addon';
import { describeUpdates } from '../diff/describe';
import type { StoragePlan } from '../diff/volumes';
import { matchedIn, type ClusterScope } from '../model/machines';
import { leaderAmong, nodeUpdatesIn } from '../model/nodeUpdates';
import { combine, NO_WORK, type Work } from '../model/plan';
import { pendingAddons } from '../observe/addons';
import type { Observation } from '../observe/observe';
import { addonWork } from '../steps/addons';
import { withClaims } from '../steps/addressClaims';
import { backupWork } from '../steps/backup';
import { bootstrapWork } from '../steps/bootstrap';
import { clusterWork } from '../steps/cluster';
import { clusterUpgradeWork } from '../steps/clusterUpgrade';
import { configCheckSteps } from '../steps/configs';
import { fileWork, strayIsoWork } from '../steps/files';
import { clusterDnsWork } from '../steps/firstBootSettings';
import { hostWork } from '../steps/hosts';
import { inPlaceSteps } from '../steps/inPlace';
import { lostHostWork } from '../steps/lostHosts';
import { machineWork } from '../steps/machine';
import { applyAction } from '../steps/nodeActions';
import { orphanedNodeWork } from '../steps/orphanedNodes';
import { poolWork } from '../steps/pool';
import { recordConnectionSteps, recordServicesSteps } from '../steps/records';
import { removalWork } from '../steps/removal';
import { restoreWork } from '../steps/restore';
import { takeoverWork } from '../steps/takeover';
import { storageWork } from '../steps/volumes';
import { orderDependencies } from './dependencies';
import { StepGraph } from './graph';
import { orderPhases } from './phases';
import { orderRestore } from './restore';
import { rollingUpdate } from './rollingUpdate';
import { orderTakeover } from './takeover';

export function scheduleApply(
  scope: ClusterScope,
  observed: Observation,
  storage: StoragePlan,
): Work & { addons: Addon[] } {
  const { isLimited, untouched } = scope;
  const wanted = [...storage.addons, ...(isLimited ? [] : observed.addons.wanted)].sort(byRank);
  const addons = pendingAddons(wanted, observed.machines);
  const updates = nodeUpdatesIn(scope);
  const leader = leaderAmong(scope, updates);
  const upgrade = isLimited ? NO_WORK : clusterUpgradeWork(scope);
  // An add-on that a partial run did not compare must not look as if it was removed from the spec.
  const isPartial = isLimited === true || untouched.length > 0;
  const kept = [...wanted.map(({ name }) => name), ...(isPartial ? observed.addons.installed : [])];
  const isNewRelease = leader?.disruptions.includes('upgrade') || upgrade.steps.length > 0;
  const work = combine([
    backupWork(scope, isNewRelease),
    restoreWork(scope, observed),
    takeoverWork(scope),
    poolWork(scope, observed.resources.pools),
    fileWork(scope),
    hostWork(scope),
    ...scope.desiredMachines.map((desired) => machineWork(scope, desired)),
    bootstrapWork(scope),
    clusterWork(scope),
    storageWork(scope, storage),
    addonWork(scope, { ...observed.addons, kept, pending: addons }),
    strayIsoWork(observed.strayIsos),
    orphanedNodeWork(scope, observed.nodes),
    upgrade,
    ...matchedIn(scope).map((desired) => ({
      changes: describeUpdates(desired),
      steps: inPlaceSteps(scope, desired),
    })),
    { changes: [], steps: rollingUpdate(scope, updates, applyAction(leader?.desired)) },
    clusterDnsWork(scope),
    removalWork(scope, observed, kept),
    lostHostWork(scope, observed),
  ]);
  if (work.changes.length > 0)
    work.steps.push(...recordConnectionSteps(scope), ...recordServicesSteps(scope));
  const { changes, steps } = isLimited ? work : withClaims(scope, work);

  const graph = new StepGraph([...configCheckSteps(scope, observed.addons.downloads), ...steps]);
  const run = { scope, graph, updates, leader, addons, returned: observed.returned ?? [] };
  orderPhases(run);
  orderDependencies(run);
  orderRestore(scope, graph);
  orderTakeover(scope, graph);
  return { changes, steps: graph.steps, addons };
}
