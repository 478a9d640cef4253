/** Reads the small files that a user names. */
import { createReadStream } from 'node:fs';
import { homedir } from 'node:os';
import { resolve } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { codeOf, messageOf, SlipwayError } from './errors';

const REASONS: Record<string, string> = {
  ENOENT: 'there is no such file',
  EISDIR: 'it is a folder',
  EACCES: 'permission is denied',
};

/** Reads one byte past the limit at most, so that a huge file is refused quickly. */
export async function readStart(path: string, what: string, limit: number): Promise<Buffer> {
  try {
    return await buffer(createReadStream(path, { end: limit }));
  } catch (error) {
    const reason = REASONS[codeOf(error) ?? ''] ?? messageOf(error);
    throw new SlipwayError(`Cannot read ${what} from ${path}: ${reason}.`, {
      hint: 'Check the path.',
    });
  }
}

/** A spec that was written on Windows works elsewhere too. */
export function resolveLocal(specFolder: string, written: string): string {
  return resolve(specFolder, written.replaceAll('\\', '/').replace(/^~(?=\/)/, homedir));
}
