/** A folder laid out as `mirrors.downloads` expects. No URL or symlink can escape from it. */
import { createHash } from 'node:crypto';
import { existsSync, type Stats } from 'node:fs';
import { lstat, mkdir, readdir, rm, rmdir } from 'node:fs/promises';
import { join } from 'node:path';
import { unescape } from 'node:querystring';
import { codeOf, SlipwayError } from '../../support/errors';

/** Cannot collide with a host's folder, because no host name starts with a dot. */
const DRAFTS = '.partial';

/** The path segments that a static web server looks up: percent-decoded, without the query. */
export function segmentsOf(url: string): string[] {
  const { host, pathname } = new URL(url);
  const segments = [
    host,
    ...pathname
      .split('/')
      .slice(1)
      .map((name) => unescape(name)),
  ];
  if (host.startsWith('.') || segments.some((name) => /^\.{0,2}$|[/\\\p{Cc}]/u.test(name))) {
    throw new SlipwayError(`${url} cannot be mapped to a file name in a mirror.`, {
      hint: 'Keep that file next to the spec, and refer to it by its path.',
    });
  }
  if (process.platform === 'win32' && segments.some((name) => /[:*?"<>|]/.test(name))) {
    throw new SlipwayError(`The path of ${url} is not a valid file name on Windows.`, {
      hint: "Run the command in WSL, with a folder on WSL's own disk.",
    });
  }
  return segments;
}

export function holdsFile(folder: string, url: string): boolean {
  try {
    return existsSync(join(folder, ...segmentsOf(url)));
  } catch {
    // The URL cannot be mapped to a file name.
    return false;
  }
}

/** Does not follow symbolic links. */
export function statOf(path: string): Promise<Stats | undefined> {
  return lstat(path).catch((error: unknown) => {
    if (codeOf(error) === 'ENOENT') return undefined;
    throw error;
  });
}

async function refuseUnless(path: string, kind: 'file' | 'folder'): Promise<void> {
  const found = await statOf(path);
  if (!found || (kind === 'file' ? found.isFile() : found.isDirectory())) return;
  const what = found.isSymbolicLink()
    ? 'is a symbolic link, which Slipway does not follow'
    : `is not a ${kind}`;
  throw new SlipwayError(`${path} ${what}.`, { hint: 'Move it elsewhere, or use another folder.' });
}

/** Creates a file's parent folders, and returns the file's path. */
export async function placeFor(folder: string, segments: string[]): Promise<string> {
  let parent = folder;
  for (const name of segments.slice(0, -1)) {
    parent = join(parent, name);
    await refuseUnless(parent, 'folder');
    await mkdir(parent, { recursive: true });
  }
  const path = join(folder, ...segments);
  await refuseUnless(path, 'file');
  return path;
}

/** The path of a partial download. It depends on the checksum, so two builds are never mixed. */
export function draftFor(folder: string, url: string, checksum = ''): Promise<string> {
  return placeFor(folder, [
    DRAFTS,
    createHash('sha256')
      .update(url + checksum)
      .digest('hex'),
  ]);
}

/** After a failure, partial downloads are kept for the next run. */
export async function tidyDrafts(folder: string, isComplete: boolean): Promise<void> {
  const path = join(folder, DRAFTS);
  if (!(await statOf(path))?.isDirectory()) return;
  if (isComplete) await rm(path, { recursive: true });
  else if ((await readdir(path)).length === 0) await rmdir(path);
}
