/** Data that Slipway did not put on a machine is deleted only with a consent of its own. */
import type { KubernetesApi } from '../../kubernetes/api';
import { listLocalVolumes, type LocalVolume } from '../../kubernetes/localVolumes';
import type { Drive } from '../../machines/drives';
import { hardwareOfGuest, type DiskOwners, type GuestHardware } from '../../machines/hardware';
import type { OwnedState } from '../../machines/owned';
import type { ProxmoxClient } from '../../proxmox/client';
import { getRunningConfig } from '../../proxmox/guestState';
import type { ClusterSpec } from '../../spec/model';
import type { Activity } from '../../support/activity';
import { SlipwayError } from '../../support/errors';
import { formatBytes, GIB } from '../../support/format';
import { askApi } from '../steps/cordon';
import { readDiskOwners, type DeletionFacts } from '../observe/deletions';
import { askKubernetes, hasApi } from '../observe/kubernetes';
import type { ObservedMachine } from '../observe/discovery';
import type { DataLoss, Step } from '../model/plan';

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
  return hardwareOfGuest(machine, specified, owners);
}

export function describeDisk({ slot, volid, sizeGiB }: Drive): string {
  // Proxmox keeps no size for a disk that was detached.
  return `${volid} (${slot}${sizeGiB > 0 ? `, ${formatBytes(sizeGiB * GIB)}` : ''})`;
}

function diskLoss({ record }: OwnedState, disk: Drive): DataLoss {
  const summary = `The disk ${describeDisk(disk)}, which was added or changed in Proxmox`;
  return { machine: record.name, kind: 'disk', name: disk.volid, summary };
}

function volumeLosses({ record }: OwnedState, volumes: LocalVolume[] = []): DataLoss[] {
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

/** Consent covers what the plan named, and nothing that has appeared since. */
function refuseUnplanned({ record }: OwnedState, found: DataLoss[], planned: DataLoss[]): void {
  const unplanned = found.filter(({ name }) => !planned.some((loss) => loss.name === name));
  if (unplanned.length === 0) return;
  throw new DataLossError(
    `${record.name} was not deleted, since it has data that the plan did not name.`,
    {
      evidence: listDataLoss(unplanned),
      hint: 'Run the same command again for a plan that names it.',
    },
  );
}

/** Returns the machine's hardware as it is now. */
export async function recheckDisks(
  client: ProxmoxClient,
  { spec, planned }: { spec: ClusterSpec; planned: DataLoss[] },
  owned: OwnedState,
  { signal }: Activity,
): Promise<GuestHardware> {
  const current = { ...owned, runningConfig: await getRunningConfig(client, owned.ref, signal) };
  const hardware = hardwareOfMachine(
    spec,
    current,
    await readDiskOwners(client, [current], signal),
  );
  const found = hardware.addedDisks.map((disk) => diskLoss(current, disk));
  refuseUnplanned(current, found, planned);
  return hardware;
}

export async function recheckVolumes(
  api: KubernetesApi,
  machine: OwnedState,
  planned: DataLoss[],
  activity: Activity,
): Promise<void> {
  const volumes = await askApi('list the persistent volumes', activity, () =>
    listLocalVolumes(api, activity.signal),
  );
  refuseUnplanned(machine, volumeLosses(machine, volumes), planned);
}

/** Comes before a whole cluster is deleted. One that no longer answers is as the plan saw it. */
export function recheckVolumesSteps(machines: ObservedMachine[], planned: DataLoss[]): Step[] {
  if (!hasApi(machines)) return [];
  const run: Step['run'] = async ({ session }, activity) => {
    const { value: volumes } = await askKubernetes(session, machines, activity, (api) =>
      listLocalVolumes(api, activity.signal),
    );
    for (const machine of machines)
      refuseUnplanned(machine, volumeLosses(machine, volumes), planned);
  };
  return [{ key: { kind: 'local-volumes' }, title: 'Look for new local volumes', run }];
}
