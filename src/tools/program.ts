/** Runs a program on this computer, without a shell. */
import type { ChildProcess } from 'node:child_process';
import spawn from 'cross-spawn';
import type { Activity } from '../support/activity';
import { messageOf, SlipwayError, throwIfCancelled } from '../support/errors';
import { formatDuration } from '../support/format';
import { FullDiskError } from '../support/fullDisk';
import { lastLines, LineSplitter, printable } from '../support/lines';
import { DeadlineError, SECOND } from '../support/wait';

const EVIDENCE_LINES = 20;
const TIME_TO_STOP = 5 * SECOND;
/** An error that talosctl relays from a node mentions an RPC error or the node's address. */
const LOCAL_FULL_DISK = /^(?!.*(rpc error|\d+\.\d+\.\d+\.\d+)).*no space left on device/m;

export type Environment = Readonly<Record<string, string | undefined>>;

export interface RunOptions {
  /** Standard input. Pass secrets here, and never as arguments. */
  input?: string;
  /** Overrides the user's environment. `undefined` removes a variable. */
  env?: Environment;
  cwd?: string;
  timeoutMs: number;
  /** Logs the program's output. If unset, standard output is also left out of error evidence. */
  logOutput?: boolean;
}

/** The program ran, and failed. */
export class ToolError extends SlipwayError {
  static override readonly code = 'tool-failed';
}

function stop(child: ChildProcess): void {
  if (process.platform === 'win32') {
    // A .cmd file runs under cmd.exe, whose children would outlive it.
    spawn('taskkill', ['/pid', String(child.pid), '/t', '/f']).on('error', () => child.kill());
  } else {
    child.kill('SIGTERM');
  }
  const kill = (): void => {
    child.kill('SIGKILL');
    // A child of the program may still hold these open.
    child.stdout?.destroy();
    child.stderr?.destroy();
  };
  setTimeout(kill, TIME_TO_STOP).unref();
}

/** Returns standard output. `label` names the command in errors. */
export async function runProgram(
  { file, args, label }: { file: string; args: string[]; label: string },
  options: RunOptions,
  activity: Activity,
): Promise<string> {
  throwIfCancelled(activity.signal);
  const child = spawn(file, args, { env: options.env, cwd: options.cwd, windowsHide: true });
  const printed = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr'] as const) {
    const lines = new LineSplitter((line) => activity.log(printable(line)));
    child[name]?.setEncoding('utf8').on('end', () => lines.end());
    child[name]?.on('data', (chunk: string) => {
      printed[name] += chunk;
      if (options.logOutput) lines.write(chunk);
    });
  }
  // A program may end without reading its input.
  child.stdin?.on('error', () => {}).end(options.input);

  let isLate = false;
  const cancel = (): void => stop(child);
  const timer = setTimeout(() => {
    isLate = true;
    stop(child);
  }, options.timeoutMs);
  activity.signal?.addEventListener('abort', cancel);
  const ending = await new Promise<number | string | Error>((resolve) => {
    child.on('error', resolve).on('close', (status, signal) => resolve(status ?? String(signal)));
  });
  clearTimeout(timer);
  activity.signal?.removeEventListener('abort', cancel);

  throwIfCancelled(activity.signal);
  if (ending instanceof Error) {
    throw new SlipwayError(`Cannot start ${file}: ${messageOf(ending)}`, {
      hint: 'Check that the program is built for this OS and CPU, or remove it so that Slipway looks for another.',
    });
  }
  const shown = (options.logOutput ? printed.stdout : '') + printed.stderr;
  const evidence = lastLines(printable(shown), EVIDENCE_LINES) || undefined;
  if (isLate) {
    const message = `\`${label}\` did not finish within ${formatDuration(options.timeoutMs)}.`;
    throw new DeadlineError(message, { evidence, hint: 'Try again.' });
  }
  if (ending === 0) return printed.stdout;
  if (evidence && LOCAL_FULL_DISK.test(evidence)) throw new FullDiskError(evidence);
  const how =
    typeof ending === 'number' ? `failed with status ${ending}` : `was killed by ${ending}`;
  throw new ToolError(`\`${label}\` ${how} on this computer.`, {
    evidence,
    hint: 'Fix the error that it reports, then try again.',
  });
}
