/** A volume's disk belongs to an unused VMID, so deleting a VM never deletes the disk. */
import type { VolumeDisk } from '../../addons/csi/objects';
import type { ProxmoxClient } from '../../proxmox/client';
import type { Resources, Storage } from '../../proxmox/cluster';
import type { ClusterSpec } from '../../spec/model';
import { volumeGiB } from '../../support/volumeSizes';
import { listFiles, holdsFiles, type UnlistedStorage } from './files';

export interface FoundDisk extends VolumeDisk {
  /** A host through which its storage can be reached. */
  seenOn: string;
}

/**
 * Names cannot contain an underscore, so it separates the volumes of clusters "a" and "a-b". The
 * suffix matters too: the plugin finds attached disks by substring, so "data" would match "data2".
 */
function diskName(vmid: number, cluster: string, volume: string): string {
  return `vm-${vmid}-${cluster}_pv-${volume}_disk`;
}

export function plannedDisk(
  { name: cluster, proxmox }: ClusterSpec,
  name: string,
  storage: Storage,
  sizeGiB: number,
): FoundDisk {
  const { volumeVmid } = proxmox;
  const disk = diskName(volumeVmid, cluster, name);
  const volid = `${storage.name}:${holdsFiles(storage) ? `${volumeVmid}/${disk}.raw` : disk}`;
  return {
    name,
    storage: storage.name,
    host: storage.shared ? undefined : storage.host,
    seenOn: storage.host,
    volid,
    sizeGiB,
  };
}

export async function findDisks(
  client: ProxmoxClient,
  resources: Resources,
  cluster: string,
  signal: AbortSignal | undefined,
  unlisted?: UnlistedStorage[],
): Promise<FoundDisk[]> {
  const pattern = new RegExp(
    `^([^:]+):(?:\\d+/)?vm-\\d+-${cluster}_pv-([a-z0-9-]+)_disk(?:\\.raw)?$`,
  );
  const files = await listFiles(client, resources, 'images', signal, unlisted);
  const disks = files.flatMap(({ volid, host, isShared, sizeBytes }) => {
    const [, storage, name] = pattern.exec(volid) ?? [];
    if (!storage || !name) return [];
    return {
      name,
      storage,
      host: isShared ? undefined : host,
      seenOn: host,
      volid,
      sizeGiB: volumeGiB(sizeBytes),
    };
  });
  return disks.sort((a, b) => a.name.localeCompare(b.name));
}
