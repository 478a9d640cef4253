import { rm, writeFile } from 'node:fs/promises';
import { codeOf } from '../../support/errors';
import { NotYet, SECOND, waitFor } from '../../support/wait';

const LOCK_TIMEOUT_MS = 5 * SECOND;

/** If the lock file cannot be created, neither Slipway nor kubectl can replace the kubeconfig. */
const NOT_WRITABLE = new Set(['ENOENT', 'ENOTDIR', 'EACCES', 'EPERM', 'EROFS']);

export interface LockOptions {
  signal?: AbortSignal;
  /** Called with a status message while another program holds a lock. */
  onWait?: (message: string) => void;
}

/** Runs `work` under kubectl's own locks: `FILE.lock` for every file, taken in sorted order. */
export async function withLocks<T>(
  files: string[],
  options: LockOptions,
  work: () => Promise<T>,
): Promise<T> {
  const held: string[] = [];
  try {
    for (const file of files.toSorted()) {
      const lock = `${file}.lock`;
      if (await takeLock(lock, options)) held.push(lock);
    }
    return await work();
  } finally {
    await Promise.all(held.map((lock) => rm(lock, { force: true })));
  }
}

function takeLock(lock: string, { signal, onWait }: LockOptions): Promise<boolean> {
  const wait = {
    what: `another program to release ${lock}`,
    hint: `If no kubectl is running, delete ${lock} and try again.`,
    timeoutMs: LOCK_TIMEOUT_MS,
    signal,
    onWait,
  };
  return waitFor(wait, async () => {
    try {
      await writeFile(lock, '', { flag: 'wx', mode: 0o600 });
      return true;
    } catch (error) {
      if (codeOf(error) === 'EEXIST') return new NotYet();
      if (NOT_WRITABLE.has(codeOf(error) ?? '')) return false;
      throw error;
    }
  });
}
