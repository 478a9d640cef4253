/** A folder in the layout of `mirrors.downloads`. Neither a URL nor a link leads out of it. */
import { createHash } from 'node:crypto';
import { existsSync, type Stats } from 'node:fs';
import { lstat, mkdir, readdir, rm, rmdir } from 'node:fs/promises';
import { join } from 'node:path';
import { unescape } from 'node:querystring';
import { codeOf, SlipwayError } from '../../support/errors';

/** No host has this name. */
const DRAFTS = '.partial';

/** The names that a static web server looks for, which decodes the path and drops the query. */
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
    throw new SlipwayError(`${url} cannot be the name of a file in a mirror.`, {
      hint: 'Keep that file beside the spec, and name it by its path.',
    });
  }
  if (process.platform === 'win32' && segments.some((name) => /[:*?"<>|]/.test(name))) {
    throw new SlipwayError(`Windows allows no file with the path of ${url}.`, {
      hint: "Run the command in WSL, with a folder on WSL's own disk.",
    });
  }
  return segments;
}

export function holdsFile(folder: string, url: string): boolean {
  try {
    return existsSync(join(folder, ...segmentsOf(url)));
  } catch {
    // No file can have that name.
    return false;
  }
}

/** Of the name itself, and not of what a link points to. */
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
    ? 'is a link, which Slipway does not follow'
    : `is not a ${kind}`;
  throw new SlipwayError(`${path} ${what}.`, { hint: 'Move it away, or use another folder.' });
}

/** Makes the folders on the way to a file, and returns its path. */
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

/** Where a download grows. One of another build has another name, and so is never continued. */
export function draftFor(folder: string, url: string, checksum = ''): Promise<string> {
  return placeFor(folder, [
    DRAFTS,
    createHash('sha256')
      .update(url + checksum)
      .digest('hex'),
  ]);
}

/** After a failure, the drafts stay for the next run. */
export async function tidyDrafts(folder: string, isComplete: boolean): Promise<void> {
  const path = join(folder, DRAFTS);
  if (!(await statOf(path))?.isDirectory()) return;
  if (isComplete) await rm(path, { recursive: true });
  else if ((await readdir(path)).length === 0) await rmdir(path);
}
