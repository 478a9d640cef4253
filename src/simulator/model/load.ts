// Plausible usage figures: each guest has its own level of load, which drifts slowly.
import type { Datacenter, Host } from './datacenter';
import { bootDiskBytesOf, cpuCountOf, isRunning, memoryBytesOf, type Guest } from './guest';
import { epochSeconds, GiB } from './values';

export const hostDiskBytes = 100_861_726_720;
const hostOwnMemoryBytes = 2 * GiB;

export interface GuestLoad {
  uptime: number;
  cpu: number;
  mem: number;
  maxmem: number;
  disk: number;
  maxdisk: number;
  netin: number;
  netout: number;
  diskread: number;
  diskwrite: number;
}

/** A fraction from 0 to 1 that is always the same for a guest. */
function characterOf({ vmid }: Guest): number {
  return (vmid * 0.618033988) % 1;
}

function cpuLoadOf(guest: Guest): number {
  const drift = 1 + 0.4 * Math.sin(epochSeconds() / 30 + guest.vmid);
  return (0.01 + 0.2 * characterOf(guest) ** 2) * drift;
}

function usedMemoryOf(guest: Guest): number {
  return Math.floor(memoryBytesOf(guest) * (0.35 + 0.45 * characterOf(guest)));
}

export function guestLoad(guest: Guest, running: boolean): GuestLoad {
  const uptime = running ? epochSeconds() - (guest.startedAt ?? epochSeconds()) : 0;
  const traffic = Math.floor(uptime * (500 + 20_000 * characterOf(guest)));
  const maxdisk = bootDiskBytesOf(guest);
  return {
    uptime,
    cpu: running ? cpuLoadOf(guest) : 0,
    mem: running ? usedMemoryOf(guest) : 0,
    maxmem: memoryBytesOf(guest),
    // Proxmox cannot see into a VM's disk.
    disk: running && guest.kind === 'lxc' ? Math.floor(maxdisk * 0.3) : 0,
    maxdisk,
    netin: traffic * 3,
    netout: traffic,
    diskread: traffic * 2,
    diskwrite: traffic * 4,
  };
}

export function hostLoad(
  datacenter: Datacenter,
  host: Host,
): { uptime: number; cpu: number; mem: number; disk: number } {
  let busyCpus = 0.1;
  let memory = hostOwnMemoryBytes;
  for (const guest of datacenter.guestsOn(host.name).filter(isRunning)) {
    busyCpus += cpuLoadOf(guest) * cpuCountOf(guest);
    memory += usedMemoryOf(guest);
  }
  return {
    uptime: epochSeconds() - host.bootedAt,
    cpu: Math.min(busyCpus / host.cpus, 1),
    mem: Math.min(memory, host.memoryBytes),
    disk: 5 * GiB + (datacenter.storages.get('local')?.usedBytes(host.name) ?? 0),
  };
}
