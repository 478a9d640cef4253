import type { VersionRules } from './rules';

/** True for a version such as `v1.34`, which selects that minor version's newest release. */
export function isMinorOnly(version: string): boolean {
  return /^v?\d+\.\d+$/.test(version);
}

/** `v1.34` for `v1.34.3+k3s1`, and `4.22` for `4.22.0-okd-scos.10`. */
export function minorOf(version: string): string {
  return /^v?\d+\.\d+/.exec(version)?.[0] ?? version;
}

/** The version in upstream's format, or undefined if it does not fit that format. */
export function normaliseVersion(
  { spell }: Pick<VersionRules, 'spell'>,
  text: string,
): string | undefined {
  const version = text.toLowerCase().replace(/^v/, '');
  return /(^|\.)0\d/.test(version) ? undefined : spell(version);
}

/** Versions of Kubernetes itself. */
export const KUBERNETES_VERSIONS: VersionRules = {
  default: 'v1.36.4',
  spell: (version) =>
    /^1\.\d+(\.\d+(-(alpha|beta|rc)\.\d+)?)?$/.test(version) ? `v${version}` : undefined,
};
