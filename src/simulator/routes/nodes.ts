import { hostDiskBytes, hostLoad } from '../model/load';
import { GiB } from '../model/values';
import { hostRow } from './resources';
import type { Call, Route } from './route';

const releases = {
  8: { release: '8.4', version: '8.4.1', repoid: '5170e8a4c0de0841', kernel: '6.8.12-9-pve' },
  9: { release: '9.2', version: '9.2.3', repoid: '5170e8a4c0de0923', kernel: '6.17.13-2-pve' },
};

const cpuFlags =
  'fpu cx8 cmov mmx fxsr sse sse2 ht syscall nx lm pni ssse3 fma cx16 sse4_1 sse4_2 movbe ' +
  'popcnt aes xsave avx f16c lahf_lm abm vmx bmi1 avx2 bmi2';

function version({ datacenter }: Call): object {
  const { release, version, repoid } = releases[datacenter.pve];
  return { release, version, repoid };
}

function listHosts(call: Call): object[] {
  const hosts = [...call.datacenter.hosts.values()];
  // Proxmox lists hosts in no particular order. Reversing keeps the API host out of the first row.
  return hosts
    .reverse()
    .map((host) => ({ ...hostRow(call, host), ssl_fingerprint: host.fingerprint }));
}

function hostStatus({ datacenter, host: name }: Call): object {
  const host = datacenter.host(name);
  const { version, repoid, kernel } = releases[datacenter.pve];
  const { uptime, cpu, mem, disk } = hostLoad(datacenter, host);
  const isArm = host.architecture === 'arm64';
  const build = '#1 SMP PREEMPT_DYNAMIC PMX';
  const free = host.memoryBytes - mem;
  const freeDisk = hostDiskBytes - disk;
  return {
    uptime,
    cpu,
    idle: 0,
    wait: 0.001,
    loadavg: [1, 0.95, 0.9].map((share) => (cpu * host.cpus * share).toFixed(2)),
    pveversion: `pve-manager/${version}/${repoid}`,
    kversion: `Linux ${kernel} ${build}`,
    'current-kernel': {
      sysname: 'Linux',
      release: kernel,
      version: build,
      machine: isArm ? 'aarch64' : 'x86_64',
    },
    'boot-info': host.bootsFromBios ? { mode: 'legacy-bios' } : { mode: 'efi', secureboot: 0 },
    cpuinfo: {
      model: 'Simulated CPU',
      ...(datacenter.pve === 9 && !isArm && { vendor: 'GenuineIntel', family: '6' }),
      cpus: host.cpus,
      cores: host.cpus / 2,
      sockets: 1,
      mhz: '3400.000',
      user_hz: 100,
      hvm: isArm ? '' : '1',
      flags: isArm ? '' : cpuFlags,
    },
    memory: {
      total: host.memoryBytes,
      used: mem,
      free,
      ...(datacenter.pve === 9 && { available: free }),
    },
    swap: { total: 8 * GiB, used: 0, free: 8 * GiB },
    ksm: { shared: 0 },
    rootfs: { total: hostDiskBytes, used: disk, free: freeDisk, avail: freeDisk },
  };
}

export const nodeRoutes: Route[] = [
  { method: 'GET', path: '/version', handle: version },
  { method: 'GET', path: '/nodes', handle: listHosts },
  { method: 'GET', path: '/nodes/{node}/version', handle: version },
  {
    method: 'GET',
    path: '/nodes/{node}/status',
    needs: ['/nodes/{node}', 'Sys.Audit'],
    handle: hostStatus,
  },
];
