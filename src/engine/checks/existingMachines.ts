/** What must hold before machines that exist are finished, started or edited. */
import type { ClusterSpec, Problem } from '../../spec/model';
import type { ClusterState } from '../observe/observe';
import type { ObservedMachine } from '../observe/discovery';
import type { DesiredMachine } from '../model/machines';
import { error, warning } from '../problems';
import { pendingUpdates } from '../steps/updates';
import { checkPrivileges, onGuest, onStorage, type Requirement } from '../model/privileges';

export function checkUnlocked({ config, record, ref }: ObservedMachine): Problem[] {
  if (!config.lock) return [];
  const message = `${record.name} is locked by Proxmox (${config.lock}). Wait for that task on ${ref.host}, or if there is none, run \`${ref.type === 'lxc' ? 'pct' : 'qm'} unlock ${ref.vmid}\` there.`;
  return [error(['name'], message)];
}

export function toDeleteFiles(volids: string[]): Requirement[] {
  return volids.flatMap((volid) =>
    onStorage(volid.slice(0, volid.indexOf(':')), 'Datastore.Allocate'),
  );
}

function checkPoolMembership(
  { proxmox: { pool } }: ClusterSpec,
  { machines, resources }: ClusterState,
): Problem[] {
  const ours = resources.guests.filter(({ vmid }) => machines.some(({ ref }) => ref.vmid === vmid));
  if (!pool || ours.every((guest) => guest.pool === pool)) return [];
  const message = `Some machines are not in the pool ${pool}, which applies to new machines only. Move them in Proxmox.`;
  return [warning(['proxmox', 'pool'], message)];
}

export function checkExistingMachines(
  spec: ClusterSpec,
  desiredMachines: DesiredMachine[],
  state: ClusterState,
): Problem[] {
  const touched = desiredMachines.flatMap((desired) => {
    return desired.existing && pendingUpdates(desired).length > 0 ? [desired.existing] : [];
  });
  const needed = touched.flatMap(({ ref, running }) => {
    return onGuest(ref.vmid, spec.proxmox.pool, [
      'VM.Config.Options',
      ...(running ? [] : ['VM.PowerMgmt']),
    ]);
  });
  needed.push(...toDeleteFiles(state.strayIsos.map((iso) => iso.volid)));
  return [
    ...touched.flatMap(checkUnlocked),
    ...checkPoolMembership(spec, state),
    ...checkPrivileges(needed, state.permissions),
  ];
}
