import { z } from 'zod';
import { SlipwayError } from '../support/errors';
import type { ProxmoxClient } from './client';
import type { Storage } from './cluster';
import { isStaleDigest } from './errors';
import { amount, flag, optionalText, parseReply, text, wordList } from './fields';
import { apiPath, type Upload } from './request';
import { readTaskLog, type TaskOptions } from './tasks';
import { runWrite } from './write';

export interface Volume {
  volid: string;
  content: string;
  format: string;
  sizeBytes: number;
  vmid?: number;
  /** In seconds, by the host's clock. */
  createdAt?: number;
}

export interface FileTarget {
  host: string;
  storage: string;
  /** `iso`, `vztmpl` or `import`. */
  content: string;
  filename: string;
}

const storageRow = z.object({
  storage: text,
  type: text,
  content: wordList,
  shared: flag,
  active: flag,
  total: amount,
  used: amount,
});

const volumeRow = z
  .object({
    volid: text,
    content: optionalText,
    format: optionalText,
    size: amount,
    vmid: amount,
    ctime: amount,
  })
  .transform(({ volid, content = '', format = '', size, vmid, ctime }): Volume => {
    return {
      volid,
      content,
      format,
      sizeBytes: size,
      vmid: vmid || undefined,
      createdAt: ctime || undefined,
    };
  });

const storageConfig = z.object({ content: wordList, digest: optionalText });

const MAX_STALE_DIGESTS = 5;

/** The current state of the host's storages. The resource list lags behind this. */
export async function listHostStorages(
  client: ProxmoxClient,
  host: string,
  signal?: AbortSignal,
): Promise<Storage[]> {
  const data = await client.get(apiPath`/nodes/${host}/storage`, { enabled: true }, signal);
  return parseReply(z.array(storageRow), data, `the storages of ${host}`)
    .map(({ storage: name, type, content, shared, active: available, total, used }) => {
      return { name, host, type, content, shared, available, totalBytes: total, usedBytes: used };
    })
    .sort((a, b) => a.name.localeCompare(b.name, 'en'));
}

export async function listVolumes(
  client: ProxmoxClient,
  host: string,
  storage: string,
  content?: string,
  signal?: AbortSignal,
): Promise<Volume[]> {
  const path = apiPath`/nodes/${host}/storage/${storage}/content`;
  const data = await client.get(path, { content }, signal);
  return parseReply(z.array(volumeRow), data, `the content of ${storage} on ${host}`);
}

export async function hasVolume(
  client: ProxmoxClient,
  host: string,
  volid: string,
  signal?: AbortSignal,
): Promise<boolean> {
  const [storage = ''] = volid.split(':');
  const volumes = await listVolumes(client, host, storage, undefined, signal);
  return volumes.some((volume) => volume.volid === volid);
}

function volidOf({ storage, content, filename }: FileTarget): string {
  // Proxmox would silently store the file under another name.
  if (!/^\w[\w.-]*$/.test(filename)) {
    throw new SlipwayError(`Proxmox cannot store a file as ${JSON.stringify(filename)}.`, {
      hint: 'Use only letters, digits, dots, hyphens and underscores.',
    });
  }
  return `${storage}:${content}/${filename}`;
}

/** Replaces any file of that name. Returns the volume ID. */
export async function uploadFile(
  client: ProxmoxClient,
  file: FileTarget & Upload,
  options: TaskOptions = {},
): Promise<string> {
  const { host, storage, filename } = file;
  const { signal } = options;
  const volid = volidOf(file);
  await runWrite(
    client,
    {
      send: () => client.upload(apiPath`/nodes/${host}/storage/${storage}/upload`, file, signal),
      // The host that received the upload runs the task, even if the file is for another host.
      trace: { host: 'localhost', types: ['imgcopy'], id: '', ambiguous: true },
      // A file of this name proves nothing: it may be an older one.
      async tookEffect(task) {
        const log = task ? await readTaskLog(client, task, 0, signal) : [];
        const namesFile = log.some(
          (line) => line.startsWith('target file: ') && line.endsWith(`/${filename}`),
        );
        const namesHost = log.includes(`target node: ${host}`);
        return namesFile && namesHost && hasVolume(client, host, volid, signal);
      },
    },
    options,
  );
  return volid;
}

/** Fails unless the host gets a response from the URL. Needs the same privilege as a download. */
export async function requireReachable(
  client: ProxmoxClient,
  host: string,
  url: string,
  signal?: AbortSignal,
): Promise<void> {
  await client.get(apiPath`/nodes/${host}/query-url-metadata`, { url }, signal);
}

/** Makes the host download a file and verify it. Returns the volume ID. */
export async function downloadUrl(
  client: ProxmoxClient,
  file: FileTarget & {
    url: string;
    checksum?: { algorithm: string; value: string };
    /** Proxmox unpacks only ISO content. */
    compression?: 'gz';
  },
  options: TaskOptions = {},
): Promise<string> {
  const { host, storage, content, filename, url, checksum, compression } = file;
  const { signal } = options;
  const volid = volidOf(file);
  const path = apiPath`/nodes/${host}/storage/${storage}/download-url`;
  const verification = { checksum: checksum?.value, 'checksum-algorithm': checksum?.algorithm };
  await runWrite(
    client,
    {
      send: () =>
        client.post(path, { content, filename, url, compression, ...verification }, signal),
      trace: { host, types: ['download'], id: filename },
      tookEffect: async (task) => task !== undefined && hasVolume(client, host, volid, signal),
    },
    options,
  );
  return volid;
}

export function deleteVolume(
  client: ProxmoxClient,
  host: string,
  volid: string,
  options: TaskOptions = {},
): Promise<void> {
  const { signal } = options;
  const [storage = ''] = volid.split(':');
  const owner = /[:/](?:vm|base|subvol)-(\d+)-[^/]*$/.exec(volid)?.[1];
  const path = apiPath`/nodes/${host}/storage/${storage}/content/${volid}`;
  return runWrite(
    client,
    {
      send: () => client.delete(path, {}, signal),
      trace: {
        host,
        types: ['imgdel'],
        id: owner ? `${owner}@${storage}` : storage,
        ambiguous: true,
      },
      tookEffect: async () => !(await hasVolume(client, host, volid, signal)),
    },
    options,
  );
}

/** Allows one more content type on a storage, and keeps the existing types. */
export async function enableContent(
  client: ProxmoxClient,
  storage: string,
  content: string,
  signal?: AbortSignal,
): Promise<void> {
  const path = apiPath`/storage/${storage}`;
  const read = async (): Promise<z.infer<typeof storageConfig>> =>
    parseReply(storageConfig, await client.get(path, {}, signal), `the settings of ${storage}`);

  for (let attempt = 1; ; attempt++) {
    const current = await read();
    if (current.content.includes(content)) return;
    const kept = current.content.filter((type) => type !== 'none');
    const params = { content: [...kept, content].join(','), digest: current.digest };
    const write = {
      send: () => client.put(path, params, signal),
      tookEffect: async () => (await read()).content.includes(content),
    };
    try {
      return await runWrite(client, write, { signal });
    } catch (error) {
      if (!isStaleDigest(error) || attempt >= MAX_STALE_DIGESTS) throw error;
    }
  }
}
