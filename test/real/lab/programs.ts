import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';

export interface RunOptions {
  input?: string | Buffer;
  cwd?: string;
  /** Added to this process's environment. */
  env?: Record<string, string>;
}

export interface Outcome {
  exitCode: number | null;
  stdout: string;
  stderr: string;
}

/** Runs a program until it exits, and accepts any exit code. */
export async function attempt(command: string[], options: RunOptions = {}): Promise<Outcome> {
  const [program, ...args] = command;
  const child = spawn(program, args, { cwd: options.cwd, env: { ...process.env, ...options.env } });
  // A program may end without reading its input.
  child.stdin.on('error', () => {}).end(options.input);
  const [[exitCode], stdout, stderr] = await Promise.all([
    once(child, 'close'),
    text(child.stdout),
    text(child.stderr),
  ]);
  return { exitCode, stdout, stderr };
}

/** Runs a program that must succeed, and returns its output. */
export async function run(command: string[], options: RunOptions = {}): Promise<string> {
  const { exitCode, stdout, stderr } = await attempt(command, options);
  if (exitCode === 0) return stdout;
  throw new Error(`${command.join(' ')} ended with ${exitCode}:\n${stdout}${stderr}`);
}

export function shellcheck(script: string, shell = 'sh'): Promise<Outcome> {
  return attempt(['shellcheck', `--shell=${shell}`, '-'], { input: script });
}
