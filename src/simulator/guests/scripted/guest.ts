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

/** What lasts from one boot to the next. */
export class Guest {
  readonly os: OperatingSystem;
  files: Files;
  /** By name: what puts the disk back. */
  readonly snapshots = new Map<string, () => void>();
  /** Installed packages and their versions. */
  readonly packages = new Map<string, string>();
  readonly heldPackages = new Set<string>();
  /** What the extra disks are formatted with, by volume. */
  readonly fileSystems = new Map<string, FileSystem>();
  /** The journal of a system that keeps it from one boot to the next. */
  readonly storedJournal: { unit: string; line: string }[] = [];
  /** The size of the boot disk when these were last grown by hand. */
  readonly rootSizes: { partition?: string; fileSystem?: string } = {};
  /** Every program that ran, with its arguments. */
  readonly commands: string[] = [];
  /** Stands for the cluster's certificates and data on the disk. */
  membership: Membership | undefined;
  postgresData: PostgresData | undefined;
  /** What an upgrade put in place of the disk's first image. */
  talosImage: TalosImage | undefined;
  talosConfig: MachineConfig | undefined;
  /** The cluster that a Talos machine founded or joined. */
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
