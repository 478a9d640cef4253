/** Machines that the spec no longer has, or that are replaced. Deleting comes last. */
import { editOwned, readOwned } from '../../machines/owned';
import { serviceFor } from '../../services/registry';
import { runsKubernetes } from '../../spec/defaults';
import type { Activity } from '../../support/activity';
import type { ClusterState } from '../observe/observe';
import type { ObservedMachine } from '../observe/survey';
import { dataLostWith, recheckDisks, recheckVolumes } from '../plan/dataLoss';
import { deletion, deletionStepId } from '../plan/deletion';
import { leavesEarly, stageOf, type Blueprint } from '../plan/members';
import { combine, type Step, type Work } from '../plan/types';
import type { RunContext } from '../run/context';
import { beforeCreating } from '../steps/files';
import { hostStepId } from '../steps/hosts';
import { finalServeStep } from '../steps/serve';
import { alsoAfter } from '../steps/stepOf';
import { cordon, drain } from './cordon';
import { depart } from './departure';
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
  { seed }: Blueprint,
  installed: Record<string, string>,
  context: RunContext,
  activity: Activity,
): Promise<void> {
  if (!seed || Object.keys(installed).length === 0) return;
  await context.edit(seed, activity, ({ record }) => ({
    record: { addons: { ...installed, ...record.addons } },
  }));
}

interface Order {
  leaver: ObservedMachine;
  /** Those that leave after it. */
  later: ObservedMachine[];
  wantedAddons: string[];
  state: ClusterState;
}

function leaveStep(blueprint: Blueprint, { leaver, later, wantedAddons, state }: Order): Step {
  const { record, running } = leaver;
  const { name } = record;
  const { spec } = blueprint.cluster;
  const planned = dataLostWith(spec, leaver, state.deletions);
  const run: Step['run'] = async (context, activity) => {
    if (context.departed.has(name)) return;
    const api = await reachCluster(blueprint, context, activity);
    const { client } = context.session;
    const current = await readOwned(client, leaver, activity.signal);
    await recheckDisks(client, { spec, planned }, current, activity);
    await recheckVolumes(api, leaver, planned, activity);
    if (!record.leaving) {
      if (isJoinedControlPlane(leaver)) {
        const others = later
          .filter(
            (other) => isJoinedControlPlane(other) && !context.departed.has(other.record.name),
          )
          .map((other) => other.record);
        await requireQuorumWithout(blueprint, { name, later: others }, context, activity);
      }
      // Pods must not move to a worker that goes next.
      const workers = later.filter((other) => other.record.role === 'worker');
      for (const guest of [leaver, ...workers]) await cordon(api, guest, context, activity);
      if (running) await drain(api, name, activity);
      // A claim may have been bound just before the cordon.
      await recheckVolumes(api, leaver, planned, activity);
      // Up to here, putting the machine back into the spec keeps it.
      const mark = { record: { leaving: true } };
      await editOwned(client, leaver, () => mark, activity.signal);
    }
    const addons = Object.entries(record.addons ?? {}).filter(([key]) =>
      wantedAddons.includes(key),
    );
    await handOverAddons(blueprint, Object.fromEntries(addons), context, activity);
    const isControlPlane = record.role === 'control-plane';
    const departing = { name, isControlPlane, running: running ? leaver : undefined };
    await depart(blueprint, departing, context, activity);
  };
  return {
    id: leaveStepId(leaver),
    title: 'Drain it and take it out of the cluster',
    machine: name,
    after: [CLEAR_STEP, ...afterClusterStarts(blueprint)],
    run,
  };
}

export function triageStepId({ ref }: ObservedMachine): string {
  return `triage:${ref.vmid}`;
}

/** A control plane that is down leaves at once: it would block every join and endanger every restart. */
function triageStep(blueprint: Blueprint, order: Order): Step {
  const leave = leaveStep(blueprint, order);
  return {
    ...leave,
    id: triageStepId(order.leaver),
    title: 'See whether it still works',
    async run(context, activity) {
      const faults = await controlPlaneFaults(blueprint, [order.leaver.record], context, activity);
      if (faults.length === 0) return;
      activity.log(faults.join('\n'));
      await leave.run(context, activity);
    },
  };
}

/** Nothing is given up before its successor is known to be possible. */
function beforeReplacing({ members }: Blueprint, { record }: ObservedMachine): string[] {
  const placement = members.find(({ machine }) => machine.name === record.name)?.placement;
  return placement ? [...beforeCreating(placement), hostStepId(placement.host.name)] : [];
}

/** One node at a time: those that are off or replaced, then workers, then control planes. */
function inLeavingOrder({ leavers, seed }: Blueprint): ObservedMachine[] {
  if (!seed || stageOf(seed) === 'created') return [];
  const rank = (leaver: ObservedMachine): number => {
    if (leavesEarly(leaver)) return Number(leaver.running);
    return leaver.record.role === 'worker' ? 2 : 3;
  };
  return leavers
    .filter(({ record }) => runsKubernetes(record.role))
    .sort((a, b) => rank(a) - rank(b));
}

/** `settled` are the steps after which the machines that stay are as the spec asks. */
export function removalWork(
  blueprint: Blueprint,
  state: ClusterState,
  { settled, wantedAddons }: { settled: string[]; wantedAddons: string[] },
): Work {
  const nodes = inLeavingOrder(blueprint);
  const early = nodes.filter(leavesEarly).map(leaveStepId);
  const doubted = nodes.filter((leaver) => !leavesEarly(leaver) && isJoinedControlPlane(leaver));
  const triage = doubted.map((leaver, index) => {
    const later = doubted.filter((other) => other !== leaver);
    const step = triageStep(blueprint, { leaver, later, wantedAddons, state });
    return alsoAfter(step, ...early, ...doubted.slice(0, index).map(triageStepId));
  });
  const leaving = nodes.map((leaver, index) => {
    const step = leaveStep(blueprint, {
      leaver,
      later: nodes.slice(index + 1),
      wantedAddons,
      state,
    });
    const before = nodes.slice(0, index).slice(-1).map(leaveStepId);
    const ready = leavesEarly(leaver)
      ? beforeReplacing(blueprint, leaver)
      : [...doubted.map(triageStepId), ...settled];
    return alsoAfter(step, ...before, ...ready);
  });

  const lingering = blueprint.leavers.filter((leaver) => !leavesEarly(leaver));
  const servesWorkers = blueprint.distribution.networkServices?.balancesWorkers;
  const served = lingering.filter(({ record }) => servesWorkers || record.role !== 'worker');
  const serving = blueprint.members.flatMap((member) => {
    const service = serviceFor(member.machine.role);
    if (!service || served.length === 0) return [];
    const step = finalServeStep(blueprint, member, service);
    return alsoAfter(step, ...served.map(leaveStepId), ...settled);
  });

  const beforeDeleting = (leaver: ObservedMachine): string[] => [
    CLEAR_STEP,
    leaveStepId(leaver),
    ...beforeReplacing(blueprint, leaver),
  ];
  const deletions = blueprint.leavers.map((leaver) => {
    const replaced =
      leaver.record.stage === 'created' ? 'never joined, and is replaced' : 'is replaced';
    const reason = leaver.isReplaced ? replaced : 'is no longer in the spec';
    const { changes, steps } = deletion(blueprint.cluster.spec, leaver, state);
    const after = [
      ...beforeDeleting(leaver),
      recordReplacementStepId(leaver),
      ...(lingering.includes(leaver) ? settled : []),
      ...(served.includes(leaver) ? serving.map(({ id }) => id) : []),
    ];
    return {
      changes: changes.map((change) => ({ ...change, summary: `${change.summary}. It ${reason}` })),
      steps: steps.map((step) => alsoAfter(step, ...after)),
    };
  });
  const releases = hostReleaseWork(blueprint, blueprint.leavers.map(deletionStepId));
  return combine([
    { changes: [], steps: [...triage, ...leaving, ...serving] },
    ...deletions,
    replacementWork(blueprint, state, beforeDeleting),
    releases,
  ]);
}
