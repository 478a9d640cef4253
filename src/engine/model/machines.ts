import type { Distribution, PlannedCluster } from '../../distributions/distribution';
import type { KubernetesNode } from '../../kubernetes/nodes';
import type { Clues } from '../../machines/givenSettings';
import type { OwnedState } from '../../machines/owned';
import type { LostHosts, MachineRecord } from '../../machines/record';
import type { GuestSystem } from '../../machines/system';
import type { Machine, Role } from '../../spec/model';
import type { CurrentSettings, MachineChange } from './changes';
import type { ForeignCluster } from './foreign';
import type { Placement } from './placement';
import type { PlannedMachine } from './plan';
import type { Restore } from './restore';

export interface ObservedMachine extends OwnedState {
  running: boolean;
  /** A paused VM also has `running` set, but does nothing until it is resumed. */
  isPaused?: boolean;
  /** The machine will be deleted, and recreated if the spec still has it. */
  isReplaced: boolean;
  /** In a restore: the node was a member. `record` and `running` show its state after the reset. */
  rejoins?: boolean;
  /** Null if Kubernetes has no Node for the machine. Undefined if Kubernetes was not queried. */
  node?: KubernetesNode | null;
  /** The mount points of the spec's new disks that already contain files. */
  usedFolders?: string[];
  /** Read only if the record does not show which first-boot settings were edited. */
  clues?: Clues;
  /** The spec keys of the secrets that have changed since the machine got them. */
  changedSecrets?: string[];
  /** Read only from a machine that the plan changes. */
  current?: CurrentSettings;
}

interface DesiredMachineBase {
  machine: Machine;
  system: GuestSystem;
  /** The record that the spec asks for. */
  record: MachineRecord;
}

export type NewMachine = DesiredMachineBase & { placement: Placement; existing?: undefined };
/** An existing machine of the spec, before the diff. */
export type ComparedMachine = DesiredMachineBase & { existing: ObservedMachine };
export type MatchedMachine = ComparedMachine & {
  /** Every difference between the spec and the machine. */
  changes: MachineChange[];
  /** Further differences that this run skips, because it is limited to other machines. */
  deferred?: MachineChange[];
  placement?: undefined;
};

/** A machine of the spec, with its existing guest or its planned placement. */
export type DesiredMachine = NewMachine | MatchedMachine;

/** A machine of the cluster that a run does not change, but still relies on or serves. */
export interface UntouchedMachine extends Pick<
  MachineRecord,
  'name' | 'pool' | 'role' | 'address' | 'prefix' | 'mac'
> {
  /** It is stopped, or its host is offline. */
  isDown: boolean;
}

/** A machine on an offline host, as far as the rest of the cluster can identify it. */
export interface UnreachableMachine extends Omit<UntouchedMachine, 'isDown'> {
  requestedHost?: string;
  vmid?: number;
  host?: string;
}

/** What is known about the machines that cannot be read. */
export interface OutOfReach {
  unreachable?: UnreachableMachine[];
  lostHosts?: LostHosts;
}

/** The data that all steps of one plan share. */
export interface ClusterScope {
  cluster: PlannedCluster;
  distribution: Distribution;
  desiredMachines: DesiredMachine[];
  /** The machines that were removed from the spec, and those that are being replaced. */
  toRemove: ObservedMachine[];
  /** The departing control planes that an earlier batch's backup already covers. */
  backedUpFor?: string[];
  untouched: UntouchedMachine[];
  /** The run is limited to some machines, and skips cluster-wide changes. */
  isLimited?: boolean;
  /**
   * The control plane that the others join through. It starts the cluster if none has.
   * With `join` it joins first instead, and is absent if the spec has only workers.
   */
  joinTarget?: DesiredMachine;
  /** Set with `join`, if one of Slipway's control planes reported it. */
  foreign?: ForeignCluster;
  /** The storages that keep disks as files. */
  fileStorages: ReadonlySet<string>;
  /** Present when the cluster starts from a backup. */
  restore?: Restore;
}

export function stageOf(desired: DesiredMachine): MachineRecord['stage'] {
  return desired.existing?.record.stage ?? 'created';
}

/** Other machines to remove stay in service until the machines that take over their work are up. */
export function leavesEarly({ isReplaced, running, record }: ObservedMachine): boolean {
  return isReplaced || !running || record.leaving === true;
}

export function joinsAtBoot({ system }: DesiredMachine): boolean {
  return system.type === 'vm' && system.joinsAtBoot === true;
}

export function holdsSecrets({ system }: DesiredMachine): boolean {
  return system.type === 'vm' && system.holdsSecrets === true;
}

export function inRole<M extends { machine: Machine }>(
  { desiredMachines }: { desiredMachines: M[] },
  role: Role,
): M[] {
  return desiredMachines.filter((desired) => desired.machine.role === role);
}

/** Undefined for a machine that has no address from DHCP yet. */
export function knownAddress(desired: DesiredMachine): string | undefined {
  return desired.existing?.record.address ?? desired.record.address;
}

export function hostOf(desired: DesiredMachine): string {
  return desired.existing ? desired.existing.ref.host : desired.placement.host.name;
}

/** "VM 120" or "Container 120". */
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
  const size = { cpu, memoryMiB, diskGiB, storage };
  const origin = record.adopted && { isAdopted: true };
  return { name, pool, role, type, action, host, vmid, address, ...size, ...origin };
}

export function namesOfMachines({ desiredMachines, toRemove, untouched }: ClusterScope): string[] {
  const existing = desiredMachines.flatMap((desired) => desired.existing ?? []);
  const records = [...existing, ...toRemove].map(({ record }) => record);
  return [...records, ...untouched].map(({ name }) => name);
}

/** With `cni: none` a node may never be Ready, so it is enough that its kubelet reports. */
export function faultOfNode(
  { cluster }: ClusterScope,
  name: string,
  node: KubernetesNode | undefined,
): string | undefined {
  const isWell = cluster.spec.network.cni === 'none' ? node?.isAlive : node?.ready;
  if (isWell) return undefined;
  return `${name} is ${node ? `not Ready: ${node.condition}` : 'not a node of the cluster'}`;
}

export function matchedIn({
  desiredMachines,
}: Pick<ClusterScope, 'desiredMachines'>): MatchedMachine[] {
  return desiredMachines.flatMap((desired) => (desired.existing ? desired : []));
}

/** The record of a machine that got secrets which are stored on the user's computer. */
export function recordWithSecrets(machines: ObservedMachine[]): MachineRecord | undefined {
  return machines.find(({ record }) => record.secretsId)?.record;
}

/** Without a CNI no node is Ready, and installing one is left to the user. */
export function awaitedNodeState({ cni }: { cni?: string }): 'registered' | 'Ready' {
  return cni === 'none' ? 'registered' : 'Ready';
}

/** Whether a control plane has started the cluster. */
export function hasStarted({ joinTarget }: ClusterScope): boolean {
  return joinTarget !== undefined && stageOf(joinTarget) !== 'created';
}

/** With `join`, Slipway gets API credentials only from a control plane that it created. */
export function lacksLogin(scope: ClusterScope): boolean {
  return scope.cluster.spec.join !== undefined && !hasStarted(scope);
}

export function leftUntouched({ record, running }: ObservedMachine): UntouchedMachine {
  const { name, pool, role, address, prefix, mac } = record;
  return { name, pool, role, address, prefix, mac, isDown: !running };
}
