import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync } from 'node:fs';
import { mkdir, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { CACHE } from './cache';
import { createCgroups, removeCgroups } from './cgroups';

/** The lab's only network. It has no uplink. */
export const BRIDGE = 'lab0';
export const GATEWAY = '192.0.2.1';

const RUNS = join(CACHE, 'runs');
const SCRIPT = fileURLToPath(new URL('sandbox.sh', import.meta.url));

/** A new folder that lasts as long as the sandbox. */
export function scratchFolder(name: string): string {
  const work = process.env.SLIPWAY_LAB_WORK;
  if (!work) throw new Error('Start these tests with `npm run test:real` or `npm run test:vm`.');
  return mkdtempSync(join(work, `${name}-`));
}

async function removeRun(pid: string): Promise<void> {
  const list = join(RUNS, pid, 'cgroups.json');
  if (existsSync(list)) await removeCgroups(JSON.parse(await readFile(list, 'utf8')));
  await rm(join(RUNS, pid), { recursive: true, force: true });
}

/**
 * Runs a command in its own network, mount and PID namespaces, and returns its exit code. However
 * the command ends, the kernel removes its processes, mounts and interfaces.
 */
export async function runInSandbox(command: string[]): Promise<number> {
  await mkdir(RUNS, { recursive: true });
  // A run that was killed outright leaves files and empty cgroups.
  for (const pid of await readdir(RUNS)) {
    if (!existsSync(`/proc/${pid}`)) await removeRun(pid);
  }

  const pid = String(process.pid);
  await mkdir(join(RUNS, pid), { recursive: true });
  try {
    const cgroups = await createCgroups(`slipway-lab-${pid}`);
    await writeFile(join(RUNS, pid, 'cgroups.json'), JSON.stringify(cgroups));
    const unshare = ['unshare', '--net', '--pid', '--mount-proc', '--kill-child'];
    const sandbox = spawn('setpriv', ['--pdeathsig=KILL', ...unshare, 'bash', SCRIPT, ...command], {
      stdio: ['ignore', 'inherit', 'inherit'],
      env: {
        ...process.env,
        BRIDGE,
        GATEWAY,
        CGROUPS: cgroups.join(' '),
        SLIPWAY_LAB_WORK: join(RUNS, pid),
      },
    });
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
      process.on(signal, () => sandbox.kill('SIGKILL'));
    }
    const [exitCode] = await once(sandbox, 'exit');
    return exitCode ?? 1;
  } finally {
    await removeRun(pid);
  }
}
