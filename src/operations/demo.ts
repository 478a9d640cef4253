/** Starts the simulator as a separate process, and returns the settings for connecting to it. */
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
  /** Everything that a session needs, including the demo's own `SLIPWAY_HOME` and `KUBECONFIG`. */
  env: Record<string, string> & { KUBECONFIG: string };
  /** A temporary folder that is deleted when the demo stops. */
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

/** `bundleFolder` contains `simulator.js`, and `flags` are passed to it. */
export async function startDemo(
  bundleFolder: string,
  flags: string[],
  signal?: AbortSignal,
): Promise<Demo> {
  const folder = await mkdtemp(join(tmpdir(), 'slipway-demo-'));
  // Windows kills a process before it can clean up, so keep its files in the folder that we remove.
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
