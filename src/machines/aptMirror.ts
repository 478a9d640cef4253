/**
 * Points the system's own package sources at `mirrors.apt`, and keeps their suites, components and
 * keys. Each original line stays as a comment above its replacement, so that it can be restored.
 */
import { join, quote } from 'shlex';
import type { Mirrors } from '../spec/model';

const MARK = '#slipway ';

/** The files in which cloud images and container templates list their apt archives. */
export const SOURCE_FILES = [
  '/etc/apt/mirrors/debian.list',
  '/etc/apt/mirrors/debian-security.list',
  '/etc/apt/sources.list',
  '/etc/apt/sources.list.d/debian.sources',
  '/etc/apt/sources.list.d/ubuntu.sources',
];

function inEachFile(command: string[]): string[] {
  return SOURCE_FILES.map((path) => `if test -f ${path}; then ${join([...command, path])}; fi`);
}

export function restoreAptSources(): string[] {
  return inEachFile(['sed', '-i', '-E', '-z', `s!${MARK}([^\\n]*\\n)[^\\n]*\\n?!\\1!g`]);
}

/** `archive` matches a host and a path, and has no group. A spec's URL never has `!` or `&`. */
function replacement(archive: string, mirror: string): string {
  return `s!^([^#]*)https?://${archive}/?([ \\t][^#]*)?(#.*)?$!${MARK}&\\n\\1${mirror}\\2!`;
}

/** Shell lines that apply the mirror. Run `restoreAptSources` before them. */
export function useAptMirror({ apt, aptSecurity }: Mirrors): string[] {
  if (!apt) return [];
  const debianSecurity = aptSecurity ?? `${apt}-security`;
  const edits = [
    replacement('[a-z0-9.-]*debian\\.org/debian', apt),
    replacement('[a-z0-9.-]*debian\\.org/debian-security', debianSecurity),
    replacement('security\\.debian\\.org', debianSecurity),
    replacement('[a-z0-9.-]*archive\\.ubuntu\\.com/ubuntu', apt),
    replacement('ports\\.ubuntu\\.com/ubuntu-ports', apt),
    replacement('security\\.ubuntu\\.com/ubuntu', aptSecurity ?? apt),
  ];
  const refusal = `mirrors.apt cannot be applied: no package source names an archive of Debian or Ubuntu. Remove the key, or correct the image's sources.`;
  return [
    `point_at_mirror=${quote(edits.join('\n'))}`,
    'has_mirror=no',
    ...SOURCE_FILES.flatMap((path) => [
      `if test -f ${path}; then`,
      `  sed -i -E "$point_at_mirror" ${path}`,
      `  if ${join(['grep', '-qF', apt, path])}; then has_mirror=yes; fi`,
      'fi',
    ]),
    `if test $has_mirror = no; then echo ${quote(refusal)} >&2; exit 1; fi`,
  ];
}
