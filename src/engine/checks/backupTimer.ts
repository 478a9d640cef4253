import type { MachineRecord } from '../../machines/record';
import type { Permissions } from '../../proxmox/permissions';
import type { ClusterSpec, Problem } from '../../spec/model';
import type { TimerChange } from '../diff/backupTimer';
import { isInUse } from '../model/nodes';
import { checkPrivileges, onGuest } from '../model/privileges';
import { checkUnlocked } from './existingMachines';

/** Every timer change is written to the machine's record, so the record must be writable. */
export function checkTimers(
  spec: ClusterSpec,
  changes: TimerChange[],
  permissions: Permissions,
): Problem[] {
  const machines = changes.flatMap(({ desired }) => desired.existing ?? []);
  const needed = machines.flatMap(({ ref }) =>
    onGuest(ref.vmid, spec.proxmox.pool, ['VM.Config.Options']),
  );
  return [...checkPrivileges(needed, permissions), ...machines.flatMap(checkUnlocked)];
}

export function loginsForTimers(changes: TimerChange[]): MachineRecord[] {
  return changes.flatMap(({ desired }) =>
    desired.existing && isInUse(desired) ? desired.existing.record : [],
  );
}
