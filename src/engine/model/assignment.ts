/** Matches the machines in the spec with the guests in Proxmox. */
import type { Replacement } from '../../machines/record';
import { assignMachines, type AssignedMachine, type Assignment } from '../../spec/assign';
import type { ClusterSpec, Machine } from '../../spec/model';
import { isJoinedControlPlane } from './controlPlane';
import { lostHostsIn, lostMachinesOf } from './lostHosts';
import type { ObservedMachine, OutOfReach } from './machines';

export function isInitialized(machines: ObservedMachine[]): boolean {
  return machines.some(isJoinedControlPlane);
}

/** A bootstrap machine belongs to a cluster only until the control planes run without it. */
function withoutSpentBootstrap(spec: ClusterSpec, machines: ObservedMachine[]): ClusterSpec {
  const isLeft = machines.some(({ record }) => record.role === 'bootstrap');
  if (isLeft || !isInitialized(machines)) return spec;
  return { ...spec, pools: spec.pools.filter(({ role }) => role !== 'bootstrap') };
}

export function replacementsIn(machines: readonly ObservedMachine[]): Replacement[] {
  const all = machines.flatMap(({ record }) => record.replacing ?? []);
  return [...new Map(all.map((replacement) => [replacement.name, replacement])).values()];
}

/** Like `assignTo`, but includes the entries of the unreachable machines. */
export function assignWith(
  spec: ClusterSpec,
  machines: ObservedMachine[],
  outOfReach: OutOfReach,
): Assignment {
  const { unreachable = [], lostHosts = lostHostsIn(machines.map(({ record }) => record)) } =
    outOfReach;
  const existing = machines.map(({ record, ref }) => {
    // With DHCP, a machine is identified by its intended reservation, not by the lease that it got.
    const { address, prefix } = record.dhcp ?? record;
    // A drain must not tie a machine to the entry of the host that it was moved to.
    const home = record.requestedHost ? undefined : record.maintenance?.host;
    return { ...record, address, prefix, host: record.clone?.host ?? home ?? ref.host };
  });
  // A machine that was deleted to be replaced still reserves its name and address.
  const lost = lostMachinesOf(lostHosts);
  const awaited = replacementsIn(machines).filter(({ name }) => {
    return ![...existing, ...lost].some((machine) => machine.name === name);
  });
  const unread = unreachable
    .filter(({ name }) => !awaited.some((machine) => machine.name === name))
    .map((machine) => ({ ...machine, vmid: machine.vmid ?? 0, isUnread: true }));
  const known = [...existing, ...awaited, ...unread];
  return assignMachines(withoutSpentBootstrap(spec, machines), known, lost);
}

/** The machines of the spec that a run can reach or create. */
export function assignTo(
  spec: ClusterSpec,
  machines: ObservedMachine[],
  outOfReach: OutOfReach = {},
): Assignment {
  const assignment = assignWith(spec, machines, outOfReach);
  const unreachable = new Set(outOfReach.unreachable?.map(({ name }) => name));
  const isInReach = ({ name }: { name: string }): boolean => !unreachable.has(name);
  return {
    ...assignment,
    machines: assignment.machines.filter(isInReach),
    surplus: assignment.surplus.filter(isInReach),
  };
}

/** The machines that were removed from the spec, and those that are being replaced. */
export function machinesToDelete(
  spec: ClusterSpec,
  machines: ObservedMachine[],
  outOfReach?: OutOfReach,
): ObservedMachine[] {
  const surplus = assignTo(spec, machines, outOfReach).surplus.map(({ name }) => name);
  return machines
    .filter(({ record, isReplaced }) => isReplaced || surplus.includes(record.name))
    .map((machine) => ({ ...machine, isReplaced: !surplus.includes(machine.record.name) }));
}

export interface MachineMatch {
  machine: Machine;
  existing?: ObservedMachine;
}

/** A replacement inherits the name, address, MAC and VMID of the machine that it replaces. */
export function matchMachines(
  assigned: AssignedMachine[],
  observed: ObservedMachine[],
  guests: { vmid: number }[] = [],
): MachineMatch[] {
  const byName = new Map(observed.map((machine) => [machine.record.name, machine]));
  const freed = replacementsIn(observed).filter(({ vmid }) => {
    return !guests.some((guest) => guest.vmid === vmid);
  });
  return assigned.map((machine) => {
    const existing = byName.get(machine.existingName ?? '');
    if (existing && !existing.isReplaced) return { machine, existing };
    const predecessor = existing?.ref ?? freed.find(({ name }) => name === machine.existingName);
    if (!predecessor) return { machine };
    const vmid = machine.entry.vmid ?? predecessor.vmid;
    return { machine: { ...machine, entry: { ...machine.entry, vmid } } };
  });
}

/** Undefined if the address will come from DHCP. */
export function plannedApiAddress({ api }: ClusterSpec, machines: Machine[]): string | undefined {
  return api.address ?? machines.find(({ role }) => role === 'control-plane')?.address;
}
