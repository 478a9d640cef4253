/** The files of a restore on a machine. */
import { posix } from 'node:path';
import type { Readable } from 'node:stream';
import { MINUTE } from '../support/wait';
import { WORK_FOLDER } from './preparation';
import type { Shell } from './shell';

export const RESTORE_FOLDER = `${WORK_FOLDER}/restore`;
export const SNAPSHOT_FILE = `${RESTORE_FOLDER}/etcd.db`;
/** The timeout for operations whose duration depends on the size of the cluster's data. */
export const DATA_TIME = 60 * MINUTE;

/** Keeps the snapshot at `SNAPSHOT_FILE` on the machine while `work` runs. */
export async function withSnapshot(
  shell: Shell,
  snapshot: Readable,
  work: () => Promise<void>,
): Promise<void> {
  await shell.run(['rm', '-rf', RESTORE_FOLDER]);
  await shell.run(['mkdir', '-p', RESTORE_FOLDER]);
  await shell.run(['chmod', '0700', RESTORE_FOLDER]);
  await shell.run(['install', '-m', '0600', '/dev/stdin', SNAPSHOT_FILE], {
    input: snapshot,
    timeoutMs: DATA_TIME,
    hint: `Check that ${shell.machine} has enough free space for the snapshot, then run the same command again.`,
  });
  await work();
  await shell.run(['rm', '-rf', RESTORE_FOLDER]);
}

/** Moves a file or a folder into `keepIn`. Without `keepIn`, deletes it. */
export async function setAside(
  shell: Shell,
  path: string,
  keepIn: string | undefined,
): Promise<void> {
  if (keepIn && (await shell.exists(path))) {
    const kept = posix.join(keepIn, path);
    // An interrupted move to another file system leaves part of a copy.
    await shell.run(['rm', '-rf', kept]);
    await shell.run(['mkdir', '-p', posix.dirname(kept)]);
    await shell.run(['chmod', '0700', keepIn]);
    await shell.run(['mv', path, kept], { timeoutMs: DATA_TIME });
  }
  await shell.run(['rm', '-rf', path]);
}
