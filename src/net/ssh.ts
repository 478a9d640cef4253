import { setMaxListeners } from 'node:events';
import { constants } from 'node:os';
import { Readable, type Writable } from 'node:stream';
import pLimit from 'p-limit';
import type { ClientChannel } from 'ssh2';
import { SlipwayError } from '../support/errors';
import { formatDuration, MIB } from '../support/format';
import { DeadlineError } from '../support/wait';
import { unlessCancelled, withDeadline } from './deadline';
import { causeInWords, SshConnectionLostError } from './errors';
import { openSshLink, type SshLink, type SshOptions } from './sshLink';
import { openSshTerminal } from './sshTerminal';
import type { ChannelOptions, TerminalChannel } from './terminal';

export { HostKeyMismatchError, SshAuthenticationError, SshConnectionLostError } from './errors';

export interface ExecOptions {
  input?: string | Uint8Array | Readable;
  /** `none` is for a user's own command, which the user is watching. */
  timeoutMs: number | 'none';
  signal?: AbortSignal;
  /** Receives both output streams as they arrive. */
  onOutput?: (text: string) => void;
  /** Receives standard output as bytes, instead of the result. The stream is not ended. */
  output?: Writable;
  /** The same for standard error. */
  errorOutput?: Writable;
}

export interface ExecResult {
  exitCode: number;
  /** Very long output is cut to its end, after a line that says so. */
  stdout: string;
  stderr: string;
}

export interface SshSession {
  /** After a timeout or a cancellation, the command may run until it next writes output. */
  exec(command: string, options: ExecOptions): Promise<ExecResult>;
  /** A login shell, or the command, on a terminal. */
  openTerminal(options: ChannelOptions, command?: string): Promise<TerminalChannel>;
  readonly closed: boolean;
  close(): void;
}

const MAX_OUTPUT_LENGTH = 4 * MIB;
// OpenSSH allows ten sessions on one connection, and may still count those that just ended.
const MAX_COMMANDS = 5;

function collect(stream: Readable, onOutput: ExecOptions['onOutput']): () => string {
  let kept = '';
  stream.setEncoding('utf8').on('data', (text: string) => {
    kept += text;
    if (kept.length > 2 * MAX_OUTPUT_LENGTH) kept = kept.slice(-MAX_OUTPUT_LENGTH - 1);
    onOutput?.(text);
  });
  return () =>
    kept.length > MAX_OUTPUT_LENGTH
      ? `[earlier output left out]\n${kept.slice(-MAX_OUTPUT_LENGTH)}`
      : kept;
}

function forward(source: Readable, channel: ClientChannel, output: Writable): () => string {
  source.pipe(output, { end: false });
  // A channel that nobody reads never closes.
  output.once('error', () => {
    source.resume();
    channel.close();
  });
  return () => '';
}

/** The exit code that shells report for a command that was killed by a signal. */
function exitCodeOfSignal(name: string): number {
  const numbers: Record<string, number> = { ...constants.signals };
  return 128 + (numbers[name] ?? 0);
}

function connectionLost(link: SshLink): Error {
  return new SshConnectionLostError(`The SSH connection to ${link.name} was lost.`, {
    hint: 'Check that the machine is still running, then try again.',
  });
}

function follow(channel: ClientChannel, options: ExecOptions): Promise<ExecResult | undefined> {
  const { input, output, errorOutput, onOutput } = options;
  const take = (source: Readable, target: Writable | undefined): (() => string) =>
    target ? forward(source, channel, target) : collect(source, onOutput);
  const stdout = take(channel, output);
  const stderr = take(channel.stderr, errorOutput);
  let exitCode: number | undefined;
  channel.on('exit', (code: number | null, signal?: string) => {
    exitCode = code ?? exitCodeOfSignal(signal ?? '');
  });
  // A command may end without reading its input.
  channel.on('error', () => {});
  // On a read error, close the channel. Ending the input would make partial input look complete.
  if (input instanceof Readable) input.once('error', () => channel.close()).pipe(channel);
  else channel.end(input);
  return Promise.all([
    new Promise((resolve) => channel.once('close', resolve)),
    new Promise((resolve) => channel.stderr.once('end', resolve)),
  ]).then(() =>
    exitCode === undefined ? undefined : { exitCode, stdout: stdout(), stderr: stderr() },
  );
}

function run(
  link: SshLink,
  command: string,
  options: ExecOptions,
  abandoned: AbortSignal,
): Promise<ExecResult> {
  return new Promise((resolve, reject) => {
    const lose = (): void => reject(connectionLost(link));
    if (!link.isOpen() || abandoned.aborted) return lose();
    // The result of a command that ended just before the connection did is still delivered.
    const loseSoon = (): void => void setImmediate(lose);
    link.ended.addEventListener('abort', loseSoon, { signal: abandoned });

    link.client.exec(command, (error, channel) => {
      if (error && !link.isOpen()) return lose();
      if (error) {
        return reject(
          new SlipwayError(`${link.name} did not run the command: ${causeInWords(error)}.`),
        );
      }
      void follow(channel, options).then((result) => {
        link.ended.removeEventListener('abort', loseSoon);
        return result ? resolve(result) : lose();
      });
      if (abandoned.aborted) channel.close();
      abandoned.addEventListener('abort', () => link.isOpen() && channel.close());
    });
  });
}

export async function connectSsh(options: SshOptions): Promise<SshSession> {
  return sessionOver(await openSshLink(options));
}

export function sessionOver(link: SshLink): SshSession {
  const limit = pLimit(MAX_COMMANDS);
  setMaxListeners(0, link.ended);
  return {
    exec(command, execOptions) {
      const { timeoutMs, signal } = execOptions;
      if (timeoutMs === 'none') {
        const abandoned = signal ?? new AbortController().signal;
        return unlessCancelled(run(link, command, execOptions, abandoned), signal);
      }
      const timeoutError = (): Error =>
        new DeadlineError(
          `A command on ${link.name} did not finish within ${formatDuration(timeoutMs)}.`,
          { evidence: command.slice(0, 200), hint: 'Check the load and the logs of the machine.' },
        );
      return withDeadline({ timeoutMs, timeoutError, signal }, (abandoned) =>
        limit(() => run(link, command, execOptions, abandoned)),
      );
    },
    openTerminal: (options, command) => openSshTerminal(link, options, command),
    get closed() {
      return !link.isOpen();
    },
    close: link.close,
  };
}
