/** Checks again, just before a deletion, for data that the plan did not list. */
import type { KubernetesApi } from '../../kubernetes/api';
import { listLocalVolumes } from '../../kubernetes/localVolumes';
import type { GuestHardware } from '../../machines/hardware';
import type { OwnedState } from '../../machines/owned';
import type { ProxmoxClient } from '../../proxmox/client';
import { getRunningConfig } from '../../proxmox/guestState';
import type { ClusterSpec } from '../../spec/model';
import type { Activity } from '../../support/activity';
import {
  DataLossError,
  diskLoss,
  hardwareOfMachine,
  listDataLoss,
  volumeLosses,
} from '../diff/dataLoss';
import type { DataLoss } from '../model/plan';
import { readDiskOwners } from '../observe/deletions';
import { askApi } from './cordon';

/** The user consented only to the data that the plan listed, not to data that appeared since. */
export function refuseUnplanned(
  { record }: OwnedState,
  found: DataLoss[],
  planned: DataLoss[],
): void {
  const unplanned = found.filter(({ name }) => !planned.some((loss) => loss.name === name));
  if (unplanned.length === 0) return;
  throw new DataLossError(
    `${record.name} was not deleted, because it has data that the plan did not list.`,
    {
      evidence: listDataLoss(unplanned),
      hint: 'Run the same command again to get a plan that lists this data.',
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
