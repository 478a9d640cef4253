/** Turns a spec and an observation into a graph of steps. It does no I/O. */
import type { Distribution } from '../../distributions/distribution';
import { runsKubernetes } from '../../spec/defaults';
import type { ClusterSpec, Problem } from '../../spec/model';
import { checkTimers, loginsForTimers } from '../checks/backupTimer';
import { checkCapacity } from '../checks/capacity';
import { checkChanges, checkGrownDisk } from '../checks/changes';
import { checkConflicts } from '../checks/conflicts';
import { checkCreation } from '../checks/creation';
import { checkDatastorePassword } from '../checks/datastorePassword';
import {
  checkExistingMachines,
  checkReturned,
  checkStateSurvives,
} from '../checks/existingMachines';
import { checkHandEdits } from '../checks/handEdits';
import { loginsFor } from '../checks/logins';
import { checkAddedNics, checkOutdatedNics } from '../checks/nics';
import { checkNodes } from '../checks/nodes';
import { checkPartialRun, checkReachable, describeUnreachable } from '../checks/partialRun';
import { checkPreconditions } from '../checks/preconditions';
import { checkRecordSizes } from '../checks/recordSize';
import { checkRestore } from '../checks/restore';
import { checkRisks, checkSpread } from '../checks/risks';
import { checkRunningCluster } from '../checks/runningCluster';
import { checkSameCluster } from '../checks/sameCluster';
import { checkJoinKey, checkTakeover } from '../checks/takeover';
import { diffTimers } from '../diff/backupTimer';
import { dataLostWith } from '../diff/dataLoss';
import { describeProtection } from '../diff/describe';
import { chooseJoinTarget, placeAndDescribe, withoutReplaced } from '../diff/desiredMachines';
import { addDetails } from '../diff/details';
import { diffCluster } from '../diff/immutable';
import { deferChanges, deferRestarts, limitMatches, untouchedMachines } from '../diff/limits';
import { withOutages } from '../diff/outages';
import { dataLostInRestore, limitToRestore } from '../diff/restore';
import { planStorage, type StoragePlan } from '../diff/volumes';
import {
  assignTo,
  machinesToDelete,
  matchMachines,
  plannedApiAddress,
  type MachineMatch,
} from '../model/assignment';
import { featuresOf } from '../model/desiredRecord';
import {
  holdsSecrets,
  hostOf,
  inRole,
  knownAddress,
  matchedIn,
  plannedMachine,
  recordWithSecrets,
  stageOf,
  type ClusterScope,
  type DesiredMachine,
} from '../model/machines';
import { refusedPlan, type Plan } from '../model/plan';
import { checkSelection, isSelected } from '../model/selection';
import { runningVersions } from '../model/versions';
import type { ApplyOptions, Observation } from '../observe/observe';
import { error, hasErrors, withoutRepeats } from '../problems';
import { scheduleApply } from '../schedule/apply';
import { withTimers } from '../schedule/backupTimer';
import { withRenewals } from '../schedule/certificates';
import { withSecrets } from '../schedule/secrets';
import { clusterUpgradeWork } from '../steps/clusterUpgrade';
import { withdrawStep } from '../steps/configDrive';
import { newlyLost, returnedToDelete } from '../steps/lostHosts';
import { planRenewals } from './certificates';
import { notesOn, notesOnLostHosts } from './notes';
import { setupFor } from './setup';
import { notesOnTakeover } from './takeoverNotes';

const TYPES_WITH_QCOW2 = ['dir', 'nfs', 'cifs'];

/** A plan with the scope that its steps work on. A refused plan has no scope. */
type Draft = Plan & { scope?: ClusterScope };

function preflight(
  spec: ClusterSpec,
  matches: MachineMatch[],
  desiredMachines: DesiredMachine[],
  observed: Observation,
): Problem[] {
  const { placementFacts, resources } = withoutReplaced(observed);
  const problems = [
    ...checkPreconditions(spec, desiredMachines, observed),
    ...checkExistingMachines(spec, desiredMachines, observed),
    ...checkSpread(spec, desiredMachines, resources.hosts.length),
    ...observed.addons.problems,
  ];
  if (!placementFacts) return problems;
  const placements = desiredMachines.flatMap((desired) => desired.placement ?? []);
  const newMachines = matches.filter(({ existing }) => !existing).map(({ machine }) => machine);
  return [
    ...checkCreation(spec, placements, observed, placementFacts),
    ...checkConflicts(spec, newMachines, placementFacts, resources.guests),
    ...checkCapacity(placements, resources),
    ...checkRisks(spec, desiredMachines),
    ...problems,
  ];
}

function planFrom(
  scope: ClusterScope,
  observed: Observation,
  storage: StoragePlan,
  problems: Problem[],
  only: string[] | undefined,
): Draft {
  const { desiredMachines, cluster } = scope;
  const { renewals, problems: expiries } = planRenewals(scope, observed, only);
  const timers = diffTimers(scope, observed.outdatedBucketKeys ?? [], only);
  problems.push(...expiries, ...checkTimers(cluster.spec, timers, observed.permissions));
  problems.push(...checkDatastorePassword(scope));
  if (hasErrors(problems)) return refusedPlan(cluster.spec.name, problems);
  addDetails(scope);
  problems.push(...checkHandEdits(scope));
  const { addons, ...scheduled } = scheduleApply(scope, observed, storage);
  const tooLarge = checkRecordSizes(scope, addons);
  if (tooLarge.length > 0) return refusedPlan(cluster.spec.name, [...problems, ...tooLarge]);
  scheduled.changes = [...withOutages(scope, scheduled.changes), ...describeProtection(scope)];
  const work = withTimers(
    withSecrets(withRenewals(scheduled, scope, renewals), scope),
    scope,
    timers,
  );
  const changed = new Set(work.changes.map(({ target }) => target));
  for (const { desired } of timers) changed.add(desired.machine.name);
  const machines = desiredMachines.map((desired) => {
    const record = { ...desired.record, address: knownAddress(desired) };
    const kept = changed.has(record.name) ? 'update' : 'keep';
    return plannedMachine(record, hostOf(desired), desired.existing ? kept : 'create');
  });
  const deleted = [...scope.toRemove, ...returnedToDelete(scope, observed)];
  for (const { record, ref } of deleted) machines.push(plannedMachine(record, ref.host, 'delete'));
  return {
    cluster: cluster.spec.name,
    problems: withoutRepeats(problems),
    notes: [
      ...notesOn(scope),
      ...notesOnLostHosts(scope, newlyLost(observed)),
      ...notesOnTakeover(scope, observed),
    ],
    foreignNodes: scope.foreign?.nodes,
    lostHosts: newlyLost(observed).map(({ host }) => host),
    skipped: describeUnreachable(observed),
    logins: [...new Set([...loginsFor(scope, addons), ...loginsForTimers(timers)])],
    dataLoss: [
      ...deleted.flatMap((one) => dataLostWith(cluster.spec, one, observed.deletions)),
      ...(observed.restore ? dataLostInRestore(scope, observed.restore) : []),
    ],
    machines,
    cleanup: desiredMachines.flatMap((desired) =>
      holdsSecrets(desired) && stageOf(desired) === 'created' && !desired.existing?.rejoins
        ? withdrawStep(desired)
        : [],
    ),
    ...work,
    scope,
  };
}

function planChanges(
  spec: ClusterSpec,
  distribution: Distribution,
  observed: Observation,
  { only, replacedLater, backedUpFor }: ApplyOptions,
): Draft {
  if (observed.refusals?.length) return refusedPlan(spec.name, observed.refusals);
  const { restore } = observed;
  const ofRestore = checkRestore(spec, distribution, observed);
  if (hasErrors(ofRestore)) return refusedPlan(spec.name, ofRestore);
  const assigned = assignTo(spec, observed.machines, observed);
  const named = [...assigned.machines, ...assigned.surplus, ...(observed.unreachable ?? [])];
  const foreign = observed.foreign?.value;
  // An unchanged spec with `join` must not change its records.
  const learned = spec.join ? [] : (foreign?.features ?? []);
  const cluster = {
    spec,
    version: observed.version,
    runningVersions: runningVersions(observed.machines),
    kubernetesVersion: observed.kubernetesVersion,
    plannedApiAddress: plannedApiAddress(spec, assigned.machines),
    secretsId:
      (distribution.secrets && restore?.identity) ??
      recordWithSecrets(observed.machines)?.secretsId,
    features:
      restore && !observed.machines.some(({ record }) => runsKubernetes(record.role))
        ? restore.features
        : [...new Set([...featuresOf(spec, distribution, observed.machines), ...learned])],
  };
  const problems = [
    ...ofRestore,
    ...(observed.missingSecrets ? [error(['name'], observed.missingSecrets)] : []),
    ...checkReachable(spec, observed),
    ...checkSelection(spec.name, only, named),
    ...checkJoinKey(spec, observed),
    ...checkChanges(diffCluster(cluster, distribution, observed.machines)),
    ...assigned.problems,
  ];
  if (hasErrors(problems)) return refusedPlan(spec.name, problems);

  const all = matchMachines(assigned.machines, observed.machines, observed.resources.guests);
  const matches = limitMatches(all, only);
  const placed = placeAndDescribe(cluster, distribution, matches, observed);
  const { desiredMachines } = placed;
  const toRemove = machinesToDelete(spec, observed.machines, observed).filter(({ record }) =>
    isSelected(only, record),
  );
  const untouched = untouchedMachines(observed, { desiredMachines, toRemove });
  deferChanges({ desiredMachines, toRemove, untouched, distribution }, only);
  deferRestarts(desiredMachines, replacedLater);
  if (restore) limitToRestore(desiredMachines, restore);
  const isLimited = Boolean(only?.length);
  const storage = planStorage(
    cluster,
    desiredMachines,
    observed,
    isLimited || untouched.length > 0,
  );
  problems.push(
    ...placed.problems,
    ...matchedIn({ desiredMachines }).flatMap((desired) => [
      ...checkChanges(desired.changes),
      ...checkGrownDisk(desired),
      ...checkAddedNics(desired, observed.preconditions.networks),
      ...checkOutdatedNics(desired, distribution.lifecycle),
    ]),
    ...storage.problems,
    ...(observed.findings ?? []),
    ...preflight(spec, matches, desiredMachines, observed),
    ...(spec.join || restore ? [] : checkStateSurvives(spec.name, observed.machines, matches)),
  );
  if (hasErrors(problems)) return refusedPlan(spec.name, problems);

  const joinTarget = chooseJoinTarget(inRole({ desiredMachines }, 'control-plane'));
  const storages = observed.resources.storages.filter(({ type }) =>
    TYPES_WITH_QCOW2.includes(type),
  );
  const fileStorages = new Set(storages.map(({ name }) => name));
  const scope = {
    cluster,
    distribution,
    desiredMachines,
    toRemove,
    backedUpFor,
    untouched,
    isLimited,
    joinTarget,
    foreign,
    fileStorages,
    restore,
  };
  problems.push(
    ...checkPartialRun(scope, observed, clusterUpgradeWork(scope).steps.length > 0),
    ...checkTakeover(scope, observed),
    ...checkRunningCluster(scope, observed),
    ...checkReturned(spec, observed),
    ...checkNodes(scope, observed),
  );
  if (hasErrors(problems)) return refusedPlan(spec.name, problems);
  return planFrom(scope, observed, storage, problems, only);
}

export function draftPlan(
  spec: ClusterSpec,
  distribution: Distribution,
  observed: Observation,
  options: ApplyOptions = {},
): { planned: Plan; scope?: ClusterScope } {
  const mismatches = checkSameCluster(spec, observed.machines, 'read');
  if (hasErrors(mismatches)) return { planned: refusedPlan(spec.name, mismatches) };
  const { scope, ...planned } = planChanges(spec, distribution, observed, options);
  if (mismatches.length > 0 && planned.changes.length > 0)
    return { planned: refusedPlan(spec.name, checkSameCluster(spec, observed.machines, 'change')) };
  const setup = setupFor(spec, distribution, observed);
  const problems = [...mismatches, ...planned.problems];
  return { planned: { ...planned, problems, ...(setup && { setup }) }, scope };
}

export function plan(...inputs: Parameters<typeof draftPlan>): Plan {
  return draftPlan(...inputs).planned;
}
