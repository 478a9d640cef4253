import { join } from 'shlex';
import type { SshSession } from '../../net/ssh';
import type { TerminalSize } from '../../net/terminal';
import { connectToMachine } from '../../operations/access/ssh';
import { identityOf } from '../../spec/identity';
import { SlipwayError } from '../../support/errors';
import { UsageError, type Invocation } from '../action';
import { loadSpec } from '../specFile';
import { printJson } from '../terminal';

function windowSize(): TerminalSize {
  return { columns: process.stdout.columns || 80, rows: process.stdout.rows || 24 };
}

/** A single argument is run as a shell command line. Several are quoted and passed as they are. */
function commandLine(words: string[]): string {
  if (words.length > 1) return join(words);
  return words[0] ?? 'bash';
}

async function runCommand(
  connection: SshSession,
  words: string[],
  { options, signal }: Invocation,
): Promise<number> {
  const streams = options.json ? {} : { output: process.stdout, errorOutput: process.stderr };
  const result = await connection.exec(commandLine(words), {
    input: process.stdin,
    timeoutMs: 'none',
    signal,
    ...streams,
  });
  if (options.json) printJson(result);
  return result.exitCode;
}

async function runShell(
  connection: SshSession,
  name: string,
  signal: AbortSignal,
): Promise<number> {
  const { stdin, stdout } = process;
  const onData = (data: Uint8Array): void => void stdout.write(data);
  const terminal = await connection.openTerminal({ size: windowSize(), onData, signal });
  const resize = (): void => terminal.resize(windowSize());
  signal.addEventListener('abort', connection.close);
  stdin.setRawMode(true).setEncoding('utf8').on('data', terminal.write);
  stdout.on('resize', resize);
  const exitCode = await terminal.ended;
  stdout.off('resize', resize);
  stdin.setRawMode(false);
  if (exitCode !== undefined) return exitCode;
  throw new SlipwayError(`The SSH connection to ${name} closed before the shell exited.`);
}

export async function ssh(invocation: Invocation): Promise<boolean> {
  const { args, options, signal, connect } = invocation;
  const [, name = '', ...words] = args;
  const isInteractive = words.length === 0 && process.stdin.isTTY;
  if (isInteractive && options.json)
    throw new UsageError('--json does not work with an interactive shell.', {
      hint: 'Specify a command after --.',
    });
  const spec = (await loadSpec(invocation))?.spec;
  if (!spec) return false;
  const connection = await connectToMachine(connect(), identityOf(spec), name, signal);
  try {
    process.exitCode = isInteractive
      ? await runShell(connection, name, signal)
      : await runCommand(connection, words, invocation);
    return true;
  } finally {
    connection.close();
    process.stdin.destroy();
  }
}
