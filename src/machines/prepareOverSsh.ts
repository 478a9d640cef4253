import type { ClusterSpec, Machine } from '../spec/model';
import { MINUTE } from '../support/wait';
import { upgradeScript, WORK_FOLDER, type Preparation } from './preparation';
import type { GuestFile, Shell } from './shell';

export const INSTALL_TIME = 30 * MINUTE;

/** Writes the preparation's files and runs its script, if cloud-init has not done so. */
export async function prepareOverSsh(
  shell: Shell,
  files: GuestFile[],
  command: string[],
): Promise<void> {
  for (const file of files) await shell.writeFile(file);
  await shell.run(command, {
    timeoutMs: INSTALL_TIME,
    logOutput: true,
    hint: 'Fix the cause or correct the spec, then apply again.',
  });
}

/** Saves the script on the machine under this name, and runs it. */
export function runScript(shell: Shell, name: string, content: string): Promise<void> {
  const path = `${WORK_FOLDER}/${name}.sh`;
  return prepareOverSsh(shell, [{ path, content, mode: '0700' }], ['sh', path]);
}

/** Installs other versions of its software on a machine that is in use. */
export function installOverSsh(
  shell: Shell,
  spec: ClusterSpec,
  machine: Machine,
  software: Partial<Preparation>,
): Promise<void> {
  return runScript(shell, 'upgrade', upgradeScript(spec, machine, software));
}
