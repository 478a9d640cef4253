/** Checks that a host can create a machine from the volume in `image.file`. */
import type { Storage } from '../../../proxmox/cluster';
import type { MachineEntry, Problem } from '../../../spec/model';
import { listInWords } from '../../../support/format';
import { placeOf, type StoredFile } from '../../observe/files';
import { offering, problemsWith } from '../../problems';

const { error } = problemsWith({ code: 'storage' });

/** Datastore.Audit is needed both to see a storage and to read the file. */
export function checkImageFile(
  volid: string,
  host: string,
  storages: Storage[],
  entry: MachineEntry,
  files: StoredFile[],
): Problem[] {
  const path = [...(entry.origins.image ?? entry.path), 'file'];
  const [name = '', content = ''] = volid.split(/[:/]/);
  const storage = storages.find((one) => one.name === name);
  if (!storage) {
    const message = `${host} has no storage "${name}" that the Proxmox user or token can see. Grant Datastore.Audit on /storage/${name}, or put the file on another storage.`;
    return [error(path, message)];
  }
  if (!storage.available)
    return [
      error(
        path,
        `The storage "${name}" is not active on ${host}. Activate it, or use another host.`,
      ),
    ];
  if (!storage.content.includes(content)) {
    const message = `The storage "${name}" does not allow ${content} content, so Proxmox cannot use ${volid}. Enable that content type under Datacenter > Storage.`;
    return [{ ...error(path, message), missingContent: { storage: name, content: [content] } }];
  }

  const here = files.filter(({ place }) => place === placeOf(storage)).map((file) => file.volid);
  if (here.includes(volid)) return [];
  const holders = files.filter((file) => file.volid === volid).map((file) => file.host);
  if (holders.length > 0) {
    const message = `${volid} is on ${listInWords(holders)}, and ${host} cannot reach it there. Upload it to ${host} too, or use a shared storage.`;
    return [error(path, message)];
  }
  const message = `There is no ${volid} on ${host}. Upload the file to that storage, or correct the name.`;
  const others = here.filter(
    (other) => other.includes(`:${content}/`) && !other.includes('/slipway-'),
  );
  return [offering(error(path, message), volid, others)];
}
