import type { ClusterSpec, Machine } from '../spec/model';
import { MINUTE } from '../support/wait';
import { upgradeScript, WORK_FOLDER, type Preparation } from './preparation';
import type { GuestFile, Shell } from './shell';

export const INSTALL_TIME = 30 * MINUTE;

/** Writes the preparation's files and runs its script, where cloud-init has not. */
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

/** Installs other versions of its software on a machine that is in use. */
export async function installOverSsh(
  shell: Shell,
  spec: ClusterSpec,
  machine: Machine,
  software: Partial<Preparation>,
): Promise<void> {
  const path = `${WORK_FOLDER}/upgrade.sh`;
  await shell.writeFile({ path, content: upgradeScript(spec, machine, software), mode: '0700' });
  await shell.run(['sh', path], {
    timeoutMs: INSTALL_TIME,
    logOutput: true,
    hint: 'Fix the cause or correct the spec, then apply again.',
  });
}
