/** The features that Kubernetes needs and that a container lacks by default. */
import { mountInfoFile, showHostModules } from '../kernel';
import { ProgramError } from '../shell/process';
import type { System } from '../system';

function rawValues({ guest }: System, key: string): string[] {
  const lines = guest.hardware.rawKeys?.filter(([name]) => name === key) ?? [];
  return lines.map(([, value]) => value.trim());
}

export function isUnconfined(system: System): boolean {
  return rawValues(system, 'lxc.apparmor.profile').at(-1) === 'unconfined';
}

/** Like k3s, fails on the first missing requirement. */
export function requireNodeAbilities(system: System): void {
  const { files, guest } = system;
  if (!guest.isContainer) return;
  showHostModules(system);
  const autoMounts = rawValues(system, 'lxc.mount.auto').join(' ');
  const needs: [isMet: boolean, failure: string][] = [
    [guest.hardware.config.unprivileged !== '1', 'open /dev/kmsg: operation not permitted'],
    [isUnconfined(system), 'failed to mount: apparmor="DENIED" operation="mount"'],
    [
      rawValues(system, 'lxc.cgroup2.devices.allow').includes('a'),
      'failed to create containerd task: mknod: operation not permitted',
    ],
    [
      rawValues(system, 'lxc.cap.drop').at(-1) === '',
      'unable to apply caps: operation not permitted',
    ],
    [
      autoMounts.includes('proc:rw') && autoMounts.includes('sys:rw'),
      'Failed to start ContainerManager: open /proc/sys/kernel/panic: read-only file system',
    ],
    ...['overlay', 'br_netfilter'].map((module): [boolean, string] => [
      files.exists(`/sys/module/${module}`),
      `Failed to load kernel module ${module} with modprobe`,
    ]),
    [
      files.exists('/dev/kmsg'),
      'failed to create kubelet: open /dev/kmsg: no such file or directory',
    ],
    [
      files.readText(mountInfoFile).includes('shared:'),
      'path "/var/lib/kubelet" is mounted on "/" but it is not a shared mount',
    ],
  ];
  const [, failure] = needs.find(([isMet]) => !isMet) ?? [];
  if (failure) throw new ProgramError(failure);
}
