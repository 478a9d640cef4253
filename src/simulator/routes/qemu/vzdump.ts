/** Backs up and restores one VM's settings and disk bytes, but not a scripted guest's files. */
import { ApiError } from '../../model/apiError';
import { drivesOf, isCdrom, printDrive } from '../../model/devices';
import { isRunning, labelOf, requireUnlocked, type Config, type Guest } from '../../model/guest';
import type { Volume } from '../../model/storage';
import type { Task } from '../../model/tasks';
import { allocateDisk } from '../../model/volumes';
import { guestOf, type Call, type Route } from '../route';

type Dump = NonNullable<Volume['dump']>;

function findVolume({ datacenter, host }: Call, volid: string): Volume {
  const volume = datacenter.storageOf(host, volid).find(host, volid);
  if (!volume) throw new Error(`volume '${volid}' does not exist`);
  return volume;
}

function dumpIn(call: Call, volid: string): Dump {
  call.caller.require(`/storage/${volid.split(':')[0]}`, 'Datastore.Allocate');
  const { dump } = findVolume(call, volid);
  if (!dump) throw new ApiError(501, 'the simulator reads only the backups that it made');
  return dump;
}

/** Every attached disk without `backup=0` is saved, whichever VMID owns it. */
function dumpOf(call: Call, guest: Guest): Dump {
  const kept = Object.entries(guest.config).filter(([key]) => !/^(unused\d+|parent)$/.test(key));
  const config = Object.fromEntries(kept);
  const disks = drivesOf(config)
    .filter(([, drive]) => !isCdrom(drive) && drive.options.backup !== '0')
    .map(([slot, { file }]) => [slot, { ...findVolume(call, file) }] as const);
  return { config, disks: Object.fromEntries(disks) };
}

function backUp(call: Call): Task {
  const { datacenter, caller, params, host } = call;
  if (!/^\d+$/.test(params.optional('vmid') ?? ''))
    throw new ApiError(501, 'the simulator backs up one VM at a time');
  const guest = guestOf(call, 'qemu');
  const storage = datacenter.storageOn(host, params.optional('storage') ?? 'local');
  caller.requireOnGuest(guest, 'VM.Backup');
  caller.require(`/storage/${storage.id}`, 'Datastore.AllocateSpace');
  async function work(task: Task): Promise<void> {
    requireUnlocked(guest);
    if (!storage.content.includes('backup')) throw new Error('wrong content type');
    const dump = dumpOf(call, guest);
    await task.spend('diskImport');
    const time = new Date().toISOString().slice(0, 19).replace(/[-:]/g, '_').replace('T', '-');
    const sizeBytes = Object.values(dump.disks).reduce((sum, disk) => sum + disk.usedBytes, 0);
    const details = { content: 'backup', format: 'vma', sizeBytes, usedBytes: sizeBytes, dump };
    storage.put(host, `backup/vzdump-qemu-${guest.vmid}-${time}.vma`, details);
  }
  return call.startTask({ type: 'vzdump', id: guest.vmid, work });
}

/** Frees only the disks that the VM owns and that the backup has in the same slot. */
async function freeReplaced(call: Call, guest: Guest, { disks }: Dump, task: Task): Promise<void> {
  for (const [slot, drive] of drivesOf(guest.config)) {
    if (disks[slot] && !isCdrom(drive) && findVolume(call, drive.file).vmid === guest.vmid)
      await call.datacenter.storageOf(guest.host, drive.file).free(guest.host, drive.file, task);
  }
}

/** Restores each saved disk as a new volume that this VM owns, with the same options. */
async function restoredConfig(call: Call, vmid: number, dump: Dump, task: Task): Promise<Config> {
  const { datacenter, params, host } = call;
  const config = { ...dump.config };
  for (const [slot, drive] of drivesOf(dump.config)) {
    if (drive.options.backup === '0') delete config[slot];
    const saved = dump.disks[slot];
    if (!saved) continue;
    const storageId = params.optional('storage') ?? saved.volid.split(':')[0] ?? '';
    const request = { host, vmid, sizeBytes: saved.sizeBytes, filledBytes: saved.usedBytes };
    const disk = await allocateDisk(datacenter.storageOn(host, storageId), request, task);
    Object.assign(disk, { bytes: saved.bytes, source: saved.source });
    config[slot] = printDrive({ ...drive, file: disk.volid });
  }
  return config;
}

export function restore(call: Call, vmid: number): Task {
  const { datacenter, params, host } = call;
  const others = Object.keys(params.except('node', 'vmid', 'archive', 'storage', 'force'));
  if (others.length > 0) throw new ApiError(501, `the simulator restores without '${others[0]}'`);
  const dump = dumpIn(call, params.text('archive'));
  const existing = datacenter.guests.get(vmid);
  const refuse = (why: string): Error => new Error(`unable to restore VM ${vmid} - ${why}`);
  if (existing && (!params.flag('force') || existing.host !== host))
    throw refuse(`${labelOf(existing)} already exists on node '${existing.host}'`);
  if (existing && isRunning(existing)) throw refuse('vm is running');

  const blank: Guest = { vmid, kind: 'qemu', host, config: { lock: 'create' }, pending: {} };
  const guest = existing ?? blank;
  datacenter.guests.set(vmid, guest);
  return call.startTask({
    type: 'qmrestore',
    id: vmid,
    undo: () => existing ?? datacenter.guests.delete(vmid),
    async work(task) {
      await freeReplaced(call, guest, dump, task);
      guest.config = await restoredConfig(call, vmid, dump, task);
    },
  });
}

function extractConfig(call: Call): string {
  const { config } = dumpIn(call, call.params.text('volume'));
  const lines = Object.entries(config).map(([key, value]) =>
    key === 'description' ? value.replace(/^/gm, '#') : `${key}: ${value}`,
  );
  return `${lines.join('\n')}\n`;
}

export const vzdumpRoutes: Route[] = [
  { method: 'POST', path: '/nodes/{node}/vzdump', handle: backUp },
  { method: 'GET', path: '/nodes/{node}/vzdump/extractconfig', handle: extractConfig },
];
