import { existsSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import path from 'node:path';
import { SlipwayError } from '../../support/errors';

/** A stand-in for `process.env`. */
export type Environment = Readonly<Record<string, string | undefined>>;

/** The files that kubectl reads, in its order, and the one that gets new entries. */
export interface KubeconfigPaths {
  files: string[];
  target: string;
}

const SEPARATE_FOLDER = 'slipway.d';

/** Follows client-go's `clientcmd` and `homedir`. */
export function kubectlPaths(
  env: Environment,
  platform: NodeJS.Platform = process.platform,
  exists: (file: string) => boolean = existsSync,
): KubeconfigPaths {
  const paths = platform === 'win32' ? path.win32 : path.posix;
  const listed = splitList(env.KUBECONFIG ?? '', platform);
  const unexpanded = listed.find((file) => /^~[/\\]/.test(file));
  if (unexpanded) {
    throw new SlipwayError(`KUBECONFIG contains ${unexpanded}, but kubectl does not expand "~".`, {
      hint: 'Write the full path in KUBECONFIG.',
    });
  }

  const files = [...new Set(listed.map((file) => paths.resolve(file)))];
  const target = files.find((file) => exists(file)) ?? files.at(-1);
  if (target) return { files, target };

  const home = platform === 'win32' ? windowsHome(env, exists) : env.HOME;
  if (!home) {
    throw new SlipwayError('Cannot find your kubeconfig: no home folder is set.', {
      hint: 'Set KUBECONFIG to the file that you want to use.',
    });
  }
  const file = paths.resolve(home, '.kube', 'config');
  return { files: [file], target: file };
}

export function separatePaths(name: string, env: Environment): KubeconfigPaths {
  const fileName = `${encodeURIComponent(name).replaceAll('*', '%2A')}.yaml`;
  const file = path.join(separateFolder(env), fileName);
  return { files: [file], target: file };
}

export async function listSeparateFiles(env: Environment): Promise<string[]> {
  const folder = separateFolder(env);
  const names = existsSync(folder) ? await readdir(folder) : [];
  return names.filter((name) => name.endsWith('.yaml')).map((name) => path.join(folder, name));
}

function separateFolder(env: Environment): string {
  const folder = path.dirname(kubectlPaths(env).target);
  // KUBECONFIG may already point at one of the separate files.
  return path.basename(folder) === SEPARATE_FOLDER ? folder : path.join(folder, SEPARATE_FOLDER);
}

function splitList(list: string, platform: NodeJS.Platform): string[] {
  if (platform !== 'win32') return list.split(':').filter(Boolean);
  const parts = list.match(/("[^"]*"?|[^;"])+/g) ?? [];
  return parts.map((part) => part.replaceAll('"', '')).filter(Boolean);
}

function windowsHome(env: Environment, exists: (file: string) => boolean): string | undefined {
  const drivePath = env.HOMEDRIVE && env.HOMEPATH && env.HOMEDRIVE + env.HOMEPATH;
  const withConfig = [env.HOME, drivePath, env.USERPROFILE].find(
    (home) => home && exists(path.win32.join(home, '.kube', 'config')),
  );
  const preferred = [env.HOME, env.USERPROFILE, drivePath];
  return withConfig ?? preferred.find((home) => home && exists(home)) ?? preferred.find(Boolean);
}
