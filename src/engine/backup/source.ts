/** Finds the archive that the user specified, as a source that can be read more than once. */
import { existsSync } from 'node:fs';
import { stat } from 'node:fs/promises';
import { resolve } from 'node:path';
import { addAbortSignal, type Readable } from 'node:stream';
import type { SessionSettings } from '../../machines/access/settings';
import type { Activity } from '../../support/activity';
import { messageOf, SlipwayError, throwIfCancelled } from '../../support/errors';
import type { Chunks } from './chunks';
import { parseName } from './names';
import { Spool } from './spool';
import {
  bucketStore,
  localStore,
  newestFirst,
  readFileChunks,
  type SpecInFolder,
  type Store,
} from './stores';

export const LATEST = 'latest';
/** The name of an archive that is piped in. */
export const PIPED = 'Standard input';

export interface Source {
  name: string;
  /** A second read works only after the first has reached the end. */
  read(signal: AbortSignal): Chunks;
}

async function* readStream(stream: Readable, signal: AbortSignal): AsyncGenerator<Buffer> {
  try {
    yield* addAbortSignal(signal, stream);
  } catch (error) {
    throwIfCancelled(signal);
    throw new SlipwayError(`Cannot read standard input: ${messageOf(error)}`, {
      hint: 'Check the program or the file that supplies the input.',
    });
  }
}

/** Copies piped input during the first read. The copy lasts until the process exits. */
async function onceOnly(source: Source, home: string): Promise<Source> {
  const copy = await Spool.create(home);
  process.once('beforeExit', () => void copy.close());
  let isCopied = false;
  return {
    name: source.name,
    async *read(signal) {
      if (isCopied) {
        yield* copy.read();
        return;
      }
      for await (const chunk of source.read(signal)) {
        await copy.write(chunk);
        yield chunk;
      }
      isCopied = true;
    },
  };
}

async function fileSource(path: string, home: string): Promise<Source> {
  const file = resolve(path);
  const source: Source = { name: file, read: (signal) => readFileChunks(file, signal) };
  const found = await stat(file).catch(() => undefined);
  return found?.isFIFO() || found?.isSocket() ? onceOnly(source, home) : source;
}

function storedSource(store: Store, name: string): Source {
  return { name, read: (signal) => store.read(name, signal) };
}

/** A bucket that cannot be listed is an error, because it may hold a newer backup. */
async function latestSource(
  { home, env }: SessionSettings,
  cluster: SpecInFolder,
  activity: Activity,
): Promise<Source> {
  const local = localStore(home, cluster.spec.name);
  const bucket = await bucketStore(env, cluster, activity);
  if (bucket) activity.status('Listing the backups in the bucket');
  const stored = [
    ...(await local.list(activity.signal)),
    ...((await bucket?.list(activity.signal)) ?? []),
  ];
  const newest = newestFirst(stored).find(({ label }) => !label);
  if (newest && stored.some(({ id }) => id && newest.id && id !== newest.id)) {
    activity.warn(
      `There are backups of more than one cluster called ${cluster.spec.name}. The newest is ${newest.name}. The ID at the end of each name distinguishes the clusters.`,
    );
  }
  if (newest)
    return storedSource(bucket && newest.place === 'bucket' ? bucket : local, newest.name);
  const places = bucket ? 'in its bucket or on this computer' : 'on this computer';
  throw new SlipwayError(`${cluster.spec.name} has no backup ${places}.`, {
    code: 'no-such-backup',
    hint: 'Specify a backup file, or check `backup.s3` in the spec.',
  });
}

export async function findSource(
  settings: SessionSettings,
  request: SpecInFolder & { source: string | Readable },
  activity: Activity,
): Promise<Source> {
  const { source, spec } = request;
  const { home, env } = settings;
  if (typeof source !== 'string') {
    return onceOnly({ name: PIPED, read: (signal) => readStream(source, signal) }, home);
  }
  if (source === LATEST) return latestSource(settings, request, activity);
  if (existsSync(source) || !parseName(spec.name, source)) return fileSource(source, home);

  const local = localStore(home, spec.name);
  if (existsSync(local.locationOf(source))) return storedSource(local, source);
  return storedSource((await bucketStore(env, request, activity)) ?? local, source);
}
