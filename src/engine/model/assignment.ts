/** Which machine of the spec is which guest. */
import type { Replacement } from '../../machines/record';
import { assignMachines, type AssignedMachine } from '../../spec/assign';
import type { ClusterSpec, Machine } from '../../spec/model';
import { isJoinedControlPlane } from './controlPlane';
import type { ObservedMachine } from './machines';

export function isInitialized(machines: ObservedMachine[]): boolean {
  return machines.some(isJoinedControlPlane);
}

/** A bootstrap machine belongs to a cluster only until its control planes run by themselves. */
function withoutSpentBootstrap(spec: ClusterSpec, machines: ObservedMachine[]): ClusterSpec {
  const isLeft = machines.some(({ record }) => record.role === 'bootstrap');
  if (isLeft || !isInitialized(machines)) return spec;
  return { ...spec, pools: spec.pools.filter(({ role }) => role !== 'bootstrap') };
}

export function replacementsIn(machines: readonly ObservedMachine[]): Replacement[] {
  const all = machines.flatMap(({ record }) => record.replacing ?? []);
  return [...new Map(all.map((replacement) => [replacement.name, replacement])).values()];
}

export function assignTo(
  spec: ClusterSpec,
  machines: ObservedMachine[],
): ReturnType<typeof assignMachines> {
  const existing = machines.map(({ record, ref }) => {
    // With DHCP, a machine is known by the address that was to be reserved, whichever it got.
    const { address, prefix } = record.dhcp ?? record;
    return { ...record, address, prefix, host: record.clone?.host ?? ref.host };
  });
  // A machine that was deleted for its successor still holds its name and its address.
  const awaited = replacementsIn(machines).filter(({ name }) => {
    return !existing.some((machine) => machine.name === name);
  });
  return assignMachines(withoutSpentBootstrap(spec, machines), [...existing, ...awaited]);
}

/** The machines that the spec no longer has, and those that are replaced. */
export function machinesToDelete(
  spec: ClusterSpec,
  machines: ObservedMachine[],
): ObservedMachine[] {
  const surplus = assignTo(spec, machines).surplus.map(({ name }) => name);
  return machines
    .filter(({ record, isReplaced }) => isReplaced || surplus.includes(record.name))
    .map((machine) => ({ ...machine, isReplaced: !surplus.includes(machine.record.name) }));
}

export interface MachineMatch {
  machine: Machine;
  existing?: ObservedMachine;
}

/** A machine that is replaced hands its name, address, MAC and VMID on to a new one. */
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

/** Undefined when it waits on DHCP. */
export function plannedApiAddress({ api }: ClusterSpec, machines: Machine[]): string | undefined {
  return api.address ?? machines.find(({ role }) => role === 'control-plane')?.address;
}
