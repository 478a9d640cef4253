/** Deleting data that Slipway did not put on a machine needs separate consent. */
import type { LocalVolume } from '../../kubernetes/localVolumes';
import type { Drive } from '../../machines/drives';
import { hardwareOfGuest, type DiskOwners, type GuestHardware } from '../../machines/hardware';
import type { OwnedState } from '../../machines/owned';
import type { ClusterSpec } from '../../spec/model';
import { SlipwayError } from '../../support/errors';
import { formatBytes, GIB } from '../../support/format';
import type { DataLoss } from '../model/plan';
import type { DeletionFacts } from '../observe/deletions';

/** The plan deletes the user's data, and the user has not agreed to that. */
export class DataLossError extends SlipwayError {
  static override readonly code = 'data-loss';
}

export function hardwareOfMachine(
  spec: ClusterSpec,
  machine: OwnedState,
  owners: DiskOwners = new Map(),
): GuestHardware {
  const entries = spec.pools.find(({ name }) => name === machine.record.pool)?.entries ?? [];
  const specified = entries.map(({ settings }) => settings);
  const hardware = hardwareOfGuest(machine, specified, owners);
  // An adopted container is given back with all its disks.
  return machine.record.adopted ? { ...hardware, addedDisks: [] } : hardware;
}

export function describeDisk({ slot, volid, sizeGiB }: Drive): string {
  // Proxmox does not record the size of a detached disk.
  return `${volid} (${slot}${sizeGiB > 0 ? `, ${formatBytes(sizeGiB * GIB)}` : ''})`;
}

export function diskLoss({ record }: OwnedState, disk: Drive): DataLoss {
  const summary = `The disk ${describeDisk(disk)}, which was added or changed in Proxmox`;
  return { machine: record.name, kind: 'disk', name: disk.volid, summary };
}

export function volumeLosses({ record }: OwnedState, volumes: LocalVolume[] = []): DataLoss[] {
  if (record.adopted) return [];
  return volumes
    .filter(({ nodes }) => nodes.includes(record.name))
    .map(({ name, claim, size }) => {
      const summary = `The local volume of the claim ${claim}${size ? ` (${size})` : ''}`;
      return { machine: record.name, kind: 'volume', name, summary };
    });
}

export function dataLostWith(
  spec: ClusterSpec,
  machine: OwnedState,
  facts: DeletionFacts | undefined,
): DataLoss[] {
  const { addedDisks } = hardwareOfMachine(spec, machine, facts?.diskOwners);
  const { name, localVolumes = [] } = machine.record;
  const remembered = localVolumes.map((volume) => ({ ...volume, nodes: [name] }));
  return [
    ...addedDisks.map((disk) => diskLoss(machine, disk)),
    ...volumeLosses(machine, facts?.localVolumes ?? remembered),
  ];
}

export function listDataLoss(losses: DataLoss[]): string {
  return losses.map(({ machine, summary }) => `${machine}: ${summary}`).join('\n');
}
