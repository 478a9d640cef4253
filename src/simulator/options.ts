import type { PveVersion } from './access/roles';
import type { GuestBackend } from './guests/backend';
import type { Internet } from './internet';

export interface SimulatorOptions {
  /** Default: 9. */
  pve?: PveVersion;
  /** A freshly installed host instead of the demo's cluster. */
  stock?: boolean;
  /** Default: 3, or 1 with `stock`. */
  hosts?: number;
  /** How many of the hosts, counted from the last, are arm64. Default: 0. */
  armHosts?: number;
  /** How many foreign guests to add to the demo's own. */
  guests?: number;
  /** 1, the default, is realistic; 0 removes the modelled delays. */
  timeScale?: number;
  /** At time scale 0, how many reads of /cluster/resources miss a change of status. Default: 3. */
  staleReads?: number;
  /** Default: 127.0.0.1. */
  listenAddress?: string;
  /** Gives each host a listener of its own, on another loopback address. Not on macOS. */
  listenOnEveryHost?: boolean;
  /** The folder of published API schemas. Default: SLIPWAY_PVE_SCHEMAS. Empty skips the checks. */
  schemaFolder?: string;
  /** Default: the scripted guests. The simulator closes it. */
  backend?: GuestBackend;
  /** What hosts, scripted guests and the mirror can download. Default: internet.ts. */
  internet?: Internet;
}

type Settings = Required<Omit<SimulatorOptions, 'backend' | 'internet'>>;

function requireCount(name: string, value: number, least: number, most: number): number {
  if (Number.isInteger(value) && value >= least && value <= most) return value;
  throw new Error(`The number of ${name} must be a whole number from ${least} to ${most}.`);
}

export function settingsFrom(options: SimulatorOptions): Settings {
  const { pve = 9, stock = false, timeScale = 1, listenAddress = '127.0.0.1' } = options;
  if (pve !== 8 && pve !== 9) throw new Error('The Proxmox VE version must be 8 or 9.');
  if (!(timeScale >= 0 && timeScale <= 100)) {
    throw new Error('The time scale must be a number from 0 to 100.');
  }
  const { listenOnEveryHost = false } = options;
  if (listenOnEveryHost && !listenAddress.startsWith('127.0.0.')) {
    throw new Error('To listen on every host, the listen address must be in 127.0.0.0/24.');
  }
  const hosts = requireCount('hosts', options.hosts ?? (stock ? 1 : 3), 1, 250);
  return {
    pve,
    stock,
    timeScale,
    listenAddress,
    listenOnEveryHost,
    hosts,
    armHosts: requireCount('ARM hosts', options.armHosts ?? 0, 0, hosts),
    guests: requireCount('guests', options.guests ?? 0, 0, 100_000),
    staleReads: requireCount('stale reads', options.staleReads ?? 3, 0, 1000),
    schemaFolder: options.schemaFolder ?? process.env.SLIPWAY_PVE_SCHEMAS ?? '',
  };
}
