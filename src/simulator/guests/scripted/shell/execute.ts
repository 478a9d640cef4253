import { posix } from 'node:path';
import type { ExecResult } from '../../backend';
import type { Files } from '../files';
import {
  collectOutput,
  inputOf,
  type Process,
  ProgramError,
  stopIfKilled,
  UnsignedError,
} from './process';

const userPath = ['/usr/local/bin', '/usr/bin'];
const rootPath = [...userPath, '/usr/sbin'];
const backupScript = '/usr/local/sbin/slipway-backup';

/**
 * The contents of an installed program's file. The name selects an entry in the table of programs.
 * The file of a downloaded program also names its architecture.
 */
export function executableOf(name: string, version = ''): string {
  return `simulated ${name} ${version}\n`;
}

export function findExecutable(files: Files, name: string): string | undefined {
  const folders = files.user === 'root' ? rootPath : userPath;
  const candidates = name.includes('/')
    ? [name.replace(/^\/(s?bin)\//, '/usr/$1/')]
    : folders.map((folder) => `${folder}/${name}`);
  return candidates.find((file) => files.stat(file)?.kind === 'file');
}

export function installedVersion(files: Files, name: string): string | undefined {
  const file = findExecutable(files, name);
  return file && files.readText(file).split(/\s/)[2];
}

/** Runs one program, and records it in the guest's command history. */
export async function execute(argv: string[], process: Process): Promise<number> {
  const { guest, world } = process.system;
  await stopIfKilled(process);
  const [name = '', ...args] = argv;
  const line = [posix.basename(name), ...args].join(' ');
  guest.commands.push(line);

  const fault = world.faults.take(guest.hardware.name, line);
  if (!fault) return runProgram(name, args, process);
  if (fault.afterRunning) await runProgram(name, args, process);
  process.stderr(`${fault.stderr ?? `${name}: simulated failure`}\n`);
  return fault.exitCode ?? 1;
}

export async function executeAndCollect(
  argv: string[],
  process: Process,
  input?: Buffer,
): Promise<ExecResult> {
  const [stdout, stderr] = [collectOutput(), collectOutput()];
  const streams = { stdin: inputOf(input), stdout: stdout.write, stderr: stderr.write };
  const exitCode = await execute(argv, { ...process, ...streams });
  return { exitCode, stdout: stdout.bytes(), stderr: stderr.bytes() };
}

async function runProgram(name: string, args: string[], process: Process): Promise<number> {
  const { files, system } = process;
  try {
    const file = findExecutable(files, name);
    if (!file) throw new ProgramError('command not found', 127);
    if (!files.may(file, 'execute')) throw new ProgramError('Permission denied', 126);

    const content = files.readText(file);
    const standIn = file === backupScript && system.world.programs.get(posix.basename(file));
    if (standIn) return (await standIn(args, process)) ?? 0;
    if (/^#! ?\/(usr\/)?bin\/(ba)?sh\n/.test(content))
      return await runProgram('sh', [file], process);
    const [, programName, builtFor] = /^simulated (\S+) \S* ?(\S+)?/.exec(content) ?? [];
    const isForeign = builtFor && builtFor !== system.guest.architecture;
    if (!programName || isForeign) throw new ProgramError('Exec format error', 126);
    const program = system.world.programs.get(programName);
    if (!program) throw new ProgramError('installed, but not simulated', 126);
    return (await program(args, process)) ?? 0;
  } catch (error) {
    if (!(error instanceof ProgramError)) throw error;
    const signature = error instanceof UnsignedError ? '' : `${posix.basename(name)}: `;
    process.stderr(`${signature}${error.message}\n`);
    return error.exitCode;
  }
}
