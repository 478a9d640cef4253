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
  type Blueprint,
  type Member,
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
import { leaveStepId, removalWork, triageStepId } from './removal';
import { rollStep } from './roll';

/** Step IDs, and what else each must wait for. */
type Gates = [step: string, after: string[]][];

export function alterationsIn({ members, distribution }: Blueprint): Alterations[] {
  return members.flatMap((one) => (one.existing ? alterationsOf(one, distribution.lifecycle) : []));
}

/** Control planes go first, and in each role a machine that an earlier run left half done. */
function inRollingOrder(all: Alterations[]): Alterations[] {
  const roles = ['control-plane', 'worker'];
  const rank = ({ member: { machine, existing } }: Alterations): number => {
    const place = roles.includes(machine.role) ? roles.indexOf(machine.role) : roles.length;
    return place * 2 + Number(!existing.record.unfinished);
  };
  return all.filter(({ disruptions }) => disruptions.length > 0).sort((a, b) => rank(a) - rank(b));
}

/** The control plane that brings in a change which no other has yet. */
export function leaderAmong(blueprint: Blueprint, all: Alterations[]): Alterations | undefined {
  const controlPlanes = inRollingOrder(all).filter(
    (one) => one.member.machine.role === 'control-plane' && changesSoftware(one),
  );
  const joined = inRole(blueprint, 'control-plane').filter((one) => stageOf(one) !== 'created');
  const wasLed = blueprint.leavers.some(({ record }) => {
    const isAhead = record.cluster.version === blueprint.cluster.version;
    return isAhead && record.role === 'control-plane' && record.unfinished?.includes('upgrade');
  });
  return controlPlanes.length === joined.length && !wasLed ? controlPlanes[0] : undefined;
}

function entryStepId(member: Member): string {
  return stepId(joinsAtBoot(member) ? 'start' : 'join', member);
}

function firstReadiness({ member }: Alterations): string[] {
  return stageOf(member) === 'ready' ? [] : [stepId('ready', member)];
}

function rollingGates(blueprint: Blueprint, rolls: Alterations[], leader?: Alterations): Gates {
  const idOf = ({ member }: Alterations): string => stepId('roll', member);
  const joining = blueprint.members.filter(
    (member) => runsKubernetes(member.machine.role) && stageOf(member) === 'created',
  );
  const newControlPlanes = inRole({ members: joining }, 'control-plane');
  const early = blueprint.leavers.map((one) =>
    (leavesEarly(one) ? leaveStepId : triageStepId)(one),
  );
  const rejoins = blueprint.members.map((member) => stepId('rejoin', member));
  const prepared = [CLEAR_STEP, ...early, BACKUP_STEP, UPGRADE_STEP];
  const led = leader ? [idOf(leader)] : [];
  const controlPlanes = rolls.filter(({ member }) => member.machine.role === 'control-plane');
  // A new control plane may be turned away by one that still has the old settings.
  const isWhole = lostControlPlanes(blueprint).length === 0 && !blueprint.leavers.some(leavesEarly);
  const rollsFirst = isWhole && controlPlanes.some((one) => one.disruptions.includes('settings'));
  const joinsFirst = rollsFirst ? [] : newControlPlanes;
  const joined = [ENDPOINT_STEP, ...joinsFirst.map((member) => stepId('ready', member))];
  const services = blueprint.members.map((member) => stepId('serve', member));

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
    ...joining.map((member): Gates[number] => [
      entryStepId(member),
      [...prepared, ...(joinsFirst.includes(member) ? led : controlPlanes.map(idOf))],
    ]),
    [ENDPOINT_STEP, [CLEAR_STEP, ...(leader && gainsAddress(leader.member) ? led : [])]],
    [BACKUP_STEP, [CLEAR_STEP, ...early]],
  ];
}

function creationGates({ members, leavers }: Blueprint): Gates {
  const creations = inRole({ members }, 'control-plane').map((one) => stepId('create', one));
  return members.map((member) => {
    // A record names no peer before that exists, or it would pass for lost.
    if (member.existing) return [stepId('note', member), creations];
    const replaced = leavers.filter(({ record }) => record.name === member.machine.name);
    return [stepId('create', member), [CLEAR_STEP, ...replaced.map(deletionStepId)]];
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

export function withDayTwo(blueprint: Blueprint, state: Observation, building: Building): Work {
  const { members, leavers } = blueprint;
  if (leavers.length === 0 && members.every((member) => !member.existing)) return building.work;

  const all = alterationsIn(blueprint);
  const rolls = inRollingOrder(all);
  const leader = leaderAmong(blueprint, all);
  const rolling = rolls.map((roll) => rollStep(blueprint, roll, roll === leader));
  const upgrade = clusterUpgradeWork(blueprint);
  const isNewRelease = leader?.disruptions.includes('upgrade') || upgrade.steps.length > 0;
  const changed = [UPGRADE_STEP, ...rolling.map(({ id }) => id)];
  const led = leader ? [stepId('roll', leader.member)] : [];
  const working = members.flatMap((member) =>
    (['ready', 'serve', 'rejoin'] as const).map((phase) => stepId(phase, member)),
  );
  const { changes, steps } = combine([
    isNewRelease && !hasBegunUpgrade(blueprint)
      ? backupWork(blueprint)
      : { changes: [], steps: [] },
    building.work,
    clearingWork(blueprint, state.nodes),
    upgrade,
    ...all.map((one) => ({
      changes: [...describeAlterations(one), ...describeBookkeeping(one.member)],
      steps: [...inPlaceSteps(blueprint, one), ...bookkeepingSteps(one.member)],
    })),
    { changes: [], steps: rolling },
    removalWork(blueprint, state, {
      settled: [...working, ...changed],
      wantedAddons: building.wanted.map(({ name }) => name),
    }),
  ]);
  const gates: Gates = [
    ...creationGates(blueprint),
    ...rollingGates(blueprint, rolls, leader),
    ...building.pending.map((addon): Gates[number] => [
      addonStepId(addon),
      addon.phase === 'network' ? [CLEAR_STEP, ...led] : changed,
    ]),
  ];
  const backfill = changes.length > 0 ? backfillSteps(blueprint) : [];
  return { changes, steps: [...withGates(steps, gates), ...backfill] };
}
