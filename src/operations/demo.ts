/** Starts the simulator, a program of its own, and hands out the settings that lead to it. */
import { fork, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { z } from 'zod';
import { descriptors } from '../distributions/descriptors';
import { CancelledError, SlipwayError } from '../support/errors';
import { SECOND } from '../support/wait';

/** Fast enough to watch a whole cluster being built. */
export const DEMO_TIME_SCALE = 0.05;
const START_TIME = 60 * SECOND;

export interface Demo {
  /** All that a session needs, with a `SLIPWAY_HOME` and a `KUBECONFIG` of the demo's own. */
  env: Record<string, string> & { KUBECONFIG: string };
  /** A scratch folder that goes when the demo stops. */
  folder: string;
  /** Settles when the simulator has ended, for whatever reason. */
  ended: Promise<void>;
  stop(): Promise<void>;
}

function firstLine(child: ChildProcess, signal: AbortSignal | undefined): Promise<string> {
  let errors = '';
  child.stderr?.on('data', (chunk: Buffer) => (errors = (errors + chunk.toString()).slice(-2000)));
  return new Promise((resolve, reject) => {
    const fail = (): void => {
      const hint = 'Check the options, or build Slipway again with `npm run build`.';
      reject(new SlipwayError('The simulated Proxmox did not start.', { evidence: errors, hint }));
    };
    setTimeout(fail, START_TIME).unref();
    child.once('error', fail).once('close', fail);
    signal?.addEventListener('abort', () => reject(new CancelledError()));
    if (child.stdout) createInterface({ input: child.stdout }).once('line', resolve);
  });
}

/** `bundleFolder` holds `simulator.js`, and `flags` are that program's. */
export async function startDemo(
  bundleFolder: string,
  flags: string[],
  signal?: AbortSignal,
): Promise<Demo> {
  const folder = await mkdtemp(join(tmpdir(), 'slipway-demo-'));
  // Windows ends a process with no time to tidy up, so its files go into the folder that we remove.
  const options = {
    env: { ...process.env, TMPDIR: folder, TEMP: folder },
    silent: true,
    execArgv: [],
  };
  const child = fork(join(bundleFolder, 'simulator.js'), flags, options);
  const ended = once(child, 'close').then(
    () => undefined,
    () => undefined,
  );
  const stop = async (): Promise<void> => {
    child.kill();
    await ended;
    await rm(folder, { recursive: true, force: true, maxRetries: 3 });
  };
  try {
    const announcement: unknown = JSON.parse(await firstLine(child, signal));
    const { env } = z.object({ env: z.record(z.string(), z.string()) }).parse(announcement);
    const own = {
      SLIPWAY_HOME: join(folder, 'home'),
      KUBECONFIG: join(folder, 'kubeconfig'),
      ...Object.fromEntries(
        descriptors
          .flatMap(({ configVariable }) => configVariable ?? [])
          .map((variable) => [variable, join(folder, variable.toLowerCase())] as const),
      ),
    };
    return { env: { ...env, ...own }, folder, ended, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}
