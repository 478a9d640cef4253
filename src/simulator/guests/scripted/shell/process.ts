import { once } from 'node:events';
import { setTimeout } from 'node:timers/promises';
import type { DurationName } from '../../../durations';
import type { Files } from '../files';
import type { System } from '../system';
import type { Unit } from '../systemd';
import type { Terminal } from '../terminal/terminal';

const lookingIntervalMs = 25;

export type Output = (data: string | Buffer) => void;

/** The context in which a program runs. */
export interface Process {
  system: System;
  /** The file system as this process's user sees it from its working directory. */
  files: Files;
  env: Record<string, string>;
  /** Resolves at the end of input. A pipe also passes the data to `watch` as it arrives. */
  stdin: (watch?: Output) => Promise<Buffer>;
  stdout: Output;
  stderr: Output;
  /** Aborted when the process's service stops or the machine powers off. */
  lifetime: AbortSignal;
  /** Aborted by Ctrl+C, or when nothing reads the process's output any more. */
  interrupt?: AbortSignal;
  terminal?: Terminal;
  /** The systemd unit that started the process. */
  service?: Unit;
}

/** Returns its exit status, or nothing for 0. A daemon returns once it is up. */
export type Program = (args: string[], process: Process) => Promise<number | void> | number | void;

/** Ends a program. The message goes to stderr, after the program's name. */
export class ProgramError extends Error {
  constructor(
    message: string,
    readonly exitCode = 1,
  ) {
    super(message);
  }
}

/** An error that is printed without the program's name as a prefix. */
export class UnsignedError extends ProgramError {}

export function notSimulated(what: string): ProgramError {
  return new ProgramError(`${what} is unknown, or not simulated`, 2);
}

/** Builds a program from a table of subcommands, such as `start` in `systemctl start`. */
export function withSubcommands(commands: Record<string, Program>): Program {
  return (args, process) => {
    for (const [name, command] of Object.entries(commands)) {
      const words = name.split(' ');
      if (words.every((word, index) => args[index] === word)) {
        return command(args.slice(words.length), process);
      }
    }
    throw notSimulated(`the command '${args.join(' ')}'`);
  };
}

export function withoutArguments(program: Program): Program {
  return (args, process) => {
    if (args.length > 0) throw notSimulated(`the argument '${args[0]}'`);
    return program(args, process);
  };
}

/** Waits for a simulated duration. Never resolves if the process is killed meanwhile. */
export async function spend(process: Process, duration: DurationName): Promise<void> {
  if (!process.system.isCatchingUp) await process.system.world.clock.wait(duration);
  await stopIfKilled(process);
}

export async function stopIfKilled(process: Process): Promise<void> {
  if (process.lifetime.aborted) await new Promise(() => undefined);
}

export async function whenAborted(signal: AbortSignal): Promise<void> {
  if (!signal.aborted) await once(signal, 'abort');
}

/** Calls `look` repeatedly until the process is interrupted or killed. */
export async function keepLooking(process: Process, look: () => void): Promise<void> {
  while (!process.interrupt?.aborted) {
    await stopIfKilled(process);
    look();
    await setTimeout(lookingIntervalMs, undefined, { ref: false });
  }
}

export function requireRoot(process: Process, message: string, exitCode = 1): void {
  if (process.files.user !== 'root') throw new ProgramError(message, exitCode);
}

export function collectOutput(): { write: Output; bytes(): Buffer } {
  const chunks: Buffer[] = [];
  return {
    write: (data) => void chunks.push(Buffer.from(data)),
    bytes: () => Buffer.concat(chunks),
  };
}

/** Standard input that can be read only once. */
export function inputOf(bytes: Buffer = Buffer.alloc(0)): Process['stdin'] {
  let rest = bytes;
  return async () => {
    const read = rest;
    rest = Buffer.alloc(0);
    return read;
  };
}

export async function readOperand(process: Process, name: string): Promise<Buffer> {
  return name === '-' || name === '/dev/stdin' ? process.stdin() : process.files.read(name);
}

/** Concatenates the named files, or reads standard input if there are none. */
export async function readOperands(process: Process, names: string[]): Promise<Buffer> {
  const sources = names.length > 0 ? names : ['-'];
  return Buffer.concat(await Promise.all(sources.map((name) => readOperand(process, name))));
}

export function linesOf(text: string | Buffer): string[] {
  return text.length === 0 ? [] : text.toString().replace(/\n$/, '').split('\n');
}

export function joinLines(lines: string[]): string {
  return lines.map((line) => `${line}\n`).join('');
}
