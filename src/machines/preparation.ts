/** The script that installs a machine's software. It holds no cluster secret and may run twice. */
import { join, quote } from 'shlex';
import { mirrorUrl } from '../net/download';
import type { ClusterSpec, Machine, Mirrors } from '../spec/model';
import { restoreAptSources, useAptMirror } from './aptMirror';
import { packagesTest } from './installedPackages';
import { aptProxySettings, proxyVariables } from './proxy';
import type { GuestFile } from './shell';

export const WORK_FOLDER = '/var/lib/slipway';
export const PREPARE_SCRIPT = `${WORK_FOLDER}/prepare.sh`;
export const PREPARED_MARKER = `${WORK_FOLDER}/prepared`;
export const CA_FOLDER = '/usr/local/share/ca-certificates';
export const APT_PROXY_FILE = '/etc/apt/apt.conf.d/90slipway-proxy';

export interface AptRepository {
  name: string;
  url: string;
  /** A flat repository is at `url`. Any other has a subfolder for each Linux distribution. */
  isFlat: boolean;
  keyUrl: string;
  /** A newer copy of the key. MINOR in `url` is the minor version that `releaseUrl` returns. */
  newestKey?: { releaseUrl: string; url: string };
}

/** A program that is a single asset of a release. `sums` is the release's checksum file. */
export interface Program {
  release: string;
  asset: string;
  sums: string;
  path: string;
}

/** What a distribution or a service needs on a machine. */
export interface Preparation {
  files: GuestFile[];
  repositories: AptRepository[];
  packages: string[];
  programs?: Program[];
  /** Shell lines that run before anything is installed. */
  firstCommands?: string[];
  /** Shell lines that run once the packages are installed. */
  commands: string[];
  /** The units that run a kubelet. In a container, they wait for the kubelet's prerequisites. */
  kubeletUnits?: string[];
}

const PREAMBLE = ['#!/bin/sh', 'set -eu', 'export DEBIAN_FRONTEND=noninteractive'];
export const APT = ['apt-get', '-q', '-o', 'Acquire::Retries=3', '-o', 'DPkg::Lock::Timeout=300'];
const APT_UPDATE = join([...APT, '-o', 'APT::Update::Error-Mode=any', 'update']);

function aptInstall(packages: string[], ...more: string[]): string {
  const options = ['-y', '--no-install-recommends', '-o', 'Dpkg::Options::=--force-confold'];
  return join([...APT, 'install', ...options, ...more, ...packages]);
}

const PATIENCE = ['--connect-timeout', '20', '--speed-time', '60'];

function downloadCommand(url: string, path: string, mirrors: Mirrors): string {
  return join([
    'curl',
    '-fsSL',
    '--retry',
    '3',
    ...PATIENCE,
    '-o',
    path,
    mirrorUrl(url, mirrors.downloads),
  ]);
}

/** Downloads a program from a release, checks it against the release's sums, and installs it. */
function installProgram({ release, asset, sums, path }: Program, mirrors: Mirrors): string[] {
  return [
    `cd ${WORK_FOLDER}`,
    downloadCommand(`${release}/${sums}`, sums, mirrors),
    downloadCommand(`${release}/${asset}`, asset, mirrors),
    `sha256sum --check --ignore-missing ${sums}`,
    `install -m 0755 ${asset} ${path}`,
    `rm ${asset} ${sums}`,
  ];
}

export function joinPreparations(...parts: Partial<Preparation>[]): Preparation {
  return {
    files: parts.flatMap((part) => part.files ?? []),
    repositories: parts.flatMap((part) => part.repositories ?? []),
    packages: parts.flatMap((part) => part.packages ?? []),
    programs: parts.flatMap((part) => part.programs ?? []),
    firstCommands: parts.flatMap((part) => part.firstCommands ?? []),
    commands: parts.flatMap((part) => part.commands ?? []),
  };
}

function sourcesPath(repository: AptRepository): string {
  return `/etc/apt/sources.list.d/${repository.name}.list`;
}

function keyPathOf(name: string): string {
  return `/etc/apt/keyrings/${name}.asc`;
}

/** A mirror may lack the newest key. The script then falls back to the repository's own key. */
function fetchNewestKey({ name, newestKey }: AptRepository, mirrors: Mirrors): string[] {
  if (!newestKey) return [];
  const curl = join(['curl', '-fsL', ...PATIENCE]);
  const releaseUrl = quote(mirrorUrl(newestKey.releaseUrl, mirrors.downloads));
  const url = mirrorUrl(newestKey.url, mirrors.downloads);
  const at = url.lastIndexOf('MINOR');
  const keyUrl = `${quote(url.slice(0, at))}"$minor"${quote(url.slice(at + 'MINOR'.length))}`;
  const path = keyPathOf(`${name}-newest`);
  return [
    `minor=$(${curl} ${releaseUrl} | sed 's/\\.[0-9]*$//')`,
    `${curl} -o ${path} ${keyUrl} || cp ${keyPathOf(name)} ${path}`,
  ];
}

function addRepository(repository: AptRepository, mirrors: Mirrors): string[] {
  const { name, newestKey } = repository;
  // Given two copies of a key, gpgv uses the first, even if that copy has expired.
  const keys = [...(newestKey ? [`${name}-newest`] : []), name].map(keyPathOf);
  const url = mirrorUrl(repository.url, mirrors.downloads);
  const source = quote(`deb [signed-by=${keys.join(',')}] ${url}`);
  const suite = repository.isFlat ? ' /' : '$ID $VERSION_CODENAME stable';
  return [
    'mkdir -p /etc/apt/keyrings',
    downloadCommand(repository.keyUrl, keyPathOf(name), mirrors),
    ...fetchNewestKey(repository, mirrors),
    ...(repository.isFlat ? [] : ['. /etc/os-release']),
    `echo ${source}"${suite}" > ${sourcesPath(repository)}`,
  ];
}

export function mirrorFiles(mirrors: Mirrors): GuestFile[] {
  const files: GuestFile[] = mirrors.caCertificates.map((content, index) => {
    return {
      path: `${CA_FOLDER}/slipway-${index + 1}.crt`,
      content,
      mode: '0644',
    };
  });
  const content = aptProxySettings(mirrors);
  if (content) files.push({ path: APT_PROXY_FILE, content, mode: '0644' });
  return files;
}

function mirrorCommands(spec: ClusterSpec, machine: Machine): string[] {
  const commands = Object.entries(proxyVariables(spec, machine)).map(([name, value]) => {
    return `export ${name.toLowerCase()}=${quote(value)}`;
  });
  if (spec.mirrors.caCertificates.length > 0) commands.push('update-ca-certificates');
  if (spec.mirrors.aptProxy && !spec.mirrors.apt) {
    // The image's sources use HTTPS, which a cache cannot serve. HTTP is safe: packages are signed.
    for (const list of ['debian.list', 'debian-security.list']) {
      const path = `/etc/apt/mirrors/${list}`;
      commands.push(`if test -f ${path}; then sed -i 's|^https://|http://|' ${path}; fi`);
    }
  }
  return commands;
}

/** What every machine of this type needs, whatever runs on it. */
export function basicPackages({ entry }: Machine): string[] {
  return ['ca-certificates', 'curl', ...(entry.settings.type === 'vm' ? ['qemu-guest-agent'] : [])];
}

function unlessInstalled(packages: string[], lines: string[]): string[] {
  if (packages.length === 0 || lines.length === 0) return [];
  return [`if ${packagesTest(packages)}; then :; else`, ...lines.map((line) => `  ${line}`), 'fi'];
}

/** A system that already has its packages contacts no archive, and needs no archive key. */
function installPackages(spec: ClusterSpec, machine: Machine, preparation: Preparation): string[] {
  const { repositories } = preparation;
  const basics = basicPackages(machine);
  const packages = [...preparation.packages, ...machine.entry.settings.packages];
  const isVm = machine.entry.settings.type === 'vm';
  const additions = repositories.flatMap((repository) => addRepository(repository, spec.mirrors));
  return [
    // An earlier run may have left a broken source. Remove it only if it will be rewritten.
    ...unlessInstalled(
      preparation.packages,
      repositories.map((repository) => `rm -f ${sourcesPath(repository)}`),
    ),
    ...unlessInstalled([...basics, ...packages], [APT_UPDATE, aptInstall(basics)]),
    ...(isVm ? ['systemctl start --no-block qemu-guest-agent || true'] : []),
    ...unlessInstalled(
      preparation.packages,
      additions.length > 0 ? [...additions, APT_UPDATE] : [],
    ),
    ...unlessInstalled(packages, [aptInstall(packages)]),
  ];
}

function script(spec: ClusterSpec, machine: Machine, preparation: Preparation): string {
  const { mirrors } = spec;
  return [
    ...PREAMBLE,
    ...(preparation.firstCommands ?? []),
    ...restoreAptSources(),
    ...mirrorCommands(spec, machine),
    ...useAptMirror(mirrors),
    ...installPackages(spec, machine, preparation),
    ...(preparation.programs ?? []).flatMap((program) => installProgram(program, mirrors)),
    ...preparation.commands,
    `touch ${PREPARED_MARKER}`,
    '',
  ].join('\n');
}

/** For a machine that is in use: only this software changes, and its packages may be held. */
export function upgradeScript(
  spec: ClusterSpec,
  machine: Machine,
  { repositories = [], packages = [], programs = [], commands = [] }: Partial<Preparation>,
): string {
  // A downgrade reverts an upgrade that failed before it changed the cluster.
  const allowed = ['--allow-change-held-packages', '--allow-downgrades'];
  return [
    ...PREAMBLE,
    ...mirrorCommands(spec, machine),
    ...repositories.flatMap((repository) => addRepository(repository, spec.mirrors)),
    ...(repositories.length > 0 ? [APT_UPDATE] : []),
    ...(packages.length > 0 ? [aptInstall(packages, ...allowed)] : []),
    ...programs.flatMap((program) => installProgram(program, spec.mirrors)),
    ...commands,
    '',
  ].join('\n');
}

/** For a machine that is in use: installs missing `packages`. Refresh the package lists first. */
export function packagesScript(
  spec: ClusterSpec,
  machine: Machine,
  packages = machine.entry.settings.packages,
): string {
  const pinned = packages.filter((name) => name.includes('='));
  const others = packages.filter((name) => !pinned.includes(name));
  return [
    ...PREAMBLE,
    // Ubuntu's needrestart would restart services, on every machine at once.
    'export NEEDRESTART_SUSPEND=1',
    ...mirrorCommands(spec, machine),
    // apt refuses to work after an interrupted run.
    'test -z "$(ls -A /var/lib/dpkg/updates 2>/dev/null)" || dpkg --force-confold --configure -a',
    // A package that conflicts with the container runtime would remove it from every node at once.
    ...(pinned.length > 0 ? [aptInstall(pinned, '--no-remove', '--allow-downgrades')] : []),
    ...(others.length > 0 ? [aptInstall(others, '--no-remove', '--no-upgrade')] : []),
    '',
  ].join('\n');
}

/** For a machine that is in use, once it has the files of `mirrorFiles`. */
export function mirrorScript(
  spec: ClusterSpec,
  machine: Machine,
  repositories: AptRepository[],
): string {
  return [
    ...PREAMBLE,
    // Without --fresh, a replaced certificate with the same file name keeps its old hash link.
    'update-ca-certificates --fresh',
    ...restoreAptSources(),
    ...mirrorCommands(spec, machine),
    ...useAptMirror(spec.mirrors),
    ...repositories.flatMap((repository) => addRepository(repository, spec.mirrors)),
    '',
  ].join('\n');
}

/** The script, and all the files that it needs. */
export function preparationFiles(
  spec: ClusterSpec,
  machine: Machine,
  preparation: Preparation,
): GuestFile[] {
  return [
    ...mirrorFiles(spec.mirrors),
    ...preparation.files,
    { path: PREPARE_SCRIPT, content: script(spec, machine, preparation), mode: '0700' },
  ];
}
