/** The output file that a command is given. `-` is standard output. */
import { createReadStream } from 'node:fs';
import { mkdtemp, rm } from 'node:fs/promises';
import { homedir, tmpdir } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { messageOf, SlipwayError, throwIfCancelled } from '../support/errors';
import { UsageError, type Invocation } from './action';

export const STANDARD_OUTPUT = '-';

/** A URL, or scp's `user@host:path`. A Windows drive has only one letter. */
const REMOTE = /^[a-z][a-z\d+.-]+:[/\\]|^[\w.-]+@[\w.-]+:/i;

export function localPath(written: string): string {
  if (REMOTE.test(written)) {
    throw new UsageError(`${written} is not a file on this computer, so nothing was written.`, {
      hint: 'Name a local file, or give - and pipe standard output to a program that uploads it.',
    });
  }
  // A shell leaves the tilde alone in `--output=~/file`.
  return written.replace(/^~(?=[/\\])/, homedir);
}

export function refuseJsonOnStandardOutput({ options }: Invocation): void {
  if (!options.json) return;
  throw new UsageError('The file and the JSON cannot both go to standard output.', {
    hint: 'Leave out --json, or name a file in place of -.',
  });
}

export async function pipeToStandardOutput(
  chunks: AsyncIterable<Buffer>,
  signal: AbortSignal,
): Promise<void> {
  await pipeline(chunks, process.stdout, { signal }).catch((error: unknown) => {
    throwIfCancelled(signal);
    throw new SlipwayError(`Standard output did not take the whole file: ${messageOf(error)}`, {
      hint: 'Check the program or the file that it goes to, then try again.',
      cause: error,
    });
  });
}

/** Sends the file that `write` makes in a private folder, once that file is whole. */
export async function toStandardOutput(
  invocation: Invocation,
  write: (file: string) => Promise<unknown>,
): Promise<void> {
  refuseJsonOnStandardOutput(invocation);
  const folder = await mkdtemp(join(tmpdir(), 'slipway-output-'));
  try {
    const file = join(folder, 'output');
    await write(file);
    await pipeToStandardOutput(createReadStream(file), invocation.signal);
  } finally {
    await rm(folder, { recursive: true, force: true, maxRetries: 3 });
  }
}
