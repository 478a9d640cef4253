/** Files that a machine got at its first boot, and that follow the spec from then on. */
import { SlipwayError } from '../../support/errors';
import type { GuestFile, Shell } from '../shell';

export interface ManagedFiles {
  wanted: GuestFile[];
  /** Where an earlier spec may have put such files. */
  earlierPaths: string[];
  /** Distinguishes Slipway's file from the user's, if the name does not. */
  isOurs?: (content: string) => boolean;
}

/** The names in a folder. A missing folder is treated as empty. */
export async function listFolder(shell: Shell, folder: string): Promise<string[]> {
  if (!(await shell.exists(folder))) return [];
  return (await shell.run(['ls', '-A', folder])).split('\n').filter(Boolean);
}

/** A missing file is treated as empty. */
export async function readOptional(shell: Shell, path: string): Promise<string> {
  return (await shell.exists(path)) ? shell.readFile(path) : '';
}

/** Writes the wanted files and removes the others. Never touches a file that the user wrote. */
export async function updateFiles(
  shell: Shell,
  { wanted, earlierPaths, isOurs = () => true }: ManagedFiles,
): Promise<void> {
  const present = new Map<string, string>();
  for (const path of new Set([...earlierPaths, ...wanted.map((file) => file.path)]))
    if (await shell.exists(path)) present.set(path, await shell.readFile(path));

  const outdated = wanted.filter(({ path, content }) => present.get(path) !== content);
  // An interrupted write leaves an empty file.
  const mayChange = (path: string): boolean =>
    !present.get(path) || isOurs(present.get(path) ?? '');
  const foreign = outdated.find(({ path }) => !mayChange(path));
  if (foreign) {
    throw new SlipwayError(
      `${foreign.path} on ${shell.machine} has settings that Slipway did not write, so Slipway left the file alone.`,
      { hint: 'Move that file elsewhere, or remove the setting from `mirrors`. Then apply again.' },
    );
  }
  for (const file of outdated) await shell.writeFile(file);
  for (const path of present.keys()) {
    const isWanted = wanted.some((file) => file.path === path);
    if (!isWanted && mayChange(path)) await shell.run(['rm', '-f', path]);
  }
}
