/** What a restore changes on existing machines. Edits to the spec wait for a later apply. */
import { attachedSlots } from '../../addons/csi/restore';
import type { MachineChange } from '../model/changes';
import { matchedIn, type ClusterScope, type DesiredMachine } from '../model/machines';
import type { DataLoss } from '../model/plan';
import { needsReset, type Restore } from '../model/restore';
import type { ObservedRestore } from '../observe/restore';
import { volumeLosses } from './dataLoss';

/** Keeps the changes that bring a machine back into the cluster, and the forbidden changes. */
function isPartOfRestore({ setting, impact }: MachineChange): boolean {
  return ['stage', 'power', 'backends'].includes(setting) || impact === 'forbidden';
}

export function limitToRestore(desiredMachines: DesiredMachine[], restore: Restore): void {
  for (const desired of desiredMachines) {
    if (!desired.existing) desired.record.restoring = { ...restore.mark, stage: 'reset' };
  }
  for (const desired of matchedIn({ desiredMachines })) {
    const { existing } = desired;
    desired.changes = desired.changes.filter(isPartOfRestore).map((change) => {
      if (!existing.rejoins || change.path) return change;
      if (change.setting === 'stage') {
        const summary = needsReset(existing) ? 'reset it' : 'join it to the restored cluster';
        const detaches = needsReset(existing) && attachedSlots(existing.config).length > 0;
        const privileges = [...change.privileges, ...(detaches ? ['VM.Config.Disk'] : [])];
        return { ...change, summary, privileges };
      }
      const isRebooted = needsReset(existing) && change.setting === 'power';
      return isRebooted ? { ...change, summary: 'reboot it into the restored cluster' } : change;
    });
  }
}

export function dataLostInRestore(
  scope: ClusterScope,
  { method, localVolumes, isResumed }: ObservedRestore,
): DataLoss[] {
  if (!method.erasesControlPlanes) return [];
  const erased = matchedIn(scope)
    .map(({ existing }) => existing)
    .filter((machine) => needsReset(machine) && machine.record.role === 'control-plane');
  if (localVolumes) return erased.flatMap((machine) => volumeLosses(machine, localVolumes));
  // The run that began this restore had the user's consent.
  if (isResumed) return [];
  const summary =
    'Any local volumes on the machine (Slipway could not list them through Kubernetes)';
  return erased.map(({ record: { name } }) => ({ machine: name, kind: 'volume', name, summary }));
}
