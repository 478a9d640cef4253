import { randomBytes } from 'node:crypto';
import { holding } from './locks';
import type { Storage, Volume } from './storage';
import type { Task } from './tasks';
import { MiB } from './values';

export interface VolumeName {
  content: string;
  /** The guest that owns the volume. */
  vmid?: number;
}

/** Returns undefined if the value is not a volume ID, such as `none`, `cdrom` or a path. */
export function splitVolumeId(volid: string): { storageId: string; name: string } | undefined {
  const [, storageId, name] = /^([a-z][a-z0-9_.-]*[a-z0-9]):(.+)$/i.exec(volid) ?? [];
  return storageId && name ? { storageId, name } : undefined;
}

const fileNames: Record<string, RegExp> = {
  iso: /^iso\/[^/]+\.(iso|img)$/i,
  vztmpl: /^vztmpl\/[^/]+\.tar(\.(gz|xz|zst|bz2))?$/i,
  import: /^import\/[\w.+=-]+\.(ova|ovf|qcow2|raw|vmdk)$/,
  backup: /^backup\/[^/]+$/,
  snippets: /^snippets\/[^/]+$/,
};

/** Proxmox derives a volume's type and owner from its name alone. */
export function parseVolumeName(storage: Storage, name: string): VolumeName {
  const diskName = storage.holdsFiles
    ? /^(?:\d+\/base-[^/\s]+\/)?(\d+)\/[^/\s]+\.(?:raw|qcow2|vmdk)$/
    : /^(?:base-[^/\s]+\/)?(?:vm|base|subvol)-(\d+)-[^/\s]+$/;
  const linstorName = storage.type === 'drbd' ? /^pm-[\da-f]{8}_(\d+)$/.exec(name) : null;
  const owner = (linstorName ?? diskName.exec(name))?.[1];
  if (owner) return { content: 'images', vmid: Number(owner) };
  const content = Object.keys(fileNames).find((type) => fileNames[type]?.test(name));
  if (content && storage.holdsFiles) return { content };
  const plugin = storage.holdsFiles ? 'directory' : storage.type.replace(/thin|pool/, '');
  throw new Error(`unable to parse ${plugin} volume name '${name}'`);
}

export interface DiskRequest {
  host: string;
  vmid: number;
  sizeBytes: number;
  /** How much data the new disk contains. */
  filledBytes?: number;
  format?: string;
  /** Default: the next free `vm-<vmid>-disk-<n>`. */
  fileName?: string;
  source?: string;
  /** Default: `images`. A container's volume is `rootdir`. */
  content?: string;
  /** The template's volume, for a linked clone. */
  base?: Volume;
}

export function linstorNameFor(vmid: number): string {
  return `pm-${randomBytes(4).toString('hex')}_${vmid}`;
}

function nextDiskName(storage: Storage, { host, vmid }: DiskRequest, format: string): string {
  if (storage.type === 'drbd') return linstorNameFor(vmid);
  const owned = storage.volumesOn(host).filter((volume) => volume.vmid === vmid);
  const taken = owned.map((volume) => Number(/-disk-(\d+)[^/]*$/.exec(volume.volid)?.[1]));
  let index = 0;
  while (taken.includes(index)) index += 1;
  return `${format === 'subvol' ? 'subvol' : 'vm'}-${vmid}-disk-${index}${storage.holdsFiles ? `.${format}` : ''}`;
}

/** LVM allocates whole extents, and ZFS allocates whole MiB. */
export function roundDiskSize(storage: Storage, bytes: number): number {
  const steps: Record<string, number> = { lvm: 4 * MiB, lvmthin: 4 * MiB, zfspool: MiB };
  const step = steps[storage.type] ?? 1024;
  return Math.ceil(bytes / step) * step;
}

export function allocateDisk(
  storage: Storage,
  request: DiskRequest,
  task: Task | undefined,
): Promise<Volume> {
  const { host, vmid, source, content = 'images' } = request;
  const isDataset = content === 'rootdir' && storage.type === 'zfspool';
  const format = isDataset ? 'subvol' : (request.format ?? 'raw');
  // A thin LVM snapshot is independent of its base, so its name does not include the base.
  const base = storage.type === 'lvmthin' ? undefined : request.base?.volid;
  return holding(storage.lock(host), async () => {
    storage.activate(host);
    if (format !== 'raw' && !storage.holdsFiles && !isDataset)
      throw new Error(`unsupported format '${format}'`);
    const fileName = request.fileName ?? nextDiskName(storage, request, format);
    const ownName = storage.holdsFiles ? `${vmid}/${fileName}` : fileName;
    const name = base ? `${splitVolumeId(base)?.name}/${ownName}` : ownName;
    if (storage.find(host, `${storage.id}:${name}`)) {
      throw new Error(`disk image '${storage.pathOf(name)}' already exists`);
    }
    const sizeBytes = roundDiskSize(storage, request.sizeBytes);
    const usedBytes = storage.thin ? (request.filledBytes ?? 0) : sizeBytes;
    storage.requireRoom(host, usedBytes);
    await task?.spend('volumeChange');
    const details = { content, format, sizeBytes, usedBytes, vmid, source, base };
    return storage.put(host, name, details);
  });
}

/** Only a file-based storage includes the format in a volume's name. */
export function fileNameFor(storage: Storage, stem: string, format: string): string {
  return storage.holdsFiles ? `${stem}.${format}` : stem;
}
