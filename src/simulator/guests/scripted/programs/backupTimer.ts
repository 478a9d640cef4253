import { findExecutable } from '../shell/execute';
import { notSimulated, type Program, ProgramError, requireRoot } from '../shell/process';

/**
 * Replaces the script of Slipway's backup timer, which needs Bash features that this shell lacks.
 * Guests cannot reach a bucket, so the check passes on any cluster node that has the programs.
 */
export const slipwayBackup: Program = ([mode, path = ''], process) => {
  const { files, system } = process;
  if (mode !== 'check') throw notSimulated('a scheduled backup');
  requireRoot(process, 'Permission denied');
  const dumps = /^DATASTORE=postgres$/m.test(files.readText(path));
  if (!system.guest.membership) throw new ProgramError("This machine lacks the cluster's keys.");
  for (const name of ['age', 'curl', ...(dumps ? ['pg_dump', 'psql'] : [])]) {
    if (!findExecutable(files, name)) throw new ProgramError(`${name}: command not found`, 127);
  }
};
