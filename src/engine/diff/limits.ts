/** Excludes from a run the machines that the user did not select, or that are unreachable. */

import type { MachineMatch } from '../model/assignment';
import type { MachineChange } from '../model/changes';
import {
  leftUntouched,
  matchedIn,
  stageOf,
  type ClusterScope,
  type DesiredMachine,
  type UntouchedMachine,
} from '../model/machines';
import { isHeld } from '../model/hostMaintenance';
import { isSelected } from '../model/selection';
import type { ClusterState } from '../observe/clusterState';

/** A working machine stays in the run even if unselected, because steps may use it. */
export function limitMatches(matches: MachineMatch[], only: string[] | undefined): MachineMatch[] {
  return matches.filter(({ machine, existing }) => {
    if (existing && isHeld(existing)) return false;
    return isSelected(only, machine) || (existing?.running && existing.record.stage === 'ready');
  });
}

export function untouchedMachines(
  { machines, unreachable = [] }: ClusterState,
  { desiredMachines, toRemove }: Pick<ClusterScope, 'desiredMachines' | 'toRemove'>,
): UntouchedMachine[] {
  const inRun = new Set([...desiredMachines, ...toRemove].map(({ record }) => record.name));
  return [
    ...machines.filter(({ record }) => !inRun.has(record.name)).map(leftUntouched),
    ...unreachable.map((machine) => ({ ...machine, isDown: true })),
  ];
}

export function deferChanges(
  scope: Pick<ClusterScope, 'desiredMachines' | 'toRemove' | 'untouched' | 'distribution'>,
  only: string[] | undefined,
): void {
  const { desiredMachines, toRemove, untouched } = scope;
  if (!only?.length && untouched.length === 0) return;
  const added = desiredMachines.filter((desired) => stageOf(desired) === 'created');
  const servesWorkers = scope.distribution.networkServices !== undefined;
  const changesMembers = [...added, ...toRemove].some(
    ({ record }) => servesWorkers || record.role !== 'worker',
  );
  for (const desired of matchedIn(scope)) {
    const isDue = ({ setting }: MachineChange): boolean => {
      // The backends digest was computed without the excluded machines.
      if (setting === 'backends') return changesMembers;
      // Protection applies to the whole cluster.
      if (setting === 'protect') return !only?.length;
      return isSelected(only, desired.machine) || (changesMembers && setting === 'record');
    };
    desired.deferred = desired.changes.filter((change) => !isDue(change));
    desired.changes = desired.changes.filter(isDue);
  }
}

export function deferRestarts(desiredMachines: DesiredMachine[], workers: string[] = []): void {
  for (const desired of matchedIn({ desiredMachines })) {
    if (desired.machine.role !== 'worker' || !workers.includes(desired.machine.name)) continue;
    desired.changes = desired.changes.filter((change) => change.path || !change.disruptions);
  }
}
