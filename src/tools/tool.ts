/** Describes an upstream program: which versions are suitable, and where they are published. */

/** Go's names for the OS and architecture, which all of these projects use. */
export interface Platform {
  os: string;
  arch: string;
}

export interface Release {
  url: string;
  /** A file in the format of `sha256sum`, with a line for `url`. */
  checksumsUrl: string;
  /** The program's path inside the archive, if `url` is a `.tar.gz`. */
  member?: string;
}

/** A program that Slipway looks for on this computer. */
export interface InstalledTool {
  name: string;
  /** For a distribution's own program, the cluster's version. */
  version?: string;
  /** The arguments that make the program print its own version, without calling any server. */
  versionArguments: string[];
  /** Extracts the version from that output, when more than major.minor.patch matters. */
  versionPattern?: RegExp;
  /** The semver range of suitable versions. */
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
