/** Streams a command's output of any size to this computer, at the speed of the consumer. */
import { PassThrough } from 'node:stream';
import { MINUTE } from '../support/wait';
import { packCommand, type KeyFiles } from './keyFiles';
import type { Shell } from './shell';

/** `hint` says what to do if the command fails. */
export async function* streamOutput(
  shell: Shell,
  command: string[],
  hint: string,
): AsyncGenerator<Buffer> {
  const output = new PassThrough().on('error', () => {});
  const running = shell.run(command, { output, timeoutMs: 60 * MINUTE, hint });
  const end = (): void => void output.end();
  running.then(end, end);
  try {
    yield* output.iterator({ destroyOnReturn: false });
  } catch (error) {
    // A command that timed out may still write. Its own error is more informative.
    await running;
    throw error;
  } finally {
    // The error closes the channel, which stops the command.
    if (!output.writableEnded) output.destroy(new Error('Nobody reads the output any more.'));
  }
  await running;
}

export function streamFiles(shell: Shell, files: KeyFiles): AsyncGenerator<Buffer> {
  return streamOutput(shell, packCommand(files), `Check those files on ${shell.machine}.`);
}
