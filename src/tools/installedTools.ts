/** Finds and runs the programs that the user has installed. */
import { delimiter, isAbsolute, join, resolve } from 'node:path';
import { coerce, satisfies } from 'semver';
import which from 'which';
import { quietActivity, type Activity } from '../support/activity';
import { proxyOverrideVariables } from '../support/proxyOverrides';
import { SlipwayError, throwIfCancelled } from '../support/errors';
import { MINUTE } from '../support/wait';
import { runProgram, type Environment, type RunOptions } from './program';
import type { InstalledTool } from './tool';

interface Program {
  file: string;
  version: string;
}

/** Windows names it `Path`, and only `process.env` itself is case-insensitive. */
function searchPathOf(env: Environment): string | undefined {
  return env.PATH ?? env.Path;
}

export class InstalledTools {
  private readonly versions = new Map<string, string>();

  constructor(private readonly env: Environment) {}

  /** The first suitable program in `SLIPWAY_TOOLS` or on PATH. A toolbox also tries downloads. */
  async find(need: InstalledTool, signal?: AbortSignal): Promise<string | undefined> {
    return (await this.search(need, signal))?.file;
  }

  /** The version of the program that `run` uses, such as `4.2.0`. */
  async versionOf(need: InstalledTool, signal?: AbortSignal): Promise<string> {
    return (await this.require(need, signal)).version;
  }

  /** Returns standard output. Never downloads. */
  async run(
    need: InstalledTool,
    args: string[],
    options: RunOptions,
    activity: Activity,
  ): Promise<string> {
    const { file } = await this.require(need, activity.signal);
    const label = [need.name, ...args.slice(0, 1)].join(' ');
    const env = { ...this.env, ...proxyOverrideVariables(), ...options.env };
    return runProgram({ file, args, label }, { ...options, env }, activity);
  }

  /** These folders are searched after the user's own. */
  protected downloadFolders?(need: InstalledTool): Promise<string[]>;

  private userFolders(): string[] {
    const split = (list = ''): string[] => list.split(delimiter).filter(Boolean);
    return [
      ...split(this.env.SLIPWAY_TOOLS?.trim()).map((folder) => resolve(folder)),
      // Skip relative entries, which could run any program in the user's current folder.
      ...split(searchPathOf(this.env)?.replaceAll('"', '')).filter((folder) => isAbsolute(folder)),
    ];
  }

  private async require(need: InstalledTool, signal?: AbortSignal): Promise<Program> {
    const program = await this.search(need, signal);
    if (program) return program;
    const range = need.suits(need.version);
    throw new SlipwayError(`This computer has no version of ${need.name} that matches ${range}.`, {
      hint: 'Apply again to download it, or put it on PATH or in the folder that SLIPWAY_TOOLS names.',
    });
  }

  private async search(need: InstalledTool, signal?: AbortSignal): Promise<Program | undefined> {
    const range = need.suits(need.version);
    const downloads = (await this.downloadFolders?.(need)) ?? [];
    for (const folder of [...this.userFolders(), ...downloads]) {
      const file = await which(join(folder, need.name), { nothrow: true });
      const version = file && (await this.askVersion(need, file, signal));
      if (file && version && satisfies(version, range)) return { file, version };
    }
    return undefined;
  }

  /** A program that does not report its version is not used. */
  private async askVersion(
    { name, versionArguments, versionPattern }: InstalledTool,
    file: string,
    signal: AbortSignal | undefined,
  ): Promise<string | undefined> {
    if (this.versions.has(file)) return this.versions.get(file);
    const command = { file, args: versionArguments, label: name };
    const options = { env: this.env, timeoutMs: MINUTE };
    const output = await runProgram(command, options, quietActivity(signal)).catch(() => '');
    throwIfCancelled(signal);
    // Some packagers' builds of helm leave the patch number out.
    const version = versionPattern
      ? versionPattern.exec(output)?.[0]
      : coerce(/\bv?\d+\.\d+(\.\d+)?/.exec(output)?.[0])?.version;
    if (version) this.versions.set(file, version);
    return version;
  }
}
