/** Handles a command's output file. `-` means standard output. */
import { createReadStream } from 'node:fs';
import { mkdtemp, rm } from 'node:fs/promises';
import { homedir, tmpdir } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { messageOf, SlipwayError, throwIfCancelled } from '../support/errors';
import { UsageError, type Invocation } from './action';

export const STANDARD_OUTPUT = '-';

/** Matches a URL or scp's `user@host:path`. A one-letter scheme is a Windows drive instead. */
const REMOTE = /^[a-z][a-z\d+.-]+:[/\\]|^[\w.-]+@[\w.-]+:/i;

export function localPath(written: string): string {
  if (REMOTE.test(written)) {
    throw new UsageError(`${written} is not a file on this computer, so nothing was written.`, {
      hint: 'Specify a local file, or use - and pipe standard output to a program that uploads it.',
    });
  }
  // A shell does not expand the tilde in `--output=~/file`.
  return written.replace(/^~(?=[/\\])/, homedir);
}

export function refuseJsonOnStandardOutput({ options }: Invocation): void {
  if (!options.json) return;
  throw new UsageError('The file and the JSON cannot both go to standard output.', {
    hint: 'Leave out --json, or specify a file instead of -.',
  });
}

export async function pipeToStandardOutput(
  chunks: AsyncIterable<Buffer>,
  signal: AbortSignal,
): Promise<void> {
  await pipeline(chunks, process.stdout, { signal }).catch((error: unknown) => {
    throwIfCancelled(signal);
    throw new SlipwayError(
      `Cannot write the complete file to standard output: ${messageOf(error)}`,
      {
        hint: 'Check the program or file that receives the output, then try again.',
        cause: error,
      },
    );
  });
}

/** Lets `write` create a file in a private folder, and sends the file once it is complete. */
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
