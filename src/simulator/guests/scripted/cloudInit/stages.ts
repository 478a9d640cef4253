import { parseFile } from '../documents';
import { applyNetplan, writeNetplan } from '../netplan';
import { execute } from '../shell/execute';
import { ProgramError } from '../shell/process';
import type { System } from '../system';
import { cloudConfigSchema, metaDataSchema, type CloudConfig } from './config';
import { createUsers, replaceHostKey, scriptOf, updateHostsFile, writeFiles } from './modules';
import { log, logDevices } from './output';
import { Progress } from './progress';
import { findSeed, type Seed } from './seed';
import { disabledMarker } from './status';

export const instanceIdFile = '/var/lib/cloud/data/instance-id';
const scriptsFolder = '/var/lib/cloud/instance/scripts';
const fallbackNetwork = 'version: 2\nethernets: {ens18: {dhcp4: true}}\n';

/** Without a seed, cloud-init treats the machine as a new instance and falls back to DHCP. */
const noSeed: Seed = {
  metaData: 'instance-id: iid-datasource-none\nlocal-hostname: localhost',
  userData: '#cloud-config\n',
};

export interface CloudInitRun {
  config: CloudConfig;
  progress: Progress;
  isFirstBoot: boolean;
}

/** Runs a module. A failure is recorded, and the remaining modules still run. */
function attempt<T>(
  progress: Progress,
  weight: 'error' | 'warning',
  module: () => T,
): T | undefined {
  try {
    return module();
  } catch (error) {
    if (!(error instanceof ProgramError)) throw error;
    if (weight === 'error') progress.fail(error.message);
    progress.warn('log_util.py', error.message);
    return undefined;
  }
}

function readConfig(seed: Seed, progress: Progress): CloudConfig {
  const config = attempt(progress, 'warning', () => {
    if (!seed.userData.startsWith('#cloud-config')) {
      throw new ProgramError('Unhandled non-multipart (text/x-not-multipart) userdata');
    }
    return parseFile(cloudConfigSchema, seed.userData, 'user-data');
  });
  const ignored = Object.keys(config ?? {}).filter((key) => !(key in cloudConfigSchema.shape));
  if (ignored.length > 0) {
    progress.warn('schema.py', `Not simulated, and so ignored: ${ignored.join(', ')}`);
  }
  return config ?? cloudConfigSchema.parse({});
}

/** Runs the stages that come before sshd. Returns undefined if cloud-init is disabled. */
export function startCloudInit(system: System): CloudInitRun | undefined {
  const { files } = system;
  if (files.exists(disabledMarker)) return undefined;
  const seed = findSeed(system) ?? noSeed;
  const datasource = seed === noSeed ? 'DataSourceNone' : 'DataSourceNoCloud [seed=/dev/sr0]';
  const progress = new Progress(system, datasource);

  progress.enter('init-local');
  const metaData =
    attempt(progress, 'error', () => parseFile(metaDataSchema, seed.metaData, 'meta-data')) ??
    metaDataSchema.parse({});
  const config = readConfig(seed, progress);
  const isFirstBoot = files.readOptional(instanceIdFile) !== metaData['instance-id'];
  if (isFirstBoot) {
    const hostname = config.hostname ?? metaData['local-hostname'] ?? 'localhost';
    files.put(instanceIdFile, metaData['instance-id']);
    files.write('/etc/hostname', `${hostname}\n`);
    writeNetplan(system, seed.networkConfig ?? fallbackNetwork);
  }
  applyNetplan(system);

  progress.enter('init');
  logDevices(system);
  for (const module of isFirstBoot ? [writeFiles, createUsers, replaceHostKey] : []) {
    attempt(progress, 'error', () => module(files, config));
  }
  updateHostsFile(files, config, system.hostname);
  return { config, progress, isFirstBoot };
}

function reportFailure(progress: Progress, name: string, exitCode: number): void {
  const module = `cc_${name.replaceAll('-', '_')}`;
  const [detail, reason] =
    name === 'scripts-user'
      ? [` (scripts in ${scriptsFolder})`, 'Runparts: 1 failures (runcmd) in 1 attempted commands']
      : ['', `Unexpected error while running command. Exit code: ${exitCode}`];
  const origin = `<module 'cloudinit.config.${module}' from '/usr/lib/python3/dist-packages/cloudinit/config/${module}.py'>`;
  progress.fail(`('${name}', RuntimeError('${reason}'))`);
  progress.warn(`${module}.py`, `Failed to run module ${name}${detail}`);
  progress.warn('log_util.py', `Running module ${name} (${origin}) failed`);
}

export async function finishCloudInit(system: System, run: CloudInitRun): Promise<void> {
  const { config, progress, isFirstBoot } = run;
  const process = system.process((data) => log(system, data));
  async function runModule(name: string, argv: string[]): Promise<void> {
    const exitCode = await execute(argv, process);
    if (exitCode !== 0) reportFailure(progress, name, exitCode);
  }

  if (config.bootcmd.length > 0) await runModule('bootcmd', ['sh', '-c', scriptOf(config.bootcmd)]);
  progress.enter('modules-config');
  progress.enter('modules-final');
  const { packages, runcmd } = config;
  if (isFirstBoot && (config.package_update || packages.length > 0)) {
    await runModule('package-update-upgrade-install', ['apt-get', 'update']);
  }
  if (isFirstBoot && packages.length > 0) {
    await runModule('package-update-upgrade-install', ['apt-get', 'install', '-y', ...packages]);
  }
  if (isFirstBoot && runcmd.length > 0) {
    system.files.put(`${scriptsFolder}/runcmd`, scriptOf(runcmd), { mode: 0o700 });
    await runModule('scripts-user', [`${scriptsFolder}/runcmd`]);
  }

  progress.finish();
  if (isFirstBoot && config.power_state) await execute(['reboot'], process);
}
