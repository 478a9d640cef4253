/** Plans work on the machines as they are now. Changes to the spec are left for an apply. */
import type { Distribution, PlannedCluster } from '../distributions/distribution';
import { distributionCalled } from '../distributions/registry';
import { checkRestartsKeepQuorum } from '../engine/checks/controlPlanesDown';
import { checkUnlocked } from '../engine/checks/existingMachines';
import { checkLogins } from '../engine/checks/logins';
import { checkNotRestoring } from '../engine/checks/restore';
import { checkForeignNode } from '../engine/checks/runningCluster';
import { checkSameCluster } from '../engine/checks/sameCluster';
import { checkNotTakingOver } from '../engine/checks/takeover';
import { checkIdentities, skippedAsOffline } from '../engine/checks/visibility';
import { chooseJoinTarget } from '../engine/diff/desiredMachines';
import { assignTo } from '../engine/model/assignment';
import { lostControlPlanes } from '../engine/model/controlPlane';
import { featuresOf } from '../engine/model/desiredRecord';
import {
  inRole,
  leftUntouched,
  plannedMachine,
  recordWithSecrets,
  type ClusterScope,
  type MatchedMachine,
  type ObservedMachine,
} from '../engine/model/machines';
import { refusedPlan, type Plan, type Work } from '../engine/model/plan';
import { checkPrivileges, onGuest } from '../engine/model/privileges';
import { checkSelection, isSelected } from '../engine/model/selection';
import { systemOf } from '../engine/model/systems';
import { runningVersions } from '../engine/model/versions';
import { startDiscovery, stateOf, type ClusterState } from '../engine/observe/clusterState';
import { observeForeign } from '../engine/observe/foreign';
import { readKubernetes, withNodes } from '../engine/observe/kubernetes';
import { machinesToCreate } from '../engine/observe/observe';
import { finishPlan } from '../engine/planner/finish';
import { error, hasErrors, warning } from '../engine/problems';
import type { MachineRecord } from '../machines/record';
import { POOL_NAMES } from '../spec/defaults';
import { identityOf } from '../spec/identity';
import type { Problem } from '../spec/model';
import type { Activity } from '../support/activity';
import type { OperationTarget } from './operation';

export interface RunningCluster {
  /** The machines that are running and set up. Each one's desired record is its current record. */
  scope: ClusterScope;
  /** The machines in `scope` that the command targets. */
  selected: MatchedMachine[];
  /** The machines that are set up but stopped. */
  stopped: MatchedMachine[];
  state: ClusterState;
  /** Why Kubernetes did not respond, although a control-plane node is running. */
  kubernetesFault?: string;
}

export interface PlannedWork extends Work {
  /** The machines that may be taken out of service. */
  disrupted?: MatchedMachine[];
  /** The machines that the steps log in to. */
  logins?: MachineRecord[];
  problems?: Problem[];
  notes?: string[];
  dataLoss?: Plan['dataLoss'];
  /** Defaults to a message for each selected machine that is not in `scope`. */
  skipped?: string[];
  /** Appended to the default value of `skipped`. */
  alsoSkipped?: string[];
}

interface Choices {
  /** Names of machines and pools. */
  only?: string[];
  /**
   * Treats a selected machine that an unfinished reboot left stopped as running. The run must start
   * it.
   */
  resumesReboots?: boolean;
}

function asTheyAre(
  cluster: PlannedCluster,
  distribution: Distribution,
  machines: ObservedMachine[],
): MatchedMachine[] {
  const byName = new Map(machines.map((machine) => [machine.record.name, machine]));
  return assignTo(cluster.spec, machines).machines.flatMap((assigned) => {
    const existing = byName.get(assigned.existingName ?? '');
    if (!existing || existing.record.stage === 'created' || existing.record.leaving) return [];
    const { record } = existing;
    const machine = { ...assigned, name: record.name };
    const system = systemOf(cluster, distribution, machine);
    return { machine, system, existing, record, changes: [] };
  });
}

async function observeRunningCluster(
  { session, spec }: OperationTarget,
  { only, resumesReboots }: Choices,
  activity: Activity,
): Promise<RunningCluster> {
  const discovery = await startDiscovery(session, identityOf(spec), activity);
  if (machinesToCreate(spec, discovery).length > 0) await discovery.readAll();
  const [state, kubernetes, foreign] = await Promise.all([
    stateOf(session.client, spec, discovery, activity.signal),
    readKubernetes(session, spec, { machines: discovery.machines, deletes: false }, activity),
    observeForeign(session, { machines: discovery.machines }, activity),
  ]);
  const nodes = kubernetes?.value?.nodes;
  const machines = withNodes(state.machines, nodes);
  const distribution = distributionCalled(spec.distribution);
  const cluster = {
    spec,
    version: runningVersions(machines).at(-1) ?? distribution.versions.default,
    runningVersions: runningVersions(machines),
    secretsId: recordWithSecrets(machines)?.secretsId,
    features: featuresOf(spec, distribution, machines),
  };
  const matched = asTheyAre(cluster, distribution, machines);
  const isResumed = ({ record }: ObservedMachine): boolean | undefined =>
    resumesReboots && record.unfinished?.includes('reboot') && isSelected(only, record);
  const desiredMachines = matched.filter(({ existing }) => existing.running || isResumed(existing));
  const others = machines.filter(
    (one) => !desiredMachines.some(({ existing }) => existing === one),
  );
  const scope: ClusterScope = {
    cluster,
    distribution,
    desiredMachines,
    toRemove: [],
    untouched: others.map(leftUntouched),
    joinTarget: chooseJoinTarget(inRole({ desiredMachines }, 'control-plane')),
    foreign: foreign?.value,
    fileStorages: new Set(),
  };
  // A control-plane node that is missing, or on an offline host, is still an etcd member.
  for (const name of lostControlPlanes(scope))
    scope.untouched.push({
      name,
      pool: POOL_NAMES['control-plane'],
      role: 'control-plane',
      mac: '',
      isDown: true,
    });
  return {
    scope,
    selected: desiredMachines.filter(({ record }) => isSelected(only, record)),
    stopped: matched.filter(({ existing }) => !existing.running),
    state,
    kubernetesFault: kubernetes?.fault,
  };
}

function describeSkipped({ scope, state }: RunningCluster, only: string[] | undefined): string[] {
  const left = state.machines.filter(({ record }) => {
    return isSelected(only, record) && scope.untouched.some(({ name }) => name === record.name);
  });
  return [
    ...left.map(({ record, running }) => {
      const reason = running
        ? 'it is still waiting for an apply to add or remove it'
        : 'it is stopped';
      return `${record.name} is skipped, because ${reason}.`;
    }),
    ...(only?.length ? [] : skippedAsOffline(state)),
  ];
}

function checkDisrupted({ scope, state }: RunningCluster, disrupted: MatchedMachine[]): Problem[] {
  const { pool } = scope.cluster.spec.proxmox;
  const needed = disrupted.flatMap(({ existing }) =>
    onGuest(existing.ref.vmid, pool, ['VM.PowerMgmt', 'VM.Config.Options']),
  );
  const halfChanged = disrupted.filter(({ record: { unfinished = [] } }) => {
    return unfinished.some((one) => ['upgrade', 'settings', 'runtime'].includes(one));
  });
  return [
    ...halfChanged.map(({ record }) =>
      error(['name'], `An apply has not finished changing ${record.name}. Apply the spec first.`),
    ),
    ...disrupted.flatMap(({ existing }) => checkUnlocked(existing)),
    ...disrupted.flatMap((desired) => checkForeignNode(scope, desired)),
    ...checkRestartsKeepQuorum(scope, disrupted),
    ...checkPrivileges(needed, state.permissions),
  ];
}

function checkCluster(
  { spec }: OperationTarget,
  { state }: RunningCluster,
  only: string[] | undefined,
): Problem[] {
  const unverified = state.unverified.filter(({ cause }) => cause !== 'host-offline');
  const problems = [
    ...checkIdentities({ ...state, unverified }, spec.proxmox.pool),
    ...checkSameCluster(spec, state.machines, 'read'),
    ...checkNotRestoring(spec.name, state.machines),
    ...checkNotTakingOver(spec, state.machines),
  ];
  if (hasErrors(problems)) return problems;
  if (state.machines.length === 0)
    return [
      error(
        ['name'],
        `${spec.name} has no machines that Slipway can reach. Check the connection and the hosts.`,
      ),
    ];
  const records = state.machines.map(({ record }) => record);
  return [...problems, ...checkSelection(spec.name, only, records)];
}

/** Changes nothing. `only` names machines and pools. */
export async function planOnRunningCluster(
  target: OperationTarget,
  activity: Activity,
  { only, resumesReboots }: Choices,
  decide: (cluster: RunningCluster) => PlannedWork | Promise<PlannedWork>,
): Promise<Plan> {
  const { session, spec } = target;
  const cluster = await observeRunningCluster(target, { only, resumesReboots }, activity);
  const { state } = cluster;
  const problems = checkCluster(target, cluster, only);
  if (hasErrors(problems)) return refusedPlan(spec.name, problems);

  const work = await decide(cluster);
  const { changes, steps, notes = [], alsoSkipped = [] } = work;
  const { skipped = [...describeSkipped(cluster, only), ...alsoSkipped] } = work;
  problems.push(
    ...(work.problems ?? []),
    ...skipped.map((message) => warning(['name'], message)),
    ...checkDisrupted(cluster, work.disrupted ?? []),
    ...(await checkLogins(session, work.logins ?? [], activity)),
  );
  if (hasErrors(problems)) return refusedPlan(spec.name, problems);
  const changed = new Set(changes.map((change) => change.target));
  const machines = state.machines.map(({ record, ref }) =>
    plannedMachine(record, ref.host, changed.has(record.name) ? 'update' : 'keep'),
  );
  const plan = { cluster: spec.name, problems, notes, skipped, changes, steps, machines };
  return finishPlan(session, { ...plan, dataLoss: work.dataLoss }, { spec, state }, activity);
}
