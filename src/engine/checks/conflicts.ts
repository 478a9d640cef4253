/** Checks for VMIDs and MAC addresses that are already in use. */
import type { Guest } from '../../proxmox/cluster';
import type { ClusterSpec, Machine, Problem } from '../../spec/model';
import type { PlacementFacts } from '../observe/placementFacts';
import { unlistedVmids } from '../observe/vmids';
import { problemsWith } from '../problems';

const { error, warning } = problemsWith({ code: 'conflict' });

function namedVmids({ pools, proxmox }: ClusterSpec): number[] {
  const entries = pools.flatMap((pool) => pool.entries);
  return [proxmox.volumeVmid, ...entries.flatMap((entry) => entry.vmid ?? [])];
}

function checkVmid(
  spec: ClusterSpec,
  { entry }: Machine,
  placementFacts: PlacementFacts,
  guests: Guest[],
): Problem[] {
  if (entry.vmid === undefined || !placementFacts.vmids.taken.includes(entry.vmid)) return [];
  const guest = guests.find((candidate) => candidate.vmid === entry.vmid);
  const holder = guest
    ? `${guest.name ?? 'a guest'} on ${guest.host}`
    : 'a guest that the Proxmox user or token cannot see';
  const message = `The VMID ${entry.vmid} belongs to ${holder}. Choose a different VMID, or remove \`vmid\`.`;
  const reserved = [...namedVmids(spec), ...placementFacts.vmids.taken];
  const choices = unlistedVmids(guests, reserved, entry.vmid, 1).map(String);
  return [{ ...error([...entry.path, 'vmid'], message), choices }];
}

function checkMac({ name, mac, entry }: Machine, placementFacts: PlacementFacts): Problem[] {
  return placementFacts.macHolders
    .filter((holder) => holder.mac === mac)
    .map(({ holder, isActive, copy }) => {
      const restored = copy ? ` If you restored ${name} as guest ${copy}, adopt that guest.` : '';
      const fact = `${mac}, the MAC address for ${name}, is already set on ${holder}.${restored}`;
      if (!isActive) return warning(entry.path, `${fact} Keep that guest stopped.`);
      return error(
        entry.path,
        `${fact} If that guest is ${name} and its notes were overwritten, restore the notes from a backup. Otherwise, give the guest or the machine a different MAC address.`,
      );
    });
}

export function checkConflicts(
  spec: ClusterSpec,
  newMachines: Machine[],
  placementFacts: PlacementFacts,
  guests: Guest[],
): Problem[] {
  return newMachines.flatMap((machine) => [
    ...checkVmid(spec, machine, placementFacts, guests),
    ...checkMac(machine, placementFacts),
  ]);
}
