/** A backup's file appears whole or not at all, and only its owner can read it. */
import { existsSync } from 'node:fs';
import { chmod, mkdir, mkdtemp, readdir, rename, rm, stat } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { create } from 'tar';
import { codeOf, messageOf, SlipwayError } from '../../support/errors';

export function defaultBackupFile(home: string, cluster: string, takenAt: Date): string {
  const time = takenAt.toISOString().replace(/[-:]|\.\d+/g, '');
  for (let count = 1; ; count++) {
    const name = `${cluster}-${time}${count === 1 ? '' : `-${count}`}.tar.gz`;
    const file = join(home, 'backups', name);
    if (!existsSync(file)) return file;
  }
}

function refuseToReplace(file: string): void {
  if (!existsSync(file)) return;
  throw new SlipwayError(`${file} exists already, and a backup replaces nothing.`, {
    hint: 'Name another file.',
  });
}

async function pack(folder: string, file: string): Promise<void> {
  const names = (await readdir(folder)).sort();
  for (const name of names) await chmod(join(folder, name), 0o600);
  const draft = join(folder, 'draft');
  await create({ file: draft, cwd: folder, gzip: true, portable: true, mode: 0o600 }, names);
  refuseToReplace(file);
  await rename(draft, file);
}

/** Packs what `fill` puts into a private folder. Returns its result, and the archive's size. */
export async function writeArchive<T>(
  file: string,
  fill: (folder: string) => Promise<T>,
): Promise<T & { sizeBytes: number }> {
  refuseToReplace(file);
  let folder: string | undefined;
  try {
    await mkdir(dirname(file), { recursive: true, mode: 0o700 });
    folder = await mkdtemp(`${file}.part-`);
    const result = await fill(folder);
    await pack(folder, file);
    return { ...result, sizeBytes: (await stat(file)).size };
  } catch (error) {
    if (!codeOf(error)) throw error;
    throw new SlipwayError(`Cannot write ${file}: ${messageOf(error)}`, {
      hint: 'Check that its folder has room and may be written to, or name another file.',
      cause: error,
    });
  } finally {
    if (folder) await rm(folder, { recursive: true, force: true, maxRetries: 3 });
  }
}
