import type { TalosImage } from '../../imageFactory';
import type { GuestHardware } from '../backend';
import type { Cluster } from '../kubeApi/cluster';
import type { Membership } from './nodes/membership';
import type { PostgresData } from './daemons/postgres';
import type { FileSystem } from './disks';
import type { Files } from './files';
import { freshDisk } from './image';
import { type OperatingSystem, operatingSystemOf } from './operatingSystems';
import type { System } from './system';
import type { MachineConfig } from './talos/config';

const hostKernel = '6.14.11-4-pve';

/** The state of a guest that persists across reboots. */
export class Guest {
  readonly os: OperatingSystem;
  files: Files;
  /** The function that reverts the disk to each snapshot, by snapshot name. */
  readonly snapshots = new Map<string, () => void>();
  /** Installed packages and their versions. */
  readonly packages = new Map<string, string>();
  readonly heldPackages = new Set<string>();
  /** The file systems on the extra disks, by volume. */
  readonly fileSystems = new Map<string, FileSystem>();
  /** The persistent journal, for systems that keep it across reboots. */
  readonly storedJournal: { unit: string; line: string }[] = [];
  /** The boot disk's size when its partition and its file system were last grown explicitly. */
  readonly rootSizes: { partition?: string; fileSystem?: string } = {};
  /** Every program that ran, with its arguments. */
  readonly commands: string[] = [];
  /** Represents the cluster's certificates and data on the disk. */
  membership: Membership | undefined;
  postgresData: PostgresData | undefined;
  /** The image that an upgrade installed over the disk's original image. */
  talosImage: TalosImage | undefined;
  talosConfig: MachineConfig | undefined;
  /** The cluster that a Talos machine bootstrapped or joined. */
  talosCluster: Cluster | undefined;
  hasBooted = false;
  /** Absent while the guest is off. */
  system: System | undefined;

  constructor(public hardware: GuestHardware) {
    this.os = operatingSystemOf(hardware);
    this.files = freshDisk(this.os, hardware.kind);
  }

  get isContainer(): boolean {
    return this.hardware.kind === 'lxc';
  }

  get architecture(): 'amd64' | 'arm64' {
    return this.hardware.architecture ?? 'amd64';
  }

  get kernelRelease(): string {
    if (this.isContainer) return hostKernel;
    const booted = this.files.readOptional('/proc/sys/kernel/osrelease')?.trim();
    return booted ?? this.os.kernel.replace('ARCH', this.architecture);
  }

  get hasAgentDevice(): boolean {
    return /(^|,)(enabled=)?(1|on|yes|true)(,|$)/.test(this.hardware.config.agent ?? '');
  }

  get cpus(): number {
    const { cores = '1', sockets = '1' } = this.hardware.config;
    return Number(cores) * Number(sockets);
  }

  get memoryMiB(): number {
    return Number(/\d+/.exec(this.hardware.config.memory ?? '512')?.[0]);
  }
}
