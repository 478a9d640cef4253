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
  /** A VM that is on, and so `running`, but that does nothing until it is resumed. */
  isPaused?: boolean;
  /** It is to be deleted, and recreated if the spec has it. */
  isReplaced: boolean;
  /** In a restore: it was a member, and its `record` and `running` are as after its reset. */
  rejoins?: boolean;
  /** Null when Kubernetes has no Node for it. Undefined when Kubernetes was not asked. */
  node?: KubernetesNode | null;
  /** Of the folders at which the spec would mount a new disk, those that have files. */
  usedFolders?: string[];
  /** Read where its record does not tell which first-boot settings were edited. */
  clues?: Clues;
  /** The spec's keys of the secrets that differ from those that it was given. */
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
/** A machine of the spec that exists, before the diff. */
export type ComparedMachine = DesiredMachineBase & { existing: ObservedMachine };
export type MatchedMachine = ComparedMachine & {
  /** All that differs between the spec and the machine. */
  changes: MachineChange[];
  /** What differs too, and is left to a run that is not limited to other machines. */
  deferred?: MachineChange[];
  placement?: undefined;
};

/** A machine of the spec, with the guest that it is or the place that it will get. */
export type DesiredMachine = NewMachine | MatchedMachine;

/** A machine of the cluster that a run leaves alone, and still counts on or serves. */
export interface UntouchedMachine extends Pick<
  MachineRecord,
  'name' | 'pool' | 'role' | 'address' | 'prefix' | 'mac'
> {
  /** It is stopped, or its host is offline. */
  isDown: boolean;
}

/** A machine on an offline host, as far as the rest of the cluster tells. */
export interface UnreachableMachine extends Omit<UntouchedMachine, 'isDown'> {
  requestedHost?: string;
  vmid?: number;
  host?: string;
}

/** What is known of the machines that cannot be read. */
export interface OutOfReach {
  unreachable?: UnreachableMachine[];
  lostHosts?: LostHosts;
}

/** All that the steps of one plan have in common. */
export interface ClusterScope {
  cluster: PlannedCluster;
  distribution: Distribution;
  desiredMachines: DesiredMachine[];
  /** The machines that the spec no longer has, and those that are replaced. */
  toRemove: ObservedMachine[];
  /** The control planes to remove that an earlier part of the same replacement took a backup for. */
  backedUpFor?: string[];
  untouched: UntouchedMachine[];
  /** The run is for some machines, and leaves what belongs to the whole cluster. */
  isLimited?: boolean;
  /**
   * The control plane that the others join through. It starts the cluster if none has.
   * With `join` it joins first instead, and is absent if the spec has only workers.
   */
  joinTarget?: DesiredMachine;
  /** With `join`, if a control plane of ours told. */
  foreign?: ForeignCluster;
  /** The storages that keep disks as files. */
  fileStorages: ReadonlySet<string>;
  /** Present when the cluster starts from a backup. */
  restore?: Restore;
}

export function stageOf(desired: DesiredMachine): MachineRecord['stage'] {
  return desired.existing?.record.stage ?? 'created';
}

/** The other machines to remove serve on until the machines that take over their work are there. */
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

/** Undefined for a machine that has yet to get one from DHCP. */
export function knownAddress(desired: DesiredMachine): string | undefined {
  return desired.existing?.record.address ?? desired.record.address;
}

export function hostOf(desired: DesiredMachine): string {
  return desired.existing ? desired.existing.ref.host : desired.placement.host.name;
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
  const size = { cpu, memoryMiB, diskGiB, storage };
  const origin = record.adopted && { isAdopted: true };
  return { name, pool, role, type, action, host, vmid, address, ...size, ...origin };
}

export function namesOfMachines({ desiredMachines, toRemove, untouched }: ClusterScope): string[] {
  const existing = desiredMachines.flatMap((desired) => desired.existing ?? []);
  const records = [...existing, ...toRemove].map(({ record }) => record);
  return [...records, ...untouched].map(({ name }) => name);
}

/** With `cni: none` a node may never be Ready, so there it is enough that its kubelet reports. */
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

/** The record of a machine that was given secrets which the user's computer keeps. */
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

/** Only a control plane of ours gives a login to a cluster that was made elsewhere. */
export function lacksLogin(scope: ClusterScope): boolean {
  return scope.cluster.spec.join !== undefined && !hasStarted(scope);
}

export function leftUntouched({ record, running }: ObservedMachine): UntouchedMachine {
  const { name, pool, role, address, prefix, mac } = record;
  return { name, pool, role, address, prefix, mac, isDown: !running };
}
