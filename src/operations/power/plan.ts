/** Plans to stop and to start a whole cluster. Planning changes nothing. */
import { checkUnlocked } from '../../engine/checks/existingMachines';
import { checkSameCluster } from '../../engine/checks/sameCluster';
import {
  checkIdentities,
  describeUnverified,
  skippedAsOffline,
} from '../../engine/checks/visibility';
import { guestLabel, plannedMachine, type ObservedMachine } from '../../engine/model/machines';
import { describeHeld, isHeld } from '../../engine/model/hostMaintenance';
import { refusedPlan, type Plan, type Step } from '../../engine/model/plan';
import { checkPrivileges, onGuest } from '../../engine/model/privileges';
import { discoverCluster } from '../../engine/observe/clusterAccess';
import type { ClusterState } from '../../engine/observe/clusterState';
import type { UnverifiedGuest } from '../../engine/observe/discovery';
import { whyNoApi } from '../../engine/observe/kubernetes';
import { finishPlan } from '../../engine/planner/finish';
import { error, hasErrors, warning } from '../../engine/problems';
import { startSteps, stopSteps, tierOf } from '../../engine/schedule/power';
import { recordVolumesSteps } from '../../engine/steps/localVolumes';
import type { Session } from '../../machines/access/session';
import { getPermissions } from '../../proxmox/permissions';
import { identityOf } from '../../spec/identity';
import type { ClusterSpec, Problem } from '../../spec/model';
import type { Activity } from '../../support/activity';
import { listInWords } from '../../support/format';
import { machineStatuses } from '../status/machines';

interface Switching {
  /** In the order in which they are started or stopped. */
  targets: ObservedMachine[];
  verb: string;
  steps: Step[];
  problems: Problem[];
  notes: string[];
  skipped: string[];
  /** The causes of an unverified guest that do not block the command. */
  passed: UnverifiedGuest['cause'][];
}

/** One unreachable guest must not prevent the rest of the cluster from starting. */
function checkReach(
  { name, proxmox }: ClusterSpec,
  state: ClusterState,
  passed: UnverifiedGuest['cause'][],
): Problem[] {
  const unverified = state.unverified.filter(({ cause }) => !passed.includes(cause));
  const problems = checkIdentities({ ...state, unverified }, proxmox.pool);
  if (state.machines.length > 0 || hasErrors(problems)) return problems;
  return [...problems, error(['name'], `${name} has no machines that Slipway can reach.`)];
}

async function planSwitching(
  session: Session,
  spec: ClusterSpec,
  activity: Activity,
  decide: (state: ClusterState) => Switching | Promise<Switching>,
): Promise<Plan> {
  const { signal } = activity;
  const discovery = await discoverCluster(session, identityOf(spec), signal);
  await discovery.readAll();
  const { machines, unverified, resources } = discovery;
  const permissions = await getPermissions(session.client, signal);
  const state = { machines, unverified, resources, permissions, strayIsos: [] };

  const { targets, verb, steps, problems, notes, ...decided } = await decide(state);
  const skipped = [...skippedAsOffline(state), ...decided.skipped];
  const needed = targets.flatMap(({ ref }) =>
    onGuest(ref.vmid, spec.proxmox.pool, ['VM.PowerMgmt']),
  );
  problems.push(
    ...checkReach(spec, state, decided.passed),
    ...checkSameCluster(spec, machines, 'read'),
    ...skipped.map((message) => warning(['name'], message)),
    ...checkPrivileges(needed, permissions),
    ...targets.flatMap(checkUnlocked),
  );
  if (hasErrors(problems)) return refusedPlan(spec.name, problems);
  const plan: Plan = {
    cluster: spec.name,
    problems,
    notes,
    skipped,
    steps,
    changes: targets.map(({ record, ref }) => ({
      action: 'update',
      target: record.name,
      summary: `${guestLabel(record)} on ${ref.host}: ${verb}`,
    })),
    machines: machines.map((machine) =>
      plannedMachine(
        machine.record,
        machine.ref.host,
        targets.includes(machine) ? 'update' : 'keep',
      ),
    ),
  };
  return finishPlan(session, plan, { spec, state }, activity);
}

function checkForeignQuorum({ record: { name, role, cluster } }: ObservedMachine): Problem[] {
  if (!cluster.joins || role !== 'control-plane') return [];
  const message = `${name} is a control-plane node of the cluster at ${cluster.joins}, which could lose its quorum. If that cluster can run without this node, shut the node down in Proxmox first.`;
  return [error(['join'], message)];
}

export function planStop(session: Session, spec: ClusterSpec, activity: Activity): Promise<Plan> {
  return planSwitching(session, spec, activity, ({ machines, permissions }) => {
    const targets = machines.filter(({ running }) => running).sort((a, b) => tierOf(b) - tierOf(a));
    const returns = targets.some(({ config }) => config.onboot === '1');
    const mayRecord = machines.every(({ ref }) => {
      return permissions.has('VM.Config.Options', `/vms/${ref.vmid}`, spec.proxmox.pool);
    });
    const recording = mayRecord ? recordVolumesSteps(machines) : [];

    return {
      targets,
      verb: 'shut it down',
      steps: stopSteps(targets, recording),
      problems: targets.flatMap(checkForeignQuorum),
      skipped: [],
      passed: ['host-offline'],
      notes: returns ? ['Machines with `startOnBoot` start again when their host boots.'] : [],
    };
  });
}

/** A stopped cluster allows any host to be drained, so essential machines may be held stopped. */
function whyHeldAreNeeded(
  machines: ObservedMachine[],
  held: ObservedMachine[],
): string | undefined {
  const isNeeded = ({ record: { role, cluster } }: ObservedMachine): boolean => {
    const peers = machines.filter(({ record }) => record.role === role);
    const left = peers.filter((peer) => !held.includes(peer)).length;
    if (role === 'control-plane' && !cluster.datastore) return left <= peers.length / 2;
    return role !== 'worker' && left === 0;
  };
  const names = held.filter(isNeeded).map(({ record }) => record.name);
  return names.length > 0 ? `The cluster cannot work without ${listInWords(names)}.` : undefined;
}

export function planStart(session: Session, spec: ClusterSpec, activity: Activity): Promise<Plan> {
  return planSwitching(session, spec, activity, async (state) => {
    const { machines } = state;
    const halfway = machines.filter(({ record }) => record.stage === 'created' || record.leaving);
    const held = machines.filter((machine) => isHeld(machine) && !machine.running);
    const desiredMachines = machines.filter((one) => !halfway.includes(one) && !held.includes(one));
    const targets = desiredMachines
      .filter(({ running, isPaused }) => !running || isPaused)
      .sort((a, b) => tierOf(a) - tierOf(b));
    const toStart = desiredMachines.map((one) => ({ ...one, running: !targets.includes(one) }));
    const obstacle =
      targets.length > 0 &&
      (whyHeldAreNeeded(machines, held) ??
        (await whyNoApi(session, spec, desiredMachines, activity)));
    const missing = machineStatuses(spec, state).filter(({ status }) => status === 'missing');
    const skipped = [
      ...halfway.map(
        ({ record }) =>
          `${record.name} is partly added or partly removed, so it is skipped. Apply the spec to finish that change.`,
      ),
      ...held.map(describeHeld),
      ...state.unverified.filter(({ cause }) => cause === 'no-record').map(describeUnverified),
      ...missing.map(
        ({ name }) => `${name} does not exist in Proxmox. Apply the spec to create it.`,
      ),
    ];
    const unchecked = `Slipway starts the machines without waiting for Kubernetes. ${obstacle}`;
    return {
      targets,
      verb: 'start it',
      steps: startSteps(toStart, { asksApi: !obstacle }),
      problems: obstacle ? [warning(['name'], unchecked)] : [],
      skipped,
      passed: ['host-offline', 'no-record'],
      notes: [],
    };
  });
}
