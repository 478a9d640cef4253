/** Makes cloud-init run the part of `cloudInit` that was kept off the boot ISO. */
import { LATE_MODULES } from '../spec/cloudInitSecrets';
import type { RawConfig } from '../spec/model';
import type { Activity } from '../support/activity';
import { toYaml } from '../support/config';
import { WORK_FOLDER } from './preparation';
import { INSTALL_TIME } from './prepareOverSsh';
import type { Shell } from './shell';

const CONFIG = '/run/slipway/cloud-config.yaml';
const RUNCMD_SCRIPT = '/var/lib/cloud/instance/scripts/runcmd';
const DONE_MARKER = `${WORK_FOLDER}/cloud-config-secrets`;

export function hasRunLateCloudInit(shell: Shell): Promise<boolean> {
  return shell.exists(DONE_MARKER);
}

/** As at the first boot, a module that fails is a warning. */
export async function runLateCloudInit(
  shell: Shell,
  config: RawConfig,
  activity: Activity,
): Promise<void> {
  await shell.writeFile({ path: CONFIG, content: toYaml(config), mode: '0600' });
  const modules = Object.entries(LATE_MODULES).flatMap(([key, names]) =>
    key in config ? names : [],
  );
  // The file's keys override the ISO's. Unlike `--file`, CLOUD_CFG works the same in every release.
  const single = ['env', `CLOUD_CFG=${CONFIG}`, 'cloud-init', 'single', '--frequency=always'];
  for (const name of modules) {
    activity.status(`Waiting for cloud-init to run ${name}`);
    const run = await shell.attempt([...single, `--name=${name}`], { timeoutMs: INSTALL_TIME });
    if (run.exitCode === 0) continue;
    activity.warn(
      `cloud-init's module ${name} failed on ${shell.machine}. The details are in /var/log/cloud-init-output.log on that machine.`,
    );
  }
  await shell.run(['rm', '-f', CONFIG, RUNCMD_SCRIPT]);
  await shell.run(['touch', DONE_MARKER]);
}
