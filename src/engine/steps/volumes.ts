import { findVolume, requestSize } from '../../kubernetes/volumes';
import type { ProxmoxClient } from '../../proxmox/client';
import { apiPath } from '../../proxmox/request';
import { hasVolume } from '../../proxmox/storage';
import { runWrite } from '../../proxmox/write';
import { formatVolumeSize, sizeParts } from '../../support/volumeSizes';
import type { PlannedVolume, StoragePlan } from '../diff/volumes';
import type { ClusterScope } from '../model/machines';
import { combine, type Step, type Work } from '../model/plan';
import type { FoundDisk } from '../observe/volumeDisks';
import { accessWork } from './csiAccess';
import { LOGINS_STEP } from './stepOf';

function allocation({ cluster }: ClusterScope, { disk }: PlannedVolume): Work {
  const step: Step = {
    key: { kind: 'allocate-volume', target: disk.name },
    title: `Create the disk for ${disk.name}`,
    after: [LOGINS_STEP],
    run: ({ session }, { signal }) =>
      allocateDisk(session.client, disk, cluster.spec.proxmox.volumeVmid, signal),
  };
  const summary = `${formatVolumeSize(disk.sizeGiB)} as ${disk.volid}${disk.host ? ` on ${disk.host}` : ''}, which is kept if the cluster is destroyed`;
  return { changes: [{ action: 'create', target: `volume/${disk.name}`, summary }], steps: [step] };
}

/** Proxmox grows only attached disks, so this asks the CSI plugin by resizing the claim. */
function growth(scope: ClusterScope, { disk, wantedGiB }: PlannedVolume): Work {
  const step: Step = {
    key: { kind: 'grow-volume', target: disk.name },
    title: `Grow the volume ${disk.name}`,
    after: [{ kind: 'addon', target: 'csi-volumes' }],
    async run(context, activity) {
      const api = await context.api(scope, activity);
      const claim = (await findVolume(api, disk.name, activity.signal))?.claim;
      if (claim) await requestSize(api, claim, wantedGiB, activity.signal);
      else
        activity.warn(
          `No PersistentVolumeClaim is bound to ${disk.name}, so the volume cannot grow yet. Apply again once a claim is bound.`,
        );
    },
  };
  const from = disk.sizeGiB < 1 ? formatVolumeSize(disk.sizeGiB) : disk.sizeGiB;
  const summary = `From ${from} to ${formatVolumeSize(wantedGiB)}, through its PersistentVolumeClaim. The volume grows while a pod uses it`;
  return { changes: [{ action: 'update', target: `volume/${disk.name}`, summary }], steps: [step] };
}

export function storageWork(scope: ClusterScope, { volumes, access }: StoragePlan): Work {
  return combine([
    ...(access ? [accessWork(scope, access)] : []),
    ...volumes.filter(({ exists }) => !exists).map((volume) => allocation(scope, volume)),
    ...volumes
      .filter(({ disk, wantedGiB }) => wantedGiB > disk.sizeGiB)
      .map((volume) => growth(scope, volume)),
  ]);
}

export async function allocateDisk(
  client: ProxmoxClient,
  disk: FoundDisk,
  vmid: number,
  signal: AbortSignal | undefined,
): Promise<void> {
  const { seenOn, storage, volid, sizeGiB } = disk;
  const exists = (): Promise<boolean> => hasVolume(client, seenOn, volid, signal);
  if (await exists()) return;
  const size = sizeParts(sizeGiB).join('');
  const params = { vmid, filename: volid.split(/[:/]/).at(-1), size, format: 'raw' };
  const send = async (): Promise<void> => {
    // The reply is the volume's ID, not a task to wait for.
    await client.post(apiPath`/nodes/${seenOn}/storage/${storage}/content`, params, signal);
  };
  await runWrite(client, { send, tookEffect: exists }, { signal });
}
