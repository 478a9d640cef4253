/**
 * The order of an apply. It covers the steps that disrupt a node or change cluster membership.
 * Creating and booting machines wait only for their dependencies, which are in `dependencies.ts`.
 */
import type { Addon } from '../../addons/addon';
import type { Role } from '../../spec/model';
import { isJoinedControlPlane, lostControlPlanes } from '../model/controlPlane';
import {
  inRole,
  joinsAtBoot,
  leavesEarly,
  stageOf,
  type ClusterScope,
  type DesiredMachine,
  type ObservedMachine,
} from '../model/machines';
import { batchesOf, type NodeUpdate } from '../model/nodeUpdates';
import type { StepKey } from '../model/stepKey';
import { needsBackupForRemoval } from '../steps/backup';
import { inRemovalOrder } from '../steps/removal';
import { machineKey, machineKeys, removalKey } from '../steps/stepOf';
import type { StepGraph } from './graph';

export interface ApplyRun {
  scope: ClusterScope;
  graph: StepGraph;
  /** In rolling order. */
  updates: NodeUpdate[];
  /** The control plane that is the first to get a change. */
  leader?: NodeUpdate;
  /** The add-ons to install, in order. */
  addons: Addon[];
  /** The old guests of lost hosts that have come back online. */
  returned: ObservedMachine[];
}

interface PhaseSteps {
  /** These run in turn, after the earlier phases' `serial` and `awaited` steps. A list is a batch. */
  serial?: (StepKey | StepKey[])[];
  /** These run in parallel, after the earlier phases' `serial` steps. */
  parallel?: StepKey[];
  /** The phase does not delay these steps, but it ends only when they have finished. */
  awaited?: StepKey[];
}

type Phase = (run: ApplyRun) => PhaseSteps;

const PREPARE: Phase[] = [
  backUpBeforeRemoval,
  removeLostNodes,
  removeStoppedAndReplacedNodes,
  removeUnhealthyControlPlanes,
  backUpBeforeUpgrade,
  upgradeCluster,
  awaitRejoins,
  updateLeader,
  awaitEndpoint,
];

/** New control planes join first, so that etcd has more members while the others restart. */
const JOIN_FIRST: Phase[] = [
  ...PREPARE,
  joinControlPlanes,
  updateControlPlanes,
  updateNewControlPlanes,
  together(updateWorkersAndServices, joinWorkers),
  awaitMachines,
  removeRemainingNodes,
];

/** For new settings: a control plane that still has the old settings may reject a new member. */
const UPDATE_FIRST: Phase[] = [
  ...PREPARE,
  updateControlPlanes,
  together(updateNewControlPlanes, updateWorkersAndServices, joinControlPlanes, joinWorkers),
  awaitMachines,
  removeRemainingNodes,
];

function backUpBeforeRemoval({ scope, graph }: ApplyRun): PhaseSteps {
  return { serial: needsBackupForRemoval(scope) ? graph.keysOf('backup') : [] };
}

function removeLostNodes({ graph }: ApplyRun): PhaseSteps {
  return { serial: graph.keysOf('remove-lost-nodes') };
}

function removeStoppedAndReplacedNodes({ scope }: ApplyRun): PhaseSteps {
  const nodes = inRemovalOrder(scope).filter(leavesEarly);
  return { serial: nodes.map((node) => removalKey('remove-node', node)) };
}

function removeUnhealthyControlPlanes({ graph }: ApplyRun): PhaseSteps {
  return { serial: graph.keysOf('remove-if-unhealthy') };
}

/** The backup waits for a healthy cluster, so the nodes that are down are removed first. */
function backUpBeforeUpgrade({ scope, graph }: ApplyRun): PhaseSteps {
  return { serial: needsBackupForRemoval(scope) ? [] : graph.keysOf('backup') };
}

function upgradeCluster({ graph }: ApplyRun): PhaseSteps {
  return { serial: graph.keysOf('upgrade') };
}

function awaitRejoins({ graph }: ApplyRun): PhaseSteps {
  return { awaited: graph.keysOf('rejoin') };
}

function updateLeader({ leader }: ApplyRun): PhaseSteps {
  return updating(leader ? [leader] : []);
}

function awaitEndpoint({ graph }: ApplyRun): PhaseSteps {
  return { awaited: graph.keysOf('endpoint', 'configure-service') };
}

function joinControlPlanes({ scope }: ApplyRun): PhaseSteps {
  const machines = joining(scope, 'control-plane');
  return { parallel: machines.map(entryKey), awaited: machineKeys('ready', machines) };
}

function updateControlPlanes({ updates, leader }: ApplyRun): PhaseSteps {
  return updating(updates.filter((node) => isJoined(node) && node !== leader));
}

function updateNewControlPlanes({ updates }: ApplyRun): PhaseSteps {
  return updating(
    updates.filter((node) => node.desired.machine.role === 'control-plane' && !isJoined(node)),
  );
}

function updateWorkersAndServices({ scope, updates }: ApplyRun): PhaseSteps {
  const nodes = updates.filter(({ desired }) => desired.machine.role !== 'control-plane');
  return { serial: batchesOf(scope, nodes).map(updateKeys) };
}

function joinWorkers({ scope }: ApplyRun): PhaseSteps {
  return { parallel: joining(scope, 'worker').map(entryKey) };
}

function awaitMachines({ graph }: ApplyRun): PhaseSteps {
  return { awaited: graph.keysOf('ready') };
}

function removeRemainingNodes({ scope }: ApplyRun): PhaseSteps {
  const nodes = inRemovalOrder(scope).filter((node) => !leavesEarly(node));
  return { serial: nodes.map((node) => removalKey('remove-node', node)) };
}

function together(...phases: Phase[]): Phase {
  return (run) => {
    const parts = phases.map((phase) => phase(run));
    return {
      serial: parts.flatMap(({ serial = [] }) => serial),
      parallel: parts.flatMap(({ parallel = [] }) => parallel),
      awaited: parts.flatMap(({ awaited = [] }) => awaited),
    };
  };
}

function isJoined({ desired }: NodeUpdate): boolean {
  return isJoinedControlPlane(desired.existing);
}

function updateKeys(nodes: NodeUpdate[]): StepKey[] {
  return nodes.map(({ desired }) => machineKey('update-node', desired));
}

function updating(nodes: NodeUpdate[]): PhaseSteps {
  return { serial: updateKeys(nodes) };
}

function joining(scope: ClusterScope, role: Role): DesiredMachine[] {
  return inRole(scope, role).filter((desired) => stageOf(desired) === 'created');
}

/** The step with which a machine enters the cluster. */
function entryKey(desired: DesiredMachine): StepKey {
  return machineKey(joinsAtBoot(desired) ? 'start' : 'join', desired);
}

/** If an etcd member is missing, its replacement joins first, whatever else changes. */
function phasesFor({ scope, updates }: ApplyRun): Phase[] {
  const isWhole = lostControlPlanes(scope).length === 0 && !scope.toRemove.some(leavesEarly);
  const changesSettings = updates.some(
    (node) => isJoined(node) && node.disruptions.includes('settings'),
  );
  return isWhole && changesSettings ? UPDATE_FIRST : JOIN_FIRST;
}

export function orderPhases(run: ApplyRun): void {
  const { graph } = run;
  const serialSoFar: StepKey[][] = [];
  const awaitedSoFar: StepKey[] = [];
  for (const phase of phasesFor(run)) {
    const { serial = [], parallel = [], awaited = [] } = phase(run);
    graph.needs(parallel, serialSoFar.at(-1) ?? []);
    graph.needs(serial.flat(), awaitedSoFar);
    serialSoFar.push(...serial.map((batch) => [batch].flat()));
    awaitedSoFar.push(...awaited);
  }
  graph.inTurn(serialSoFar);
}
