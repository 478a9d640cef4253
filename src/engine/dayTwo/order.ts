/**
 * Fits the changes to a running cluster in among the steps that make machines:
 *
 *   clear out lost nodes → machines that are off or replaced leave → backup
 *   → the leading control plane changes → new control planes join → the other control planes
 *   → workers and services change, new workers join → the rest leave
 */
import type { Addon } from '../../addons/addon';
import { runsKubernetes } from '../../spec/defaults';
import type { Observation } from '../observe/observe';
import { deletionStepId } from '../plan/deletion';
import {
  joinsAtBoot,
  inRole,
  leavesEarly,
  stageOf,
  type ClusterScope,
  type DesiredMachine,
} from '../plan/members';
import { combine, type Step, type Work } from '../plan/types';
import { addonStepId } from '../steps/addons';
import { alsoAfter, ENDPOINT_STEP, stepId } from '../steps/stepOf';
import { alterationsOf, changesSoftware, gainsAddress, type Alterations } from './alterations';
import { backupWork, hasBegunUpgrade } from './backupFirst';
import { backfillSteps, bookkeepingSteps, describeBookkeeping } from './bookkeeping';
import { BACKUP_STEP, clusterUpgradeWork, UPGRADE_STEP } from './clusterUpgrade';
import { describeAlterations } from './describe';
import { inPlaceSteps } from './inPlace';
import { CLEAR_STEP, clearingWork, lostControlPlanes } from './lost';
import { leaveStepId, removalWork, healthCheckStepId } from './removal';
import { rollStep } from './roll';

/** Step IDs, and what else each must wait for. */
type Gates = [step: string, after: string[]][];

export function alterationsIn({ desiredMachines, distribution }: ClusterScope): Alterations[] {
  return desiredMachines.flatMap((one) =>
    one.existing ? alterationsOf(one, distribution.lifecycle) : [],
  );
}

/** Control planes go first, and in each role a machine that an earlier run left half done. */
function inRollingOrder(all: Alterations[]): Alterations[] {
  const roles = ['control-plane', 'worker'];
  const rank = ({ desired: { machine, existing } }: Alterations): number => {
    const place = roles.includes(machine.role) ? roles.indexOf(machine.role) : roles.length;
    return place * 2 + Number(!existing.record.unfinished);
  };
  return all.filter(({ disruptions }) => disruptions.length > 0).sort((a, b) => rank(a) - rank(b));
}

/** The control plane that brings in a change which no other has yet. */
export function leaderAmong(scope: ClusterScope, all: Alterations[]): Alterations | undefined {
  const controlPlanes = inRollingOrder(all).filter(
    (one) => one.desired.machine.role === 'control-plane' && changesSoftware(one),
  );
  const joined = inRole(scope, 'control-plane').filter((one) => stageOf(one) !== 'created');
  const wasLed = scope.toRemove.some(({ record }) => {
    const isAhead = record.cluster.version === scope.cluster.version;
    return isAhead && record.role === 'control-plane' && record.unfinished?.includes('upgrade');
  });
  return controlPlanes.length === joined.length && !wasLed ? controlPlanes[0] : undefined;
}

function entryStepId(desired: DesiredMachine): string {
  return stepId(joinsAtBoot(desired) ? 'start' : 'join', desired);
}

function firstReadiness({ desired }: Alterations): string[] {
  return stageOf(desired) === 'ready' ? [] : [stepId('ready', desired)];
}

function rollingGates(scope: ClusterScope, rolls: Alterations[], leader?: Alterations): Gates {
  const idOf = ({ desired }: Alterations): string => stepId('roll', desired);
  const joining = scope.desiredMachines.filter(
    (desired) => runsKubernetes(desired.machine.role) && stageOf(desired) === 'created',
  );
  const newControlPlanes = inRole({ desiredMachines: joining }, 'control-plane');
  const early = scope.toRemove.map((one) =>
    (leavesEarly(one) ? leaveStepId : healthCheckStepId)(one),
  );
  const rejoins = scope.desiredMachines.map((desired) => stepId('rejoin', desired));
  const prepared = [CLEAR_STEP, ...early, BACKUP_STEP, UPGRADE_STEP];
  const led = leader ? [idOf(leader)] : [];
  const controlPlanes = rolls.filter(({ desired }) => desired.machine.role === 'control-plane');
  // A new control plane may be turned away by one that still has the old settings.
  const isWhole = lostControlPlanes(scope).length === 0 && !scope.toRemove.some(leavesEarly);
  const rollsFirst = isWhole && controlPlanes.some((one) => one.disruptions.includes('settings'));
  const joinsFirst = rollsFirst ? [] : newControlPlanes;
  const joined = [ENDPOINT_STEP, ...joinsFirst.map((desired) => stepId('ready', desired))];
  const services = scope.desiredMachines.map((desired) => stepId('serve', desired));

  return [
    ...rolls.map((roll, index): Gates[number] => [
      idOf(roll),
      [
        ...prepared,
        ...rejoins,
        ...rolls.slice(0, index).slice(-1).map(idOf),
        ...(roll === leader ? [] : [...joined, ...services, ...firstReadiness(roll)]),
      ],
    ]),
    ...joining.map((desired): Gates[number] => [
      entryStepId(desired),
      [...prepared, ...(joinsFirst.includes(desired) ? led : controlPlanes.map(idOf))],
    ]),
    [ENDPOINT_STEP, [CLEAR_STEP, ...(leader && gainsAddress(leader.desired) ? led : [])]],
    [BACKUP_STEP, [CLEAR_STEP, ...early]],
  ];
}

function creationGates({ desiredMachines, toRemove }: ClusterScope): Gates {
  const creations = inRole({ desiredMachines }, 'control-plane').map((one) =>
    stepId('create', one),
  );
  return desiredMachines.map((desired) => {
    // A record names no peer before that exists, or it would pass for lost.
    if (desired.existing) return [stepId('note', desired), creations];
    const replaced = toRemove.filter(({ record }) => record.name === desired.machine.name);
    return [stepId('create', desired), [CLEAR_STEP, ...replaced.map(deletionStepId)]];
  });
}

function withGates(steps: Step[], gates: Gates): Step[] {
  const waits = new Map<string, string[]>();
  for (const [id, after] of gates) waits.set(id, [...(waits.get(id) ?? []), ...after]);
  return steps.map((step) => alsoAfter(step, ...(waits.get(step.id) ?? [])));
}

export interface Building {
  work: Work;
  wanted: Addon[];
  pending: Addon[];
}

export function withDayTwo(scope: ClusterScope, state: Observation, building: Building): Work {
  const { desiredMachines, toRemove } = scope;
  if (toRemove.length === 0 && desiredMachines.every((desired) => !desired.existing))
    return building.work;

  const all = alterationsIn(scope);
  const rolls = inRollingOrder(all);
  const leader = leaderAmong(scope, all);
  const rolling = rolls.map((roll) => rollStep(scope, roll, roll === leader));
  const upgrade = clusterUpgradeWork(scope);
  const isNewRelease = leader?.disruptions.includes('upgrade') || upgrade.steps.length > 0;
  const changed = [UPGRADE_STEP, ...rolling.map(({ id }) => id)];
  const led = leader ? [stepId('roll', leader.desired)] : [];
  const working = desiredMachines.flatMap((desired) =>
    (['ready', 'serve', 'rejoin'] as const).map((phase) => stepId(phase, desired)),
  );
  const { changes, steps } = combine([
    isNewRelease && !hasBegunUpgrade(scope) ? backupWork(scope) : { changes: [], steps: [] },
    building.work,
    clearingWork(scope, state.nodes),
    upgrade,
    ...all.map((one) => ({
      changes: [...describeAlterations(one), ...describeBookkeeping(one.desired)],
      steps: [...inPlaceSteps(scope, one), ...bookkeepingSteps(one.desired)],
    })),
    { changes: [], steps: rolling },
    removalWork(scope, state, {
      settled: [...working, ...changed],
      wantedAddons: building.wanted.map(({ name }) => name),
    }),
  ]);
  const gates: Gates = [
    ...creationGates(scope),
    ...rollingGates(scope, rolls, leader),
    ...building.pending.map((addon): Gates[number] => [
      addonStepId(addon),
      addon.phase === 'network' ? [CLEAR_STEP, ...led] : changed,
    ]),
  ];
  const backfill = changes.length > 0 ? backfillSteps(scope) : [];
  return { changes, steps: [...withGates(steps, gates), ...backfill] };
}
