/** The two places where a cluster's backups are kept: this computer, and the spec's bucket. */
import { createReadStream } from 'node:fs';
import { readdir, rm, stat } from 'node:fs/promises';
import { join } from 'node:path';
import type { Environment } from '../../machines/access/settings';
import { Bucket } from '../../net/s3';
import type { ClusterSpec } from '../../spec/model';
import type { Activity } from '../../support/activity';
import { codeOf, messageOf, SlipwayError, throwIfCancelled } from '../../support/errors';
import { SecretReader } from '../../tools/secretReader';
import { readBucketKeys } from '../connections/bucketKeys';
import type { Chunks } from './chunks';
import { parseName, type BackupName } from './names';

export interface SpecInFolder {
  spec: ClusterSpec;
  /** The folder that the spec's relative paths start from. */
  specFolder: string;
}

export interface StoredBackup extends BackupName {
  name: string;
  place: 'local' | 'bucket';
  /** A path, or an s3:// address. */
  location: string;
  sizeBytes: number;
}

type Signal = AbortSignal | undefined;

export interface Store {
  /** Lists the backups with this cluster's name, whatever their ID. */
  list(signal: Signal): Promise<StoredBackup[]>;
  read(name: string, signal: Signal): Chunks;
  delete(name: string, signal: Signal): Promise<void>;
  locationOf(name: string): string;
}

export interface BucketStore extends Store {
  write(name: string, upload: Parameters<Bucket['write']>[1], signal: Signal): Promise<void>;
}

export function newestFirst(backups: StoredBackup[]): StoredBackup[] {
  return backups.toSorted((a, b) => b.takenAt.getTime() - a.takenAt.getTime());
}

export function backupsFolder(home: string): string {
  return join(home, 'backups');
}

export async function* readFileChunks(file: string, signal: Signal): AsyncGenerator<Buffer> {
  try {
    yield* createReadStream(file, { signal });
  } catch (error) {
    throwIfCancelled(signal);
    if (codeOf(error) === 'ENOENT') {
      throw new SlipwayError(`There is no backup at ${file}.`, {
        code: 'no-such-backup',
        hint: 'Specify a file, a backup that `slipway backup SPEC --list` shows, or `latest`.',
      });
    }
    const reason = codeOf(error) === 'EISDIR' ? 'it is a folder' : messageOf(error);
    throw new SlipwayError(`Cannot read ${file}: ${reason}.`, { hint: 'Check the path.' });
  }
}

async function namesIn(folder: string): Promise<string[]> {
  try {
    return await readdir(folder);
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return [];
    throw new SlipwayError(`Cannot list ${folder}: ${messageOf(error)}`, {
      hint: 'Check that it is a readable folder.',
    });
  }
}

export function localStore(home: string, cluster: string): Store {
  const locationOf = (name: string): string => join(backupsFolder(home), name);
  async function describe(name: string): Promise<StoredBackup[]> {
    const parts = parseName(cluster, name);
    const location = locationOf(name);
    // Another run may have pruned the file since the folder was listed.
    const found = parts && (await stat(location).catch(() => undefined));
    if (!parts || !found?.isFile()) return [];
    return [{ name, place: 'local', location, sizeBytes: found.size, ...parts }];
  }
  return {
    locationOf,
    async list() {
      const names = await namesIn(backupsFolder(home));
      return (await Promise.all(names.map(describe))).flat();
    },
    read: (name, signal) => readFileChunks(locationOf(name), signal),
    delete: (name) => rm(locationOf(name), { force: true }),
  };
}

/** Undefined if the spec has no bucket. Reads the bucket's keys, but opens no connection. */
export async function bucketStore(
  env: Environment,
  { spec, specFolder }: SpecInFolder,
  activity: Activity,
): Promise<BucketStore | undefined> {
  const { s3 } = spec.backup;
  if (!s3) return undefined;
  const keys = await readBucketKeys(s3, new SecretReader({ env, specFolder }), activity);
  const bucket = new Bucket({ ...s3, ...keys });
  const folder = s3.prefix && `${s3.prefix}/`;
  const locationOf = (name: string): string => `s3://${s3.bucket}/${folder}${name}`;
  return {
    locationOf,
    async list(signal) {
      const objects = await bucket.list(`${folder}${spec.name}-`, signal);
      return objects.flatMap(({ key, sizeBytes }): StoredBackup[] => {
        const name = key.slice(folder.length);
        const parts = key.startsWith(folder) && parseName(spec.name, name);
        if (!parts) return [];
        return [{ name, place: 'bucket', location: locationOf(name), sizeBytes, ...parts }];
      });
    },
    read: (name, signal) => bucket.read(folder + name, signal),
    write: (name, upload, signal) => bucket.write(folder + name, upload, signal),
    delete: (name, signal) => bucket.delete(folder + name, signal),
  };
}
