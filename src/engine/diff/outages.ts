/** Which machines a plan drains or reboots. Mirrors steps/updateNode.ts and steps/removal.ts. */
import { runsKubernetes } from '../../spec/defaults';
import { hasChange, mutableChanges } from '../model/changes';
import {
  matchedIn,
  type ClusterScope,
  type MatchedMachine,
  type ObservedMachine,
} from '../model/machines';
import { isJoinedNode } from '../model/nodes';
import type { Change } from '../model/plan';

/** A single node is not drained, because its pods have nowhere to go. */
export function hasSeveralNodes({ desiredMachines, untouched, foreign }: ClusterScope): boolean {
  if (foreign?.nodes.length) return true;
  const nodes = [...desiredMachines.map(({ machine }) => machine), ...untouched];
  return nodes.filter(({ role }) => runsKubernetes(role)).length > 1;
}

function ofUpdate(scope: ClusterScope, desired: MatchedMachine): Partial<Change> {
  const rolling = mutableChanges(desired).filter(({ disruptions }) => disruptions);
  const rebooting = rolling.filter(({ impact }) => impact === 'reboot');
  // The run finds out whether new settings need a reboot only when it updates the node.
  const isCertain = rebooting.some(({ disruptions = [] }) =>
    disruptions.some((one) => one === 'reboot' || one === 'upgrade'),
  );
  const forUpdate = isCertain ? 'yes' : rebooting.length > 0 ? 'if-needed' : undefined;
  const upgrades = rolling.some(({ disruptions }) => disruptions?.includes('upgrade'));
  const reboot = hasChange(desired, 'registration') ? 'yes' : forUpdate;
  const drain = upgrades ? 'yes' : forUpdate;
  const isDrainable = isJoinedNode(desired) && hasSeveralNodes(scope);
  return { ...(drain && isDrainable && { drain }), ...(reboot && { reboot }) };
}

function ofRemoval({ record, running }: ObservedMachine): Partial<Change> {
  const { role, stage, leaving } = record;
  const isInService = running && stage !== 'created' && !leaving;
  return isInService && runsKubernetes(role) ? { drain: 'yes' } : {};
}

/** Adds drain and reboot flags to the rows from `describeUpdates` and from removals. */
export function withOutages(scope: ClusterScope, changes: Change[]): Change[] {
  const matched = new Map(matchedIn(scope).map((desired) => [desired.machine.name, desired]));
  const removed = new Map(scope.toRemove.map((machine) => [machine.record.name, machine]));
  return changes.map((change) => {
    const restarted = change.effect === 'restart' && matched.get(change.target);
    if (restarted) return { ...change, ...ofUpdate(scope, restarted) };
    const deleted = change.action === 'delete' && !scope.restore && removed.get(change.target);
    return deleted ? { ...change, ...ofRemoval(deleted) } : change;
  });
}
