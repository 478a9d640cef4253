import { badParameters } from '../model/apiError';
import type { Storage, Volume } from '../model/storage';
import type { Task } from '../model/tasks';
import { parseSize } from '../model/values';
import { allocateDisk, parseVolumeName, splitVolumeId } from '../model/volumes';
import { resultWithin, type Call, type Route } from './route';
import { storageReaders } from './storages';
import { requireVolumeAccess } from './volumeAccess';

function storageOf({ datacenter, host, params }: Call): Storage {
  const storage = datacenter.storageOn(host, params.text('storage'));
  storage.activate(host);
  return storage;
}

/** The path may contain a full volume ID, or only the part after the storage ID. */
function volumeOf(call: Call): { storage: Storage; name: string; volid: string } {
  const storage = storageOf(call);
  const given = call.params.text('volume');
  const { storageId, name } = splitVolumeId(given) ?? { storageId: storage.id, name: given };
  if (storageId !== storage.id) {
    throw badParameters({ volume: `storage ID mismatch (${storageId} != ${storage.id})` });
  }
  return { storage, name, volid: `${storageId}:${name}` };
}

function maySee(call: Call, { volid }: Volume): boolean {
  try {
    requireVolumeAccess(call, volid);
    return true;
  } catch {
    return false;
  }
}

function list(call: Call): object[] {
  const storage = storageOf(call);
  const onlyVmid = call.params.number('vmid', 0);
  // Files of a disabled content type stay on disk, but are not listed.
  const types = storage.content.filter(
    (type) => (call.params.optional('content') ?? type) === type,
  );
  return storage
    .volumesOn(call.host)
    .filter((volume) => types.includes(volume.content) && maySee(call, volume))
    .filter((volume) => !onlyVmid || volume.vmid === onlyVmid)
    .map(({ volid, content, format, sizeBytes, usedBytes, vmid, createdAt, base }) => ({
      volid,
      content,
      format,
      size: sizeBytes,
      vmid,
      ...(storage.holdsFiles && vmid && { used: usedBytes, parent: base ?? null }),
      ctime: storage.type.startsWith('lvm') ? String(createdAt) : createdAt,
    }));
}

function describe(call: Call): object {
  const { storage, name, volid } = volumeOf(call);
  requireVolumeAccess(call, volid);
  const volume = storage.find(call.host, volid);
  if (!volume) throw new Error(`volume_size_info on '${volid}' failed - no format`);
  return {
    path: storage.pathOf(name),
    size: volume.virtualSizeBytes ?? volume.sizeBytes,
    used: volume.usedBytes,
    format: ['iso', 'vztmpl'].includes(volume.content) ? 'raw' : volume.format,
  };
}

async function allocate(call: Call): Promise<string> {
  const { params, host } = call;
  const storage = storageOf(call);
  const vmid = params.number('vmid');
  const fileName = params.text('filename');
  const sizeBytes = parseSize(params.text('size').replace(/\d$/, '$&K'));
  if (!sizeBytes) throw badParameters({ size: `unable to parse size '${params.text('size')}'` });
  const extension = /\.(raw|qcow2|vmdk)$/.exec(fileName)?.[1];
  const format = params.optional('format') ?? extension;
  if (extension && format !== extension) {
    throw badParameters({ format: `different storage formats (${format} != ${extension})` });
  }
  if (storage.holdsFiles && !extension)
    throw new Error(`unable to parse volume filename '${fileName}'`);
  if (!storage.holdsFiles && !fileName.startsWith(`vm-${vmid}-`)) {
    throw new Error(`illegal name '${fileName}' - should be 'vm-${vmid}-*'`);
  }
  const request = { host, vmid, fileName, format, sizeBytes };
  return (await allocateDisk(storage, request, undefined)).volid;
}

/** Nothing checks whether a guest still uses the volume. */
function remove(call: Call): Promise<Task | undefined> {
  const { storage, name, volid } = volumeOf(call);
  const { vmid } = parseVolumeName(storage, name);
  call.caller.require(`/storage/${storage.id}`, 'Datastore.Allocate');
  const removal = call.startTask({
    type: 'imgdel',
    id: vmid ? `${vmid}@${storage.id}` : storage.id,
    async work(task) {
      if (!storage.find(call.host, volid)) {
        if (!storage.holdsFiles) throw new Error(`no such volume '${volid}'`);
        task.log(`disk image '${storage.pathOf(name)}' does not exist`);
      }
      await storage.free(call.host, volid, task);
      task.log(`Removed volume '${volid}'`);
    },
  });
  return resultWithin(removal, call.params.number('delay', 0));
}

const path = '/nodes/{node}/storage/{storage}/content';

export const contentRoutes: Route[] = [
  { method: 'GET', path, needs: ['/storage/{storage}', ...storageReaders], handle: list },
  {
    method: 'POST',
    path,
    needs: ['/storage/{storage}', 'Datastore.AllocateSpace'],
    handle: allocate,
  },
  { method: 'GET', path: `${path}/{volume}`, handle: describe },
  { method: 'DELETE', path: `${path}/{volume}`, handle: remove },
];
