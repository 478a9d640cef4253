/**
 * While VS Code redraws a host's row, a command on one of its guests receives no row. A host's CPU
 * and memory usage is therefore updated only when it has changed significantly.
 */
import type { Host } from '../../proxmox/cluster';
import { MINUTE } from '../../support/wait';

/** As a fraction of the host's total CPU or memory. */
const LEAST_MOVE = 0.05;
const LONGEST_KEPT_MS = 5 * MINUTE;

function isClose(shown: Host, now: Host): boolean {
  const isSameHost = shown.online === now.online && shown.memoryBytes === now.memoryBytes;
  const memoryMove = Math.abs(shown.usedMemoryBytes - now.usedMemoryBytes) / (now.memoryBytes || 1);
  const move = Math.max(memoryMove, Math.abs(shown.cpuLoad - now.cpuLoad));
  return isSameHost && now.uptimeSeconds >= shown.uptimeSeconds && move < LEAST_MOVE;
}

export class SteadyHosts {
  private readonly shown = new Map<string, { host: Host; since: number }>();

  /** The host as its row shows it. */
  of(key: string, host: Host): Host {
    const known = this.shown.get(key);
    if (known && isClose(known.host, host) && Date.now() - known.since < LONGEST_KEPT_MS) {
      const { cpuLoad, usedMemoryBytes, uptimeSeconds } = known.host;
      return { ...host, cpuLoad, usedMemoryBytes, uptimeSeconds };
    }
    this.shown.set(key, { host, since: Date.now() });
    return host;
  }
}
