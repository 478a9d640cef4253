/** A simulated Proxmox in a process of its own, and a spec to apply to it. */
import { writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { startDemo, type Demo } from '../../src/operations/demo';
import { runCli } from '../../test/support/cli';
import { exampleText } from '../../test/support/world';
import { TIME_SCALE } from './results';

export interface Site {
  env: Record<string, string>;
  folder: string;
  specFile: string;
}

export interface Applied {
  elapsedMs: number;
  peakBytes: number;
}

const PRELOAD = JSON.stringify(join(import.meta.dirname, 'peakMemory.cjs'));
/** With this in its environment, Node tells on standard error what `peakBytesIn` reads. */
export const TELL_PEAK = { NODE_OPTIONS: `--require ${PRELOAD}` };

export function peakBytesIn(stderr: string): number {
  return Number(/peak KiB: (\d+)/.exec(stderr)?.[1]) * 1024;
}

export async function startProxmox(flags: Record<string, number>): Promise<Demo> {
  const args = Object.entries(flags).flatMap(([name, value]) => [`--${name}`, String(value)]);
  const proxmox = await startDemo(resolve('dist'), args);
  onTestFinished(() => proxmox.stop());
  return proxmox;
}

/** The README's spec of three control planes, with as many workers as make up the number. */
export function specText(machines: number, changes: object = {}): string {
  return exampleText('k3s-minimal', {
    network: { addresses: '10.20.0.10-10.20.3.250/22', gateway: '10.20.0.1' },
    api: { address: '10.20.0.2' },
    workers: { general: { count: machines - 3 } },
    ...changes,
  });
}

export async function startSite(
  machines: number,
  hosts: number,
  timeScale = TIME_SCALE,
): Promise<Site> {
  const { env, folder } = await startProxmox({ hosts, 'time-scale': timeScale });
  const specFile = join(folder, 'bench.slipway.yaml');
  writeFileSync(specFile, specText(machines));
  return { env, folder, specFile };
}

/** Times the whole command, from starting Node to the merged kubeconfig. */
export async function timeApply(
  { env, specFile }: Site,
  machines: number,
  command = ['apply', specFile],
): Promise<Applied> {
  const started = performance.now();
  const { status, stderr } = await runCli([...command, '--yes'], { ...env, ...TELL_PEAK });
  const elapsedMs = performance.now() - started;
  expect(status, stderr.slice(-2000)).toBe(0);

  const cluster = (await runCli(['status', specFile, '--json'], env)).json();
  expect([cluster.state, cluster.machines.length]).toEqual(['ready', machines]);
  return { elapsedMs, peakBytes: peakBytesIn(stderr) };
}
