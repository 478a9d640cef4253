/** From a spec and an observation to a graph of steps. No I/O happens here. */
import type { Distribution } from '../../distributions/distribution';
import type { ClusterSpec, Problem } from '../../spec/model';
import { checkDayTwo } from '../checks/runningCluster';
import { loginsFor } from '../checks/logins';
import { runningVersions } from '../model/versions';
import { assignTo, machinesToDelete, type Observation } from '../observe/observe';
import { checkCapacity } from '../checks/capacity';
import { checkConflicts } from '../checks/conflicts';
import { checkCreation } from '../checks/creation';
import { checkClusterDifferences, checkMachineDifferences } from '../diff/immutable';
import { checkNodes } from '../checks/nodes';
import { checkPreconditions } from '../checks/preconditions';
import { checkRisks, checkSpread } from '../checks/risks';
import { checkSameCluster } from '../checks/sameCluster';
import { checkExistingMachines } from '../checks/existingMachines';
import { checkIdentities } from '../checks/visibility';
import { error, hasErrors, withoutRepeats } from '../problems';
import { scheduleApply } from '../schedule/apply';
import { withdrawStep } from '../steps/configDrive';
import { planStorage, type StoragePlan } from '../diff/volumes';
import { dataLostWith } from '../diff/dataLoss';
import {
  holdsSecrets,
  hostOf,
  stageOf,
  inRole,
  knownAddress,
  plannedMachine,
  type ClusterScope,
  type DesiredMachine,
} from '../model/machines';
import { notesOn } from './notes';
import {
  matchMachines,
  checkStateSurvives,
  chooseJoinTarget,
  placeAndDescribe,
  withoutReplaced,
  type MachineMatch,
} from '../diff/desiredMachines';
import { setupFor } from './setup';
import type { Plan } from '../model/plan';
import { featuresOf } from '../model/desiredRecord';

const TYPES_WITH_QCOW2 = ['dir', 'nfs', 'cifs'];

export function refusedPlan(cluster: string, problems: Problem[]): Plan {
  return {
    cluster,
    problems: withoutRepeats(problems),
    notes: [],
    changes: [],
    steps: [],
    machines: [],
  };
}

function preflight(
  spec: ClusterSpec,
  candidates: MachineMatch[],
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
  const newMachines = candidates.filter(({ existing }) => !existing).map(({ machine }) => machine);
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
): Plan {
  const { desiredMachines, cluster } = scope;
  const { addons, ...work } = scheduleApply(scope, observed, storage);
  const changed = new Set(work.changes.map(({ target }) => target));
  const machines = desiredMachines.map((desired) => {
    const record = { ...desired.record, address: knownAddress(desired) };
    const kept = changed.has(record.name) ? 'update' : 'keep';
    return plannedMachine(record, hostOf(desired), desired.existing ? kept : 'create');
  });
  for (const { record, ref } of scope.toRemove)
    machines.push(plannedMachine(record, ref.host, 'delete'));
  return {
    cluster: cluster.spec.name,
    problems: withoutRepeats(problems),
    notes: notesOn(scope),
    dataLoss: scope.toRemove.flatMap((one) => dataLostWith(cluster.spec, one, observed.deletions)),
    logins: loginsFor(scope, addons),
    machines,
    cleanup: desiredMachines.flatMap((desired) =>
      holdsSecrets(desired) && stageOf(desired) === 'created' ? withdrawStep(desired) : [],
    ),
    ...work,
  };
}

function planChanges(spec: ClusterSpec, distribution: Distribution, observed: Observation): Plan {
  const assigned = assignTo(spec, observed.machines);
  const cluster = {
    spec,
    version: observed.version,
    runningVersions: runningVersions(observed.machines),
    kubernetesVersion: observed.kubernetesVersion,
    plannedApiAddress:
      spec.api.address ?? assigned.machines.find(({ role }) => role === 'control-plane')?.address,
    secretsId: observed.machines.find(({ record }) => record.secretsId)?.record.secretsId,
    features: featuresOf(spec, distribution, observed.machines),
  };
  const problems = [
    ...(observed.missingSecrets ? [error(['name'], observed.missingSecrets)] : []),
    ...checkIdentities(observed, spec.proxmox.pool),
    ...checkClusterDifferences(cluster, distribution, observed.machines),
    ...assigned.problems,
  ];
  if (hasErrors(problems)) return refusedPlan(spec.name, problems);

  const candidates = matchMachines(assigned.machines, observed.machines, observed.resources.guests);
  const { desiredMachines, problems: unplaced } = placeAndDescribe(
    cluster,
    distribution,
    candidates,
    observed,
  );
  const storage = planStorage(spec, desiredMachines, observed);
  const toRemove = machinesToDelete(spec, observed.machines);
  const isReplacing = toRemove.some(({ isReplaced }) => isReplaced);
  problems.push(
    ...unplaced,
    ...desiredMachines.flatMap((desired) =>
      desired.existing ? checkMachineDifferences(desired, distribution, isReplacing) : [],
    ),
    ...storage.problems,
    ...(observed.findings ?? []),
    ...preflight(spec, candidates, desiredMachines, observed),
    ...(spec.join ? [] : checkStateSurvives(spec.name, observed.machines, candidates)),
  );
  if (hasErrors(problems)) return refusedPlan(spec.name, problems);

  const joinTarget = spec.join
    ? undefined
    : chooseJoinTarget(inRole({ desiredMachines }, 'control-plane'));
  const storages = observed.resources.storages.filter(({ type }) =>
    TYPES_WITH_QCOW2.includes(type),
  );
  const fileStorages = new Set(storages.map(({ name }) => name));
  const scope = { cluster, distribution, desiredMachines, toRemove, joinTarget, fileStorages };
  problems.push(...checkDayTwo(scope, observed), ...checkNodes(scope, observed));
  if (hasErrors(problems)) return refusedPlan(spec.name, problems);
  return planFrom(scope, observed, storage, problems);
}

export function plan(spec: ClusterSpec, distribution: Distribution, observed: Observation): Plan {
  const doubts = checkSameCluster(spec, observed.machines, 'read');
  if (hasErrors(doubts)) return refusedPlan(spec.name, doubts);
  const planned = planChanges(spec, distribution, observed);
  if (doubts.length > 0 && planned.changes.length > 0)
    return refusedPlan(spec.name, checkSameCluster(spec, observed.machines, 'change'));
  const setup = setupFor(spec, distribution, observed.machines);
  return { ...planned, problems: [...doubts, ...planned.problems], ...(setup && { setup }) };
}
