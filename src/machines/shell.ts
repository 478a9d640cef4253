import type { Readable, Writable } from 'node:stream';
import { join } from 'shlex';
import type { Activity } from '../support/activity';
import { SlipwayError } from '../support/errors';
import { lastLines, LineSplitter } from '../support/lines';
import { MINUTE } from '../support/wait';

export interface CommandResult {
  exitCode: number;
  stdout: string;
  stderr: string;
}

export interface ExecOptions {
  input?: string | Readable;
  timeoutMs: number;
  signal?: AbortSignal;
  onOutput?: (text: string) => void;
  output?: Writable;
}

/** Runs command lines on one machine, connecting when it has to. */
export interface Transport {
  readonly user: string;
  exec(command: string, options: ExecOptions): Promise<CommandResult>;
}

export interface RunOptions {
  input?: string | Readable;
  timeoutMs?: number;
  /** Logs the output as it arrives. Off by default, because the output may contain a secret. */
  logOutput?: boolean;
  /** Receives standard output as bytes, for large or binary output. */
  output?: Writable;
  /** What to do if the command fails. */
  hint?: string;
}

export interface GuestFile {
  path: string;
  content: string;
  mode: '0600' | '0644' | '0700';
}

/** A root shell on a machine. Arguments are always quoted, and secrets travel on stdin. */
export class Shell {
  constructor(
    readonly machine: string,
    private readonly transport: Transport,
    private readonly activity: Activity,
  ) {}

  get user(): string {
    return this.transport.user;
  }

  /** Runs a command, and returns its exit status instead of throwing if it is not 0. */
  async attempt(command: string[], options: RunOptions = {}): Promise<CommandResult> {
    const lines = options.logOutput ? new LineSplitter(this.activity.log) : undefined;
    if (lines) this.activity.log(`$ ${join(command)}`);
    const asRoot = this.user === 'root' ? command : ['sudo', '-n', ...command];
    try {
      return await this.transport.exec(join(asRoot), {
        input: options.input,
        output: options.output,
        timeoutMs: options.timeoutMs ?? 2 * MINUTE,
        signal: this.activity.signal,
        onOutput: (text) => lines?.write(text),
      });
    } finally {
      lines?.end();
    }
  }

  /** Runs a command that must succeed, and returns its output. */
  async run(command: string[], options: RunOptions = {}): Promise<string> {
    const result = await this.attempt(command, options);
    if (result.exitCode === 0) return result.stdout;
    const shown = options.logOutput ? [result.stdout, result.stderr] : [result.stderr];
    throw new SlipwayError(
      `\`${join(command)}\` failed on ${this.machine} with exit status ${result.exitCode}.`,
      {
        evidence:
          shown
            .map((text) => lastLines(text, 12))
            .join('\n')
            .trim() || undefined,
        hint: options.hint ?? 'Fix the cause on that machine, then apply again to resume.',
      },
    );
  }

  async exists(path: string): Promise<boolean> {
    const result = await this.attempt(['test', '-e', path]);
    if (result.exitCode === 0) return true;
    // A refusal by sudo has the same exit status, and must not be mistaken for a missing file.
    if (result.stderr.trim() !== '') await this.run(['true']);
    return false;
  }

  readFile(path: string): Promise<string> {
    return this.run(['cat', path]);
  }

  async writeFile(file: GuestFile): Promise<void> {
    await this.run(['install', '-D', '-m', file.mode, '/dev/stdin', file.path], {
      input: file.content,
    });
  }
}
