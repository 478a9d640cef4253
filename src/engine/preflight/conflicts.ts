/** VMIDs and addresses that something else already has. */
import type { Guest } from '../../proxmox/cluster';
import type { ClusterSpec, Machine, Problem, SpecPath } from '../../spec/model';
import type { Room } from '../observe/room';
import { MAX_GUESTS_READ } from '../observe/survey';
import { unlistedVmids } from '../observe/vmids';
import { error, warning } from '../problems';

function namedVmids({ pools, proxmox }: ClusterSpec): number[] {
  const entries = pools.flatMap((pool) => pool.entries);
  return [proxmox.volumeVmid, ...entries.flatMap((entry) => entry.vmid ?? [])];
}

function checkVmid(spec: ClusterSpec, { entry }: Machine, room: Room, guests: Guest[]): Problem[] {
  if (entry.vmid === undefined || !room.vmids.taken.includes(entry.vmid)) return [];
  const guest = guests.find((candidate) => candidate.vmid === entry.vmid);
  const holder = guest
    ? `${guest.name ?? 'a guest'} on ${guest.host}`
    : 'a guest that this login cannot see';
  const message = `The VMID ${entry.vmid} belongs to ${holder}. Choose another, or leave \`vmid\` out.`;
  const reserved = [...namedVmids(spec), ...room.vmids.taken];
  const choices = unlistedVmids(guests, reserved, entry.vmid, 1).map(String);
  return [{ ...error([...entry.path, 'vmid'], message), choices }];
}

function checkAddress(
  address: string | undefined,
  user: string,
  path: SpecPath,
  room: Room,
): Problem[] {
  const holders = room.addressHolders.filter((holder) => holder.block === address);
  const active = holders.find((holder) => holder.isActive);
  const subject = `${address}, the address for ${user},`;
  if (active)
    return [error(path, `${subject} is in use by ${active.holder}. Choose other addresses.`)];
  return holders.map(({ holder }) => {
    return warning(path, `${subject} is also set on ${holder}. Keep that guest stopped.`);
  });
}

function checkMac({ name, mac, entry }: Machine, room: Room): Problem[] {
  return room.macHolders
    .filter((holder) => holder.mac === mac)
    .map(({ holder, isActive, copy }) => {
      const restored = copy ? ` If you restored ${name} as ${copy}, adopt it.` : '';
      const fact = `${mac}, the MAC address for ${name}, is on ${holder}.${restored}`;
      if (!isActive) return warning(entry.path, `${fact} Keep that guest stopped.`);
      return error(
        entry.path,
        `${fact} If that is ${name} and its notes were overwritten, restore them from a backup. Otherwise give one of the two another MAC.`,
      );
    });
}

export function checkConflicts(
  spec: ClusterSpec,
  newMachines: Machine[],
  room: Room,
  guests: Guest[],
): Problem[] {
  const problems = newMachines.flatMap((machine) => {
    const { entry } = machine;
    const path = entry.address ? [...entry.path, 'address'] : ['network', 'addresses'];
    return [
      ...checkVmid(spec, machine, room, guests),
      ...checkMac(machine, room),
      ...checkAddress(machine.address, machine.name, path, room),
    ];
  });
  problems.push(...checkAddress(spec.api.address, 'the API', ['api', 'address'], room));
  if (guests.length > MAX_GUESTS_READ) {
    const message = `With more than ${MAX_GUESTS_READ} guests, their settings are not searched for these addresses. Make sure that the addresses are free.`;
    problems.push(warning(['network', 'addresses'], message));
  }
  return problems;
}
