/** Finds, downloads and runs upstream programs. */
import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { valid } from 'semver';
import { unlessCancelled } from '../net/deadline';
import { mirrorUrl } from '../net/download';
import type { Activity } from '../support/activity';
import { SlipwayError } from '../support/errors';
import { installRelease } from './install';
import { InstalledTools } from './installedTools';
import type { Environment } from './program';
import { platformOf, programName, type InstalledTool, type Release, type ToolNeed } from './tool';

export type { ToolNeed } from './tool';

export interface ToolboxSettings {
  /** `SLIPWAY_HOME`. */
  home: string;
  env: Environment;
  /** `SLIPWAY_MIRROR`. Never a spec's mirror, which would let a spec choose what runs locally. */
  mirror?: string;
  /** Where charts come from if there is no `mirror`. */
  chartMirror?: string;
}

export class Toolbox extends InstalledTools {
  /** The base URL for helm's repositories and archives. */
  readonly chartMirror: string | undefined;
  private readonly mirror: string | undefined;
  private readonly folder: string;
  private readonly downloads = new Map<string, Promise<void>>();

  constructor({ home, env, mirror, chartMirror }: ToolboxSettings) {
    super(env);
    this.mirror = mirror;
    this.chartMirror = mirror ?? chartMirror;
    this.folder = join(home, 'tools');
  }

  describeDownload(need: ToolNeed): string {
    const { version, release, destination } = this.downloadOf(need);
    const { origin, pathname } = new URL(mirrorUrl(release.url, this.mirror));
    return `${need.name} ${version} from ${origin}${pathname} to ${destination}, checked against its published SHA-256`;
  }

  /** The caller must already have the user's consent. Returns the program's path. */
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

  private downloadOf(need: ToolNeed): { version: string; release: Release; destination: string } {
    const platform = platformOf(process);
    const version = need.versionToDownload(need.version);
    // The version may come from a guest's notes, and it becomes part of a URL and a path.
    if (!valid(version)) {
      throw new SlipwayError(`${JSON.stringify(version)} is not a version of ${need.name}.`, {
        hint: "Check `version` in the spec, and that nobody has edited the machines' notes.",
      });
    }
    const folder = join(this.folder, `${need.name}-${version}`);
    const destination = join(folder, programName(need.name, platform));
    return { version, release: need.release(version, platform), destination };
  }

  protected override async downloadFolders(need: InstalledTool): Promise<string[]> {
    const downloaded = await readdir(this.folder).catch(() => []);
    const newestFirst = downloaded
      .filter((folder) => folder.startsWith(`${need.name}-`))
      .sort((a, b) => b.localeCompare(a, 'en', { numeric: true }));
    return newestFirst.map((name) => join(this.folder, name));
  }
}
