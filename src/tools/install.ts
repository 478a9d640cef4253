import { chmod, mkdir, mkdtemp, rename, rm } from 'node:fs/promises';
import { dirname, join, posix } from 'node:path';
import { extract } from 'tar';
import { downloadText } from '../net/download';
import { downloadFile } from '../net/downloadFile';
import type { Activity } from '../support/activity';
import { messageOf, SlipwayError } from '../support/errors';
import { formatBytes, GIB, MIB } from '../support/format';
import type { Release } from './tool';

const PROGRESS_STEP = 5 * MIB;

async function publishedChecksum(
  { url, checksumsUrl }: Release,
  via: { mirror?: string; signal?: AbortSignal },
): Promise<string> {
  const name = posix.basename(url);
  const text = await downloadText(checksumsUrl, via);
  for (const [, checksum, file] of text.matchAll(/^([\da-f]{64}) +\*?(\S+)/gim)) {
    if (checksum && file && posix.basename(file) === name) return checksum.toLowerCase();
  }
  throw new SlipwayError(`${checksumsUrl} has no checksum for ${name}.`, {
    hint: 'Install the program yourself, on PATH or in the folder that SLIPWAY_TOOLS names.',
  });
}

async function fetchProgram(
  release: Release,
  folder: string,
  mirror: string | undefined,
  activity: Activity,
): Promise<string> {
  const { url, member } = release;
  const name = posix.basename(url);
  const via = { mirror, signal: activity.signal };
  activity.status(`Downloading ${name}`);
  const expected = await publishedChecksum(release, via);
  let reported = 0;
  const onProgress = (bytes: number): void => {
    if (bytes - reported < PROGRESS_STEP) return;
    reported = bytes;
    activity.status(`Downloading ${name} (${formatBytes(bytes)})`);
  };
  const file = join(folder, name);
  const actual = await downloadFile({ url, file, maxBytes: GIB, onProgress, ...via });
  if (actual !== expected) {
    throw new SlipwayError(`${name} does not match its published checksum, so it was deleted.`, {
      evidence: `published:  ${expected}\ndownloaded: ${actual}`,
      hint: mirror ? "Update the mirror's copy, then try again." : 'Try again.',
    });
  }
  if (!member) return file;
  await extract({ file, cwd: folder, strict: true, preserveOwner: false }, [member]);
  return join(folder, member);
}

/** Installs a verified program at `destination` atomically. */
export async function installRelease(
  release: Release,
  destination: string,
  mirror: string | undefined,
  activity: Activity,
): Promise<void> {
  let draft: string | undefined;
  try {
    await mkdir(dirname(destination), { recursive: true, mode: 0o700 });
    draft = await mkdtemp(`${destination}.part-`);
    const program = await fetchProgram(release, draft, mirror, activity);
    await chmod(program, 0o755);
    await rename(program, destination);
  } catch (error) {
    if (error instanceof SlipwayError) throw error;
    throw new SlipwayError(`Cannot unpack ${release.url} to ${destination}: ${messageOf(error)}`, {
      hint: 'Check that folder and its free space, or set SLIPWAY_HOME to another folder.',
      cause: error,
    });
  } finally {
    if (draft) await rm(draft, { recursive: true, force: true });
  }
}
