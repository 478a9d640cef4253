import { badParameters } from '../model/apiError';
import { isCdrom, parseDrive, printDrive } from '../model/devices';
import { requireDigest, requireUnlocked, type GuestKind } from '../model/guest';
import { holding } from '../model/locks';
import type { Task } from '../model/tasks';
import { parseSize, printSize } from '../model/values';
import { roundDiskSize } from '../model/volumes';
import { printMount } from './lxc/mounts';
import { guestOf, skipsLock, type Call, type Route } from './route';

async function growDisk(call: Call, kind: GuestKind, amount: number, task: Task): Promise<void> {
  const { params, host } = call;
  const guest = guestOf(call, kind);
  requireDigest(guest, params.optional('digest'));
  if (!skipsLock(call)) requireUnlocked(guest);
  const slot = params.text('disk');
  const value = guest.config[slot];
  if (!value) throw new Error(`disk '${slot}' does not exist`);
  const drive = parseDrive(value);
  if (isCdrom(drive)) throw new Error("you can't resize a cdrom");
  const storage = call.datacenter.storageOf(host, drive.file);
  call.caller.require(`/storage/${storage.id}`, 'Datastore.AllocateSpace');
  const volume = storage.find(host, drive.file);
  if (!volume) throw new Error(`Could not determine current size of volume '${drive.file}'`);

  const wanted = params.text('size').startsWith('+') ? volume.sizeBytes + amount : amount;
  if (wanted < volume.sizeBytes) throw new Error('shrinking disks is not supported');
  const sizeBytes = roundDiskSize(storage, wanted);
  const usedBytes = storage.thin ? volume.usedBytes : sizeBytes;
  storage.requireRoom(host, usedBytes - volume.usedBytes);
  await task.spend('diskResize');
  Object.assign(volume, { sizeBytes, usedBytes });
  drive.options.size = printSize(wanted);
  guest.config[slot] = kind === 'qemu' ? printDrive(drive) : printMount(drive);
  call.hypervisor.growDisk(guest, slot);
}

/** Almost every error is reported by the task, not by the call. */
function resize(call: Call, kind: GuestKind): Task {
  const { params, datacenter } = call;
  const amount = parseSize(params.text('size').replace(/^\+/, ''));
  if (amount === undefined) throw badParameters({ size: 'value does not match the regex pattern' });
  skipsLock(call);
  return call.startTask({
    type: 'resize',
    id: params.number('vmid'),
    work: async (task) =>
      holding(datacenter.lockConfig(guestOf(call, kind)), () => growDisk(call, kind, amount, task)),
  });
}

export const resizeRoutes = (['qemu', 'lxc'] as const).map((kind): Route => ({
  method: 'PUT',
  path: `/nodes/{node}/${kind}/{vmid}/resize`,
  needs: ['/vms/{vmid}', 'VM.Config.Disk'],
  handle: (call) => resize(call, kind),
}));
