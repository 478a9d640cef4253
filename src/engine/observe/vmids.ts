import type { ProxmoxClient } from '../../proxmox/client';
import { isVmidFree, nextVmid, type Guest } from '../../proxmox/cluster';
import type { Permissions } from '../../proxmox/permissions';
import type { ClusterSpec, Machine } from '../../spec/model';

export interface Vmids {
  /** One VMID for each new machine that has no `vmid` in the spec, in order. */
  free: number[];
  /** The VMIDs that the spec sets for new machines, but that are already in use. */
  taken: number[];
}

/** VMIDs from `first` on that are free as far as the list of guests shows. */
export function unlistedVmids(
  guests: Guest[],
  reserved: number[],
  first: number,
  count: number,
): number[] {
  const taken = new Set([...reserved, ...guests.map((guest) => guest.vmid)]);
  const vmids: number[] = [];
  for (let vmid = first; vmids.length < count; vmid++) {
    if (!taken.has(vmid)) vmids.push(vmid);
  }
  return vmids;
}

/** Asks Proxmox about each candidate, to account for guests created since the plan. */
export async function findFreeVmid(
  client: ProxmoxClient,
  spec: ClusterSpec,
  isReserved: (vmid: number) => boolean,
  signal: AbortSignal | undefined,
): Promise<number> {
  for (let vmid = spec.proxmox.firstVmid ?? (await nextVmid(client, signal)); ; vmid++) {
    if (vmid === spec.proxmox.volumeVmid || isReserved(vmid)) continue;
    // Another step may have reserved the VMID during the request.
    if ((await isVmidFree(client, vmid, signal)) && !isReserved(vmid)) return vmid;
  }
}

export async function findVmids(
  client: ProxmoxClient,
  spec: ClusterSpec,
  newMachines: Machine[],
  seen: { guests: Guest[]; permissions: Permissions },
  signal: AbortSignal | undefined,
): Promise<Vmids> {
  const listed = new Set(seen.guests.map((guest) => guest.vmid));
  const seesAll = seen.permissions.has('VM.Audit', '/vms');
  const isFree = async (vmid: number): Promise<boolean> =>
    !listed.has(vmid) && (seesAll || (await isVmidFree(client, vmid, signal)));

  const named = newMachines.flatMap((machine) => machine.entry.vmid ?? []);
  const taken: number[] = [];
  for (const vmid of named) {
    if (!(await isFree(vmid))) taken.push(vmid);
  }

  const reserved = new Set([...named, spec.proxmox.volumeVmid]);
  const free: number[] = [];
  const first = spec.proxmox.firstVmid ?? (await nextVmid(client, signal));
  for (let vmid = first; free.length < newMachines.length - named.length; vmid++) {
    if (!reserved.has(vmid) && (await isFree(vmid))) free.push(vmid);
  }
  return { free, taken };
}
