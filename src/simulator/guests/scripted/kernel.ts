/** The files under /proc and /dev, and the modules that change them. */
import { randomUUID } from 'node:crypto';
import { attachDisks } from './disks';
import type { Files } from './files';
import type { System } from './system';

export const knownModules = [
  ...['overlay', 'br_netfilter', 'nf_conntrack', 'nf_tables', 'vxlan'],
  ...['ip_tables', 'iptable_nat', 'iptable_filter'],
];

/** This file has a line with `shared:` once the root mount is shared. */
export const mountInfoFile = '/proc/self/mountinfo';

export function showModule(files: Files, module: string): void {
  if (files.exists(`/sys/module/${module}`)) return;
  files.makeFolders(`/sys/module/${module}`);
  if (module === 'overlay') files.append('/proc/filesystems', 'nodev\toverlay\n');
  for (const tables of module === 'br_netfilter' ? ['iptables', 'ip6tables'] : [])
    files.put(`/proc/sys/net/bridge/bridge-nf-call-${tables}`, '1\n');
}

/** A container sees the kernel modules that are currently loaded on its host. */
export function showHostModules({ files, guest }: System): void {
  for (const module of guest.hardware.hostModules ?? []) showModule(files, module);
}

export function shareRootMount(files: Files): void {
  files.put(mountInfoFile, '1 0 8:1 / / rw shared:1 - ext4 /dev/sda1 rw\n');
}

function bootNewestKernel({ files, guest }: System): void {
  const installed = files.list('/boot').flatMap((path) => path.split('/vmlinuz-').slice(1));
  const [newest = guest.kernelRelease] = installed.sort((a, b) =>
    b.localeCompare(a, 'en', { numeric: true }),
  );
  files.put(`/boot/vmlinuz-${newest}`, '');
  files.put('/proc/sys/kernel/osrelease', `${newest}\n`);
}

export function mountVolatileFolders(system: System): void {
  const { files, guest } = system;
  for (const folder of ['/dev', '/proc', '/run', '/sys', '/tmp']) {
    files.remove(folder);
    files.makeFolder(folder);
  }
  files.makeFolders('/boot');
  files.setAttributes('/tmp', { mode: 0o1777 });
  files.put('/dev/null', '');
  files.put('/dev/console', '', { mode: 0o600 });
  files.put('/proc/filesystems', 'nodev\tsysfs\nnodev\ttmpfs\nnodev\tproc\n\text4\n');
  files.put('/proc/mounts', '/dev/sda1 / ext4 rw 0 0\n');
  files.put(mountInfoFile, '1 0 8:1 / / rw - ext4 /dev/sda1 rw\n');
  files.put('/proc/sys/net/ipv4/ip_forward', '0\n');
  files.put('/proc/sys/net/ipv6/conf/all/forwarding', '0\n');
  files.put('/proc/sys/net/ipv4/ip_nonlocal_bind', '0\n');
  files.put('/proc/sys/kernel/random/boot_id', `${system.bootId}\n`);
  files.put('/proc/sys/kernel/random/uuid', `${randomUUID()}\n`);
  attachDisks(system);
  if (guest.isContainer) return showHostModules(system);
  files.put('/dev/kmsg', '');
  bootNewestKernel(system);
  shareRootMount(files);
}

export function ensureMachineId(files: Files): void {
  if (/^[\da-f]{32}\n?$/.test(files.readOptional('/etc/machine-id') ?? '')) return;
  files.put('/etc/machine-id', `${randomUUID().replaceAll('-', '')}\n`);
}
