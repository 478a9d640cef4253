/** The package updates of a machine that is in use. */
import type { Activity } from '../support/activity';
import { SlipwayError } from '../support/errors';
import { lastLines } from '../support/lines';
import { MINUTE, NotYet, waitFor } from '../support/wait';
import { APT } from './preparation';
import { INSTALL_TIME } from './prepareOverSsh';
import type { MachineRecord } from './record';
import type { CommandResult, Shell } from './shell';

/** Packages that change only with the cluster's version. */
export interface HeldPackages {
  names: string[];
  /** Part of the URL of their apt archive. */
  archive?: string;
  /** The spec's pinned packages, as `name=version`. Naming the version makes apt keep it. */
  pinned?: string[];
}

// Ubuntu's needrestart would restart every service that uses an updated library.
const UNATTENDED = ['env', 'DEBIAN_FRONTEND=noninteractive', 'NEEDRESTART_SUSPEND=1', 'LC_ALL=C'];
// A new kernel is a new package. Unlike a full upgrade, this never removes a package.
const UPGRADE = ['upgrade', '--with-new-pkgs', '--no-install-recommends'];
const KEEP_CONFIGS = ['--force-confdef', '--force-confold'];
const LOCKED = /Could not get lock|lock was locked by|is locked by another process/;

const KERNELS = /^linux-image-/;
/** Programs that keep running, or keep the old library, until the machine restarts. */
const NEVER_RESTARTED = /^(libc6|libssl\d.*|dbus|dbus-broker|containerd|containerd\.io)$/;

/** apt's own lock timeout does not cover its package lists, or dpkg when it runs by itself. */
function runWhenUnlocked(
  shell: Shell,
  command: string[],
  activity: Activity,
): Promise<CommandResult> {
  const wait = {
    what: `another run of apt on ${shell.machine} to finish`,
    timeoutMs: 10 * MINUTE,
    hint: 'Wait for apt to finish, then run the same command again.',
    signal: activity.signal,
    onWait: activity.status,
  };
  const options = { timeoutMs: INSTALL_TIME, logOutput: true };
  return waitFor(wait, async () => {
    const result = await shell.attempt([...UNATTENDED, ...command], options);
    return result.exitCode !== 0 && LOCKED.test(result.stderr) ? new NotYet(result.stderr) : result;
  });
}

function failure(message: string, { stdout, stderr }: CommandResult): SlipwayError {
  return new SlipwayError(message, {
    evidence: `${lastLines(stdout, 12)}\n${lastLines(stderr, 12)}`.trim(),
    hint: 'Fix the cause on that machine, then run the same command again.',
  });
}

/** Ignores errors from the held packages' archive, which is not needed and whose key expires. */
export async function refreshPackageLists(
  shell: Shell,
  held: HeldPackages,
  activity: Activity,
): Promise<void> {
  const command = [...APT, '-o', 'APT::Update::Error-Mode=any', 'update'];
  const result = await runWhenUnlocked(shell, command, activity);
  if (result.exitCode === 0) return;
  const errors = result.stderr
    .split('\n')
    .filter((line) => line.startsWith('E: ') && !line.includes('Some index files failed'));
  const { archive } = held;
  if (archive && errors.length > 0 && errors.every((line) => line.includes(archive))) return;
  throw failure(`apt cannot fetch the package lists on ${shell.machine}.`, {
    ...result,
    stdout: '',
  });
}

/** Includes the packages that an interrupted run has left half installed. */
export async function listUpdates(shell: Shell, held: HeldPackages): Promise<string[]> {
  const result = await shell.attempt([
    ...UNATTENDED,
    ...APT,
    '--simulate',
    ...UPGRADE,
    ...(held.pinned ?? []),
  ]);
  if (result.exitCode !== 0)
    throw failure(`apt cannot determine the updates for ${shell.machine}.`, result);
  const names = [...result.stdout.matchAll(/^(?:Inst|Conf) ([^\s:]+)/gm)].map(([, name]) => name);
  return [...new Set(names)].flatMap((name) => (name && !held.names.includes(name) ? name : []));
}

/** The `updates` that take effect only after a reboot. */
export function needingReboot(updates: string[], { settings }: MachineRecord): string[] {
  return updates.filter(
    (name) => NEVER_RESTARTED.test(name) || (settings.type === 'vm' && KERNELS.test(name)),
  );
}

/** Keeps modified config files, and never prompts. */
export async function installUpdates(
  shell: Shell,
  held: HeldPackages,
  activity: Activity,
): Promise<void> {
  const dpkgOptions = KEEP_CONFIGS.flatMap((option) => ['-o', `Dpkg::Options::=${option}`]);
  const commands = [
    ['dpkg', ...KEEP_CONFIGS, '--configure', '--pending'],
    // Somebody may have lifted the holds.
    ...(held.names.length > 0 ? [['apt-mark', 'hold', ...held.names]] : []),
    [
      ...APT,
      '-y',
      ...dpkgOptions,
      '-o',
      'APT::Keep-Downloaded-Packages=false',
      ...UPGRADE,
      ...(held.pinned ?? []),
    ],
  ];
  for (const command of commands) {
    const result = await runWhenUnlocked(shell, command, activity);
    if (result.exitCode !== 0)
      throw failure(`${command[0]} failed while updating ${shell.machine}.`, result);
  }
}
