import type { Datacenter } from './datacenter';
import { isCdrom, volumeSlotsOf } from './devices';
import { isRunning, memoryBytesOf, requireUnlocked, sectionsOf, snapshotOf } from './guest';
import { writeKey, type Config, type Guest, type Section } from './guest';
import type { Hypervisor } from './hypervisor';
import { keepAsUnused } from './pending';
import type { Storage } from './storage';
import type { Task } from './tasks';
import { epochSeconds } from './values';
import { allocateDisk, fileNameFor } from './volumes';

export interface SnapshotJob {
  datacenter: Datacenter;
  hypervisor: Hypervisor;
  guest: Guest;
  name: string;
  task: Task;
}

/** A rollback does not change these keys. */
const outsideSnapshots = /^(description|unused\d+)$/;
const notCopied = /^(description|unused\d+|lock|snaptime|vmstate)$/;

function pick(config: Config, keeps: (key: string) => boolean): Config {
  return Object.fromEntries(Object.entries(config).filter(([key]) => keeps(key)));
}

function copyOf({ config, rawKeys }: Section): Section {
  return { config: pick(config, (key) => !notCopied.test(key)), rawKeys };
}

function disksOf({ config }: Section): string[] {
  return volumeSlotsOf(config)
    .filter(([slot, drive]) => !notCopied.test(slot) && !isCdrom(drive))
    .map(([, { file }]) => file);
}

/** Thick LVM and raw files do not support snapshots. */
function storagesForSnapshot({ datacenter, guest }: SnapshotJob): Storage[] {
  return disksOf(guest).map((volid) => {
    const format = datacenter.findVolume(guest.host, volid)?.format;
    const storage = format && datacenter.storageOf(guest.host, volid);
    if (storage && (storage.holdsFiles ? format === 'qcow2' : storage.type !== 'lvm'))
      return storage;
    throw new Error('snapshot feature is not available');
  });
}

/** Sets `lock` in the config, where other clients can see it, while `work` runs. */
export async function whileLocked<T>(
  guest: Guest,
  lock: string,
  work: () => Promise<T>,
): Promise<T> {
  requireUnlocked(guest);
  guest.config.lock = lock;
  try {
    return await work();
  } finally {
    delete guest.config.lock;
  }
}

async function saveMemory({ guest, name, task }: SnapshotJob, storage: Storage): Promise<string> {
  const { host, vmid } = guest;
  const fileName = fileNameFor(storage, `vm-${vmid}-state-${name}`, 'raw');
  const request = { host, vmid, fileName, sizeBytes: 2 * memoryBytesOf(guest) };
  const { volid } = await allocateDisk(storage, request, task);
  task.log('saving VM state and RAM');
  await task.spend('memoryCopy');
  return volid;
}

export async function takeSnapshot(
  job: SnapshotJob,
  { description, withMemory }: { description?: string; withMemory: boolean },
): Promise<void> {
  const { guest, name, task } = job;
  if (guest.config.template) throw new Error("you can't take a snapshot if it's a template");
  await whileLocked(guest, 'snapshot', async () => {
    if (guest.snapshots?.has(name)) throw new Error(`snapshot name '${name}' already used`);
    const [storage] = storagesForSnapshot(job);
    const snapshot = copyOf(guest);
    const snapshots = (guest.snapshots ??= new Map<string, Section>());
    snapshot.config.snaptime = String(epochSeconds());
    writeKey({ ...guest, ...snapshot }, 'description', description ?? null);
    // The snapshot is listed immediately, marked as incomplete.
    snapshot.config.snapstate = 'prepare';
    snapshots.set(name, snapshot);
    try {
      if (withMemory && storage && isRunning(guest)) {
        snapshot.config.vmstate = await saveMemory(job, storage);
      }
      for (const volid of disksOf(guest)) task.log(`snapshotting '${volid}'`);
      await task.spend('volumeChange');
    } catch (error) {
      snapshots.delete(name);
      throw error;
    }
    delete snapshot.config.snapstate;
    job.hypervisor.takeSnapshot(guest, name);
    guest.config.parent = name;
  });
}

function requireNewestOnZfs({ datacenter, guest, name }: SnapshotJob, snapshot: Section): void {
  if (sectionsOf(guest).at(-1) === snapshot) return;
  const onZfs = disksOf(snapshot).find(
    (volid) => datacenter.storageOf(guest.host, volid).type === 'zfspool',
  );
  if (onZfs) throw new Error(`can't rollback, '${name}' is not most recent snapshot on '${onZfs}'`);
}

/** A rollback powers the guest off. Only a snapshot that includes memory leaves it running. */
export async function rollBack(job: SnapshotJob): Promise<void> {
  const { hypervisor, guest, name, task } = job;
  const snapshot = snapshotOf(guest, name);
  const { snapstate } = snapshot.config;
  if (snapstate) {
    throw new Error(`unable to rollback to incomplete snapshot (snapstate = ${snapstate})`);
  }
  requireNewestOnZfs(job, snapshot);
  await whileLocked(guest, 'rollback', async () => {
    await hypervisor.stop(guest, 'power-off');
    await task.spend('volumeChange');
    hypervisor.rollBack(guest, name);
    const newer = disksOf(guest).filter((volid) => !disksOf(snapshot).includes(volid));
    for (const volid of newer) keepAsUnused(guest, volid);
    const kept = pick(guest.config, (key) => outsideSnapshots.test(key));
    const { config, rawKeys } = copyOf(snapshot);
    Object.assign(guest, { config: { ...config, ...kept, parent: name }, rawKeys });
  });
  if (snapshot.config.vmstate) await hypervisor.start(guest, task);
}

export async function deleteSnapshot({
  datacenter,
  guest,
  name,
  task,
}: SnapshotJob): Promise<void> {
  const { vmstate, parent } = snapshotOf(guest, name).config;
  await whileLocked(guest, 'snapshot-delete', async () => {
    await task.spend('volumeChange');
    if (vmstate) await datacenter.storageOf(guest.host, vmstate).free(guest.host, vmstate, task);
    guest.snapshots?.delete(name);
    for (const { config } of sectionsOf(guest)) {
      if (config.parent !== name) continue;
      if (parent) config.parent = parent;
      else delete config.parent;
    }
  });
}
