/** Finds, downloads and runs the makers' programs. */
import { readdir } from 'node:fs/promises';
import { delimiter, isAbsolute, join, resolve } from 'node:path';
import { coerce, satisfies, valid } from 'semver';
import which from 'which';
import { unlessCancelled } from '../net/deadline';
import { mirrorUrl } from '../net/download';
import { quietActivity, type Activity } from '../support/activity';
import { SlipwayError, throwIfCancelled } from '../support/errors';
import { MINUTE } from '../support/wait';
import { installRelease } from './install';
import { runProgram, type Environment, type RunOptions } from './program';
import { platformOf, programName, type Release, type ToolNeed } from './tool';

export type { ToolNeed } from './tool';

interface Program {
  file: string;
  version: string;
}

export interface ToolboxSettings {
  /** `SLIPWAY_HOME`. */
  home: string;
  env: Environment;
  /** `SLIPWAY_MIRROR`. Never a spec's, which could then choose what runs on this computer. */
  mirror?: string;
  /** Where charts come from if there is no `mirror`. */
  chartMirror?: string;
}

/** Windows spells it `Path`, and only `process.env` itself hides that. */
function searchPathOf(env: Environment): string | undefined {
  return env.PATH ?? env.Path;
}

export class Toolbox {
  /** The base URL for helm's repositories and archives. */
  readonly chartMirror: string | undefined;
  private readonly mirror: string | undefined;
  private readonly env: Environment;
  private readonly folder: string;
  private readonly versions = new Map<string, string>();
  private readonly downloads = new Map<string, Promise<void>>();

  constructor({ home, env, mirror, chartMirror }: ToolboxSettings) {
    this.env = env;
    this.mirror = mirror;
    this.chartMirror = mirror ?? chartMirror;
    this.folder = join(home, 'tools');
  }

  /** The first that suits in `SLIPWAY_TOOLS`, on PATH, or among earlier downloads. */
  async find(need: ToolNeed, signal?: AbortSignal): Promise<string | undefined> {
    return (await this.search(need, signal))?.file;
  }

  /** The version of the program that `run` uses, such as `4.2.0`. */
  async versionOf(need: ToolNeed, signal?: AbortSignal): Promise<string> {
    return (await this.require(need, signal)).version;
  }

  describeDownload(need: ToolNeed): string {
    const { version, release, destination } = this.downloadOf(need);
    const { origin, pathname } = new URL(mirrorUrl(release.url, this.mirror));
    return `${need.name} ${version} from ${origin}${pathname} to ${destination}, checked against its published SHA-256`;
  }

  /** The caller has the user's consent. Returns the program's path. */
  async download(need: ToolNeed, activity: Activity): Promise<string> {
    const { release, destination } = this.downloadOf(need);
    const download =
      this.downloads.get(destination) ??
      installRelease(release, destination, this.mirror, activity).finally(() => {
        this.downloads.delete(destination);
      });
    const isShared = this.downloads.has(destination);
    this.downloads.set(destination, download);
    await (isShared ? unlessCancelled(download, activity.signal) : download);
    return destination;
  }

  /** Returns standard output. Never downloads. */
  async run(
    need: ToolNeed,
    args: string[],
    options: RunOptions,
    activity: Activity,
  ): Promise<string> {
    const { file } = await this.require(need, activity.signal);
    const label = [need.name, ...args.slice(0, 1)].join(' ');
    const env = { ...this.env, ...options.env };
    return runProgram({ file, args, label }, { ...options, env }, activity);
  }

  private downloadOf(need: ToolNeed): { version: string; release: Release; destination: string } {
    const platform = platformOf(process);
    const version = need.versionToDownload(need.version);
    // It may come from a guest's notes, and becomes part of a URL and of a path.
    if (!valid(version)) {
      throw new SlipwayError(`${JSON.stringify(version)} is not a version of ${need.name}.`, {
        hint: "Check `version` in the spec, and that nobody has edited the machines' notes.",
      });
    }
    const folder = join(this.folder, `${need.name}-${version}`);
    const destination = join(folder, programName(need.name, platform));
    return { version, release: need.release(version, platform), destination };
  }

  private async require(need: ToolNeed, signal?: AbortSignal): Promise<Program> {
    const program = await this.search(need, signal);
    if (program) return program;
    const range = need.suits(need.version);
    throw new SlipwayError(`This computer has no ${need.name} of version ${range}.`, {
      hint: 'Apply again to download it, or put it on PATH or in the folder that SLIPWAY_TOOLS names.',
    });
  }

  private async folders({ name }: ToolNeed): Promise<string[]> {
    const split = (list = ''): string[] => list.split(delimiter).filter(Boolean);
    const downloaded = await readdir(this.folder).catch(() => []);
    const newestFirst = downloaded
      .filter((folder) => folder.startsWith(`${name}-`))
      .sort((a, b) => b.localeCompare(a, 'en', { numeric: true }));
    return [
      ...split(this.env.SLIPWAY_TOOLS?.trim()).map((folder) => resolve(folder)),
      // A relative entry would run whatever lies in the folder that the user happens to be in.
      ...split(searchPathOf(this.env)?.replaceAll('"', '')).filter((folder) => isAbsolute(folder)),
      ...newestFirst.map((folder) => join(this.folder, folder)),
    ];
  }

  private async search(need: ToolNeed, signal?: AbortSignal): Promise<Program | undefined> {
    const range = need.suits(need.version);
    for (const folder of await this.folders(need)) {
      const file = await which(join(folder, need.name), { nothrow: true });
      const version = file && (await this.askVersion(need, file, signal));
      if (file && version && satisfies(version, range)) return { file, version };
    }
    return undefined;
  }

  /** A program that cannot tell its version does not suit. */
  private async askVersion(
    { name, versionArguments, versionPattern }: ToolNeed,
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
