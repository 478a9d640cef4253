import * as fs from 'node:fs/promises';
import path from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import { codeOf, messageOf, SlipwayError } from '../../support/errors';
import { formatBytes, MIB } from '../../support/format';
import { decodeText } from '../../support/text';
import { withOriginalBytes } from './undecodedComments';

const MAX_BYTES = 16 * MIB;
const BACKUPS_KEPT = 5;
const PRIVATE = 0o600;

/** Resolves to undefined when there is no such file. */
export async function readTextFile(file: string): Promise<string | undefined> {
  try {
    const stats = await fs.stat(file);
    if (!stats.isFile()) throw new Error('it is not a regular file');
    if (stats.size > MAX_BYTES) throw new Error(`it is larger than ${formatBytes(MAX_BYTES)}`);
    return decodeText(await fs.readFile(file));
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return undefined;
    throw new SlipwayError(`Cannot read ${file}: ${messageOf(error)}`, {
      hint: 'Check the path and its permissions, and what KUBECONFIG is set to.',
      cause: error,
    });
  }
}

export async function makeFolderFor(file: string): Promise<void> {
  await explainWriteErrors(file, () =>
    fs.mkdir(path.dirname(file), { recursive: true, mode: 0o700 }),
  );
}

/** Resolves to the backup's path, if there was a file to back up. */
export async function saveText(file: string, text: string): Promise<string | undefined> {
  return explainWriteErrors(file, async () => {
    const stats = await fs.stat(file).catch(() => undefined);
    // A rename would overwrite a file that its owner made read-only.
    if (stats) await fs.access(file, fs.constants.W_OK);
    const original = stats && (await fs.readFile(file));
    const backup = original && (await backUp(file, original));
    const content = original ? withOriginalBytes(text, original) : Buffer.from(text);
    const isHardLinked = stats !== undefined && stats.nlink > 1;
    if (isHardLinked) await writeInPlace(file, content);
    else await replace(await followLinks(file), content);
    return backup;
  });
}

/** Deletes the file, but keeps any symbolic link to it. */
export async function deleteFile(file: string): Promise<void> {
  await explainWriteErrors(file, async () => fs.rm(await followLinks(file)));
}

export async function deleteWithBackups(file: string): Promise<void> {
  await explainWriteErrors(file, async () => {
    for (const doomed of [file, ...(await listBackups(file))]) await fs.rm(doomed);
  });
}

async function replace(file: string, content: Buffer): Promise<void> {
  try {
    await writeFileAtomic(file, content, { mode: PRIVATE });
  } catch (error) {
    // A file that is mounted into a container cannot be renamed over.
    if (codeOf(error) !== 'EBUSY') throw error;
    await writeInPlace(file, content);
  }
}

async function writeInPlace(file: string, content: Buffer): Promise<void> {
  await fs.chmod(file, PRIVATE);
  await fs.writeFile(file, content, { flush: true });
}

/** Unlike `realpath`, also follows a link whose target does not exist yet. */
async function followLinks(file: string): Promise<string> {
  const target = await fs.readlink(file).catch(() => undefined);
  if (target === undefined) return file;
  return followLinks(path.resolve(await fs.realpath(path.dirname(file)), target));
}

async function backUp(file: string, content: Buffer): Promise<string> {
  const earlier = await listBackups(file);
  const backup = `${file}.slipway-${backupNumber(earlier.at(-1)) + 1}.bak`;
  await writeFileAtomic(backup, content, { mode: PRIVATE });
  for (const old of earlier.slice(0, 1 - BACKUPS_KEPT)) await fs.rm(old);
  return backup;
}

/** Oldest first. */
async function listBackups(file: string): Promise<string[]> {
  const folder = path.dirname(file);
  return (await fs.readdir(folder))
    .map((name) => path.join(folder, name))
    .filter((other) => other === `${file}.slipway-${backupNumber(other)}.bak`)
    .sort((a, b) => backupNumber(a) - backupNumber(b));
}

function backupNumber(backup = ''): number {
  return Number(/\.slipway-(\d+)\.bak$/.exec(backup)?.[1] ?? 0);
}

async function explainWriteErrors<T>(file: string, write: () => Promise<T>): Promise<T> {
  try {
    return await write();
  } catch (error) {
    throw new SlipwayError(`Cannot write ${file}: ${messageOf(error)}`, {
      hint: 'Make the file and its folder writable, or set KUBECONFIG to another file.',
      cause: error,
    });
  }
}
