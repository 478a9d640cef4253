/** The files that a spec names for its add-ons. */
import { readdir, readFile, realpath, stat } from 'node:fs/promises';
import { join, sep } from 'node:path';
import { codeOf, messageOf, SlipwayError } from '../support/errors';
import { formatBytes, MIB } from '../support/format';
import { resolveLocal } from '../support/userFiles';

const MAX_BYTES = 32 * MIB;
const MAX_FILES = 5000;
/** This limit includes hidden files, such as Git's. */
const MAX_ENTRIES = 100_000;

const REASONS: Record<string, string> = {
  ENOENT: 'there is no such file or folder',
  ENOTDIR: 'there is no such file or folder',
  EACCES: 'permission is denied',
};

/**
 * Reads one file under the name `''`, or a folder's files by their sorted relative names with
 * slashes. `wants` filters a folder's files and subfolders.
 */
export async function readLocal(
  root: string,
  wants: (name: string) => boolean,
): Promise<Map<string, Buffer>> {
  const files = new Map<string, Buffer>();
  let size = 0;
  let count = 0;

  async function read(name: string): Promise<void> {
    const path = join(root, name);
    const found = await stat(path);
    if (++count > MAX_FILES) throw new Error(`it has over ${MAX_FILES} files`);
    if (found.isDirectory()) {
      const names = (await readdir(path))
        .sort()
        .map((child) => (name ? `${name}/${child}` : child));
      for (const child of names.filter(wants)) await read(child);
    } else if (found.isFile()) {
      size += found.size;
      if (size > MAX_BYTES) throw new Error(`it is over ${formatBytes(MAX_BYTES)}`);
      files.set(name, await readFile(path));
    }
  }

  try {
    await read('');
    return files;
  } catch (error) {
    const reason = REASONS[codeOf(error) ?? ''];
    const culprit = reason ? ((error as NodeJS.ErrnoException).path ?? root) : root;
    throw new SlipwayError(`Cannot read ${culprit}: ${reason ?? messageOf(error)}.`, {
      hint: "Check the path, which is relative to the spec's folder.",
    });
  }
}

export async function readOneFile(written: string, specFolder: string): Promise<Buffer> {
  const bytes = (await readLocal(resolveLocal(specFolder, written), () => false)).get('');
  if (bytes) return bytes;
  throw new SlipwayError(`${written} is not a file.`, {
    hint: 'Give the path of a single YAML file.',
  });
}

/** The real path of `root`, and of every target outside it that a symlink under it points to. */
export async function linkTargets(
  root: string,
  wants: (name: string) => boolean,
): Promise<string[]> {
  const targets: string[] = [];
  let count = 0;

  async function follow(path: string): Promise<void> {
    const target = await realpath(path).catch(() => path);
    if (targets.some((known) => join(target, sep).startsWith(join(known, sep)))) return;
    targets.push(target);
    await search(target);
  }

  async function search(folder: string): Promise<void> {
    const entries = await readdir(folder, { withFileTypes: true }).catch(() => []);
    count += entries.length;
    if (count > MAX_ENTRIES) {
      throw new SlipwayError(`${root} contains or links to more than ${MAX_ENTRIES} files.`, {
        hint: 'Keep the chart in a folder of its own.',
      });
    }
    for (const entry of entries.filter(({ name }) => wants(name))) {
      if (entry.isSymbolicLink()) await follow(join(folder, entry.name));
      else if (entry.isDirectory()) await search(join(folder, entry.name));
    }
  }

  await follow(root);
  return targets;
}
