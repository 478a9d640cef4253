import { join } from 'shlex';
import type { Shell } from './shell';

const QUERY = ['dpkg-query', '-W', '-f', '${db:Status-Status} ${Version}\\n'];

/** `wanted` is `name` or `name=version`, and the version may end in `*`. */
function packageTest(wanted: string): string {
  const [name = wanted, version = '*'] = wanted.split('=');
  const pattern = `^installed ${version.replaceAll('.', '\\.').replace('*', '.*')}$`;
  return `${join([...QUERY, name])} 2>/dev/null | ${join(['grep', '-q', pattern])}`;
}

/** A shell condition that is true if all of these are installed. It contacts no apt archive. */
export function packagesTest(packages: string[]): string {
  return packages.map(packageTest).join(' &&\n  ');
}

export async function hasPackages(shell: Shell, packages: string[]): Promise<boolean> {
  return (await shell.attempt(['sh', '-c', packagesTest(packages)])).exitCode === 0;
}
