/** Reads the small files that a user names. */
import { createReadStream, readFileSync, realpathSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { resolve } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { codeOf, messageOf, SlipwayError } from './errors';
import { formatBytes } from './format';

const REASONS: Record<string, string> = {
  ENOENT: 'there is no such file',
  EISDIR: 'it is a folder',
  ELOOP: 'its symbolic links form a loop',
  EACCES: 'permission is denied',
};

function reasonOf(error: unknown): string {
  return REASONS[codeOf(error) ?? ''] ?? messageOf(error);
}

/** Reads at most one byte past the limit, so that a huge file is refused quickly. */
export async function readStart(path: string, what: string, limit: number): Promise<Buffer> {
  try {
    return await buffer(createReadStream(path, { end: limit }));
  } catch (error) {
    throw new SlipwayError(`Cannot read ${what} from ${path}: ${reasonOf(error)}.`, {
      hint: 'Check the path.',
    });
  }
}

/** Refuses a pipe, so it never blocks. An error's message is only the reason, without the path. */
export function readRegularFile(path: string, limit: number): Uint8Array {
  try {
    const stats = statSync(path);
    if (stats.isDirectory()) throw new Error(REASONS.EISDIR);
    if (!stats.isFile()) throw new Error('it is a pipe or a device, not a file');
    if (stats.size > limit) throw new Error(`it is larger than the limit of ${formatBytes(limit)}`);
    // Files in /proc report a size of 0, and some of them never end.
    return stats.size === 0 ? new Uint8Array() : readFileSync(path);
  } catch (cause) {
    throw new Error(reasonOf(cause), { cause });
  }
}

/** A path that does not exist is only made absolute. */
export function realPathOf(path: string): string {
  try {
    return realpathSync.native(path);
  } catch {
    return resolve(path);
  }
}

/** Accepts backslashes, so that a spec written on Windows works on other systems too. */
export function resolveLocal(specFolder: string, written: string): string {
  return resolve(specFolder, written.replaceAll('\\', '/').replace(/^~(?=\/)/, homedir));
}
