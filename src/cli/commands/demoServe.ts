import { once } from 'node:events';
import { quote } from 'shlex';
import { DEMO_TIME_SCALE, startDemo } from '../../operations/demo';
import { SlipwayError } from '../../support/errors';
import type { Invocation } from '../action';
import { print, printJson, tell } from '../terminal';

export interface ServeOptions {
  hosts?: number;
  guests?: number;
  pve?: string;
  stock?: boolean;
  timeScale?: number;
}

function flagsOf({
  hosts,
  guests,
  pve,
  stock,
  timeScale = DEMO_TIME_SCALE,
}: ServeOptions): string[] {
  const values = Object.entries({ hosts, guests, pve, 'time-scale': timeScale });
  const flags = values.flatMap(([name, value]) =>
    value === undefined ? [] : [`--${name}`, String(value)],
  );
  return stock ? [...flags, '--stock'] : flags;
}

function assignment([name, value]: [string, string]): string {
  if (process.platform === 'win32') return `$env:${name} = '${value.replaceAll("'", "''")}'`;
  return `export ${name}=${quote(value)}`;
}

export async function demoServe({ options, signal }: Invocation<ServeOptions>): Promise<void> {
  const simulator = await startDemo(__dirname, flagsOf(options), signal);
  try {
    tell('A simulated Proxmox is running until you press Ctrl+C. To use it from another terminal:');
    if (options.json) printJson({ env: simulator.env });
    else print(Object.entries(simulator.env).map(assignment).join('\n'));
    await Promise.race([once(signal, 'abort'), simulator.ended]);
    if (!signal.aborted)
      throw new SlipwayError('The simulated Proxmox stopped.', { hint: 'Start it again.' });
  } finally {
    await simulator.stop();
  }
}
