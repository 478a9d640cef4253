import { parseFile } from '../documents';
import { execute } from '../shell/execute';
import { parseFlags } from '../shell/flags';
import { notSimulated, type Program } from '../shell/process';
import { cloudConfigSchema } from './config';
import { createUsers, scriptOf, writeFiles } from './modules';

const script = '/var/lib/cloud/instance/scripts/runcmd';

/** Runs one module again, with the config that CLOUD_CFG names. */
export const runSingle: Program = async (args, process) => {
  const { files, env } = process;
  const flags = parseFlags(args, ['name=', 'frequency=']);
  if (!env.CLOUD_CFG || flags.value('frequency') !== 'always')
    throw notSimulated('a module without CLOUD_CFG and --frequency=always');
  const config = parseFile(cloudConfigSchema, files.readText(env.CLOUD_CFG), env.CLOUD_CFG);
  const name = flags.value('name');
  if (name === 'scripts_user') return (await execute([script], process)) === 0 ? 0 : 1;
  if (name === 'runcmd') files.put(script, scriptOf(config.runcmd), { mode: 0o700 });
  else if (name === 'users_groups') createUsers(files, config);
  else if (name === 'write_files') writeFiles(files, config);
  // The simulated `write_files` never defers a file, so `write_files_deferred` does nothing.
  else if (name !== 'write_files_deferred') throw notSimulated(`the module '${name}'`);
  return 0;
};
