import { holding, type Locks } from './locks';
import type { Task } from './tasks';
import { epochSeconds } from './values';

/** `drbd` is LINSTOR's plugin. */
export type StorageType = 'dir' | 'nfs' | 'cephfs' | 'lvm' | 'lvmthin' | 'zfspool' | 'rbd' | 'drbd';

const diskContent = ['images', 'rootdir'];
const fileContent = ['iso', 'vztmpl', 'backup', 'snippets', 'import'];

export interface StorageSettings {
  id: string;
  type: StorageType;
  content: string[];
  /** Per host, unless the storage is shared. */
  capacityBytes: number;
  /** The hosts that have the storage. Default: all. */
  hosts?: string[];
  /** Its other keys in storage.cfg, such as `path`, `vgname` or `disable`. */
  options?: Record<string, string>;
}

export interface Volume {
  volid: string;
  /** Absent on shared storage. */
  host?: string;
  content: string;
  format: string;
  /** A file's length, or a disk's size as its guest sees it. */
  sizeBytes: number;
  usedBytes: number;
  createdAt: number;
  /** The guest that owns a disk. */
  vmid?: number;
  /** The content of an uploaded or downloaded file. */
  bytes?: Buffer;
  /** A backup's content: a VM's settings, and its disks keyed by slot. */
  dump?: { config: Record<string, string>; disks: Record<string, Volume> };
  /** The size of the disk inside an image file. */
  virtualSizeBytes?: number;
  /** Where the data came from, such as an image's URL. */
  source?: string;
  /** For a linked clone: the template's volume, if the storage includes it in the clone's name. */
  base?: string;
}

export type NewVolume = Omit<Volume, 'volid' | 'host' | 'createdAt'>;

export class Storage {
  readonly id: string;
  readonly type: StorageType;
  content: string[];
  capacityBytes: number;
  hosts?: string[];
  options: Record<string, string>;
  /** The hosts that list the storage as available, but fail to activate it. */
  unreachableFrom: string[] = [];
  private readonly volumesByPlace = new Map<string, Map<string, Volume>>();

  constructor(
    settings: StorageSettings,
    private readonly locks: Locks,
  ) {
    this.id = settings.id;
    this.type = settings.type;
    this.content = settings.content;
    this.capacityBytes = settings.capacityBytes;
    this.hosts = settings.hosts;
    this.options = settings.options ?? {};
  }

  get shared(): boolean {
    return ['nfs', 'cephfs', 'rbd', 'drbd'].includes(this.type);
  }

  get holdsFiles(): boolean {
    return ['dir', 'nfs', 'cephfs'].includes(this.type);
  }

  /** Whether a disk uses only the space that its guest has written to. */
  get thin(): boolean {
    return this.type === 'zfspool' ? this.options.sparse === '1' : this.type !== 'lvm';
  }

  get possibleContent(): string[] {
    if (this.type === 'cephfs') return fileContent;
    return this.holdsFiles ? [...diskContent, ...fileContent] : diskContent;
  }

  get volumes(): Volume[] {
    return [...this.volumesByPlace.values()].flatMap((volumes) => [...volumes.values()]);
  }

  isEnabledOn(host: string): boolean {
    return this.options.disable !== '1' && (this.hosts?.includes(host) ?? true);
  }

  activate(host: string): void {
    if (!this.unreachableFrom.includes(host)) return;
    if (!this.holdsFiles) throw new Error(`storage '${this.id}' is not online`);
    throw new Error(
      `unable to activate storage '${this.id}' - ` +
        `directory '${this.folder}' does not exist or is unreachable`,
    );
  }

  volumesOn(host: string): Volume[] {
    return [...this.placeOf(host).values()];
  }

  find(host: string, volid: string): Volume | undefined {
    return this.placeOf(host).get(volid);
  }

  usedBytes(host: string): number {
    return this.volumesOn(host).reduce((sum, volume) => sum + volume.usedBytes, 0);
  }

  requireRoom(host: string, bytes: number): void {
    if (this.usedBytes(host) + bytes <= this.capacityBytes) return;
    throw new Error(this.type === 'zfspool' ? 'out of space' : 'No space left on device');
  }

  /** `name` is what follows the storage's ID in a volume ID, such as `iso/boot.iso`. */
  put(host: string, name: string, details: NewVolume): Volume {
    const volume: Volume = { ...details, volid: `${this.id}:${name}`, createdAt: epochSeconds() };
    if (!this.shared) volume.host = host;
    this.placeOf(host).set(volume.volid, volume);
    return volume;
  }

  remove(host: string, volid: string): void {
    this.placeOf(host).delete(volid);
  }

  pathOf(name: string): string {
    if (this.type === 'zfspool') return `/dev/zvol/${this.options.pool}/${name}`;
    if (this.type === 'drbd') return `/dev/drbd/by-res/${name.replace(/_\d+$/, '')}/0`;
    if (!this.holdsFiles) return `/dev/${this.options.vgname ?? this.id}/${name}`;
    const inFolder = name
      .replace(/^iso\//, 'template/iso/')
      .replace(/^vztmpl\//, 'template/cache/')
      .replace(/^(?=\d+\/)/, 'images/');
    return `${this.folder}/${inFolder}`;
  }

  lock(host: string): Promise<() => void> {
    const clusterLock = `storage-${this.id}`;
    const timeout = `cfs-lock '${clusterLock}' error: got lock request timeout`;
    if (this.shared) return this.locks.acquire(clusterLock, timeout);
    const file = `/var/lock/pve-manager/pve-storage-${this.id}`;
    return this.locks.acquire(`${host}:${file}`, `can't lock file '${file}' - got timeout`);
  }

  free(host: string, volid: string, task: Task | undefined): Promise<void> {
    return holding(this.lock(host), async () => {
      await task?.spend('volumeChange');
      this.remove(host, volid);
    });
  }

  private get folder(): string {
    return this.options.path ?? `/mnt/pve/${this.id}`;
  }

  private placeOf(host: string): Map<string, Volume> {
    const place = this.shared ? '' : host;
    const volumes = this.volumesByPlace.get(place) ?? new Map<string, Volume>();
    this.volumesByPlace.set(place, volumes);
    return volumes;
  }
}
