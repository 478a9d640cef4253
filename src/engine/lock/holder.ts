/** The holder of a lock. Proxmox cannot return a file's content, so the file name stores it. */
import { createHash, randomBytes } from 'node:crypto';
import { readFileSync, readlinkSync } from 'node:fs';
import { hostname, userInfo } from 'node:os';
import type { Block } from '../../spec/addresses';
import { codeOf } from '../../support/errors';
import { decodeRange, encodeRange } from './ranges';

export interface Holder {
  user: string;
  computer: string;
  /** The same for all processes that can see each other's process IDs. */
  computerId: string;
  pid: number;
  /** Distinguishes the runs of one process. */
  runId: string;
  /** Both in seconds, by Proxmox's clock, since computers' clocks differ. */
  since: number;
  until: number;
  /** The addresses that the run is assigning, which may not be in any record yet. */
  ranges?: Block[];
}

const FILE_PATTERN =
  /:iso\/slipway-lock_([a-z0-9-]+)_([\w.-]+?)_([\w.-]+?)_([0-9a-f]+)_([1-9]\d*)_([0-9a-f]+)_(\d+)_(\d+)\.iso$/;

const runsOfThisProcess = new Set<string>();

function orEmpty(read: () => string): string {
  try {
    return read();
  } catch {
    return '';
  }
}

function thisComputerId(): string {
  const marks = [
    hostname(),
    orEmpty(() => readFileSync('/etc/machine-id', 'utf8')) || orEmpty(() => userInfo().homedir),
    // Containers may share all of the above, and still not see each other's processes.
    orEmpty(() => readlinkSync('/proc/self/ns/pid')),
  ];
  return createHash('sha256').update(marks.join('\n')).digest('hex').slice(0, 12);
}

function nameSafe(text: string): string {
  return text.replace(/[^a-zA-Z0-9-]+/g, '-').slice(0, 32) || 'unknown';
}

/** The holder is considered alive until `markEnded` is called. */
export function newHolder(since: number, ranges: Block[] = []): Holder {
  const runId = randomBytes(4).toString('hex');
  runsOfThisProcess.add(runId);
  return {
    user: nameSafe(orEmpty(() => userInfo().username)),
    computer: nameSafe(hostname().replace(/\..*/, '')),
    computerId: thisComputerId(),
    pid: process.pid,
    runId,
    since,
    until: since,
    ranges,
  };
}

export function markEnded({ runId }: Holder): void {
  runsOfThisProcess.delete(runId);
}

export function isOnThisComputer({ computerId }: Holder): boolean {
  return computerId === thisComputerId();
}

function isRunningHere({ pid, runId }: Holder): boolean {
  if (pid === process.pid) return runsOfThisProcess.has(runId);
  try {
    // Signal 0 only asks whether the process exists.
    return process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) === 'EPERM';
  }
}

export function isAlive(holder: Holder, now: number): boolean {
  return now <= holder.until && (!isOnThisComputer(holder) || isRunningHere(holder));
}

export function lockFileName(cluster: string, holder: Holder): string {
  const { user, computer, computerId, pid, runId, since, until, ranges = [] } = holder;
  const computerAndRanges = [computer, ...ranges.map(encodeRange)].join('.');
  return `${['slipway-lock', cluster, user, computerAndRanges, computerId, pid, runId, since, until].join('_')}.iso`;
}

/** Undefined if the file is not a lock. */
export function parseLockName(volid: string): { cluster: string; holder: Holder } | undefined {
  const [
    ,
    cluster,
    user = '',
    computerAndRanges = '',
    computerId = '',
    pid,
    runId = '',
    since,
    until,
  ] = FILE_PATTERN.exec(volid) ?? [];
  if (!cluster) return undefined;
  const [computer = '', ...encoded] = computerAndRanges.split('.');
  const numbers = { pid: Number(pid), since: Number(since), until: Number(until) };
  const ranges = encoded.map(decodeRange);
  return { cluster, holder: { user, computer, computerId, runId, ...numbers, ranges } };
}
