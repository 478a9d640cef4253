/** The files and units that Slipway and the distribution install on a node. */
import { posix } from 'node:path';
import { join, quote } from 'shlex';
import { SlipwayError } from '../../support/errors';
import { restoreAptSources, SOURCE_FILES } from '../aptMirror';
import { removeTimer } from '../backupTimer/install';
import { APT_PROXY_FILE, WORK_FOLDER } from '../preparation';
import { DATA_TIME } from '../restoreFiles';
import { listFolder } from '../settings/managedFiles';
import { listAuthorities } from '../settings/mirrors';
import type { Shell } from '../shell';
import { KUBELET_NEEDS_UNIT, PREPARE_LOG } from './system';

/** What a distribution puts on a node. */
export interface Footprint {
  units: string[];
  /** Files, and folders with all their contents. */
  paths: string[];
  /** The folder within `paths` in which pods keep their data. It is never removed. */
  volumes: string;
  /** Symbolic links. If the owner has replaced one with a file, that file is kept. */
  links: string[];
  /** Folders that other software uses too. They must be empty at first, and are never emptied. */
  shared: string[];
}

const UNITS = '/etc/systemd/system';
const OWN_PATHS = [APT_PROXY_FILE, '/etc/slipway', PREPARE_LOG, WORK_FOLDER];
/** The owner's files that Slipway edits by replacing them. */
const EDITED_FILES = ['/root/.ssh/authorized_keys', '/etc/hosts', ...SOURCE_FILES];
// The exit status of `ls` when a path does not exist.
const NOT_FOUND = 2;

function unitsOf({ units }: Footprint): string[] {
  return [...units, KUBELET_NEEDS_UNIT];
}

export async function existingPaths(shell: Shell, paths: string[]): Promise<string[]> {
  if (paths.length === 0) return [];
  const { exitCode, stdout, stderr } = await shell.attempt(['ls', '-d', ...paths]);
  if (exitCode === 0 || exitCode === NOT_FOUND) return stdout.split('\n').filter(Boolean);
  throw new SlipwayError(`Cannot list the files on ${shell.machine}.`, {
    evidence: stderr,
    hint: 'Check that the container is running, then run the same command again.',
  });
}

async function mountPoints(shell: Shell): Promise<string[]> {
  const unescape = (_: string, octal: string): string => String.fromCharCode(parseInt(octal, 8));
  const lines = (await shell.readFile('/proc/mounts')).split('\n');
  return lines.flatMap((line) => line.split(' ')[1]?.replace(/\\([0-7]{3})/g, unescape) ?? []);
}

function pathsOf(footprint: Footprint): string[] {
  const units = unitsOf(footprint).flatMap((unit) => [`${UNITS}/${unit}`, `${UNITS}/${unit}.d`]);
  return [...units, ...footprint.paths, ...OWN_PATHS];
}

function withParents(path: string): string[] {
  return path === '/' ? [] : [...withParents(posix.dirname(path)), path];
}

async function linksAmong(shell: Shell, paths: string[]): Promise<string[]> {
  if (paths.length === 0) return [];
  const tests = [...new Set(paths)]
    .map(quote)
    .map((path) => `if test -L ${path}; then echo ${path}; fi`);
  return (await shell.run(['sh', '-ec', tests.join('\n')])).split('\n').filter(Boolean);
}

/** The owner's symbolic links that an edit would replace, or that redirect a node's files. */
export function linksInTheWay(shell: Shell, footprint: Footprint): Promise<string[]> {
  return linksAmong(shell, [...EDITED_FILES, ...pathsOf(footprint).flatMap(withParents)]);
}

/** If a path is a mount point, only its contents are removed. Mount points below it are kept. */
async function removablePaths(shell: Shell, paths: string[], volumes: string): Promise<string[]> {
  const kept = [volumes, ...(await mountPoints(shell))];
  const around = async (path: string): Promise<string[]> => {
    if (!kept.some((one) => one === path || one.startsWith(`${path}/`))) return [path];
    const found: string[] = [];
    for (const name of await listFolder(shell, path))
      if (!kept.includes(`${path}/${name}`)) found.push(...(await around(`${path}/${name}`)));
    return found;
  };
  const found: string[] = [];
  for (const path of paths) found.push(...(await around(path)));
  return found;
}

/** The existing files at the paths that a node needs. Empty folders are ignored. */
export async function occupiedPaths(shell: Shell, footprint: Footprint): Promise<string[]> {
  const { links, shared, volumes } = footprint;
  const needed = await removablePaths(shell, [...pathsOf(footprint), ...links, ...shared], volumes);
  const occupied: string[] = [];
  for (const path of await existingPaths(shell, needed))
    if (await shell.run(['ls', '-A', path])) occupied.push(path);
  return [...occupied, ...(await listAuthorities(shell))];
}

/** None of the node's software runs after the next restart. */
export async function disableUnits(shell: Shell, footprint: Footprint): Promise<void> {
  await removeTimer(shell);
  for (const unit of unitsOf(footprint))
    if (await shell.exists(`${UNITS}/${unit}`)) await shell.run(['systemctl', 'disable', unit]);
}

/**
 * Call after the restart that follows `disableUnits`, when no pod has a volume mounted. Keeps
 * packages, and anything that the owner has moved behind a symbolic link, because other files may
 * be there too. Returns those links.
 */
export async function removeFootprint(shell: Shell, footprint: Footprint): Promise<string[]> {
  await shell.run(['sh', '-ec', restoreAptSources().join('\n')]);
  const authorities = await listAuthorities(shell);
  // One command: a retry would not find the files, and would leave them in the CA bundle.
  const distrust = `${join(['rm', '-f', ...authorities])}; update-ca-certificates --fresh`;
  if (authorities.length > 0) await shell.run(['sh', '-ec', distrust]);
  const moved = await linksAmong(shell, pathsOf(footprint).flatMap(withParents));
  const inPlace = pathsOf(footprint).filter(
    (path) => !withParents(path).some((one) => moved.includes(one)),
  );
  const paths = [
    ...(await linksAmong(shell, footprint.links)),
    ...(await removablePaths(shell, inPlace, footprint.volumes)),
  ];
  await shell.run(['rm', '-rf', ...paths], { timeoutMs: DATA_TIME });
  await shell.run(['systemctl', 'daemon-reload']);
  return moved;
}
