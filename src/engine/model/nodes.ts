/** How a node differs from the spec, and which changes it supports. */
import type { Lifecycle, DiskGrowth } from '../../distributions/lifecycle';
import type { MachineRecord } from '../../machines/record';
import { runsKubernetes } from '../../spec/defaults';
import type { ComparedMachine } from './machines';

/** A machine that is not in use can be changed without precautions. */
export function isInUse({ existing }: ComparedMachine): boolean {
  return existing.running && existing.record.stage !== 'created';
}

export function isJoinedNode({ existing: { record } }: ComparedMachine): boolean {
  return runsKubernetes(record.role) && record.stage !== 'created';
}

/** A node of a cluster that Slipway fully manages, or that this run takes over. */
export function isManagedNode(desired: ComparedMachine): boolean {
  return isJoinedNode(desired) && !desired.record.cluster.joins;
}

export function gainsAddress({ existing, record: wanted }: ComparedMachine): boolean {
  return existing.record.cluster.apiAddress !== wanted.cluster.apiAddress;
}

export function needsSettings(desired: ComparedMachine): boolean {
  const [has, wanted] = [desired.existing.record, desired.record];
  const isRenamed =
    has.role === 'control-plane' && has.cluster.apiHostname !== wanted.cluster.apiHostname;
  const isTakenOver = has.cluster.joins !== wanted.cluster.joins;
  return (
    isRenamed ||
    isTakenOver ||
    gainsAddress(desired) ||
    has.digests.distribution !== wanted.digests.distribution
  );
}

export function needsUpgrade({
  existing: { record: has },
  record: wanted,
}: ComparedMachine): boolean {
  return (
    has.cluster.version !== wanted.cluster.version || has.digests.image !== wanted.digests.image
  );
}

/** Proxmox grows a container's file system itself, and service machines run Debian. */
export function diskGrowthOf(
  { record }: ComparedMachine,
  { diskGrowth = 'online' }: Lifecycle,
): DiskGrowth {
  return runsKubernetes(record.role) ? diskGrowth : 'online';
}

export function mayGrowDisk(desired: ComparedMachine, lifecycle: Lifecycle): boolean {
  const { settings, ssh } = desired.existing.record;
  const growth = diskGrowthOf(desired, lifecycle);
  // A VM's file system is grown online over SSH.
  if (growth === 'online') return settings.type === 'lxc' || ssh !== undefined;
  return growth === 'atBoot';
}

/** A control plane may have left etcd with its Node, so it is replaced if possible. */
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

/** Also true after an unfinished earlier attempt. */
export function needsReconfiguring(desired: ComparedMachine, lifecycle: Lifecycle = {}): boolean {
  if (desired.existing.record.unfinished?.includes('settings')) return true;
  return (
    isManagedNode(desired) && lifecycle.reconfiguration !== undefined && needsSettings(desired)
  );
}
