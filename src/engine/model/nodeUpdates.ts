/** The machines that a run takes out of service, and their order. */
import type { Disruption } from '../../machines/record';
import { inBatches } from '../../spec/rollout';
import { disruptionsOf } from './changes';
import { isJoinedControlPlane } from './controlPlane';
import { inRole, matchedIn, stageOf, type ClusterScope, type MatchedMachine } from './machines';

export interface NodeUpdate {
  desired: MatchedMachine;
  /** What takes the machine out of service for a while, including an unfinished earlier attempt. */
  disruptions: Disruption[];
}

export function nodeUpdatesIn(scope: ClusterScope): NodeUpdate[] {
  const all = matchedIn(scope).map((desired) => ({ desired, disruptions: disruptionsOf(desired) }));
  return inRollingOrder(all);
}

/** Joined control planes go first. Within each group, half-updated machines go first. */
export function inRollingOrder(all: NodeUpdate[]): NodeUpdate[] {
  const groupOf = ({ desired }: NodeUpdate): number => {
    if (isJoinedControlPlane(desired.existing)) return 0;
    if (desired.machine.role === 'control-plane') return 1;
    return desired.machine.role === 'worker' ? 2 : 3;
  };
  const rank = (node: NodeUpdate): number =>
    groupOf(node) * 2 + Number(!node.desired.existing.record.unfinished);
  return all.filter(({ disruptions }) => disruptions.length > 0).sort((a, b) => rank(a) - rank(b));
}

/** The nodes that are out of service together, in rolling order. */
export function batchesOf({ cluster }: ClusterScope, nodes: NodeUpdate[]): NodeUpdate[][] {
  return inBatches(cluster.spec, inRollingOrder(nodes), ({ desired }) => desired.machine.role);
}

export function changesSoftware({ disruptions }: Pick<NodeUpdate, 'disruptions'>): boolean {
  return disruptions.includes('upgrade') || disruptions.includes('settings');
}

/** The control planes whose version or settings change is skipped by a limited run. */
export function controlPlanesBehind(scope: ClusterScope): MatchedMachine[] {
  return matchedIn(scope).filter(({ machine, deferred = [] }) => {
    const disruptions = disruptionsOf({ changes: deferred });
    return machine.role === 'control-plane' && changesSoftware({ disruptions });
  });
}

/** The control plane that applies a change first, if no other has it yet. */
export function leaderAmong(scope: ClusterScope, updates: NodeUpdate[]): NodeUpdate | undefined {
  const controlPlanes = updates.filter(
    (one) => one.desired.machine.role === 'control-plane' && changesSoftware(one),
  );
  const joined = inRole(scope, 'control-plane').filter((one) => stageOf(one) !== 'created');
  const wasLed = scope.toRemove.some(({ record }) => {
    const isAhead = record.cluster.version === scope.cluster.version;
    return isAhead && record.role === 'control-plane' && record.unfinished?.includes('upgrade');
  });
  const behind = controlPlanes.length + controlPlanesBehind(scope).length;
  return behind === joined.length && !wasLed ? controlPlanes[0] : undefined;
}
