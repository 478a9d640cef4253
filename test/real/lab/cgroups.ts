import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { mkdir, readFile, rmdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { codeOf } from '../../../src/support/errors';
import { NotYet, SECOND, waitFor } from '../../../src/support/wait';

/** The folder of this process's cgroup in every mounted hierarchy. */
function ownCgroups(): string[] {
  const lines = readFileSync('/proc/self/cgroup', 'utf8').trim().split('\n');
  const folders = lines.map((line) => {
    const [, controllers, path] = line.split(':');
    return join('/sys/fs/cgroup', controllers.replace('name=', '') || 'unified', path);
  });
  return folders.filter((folder) => existsSync(folder));
}

/** Creates a child of this process's cgroup in every hierarchy, and returns their folders. */
export async function createCgroups(name: string): Promise<string[]> {
  const folders = ownCgroups().map((parent) => join(parent, name));
  for (const folder of folders) {
    await mkdir(folder);
    // A new cpuset accepts no process until it has CPUs and memory nodes.
    for (const file of ['cpuset.cpus', 'cpuset.mems']) {
      if (!existsSync(join(folder, file))) continue;
      await writeFile(join(folder, file), await readFile(join(folder, '..', file)));
    }
  }
  return folders;
}

function deepestFirst(folder: string): string[] {
  const children = readdirSync(folder, { withFileTypes: true }).filter((one) => one.isDirectory());
  return [...children.flatMap((child) => deepestFirst(join(folder, child.name))), folder];
}

/** Removes cgroups and their descendants, once their processes have exited. */
export async function removeCgroups(folders: string[]): Promise<void> {
  for (const top of folders) {
    await waitFor({ what: `the processes in ${top} to end`, timeoutMs: 60 * SECOND }, async () => {
      try {
        for (const folder of deepestFirst(top)) await rmdir(folder);
      } catch (error) {
        if (codeOf(error) !== 'EBUSY' && codeOf(error) !== 'ENOENT') throw error;
      }
      return existsSync(top) ? new NotYet() : undefined;
    });
  }
}
