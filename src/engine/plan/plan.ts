/** From a spec and an observation to a graph of steps. No I/O happens here. */
import type { Distribution } from '../../distributions/distribution';
import type { ClusterSpec, Problem } from '../../spec/model';
import { checkDayTwo } from '../dayTwo/checks';
import { withDayTwo } from '../dayTwo/order';
import { runningVersions } from '../dayTwo/versions';
import { pendingAddons } from '../observe/addons';
import { assignTo, type Observation } from '../observe/observe';
import { checkCapacity } from '../preflight/capacity';
import { checkConflicts } from '../preflight/conflicts';
import { checkCreation } from '../preflight/creation';
import { checkClusterDifferences, checkMachineDifferences } from '../preflight/differences';
import { checkRisks } from '../preflight/risks';
import { checkUpkeep } from '../preflight/upkeep';
import { checkIdentities } from '../preflight/visibility';
import { error, hasErrors, withoutRepeats } from '../problems';
import { addonWork } from '../steps/addons';
import { bootstrapWork } from '../steps/bootstrap';
import { clusterWork } from '../steps/cluster';
import { fileWork, strayIsoWork } from '../steps/files';
import { hostWork } from '../steps/hosts';
import { machineWork } from '../steps/machine';
import { withdrawStep } from '../steps/secretMedia';
import { planStorage, type StoragePlan } from '../volumes/plan';
import { allocationStepId, volumeWork } from '../volumes/steps';
import {
  holdsSecrets,
  hostOf,
  stageOf,
  inRole,
  knownAddress,
  plannedMachine,
  type Blueprint,
  type Member,
} from './members';
import { notesOn } from './notes';
import {
  candidatesOf,
  checkStateSurvives,
  chooseSeed,
  enrol,
  withoutReplaced,
  type Candidate,
} from './roster';
import { setupFor } from './setup';
import { combine, type Plan } from './types';
import { featuresOf } from './wantedRecord';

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
  candidates: Candidate[],
  members: Member[],
  observed: Observation,
): Problem[] {
  const { room, resources } = withoutReplaced(observed);
  const problems = [...checkUpkeep(spec, members, observed), ...observed.addons.problems];
  if (!room) return problems;
  const placements = members.flatMap((member) => member.placement ?? []);
  const newMachines = candidates.filter(({ existing }) => !existing).map(({ machine }) => machine);
  return [
    ...checkCreation(spec, placements, observed, room),
    ...checkConflicts(spec, newMachines, room, resources.guests),
    ...checkCapacity(placements, resources),
    ...checkRisks(spec, members, resources.hosts.length),
    ...problems,
  ];
}

function planFrom(
  blueprint: Blueprint,
  observed: Observation,
  storage: StoragePlan,
  problems: Problem[],
): Plan {
  const { members, cluster } = blueprint;
  // Storage goes first, since the user's own charts may claim volumes.
  const wanted = [...storage.addons, ...observed.addons.wanted].sort((a, b) =>
    a.phase.localeCompare(b.phase),
  );
  const pending = pendingAddons(wanted, observed.machines);
  const allocations = storage.volumes.map(allocationStepId);
  const building = combine([
    fileWork(blueprint),
    hostWork(blueprint),
    ...members.map((member) => machineWork(blueprint, member)),
    bootstrapWork(blueprint),
    clusterWork(blueprint, pending),
    volumeWork(blueprint, storage.volumes),
    addonWork(blueprint, { ...observed.addons, wanted, pending, allocations }),
    strayIsoWork(observed.strayIsos),
  ]);
  const work = withDayTwo(blueprint, observed, { work: building, wanted, pending });
  const changed = new Set(work.changes.map(({ target }) => target));
  const machines = members.map((member) => {
    const record = { ...member.record, address: knownAddress(member) };
    const kept = changed.has(record.name) ? 'update' : 'keep';
    return plannedMachine(record, hostOf(member), member.existing ? kept : 'create');
  });
  for (const { record, ref } of blueprint.leavers)
    machines.push(plannedMachine(record, ref.host, 'delete'));
  return {
    cluster: cluster.spec.name,
    problems: withoutRepeats(problems),
    notes: notesOn(blueprint),
    machines,
    cleanup: members.flatMap((member) =>
      holdsSecrets(member) && stageOf(member) === 'created' ? withdrawStep(member) : [],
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

  const candidates = candidatesOf(assigned.machines, observed.machines);
  const { members, problems: unplaced } = enrol(cluster, distribution, candidates, observed);
  const storage = planStorage(spec, members, observed);
  const surplus = assigned.surplus.map(({ name }) => name);
  const leavers = observed.machines
    .filter(({ record, isReplaced }) => isReplaced || surplus.includes(record.name))
    .map((leaver) => ({ ...leaver, isReplaced: !surplus.includes(leaver.record.name) }));
  const isReplacing = leavers.some(({ isReplaced }) => isReplaced);
  problems.push(
    ...unplaced,
    ...members.flatMap((member) =>
      member.existing ? checkMachineDifferences(member, distribution, isReplacing) : [],
    ),
    ...storage.problems,
    ...(observed.findings ?? []),
    ...preflight(spec, candidates, members, observed),
    ...(spec.join ? [] : checkStateSurvives(spec.name, observed.machines, candidates)),
  );
  if (hasErrors(problems)) return refusedPlan(spec.name, problems);

  const seed = spec.join ? undefined : chooseSeed(inRole({ members }, 'control-plane'));
  const storages = observed.resources.storages.filter(({ type }) =>
    TYPES_WITH_QCOW2.includes(type),
  );
  const fileStorages = new Set(storages.map(({ name }) => name));
  const blueprint = { cluster, distribution, members, leavers, seed, fileStorages };
  problems.push(...checkDayTwo(blueprint, observed));
  if (hasErrors(problems)) return refusedPlan(spec.name, problems);
  return planFrom(blueprint, observed, storage, problems);
}

export function plan(spec: ClusterSpec, distribution: Distribution, observed: Observation): Plan {
  const setup = setupFor(spec, distribution, observed.machines);
  return { ...planChanges(spec, distribution, observed), ...(setup && { setup }) };
}
