import type { Distribution, PlannedCluster } from '../../distributions/distribution';
import type { MachineRecord } from '../../machines/record';
import type { GuestSystem } from '../../machines/system';
import type { Machine, Role } from '../../spec/model';
import type { ObservedMachine } from '../observe/survey';
import type { Placement } from './placement';
import type { PlannedMachine } from './types';

interface MemberBase {
  machine: Machine;
  system: GuestSystem;
  /** The record that the spec asks for. */
  record: MachineRecord;
}

export type NewMember = MemberBase & { placement: Placement; existing?: undefined };
export type ExistingMember = MemberBase & { existing: ObservedMachine; placement?: undefined };

/** A machine of the spec, with the guest that it is or the place that it will get. */
export type Member = NewMember | ExistingMember;

/** All that the steps of one plan have in common. */
export interface Blueprint {
  cluster: PlannedCluster;
  distribution: Distribution;
  members: Member[];
  /** The machines that the spec no longer has, and those that are replaced. */
  leavers: ObservedMachine[];
  /**
   * The control plane that the others join through. It starts the cluster if none has.
   * Absent when the machines join a cluster that was made elsewhere.
   */
  seed?: Member;
  /** The storages that keep disks as files. */
  fileStorages: ReadonlySet<string>;
}

export function stageOf(member: Member): MachineRecord['stage'] {
  return member.existing?.record.stage ?? 'created';
}

/** The other leavers serve on until the machines that take over their work are there. */
export function leavesEarly({ isReplaced, running, record }: ObservedMachine): boolean {
  return isReplaced || !running || record.leaving === true;
}

export function joinsAtBoot({ system }: Member): boolean {
  return system.type === 'vm' && system.joinsAtBoot === true;
}

export function holdsSecrets({ system }: Member): boolean {
  return system.type === 'vm' && system.holdsSecrets === true;
}

export function inRole<M extends { machine: Machine }>(
  { members }: { members: M[] },
  role: Role,
): M[] {
  return members.filter((member) => member.machine.role === role);
}

/** Undefined for a machine that has yet to get one from DHCP. */
export function knownAddress(member: Member): string | undefined {
  return member.existing?.record.address ?? member.record.address;
}

export function hostOf(member: Member): string {
  return member.existing ? member.existing.ref.host : member.placement.host.name;
}

/** "VM 120" or "container 120". */
export function guestLabel({ settings, vmid }: MachineRecord): string {
  return `${settings.type === 'vm' ? 'VM' : 'Container'} ${vmid}`;
}

export function plannedMachine(
  record: MachineRecord,
  host: string,
  action: PlannedMachine['action'],
): PlannedMachine {
  const { name, pool, role, vmid, address } = record;
  const { type, cpu, memoryMiB, diskGiB, storage } = record.settings;
  return { name, pool, role, type, action, host, vmid, address, cpu, memoryMiB, diskGiB, storage };
}
