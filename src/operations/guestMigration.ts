/** Predicts the migration failures that Proxmox reports only after a migration has started. */
import { localVolumesOf, storageOf, type LocalVolume } from '../engine/diff/placement/mobility';
import { drivesOf } from '../machines/drives';
import type { ProxmoxClient } from '../proxmox/client';
import type { Storage } from '../proxmox/cluster';
import { unlessBroken } from '../proxmox/faults';
import { getRunningConfig, getSnapshotConfig, type GuestRef } from '../proxmox/guestState';
import { listReplicationJobs, replicates } from '../proxmox/jobs';
import { checkMigration, type MigrationCheck } from '../proxmox/migrationCheck';
import { listSnapshots } from '../proxmox/snapshots';
import { sumOf } from '../support/collections';
import { listInWords } from '../support/format';

export interface Obstacle {
  /** Complete sentences that say what blocks the migration, and how to fix it. */
  text: string;
  isSnapshot?: boolean;
}

export interface MigrationOutlook extends Pick<
  MigrationCheck,
  'allowedHosts' | 'lacking' | 'companions'
> {
  /** What prevents the guest from migrating to any host. */
  obstacle?: Obstacle;
  /** The size of the disks that would be copied. */
  localBytes: number;
}

interface Mover {
  ref: GuestRef;
  isLive: boolean;
  storages: Storage[];
}

function deviceObstacle({ isLive }: Mover, check: MigrationCheck): string | undefined {
  const mappingOf = (device: string): MigrationCheck['mappedDevices'][number] | undefined =>
    check.mappedDevices.find(({ key }) => key === device);
  const tied = check.localDevices.filter((device) => !mappingOf(device));
  if (tied.length > 0)
    return `It uses ${listInWords(tied)} on its host. Remove each device from the guest first.`;
  const still = check.localDevices.filter((device) => !mappingOf(device)?.movesLive);
  if (!isLive || still.length === 0) return undefined;
  return `${listInWords(still)} cannot be live-migrated. Shut the VM down first.`;
}

function volumeObstacle({ ref }: Mover, volume: LocalVolume): string | undefined {
  const { volid, isCdrom } = volume;
  if (!storageOf(volume)) return `It uses ${volid} on its host. Detach that from the guest first.`;
  if (isCdrom && !/vm-\d+-cloudinit/.test(volid)) {
    return `The guest, or one of its snapshots, uses the local ISO ${volid}. Eject the ISO first.`;
  }
  const [, owner = ref.vmid] = /[:/](?:vm|subvol)-(\d+)-[^/]*$/.exec(volid) ?? [];
  if (Number(owner) !== ref.vmid) {
    return `Its local volume ${volid} belongs to another VMID. If the CSI plugin attached the volume, drain the node first.`;
  }
  if (!/[:/]base(vol)?-\d+-.*\//.test(volid)) return undefined;
  return 'It is a linked clone on local storage. Move its disk to another storage first.';
}

function takesSnapshotsAlong(
  { ref, isLive, storages }: Mover,
  volume: LocalVolume,
  isReplicated: boolean,
): boolean {
  const type = storages.find(({ name }) => name === storageOf(volume))?.type;
  if (isLive) return type === 'zfspool' && isReplicated;
  return (
    type === 'zfspool' ||
    type === 'btrfs' ||
    (ref.type === 'qemu' && volume.volid.endsWith('.qcow2'))
  );
}

async function snapshotObstacle(
  client: ProxmoxClient,
  mover: Mover,
  volumes: LocalVolume[],
  signal: AbortSignal | undefined,
): Promise<Obstacle | undefined> {
  const { ref } = mover;
  const disks = volumes.filter(({ isCdrom }) => !isCdrom);
  const snapshots = disks.length > 0 ? await listSnapshots(client, ref, signal) : [];
  if (snapshots.length === 0) return undefined;
  const jobs = await unlessBroken(listReplicationJobs(client, signal));
  const isReplicated = jobs?.some((job) => replicates(job, ref.vmid)) ?? true;
  const stuck = disks.filter((disk) => !takesSnapshotsAlong(mover, disk, isReplicated));
  if (stuck.length === 0) return undefined;

  const names: string[] = [];
  for (const { name } of snapshots) {
    const drives = drivesOf(await getSnapshotConfig(client, ref, name, signal));
    if (drives.some((drive) => stuck.some(({ volid }) => volid === drive.volid))) names.push(name);
  }
  if (names.length === 0) return undefined;
  const movesOffline = stuck.every((disk) =>
    takesSnapshotsAlong({ ...mover, isLive: false }, disk, false),
  );
  const storages = listInWords([...new Set(stuck.map(storageOf))]);
  const remedy = `Delete ${listInWords(names.map((name) => `"${name}"`))} first${movesOffline ? ', or shut the VM down' : ''}.`;
  return {
    text: `Proxmox cannot migrate its snapshots on ${storages}. ${remedy}`,
    isSnapshot: true,
  };
}

/** `isOn` means that the guest is running or paused. Requires VM.Migrate. */
export async function foreseeMigration(
  client: ProxmoxClient,
  ref: GuestRef,
  { isOn, storages }: { isOn: boolean; storages: Storage[] },
  signal?: AbortSignal,
): Promise<MigrationOutlook> {
  const mover = { ref, isLive: isOn && ref.type === 'qemu', storages };
  const [check, config] = await Promise.all([
    checkMigration(client, ref, signal),
    getRunningConfig(client, ref, signal),
  ]);
  const volumes = localVolumesOf({ ref }, { ...check, config }, storages);
  const text =
    deviceObstacle(mover, check) ??
    volumes.map((volume) => volumeObstacle(mover, volume)).find(Boolean);
  const obstacle = text ? { text } : await snapshotObstacle(client, mover, volumes, signal);
  return { ...check, obstacle, localBytes: sumOf(volumes, ({ sizeBytes }) => sizeBytes) };
}
