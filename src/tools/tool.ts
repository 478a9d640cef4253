/** What Slipway knows of a maker's program: which versions suit, and where they are published. */

/** In Go's words, which all of these makers use. */
export interface Platform {
  os: string;
  arch: string;
}

export interface Release {
  url: string;
  /** A file in the format of `sha256sum`, with a line for `url`. */
  checksumsUrl: string;
  /** The program's path, where `url` is a `.tar.gz`. */
  member?: string;
}

/** A program that Slipway looks for on this computer. */
export interface InstalledTool {
  name: string;
  /** For a distribution's own program, the cluster's version. */
  version?: string;
  /** Makes the program print its own version, without calling any server. */
  versionArguments: string[];
  /** Finds the version in that output, where more than its three numbers count. */
  versionPattern?: RegExp;
  /** The semver range that can do the work. */
  suits(wanted: string | undefined): string;
}

/** A program that Slipway can also download. */
export interface ToolNeed extends InstalledTool {
  versionToDownload(wanted: string | undefined): string;
  release(version: string, platform: Platform): Release;
}

export function programName(name: string, { os }: Platform): string {
  return os === 'windows' ? `${name}.exe` : name;
}

export function platformOf({
  platform,
  arch,
}: Pick<NodeJS.Process, 'platform' | 'arch'>): Platform {
  return { os: platform === 'win32' ? 'windows' : platform, arch: arch === 'x64' ? 'amd64' : arch };
}
