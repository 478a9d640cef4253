/** What the spec, or an edit in Proxmox, leaves to change on a machine that exists. */
import type { DiskGrowth, Lifecycle } from '../../distributions/lifecycle';
import type { Disruption, MachineRecord } from '../../machines/record';
import { differencesOf, rootDiskOf, type Difference } from '../../machines/settings/disk';
import { runsKubernetes } from '../../spec/defaults';
import { inRole, stageOf, type MatchedMachine, type ClusterScope } from '../model/machines';

export interface NodeUpdate {
  desired: MatchedMachine;
  /** What takes it out of service for a while, an unfinished earlier try included. */
  disruptions: Disruption[];
}

export interface Alterations extends NodeUpdate {
  /** Written at once. */
  settings: Difference[];
  /** Written once the machine is drained. */
  settingsForRestart: Difference[];
  growsDisk: boolean;
  /** Its file system fills the larger disk only at its next boot. */
  growsAtBoot: boolean;
  /** Its labels or taints. */
  labelsAndTaints: boolean;
  /** Its Node was deleted. A kubelet registers only when it starts. */
  rejoins: boolean;
}

/** A machine that serves nobody needs no care. */
export function isInUse({ existing }: MatchedMachine): boolean {
  return existing.running && existing.record.stage !== 'created';
}

/** A node of a cluster to whose API we have a login. */
export function isManagedNode({ existing: { record } }: MatchedMachine): boolean {
  return runsKubernetes(record.role) && record.stage !== 'created' && !record.cluster.joins;
}

export function gainsAddress({ existing, record: wanted }: MatchedMachine): boolean {
  return existing.record.cluster.apiAddress !== wanted.cluster.apiAddress;
}

export function needsSettings(desired: MatchedMachine): boolean {
  const [has, wanted] = [desired.existing.record, desired.record];
  const isRenamed =
    has.role === 'control-plane' && has.cluster.apiHostname !== wanted.cluster.apiHostname;
  return (
    isRenamed || gainsAddress(desired) || has.digests.distribution !== wanted.digests.distribution
  );
}

export function needsUpgrade({
  existing: { record: has },
  record: wanted,
}: MatchedMachine): boolean {
  return (
    has.cluster.version !== wanted.cluster.version || has.digests.image !== wanted.digests.image
  );
}

/** Proxmox grows a container's file system itself, and a service's machine is a Debian one. */
function diskGrowthOf(
  { record }: MatchedMachine,
  { diskGrowth = 'online' }: Lifecycle,
): DiskGrowth {
  return runsKubernetes(record.role) ? diskGrowth : 'online';
}

export function mayGrowDisk(desired: MatchedMachine, lifecycle: Lifecycle): boolean {
  const { settings, ssh } = desired.existing.record;
  const growth = diskGrowthOf(desired, lifecycle);
  // A VM's file system is grown online over SSH.
  if (growth === 'online') return settings.type === 'lxc' || ssh !== undefined;
  return growth === 'atBoot';
}

/** The record has the old size until the file system has grown too. */
function isDiskShort({ existing, record: wanted }: MatchedMachine): boolean {
  const { record, config } = existing;
  // Setting a machine up grows its disk to the size in its record.
  const actual = record.stage === 'created' ? undefined : rootDiskOf(config)?.sizeGiB;
  return Math.min(record.settings.diskGiB, actual ?? Infinity) < wanted.settings.diskGiB;
}

/** Only labels are compared with the Node: some taints are there to be taken off by a controller. */
function needsLabelsOrTaints({
  existing: { record, node },
  record: wanted,
  machine,
}: MatchedMachine): boolean {
  if (node === null || record.digests.node !== wanted.digests.node) return true;
  const labels = Object.entries(machine.entry.settings.labels);
  if (!node) return false;
  return node.owner === undefined || labels.some(([key, value]) => node.labels[key] !== value);
}

/** A control plane may have left etcd with its Node, so it is replaced wherever it can be. */
export function mayRegisterAgain(
  { role, peers = [] }: MachineRecord,
  lifecycle: Lifecycle = {},
): boolean {
  return (
    role === 'worker' ||
    peers.length <= 1 ||
    lifecycle.unsupportedChanges?.controlPlanes !== undefined
  );
}

export function alterationsOf(desired: MatchedMachine, lifecycle: Lifecycle = {}): Alterations {
  const { record, config, runningConfig = config, running, node } = desired.existing;
  // A clone has its template's settings until it is made ours.
  const differences = record.clone ? [] : differencesOf(config, desired.record);
  const waits = (difference: Difference): boolean => difference.needsRestart && isInUse(desired);
  // A pending change is in `config` already, and a pending change that is taken back needs no restart.
  const notInForce = record.clone ? [] : differencesOf(runningConfig, desired.record).filter(waits);
  const isNode = isManagedNode(desired);
  const growsDisk = isDiskShort(desired) && mayGrowDisk(desired, lifecycle);
  const growsAtBoot = growsDisk && diskGrowthOf(desired, lifecycle) === 'atBoot';
  const reconfigures = isNode && lifecycle.reconfiguration !== undefined && needsSettings(desired);

  const needs: Record<Disruption, boolean> = {
    upgrade: isNode && lifecycle.upgrades?.node !== undefined && needsUpgrade(desired),
    settings: reconfigures,
    reboot:
      notInForce.length > 0 ||
      growsAtBoot ||
      (reconfigures && !!lifecycle.reconfiguration?.needsReboot),
    cordon: false,
  };
  return {
    desired,
    settings: differences.filter((difference) => !waits(difference) || notInForce.length === 0),
    settingsForRestart: notInForce,
    growsDisk,
    growsAtBoot,
    labelsAndTaints: isNode && needsLabelsOrTaints(desired),
    rejoins: isNode && running && node === null && mayRegisterAgain(record, lifecycle),
    disruptions: (Object.keys(needs) as Disruption[]).filter(
      (disruption) => needs[disruption] || record.unfinished?.includes(disruption),
    ),
  };
}

export function changesSoftware({ disruptions }: Alterations): boolean {
  return disruptions.includes('upgrade') || disruptions.includes('settings');
}

export function alterationsIn({ desiredMachines, distribution }: ClusterScope): Alterations[] {
  return desiredMachines.flatMap((one) =>
    one.existing ? alterationsOf(one, distribution.lifecycle) : [],
  );
}

/** Control planes go first, and in each role a machine that an earlier run left half done. */
export function inRollingOrder<N extends NodeUpdate>(all: N[]): N[] {
  const roles = ['control-plane', 'worker'];
  const rank = ({ desired: { machine, existing } }: N): number => {
    const place = roles.includes(machine.role) ? roles.indexOf(machine.role) : roles.length;
    return place * 2 + Number(!existing.record.unfinished);
  };
  return all.filter(({ disruptions }) => disruptions.length > 0).sort((a, b) => rank(a) - rank(b));
}

/** The control plane that brings in a change which no other has yet. */
export function leaderAmong(scope: ClusterScope, all: Alterations[]): Alterations | undefined {
  const controlPlanes = inRollingOrder(all).filter(
    (one) => one.desired.machine.role === 'control-plane' && changesSoftware(one),
  );
  const joined = inRole(scope, 'control-plane').filter((one) => stageOf(one) !== 'created');
  const wasLed = scope.toRemove.some(({ record }) => {
    const isAhead = record.cluster.version === scope.cluster.version;
    return isAhead && record.role === 'control-plane' && record.unfinished?.includes('upgrade');
  });
  return controlPlanes.length === joined.length && !wasLed ? controlPlanes[0] : undefined;
}
