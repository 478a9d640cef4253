/** A private folder for secrets that a program accepts only as files. The caller deletes it. */
import { mkdtemp, statfs } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { GIB } from './format';

const IN_MEMORY = '/dev/shm';
/** etcd's default quota, which limits a snapshot's size. A container's /dev/shm has only 64 MiB. */
const ROOM_BYTES = 2 * GIB;

async function fitsInMemory(): Promise<boolean> {
  const space = await statfs(IN_MEMORY).catch(() => undefined);
  return space !== undefined && space.bavail * space.bsize >= ROOM_BYTES;
}

export async function makeSecretFolder(prefix: string): Promise<string> {
  const isInMemory = process.platform === 'linux' && !process.env.TMPDIR && (await fitsInMemory());
  return mkdtemp(join(isInMemory ? IN_MEMORY : tmpdir(), prefix));
}
