/** A container cannot load kernel modules or raise global limits, so this is done on its host. */
import type { Shell } from '../shell';

export const HOST_MODULES = [
  'overlay',
  'br_netfilter',
  'nf_conntrack',
  'iptable_nat',
  'iptable_filter',
  'vxlan',
];

export const HOST_LIMITS = {
  'fs.inotify.max_user_instances': 8192,
  'net.netfilter.nf_conntrack_max': 262144,
};

/** Each cluster has its own files, so that destroying one cluster never affects another. */
export function hostFiles(cluster: string): { modules: string; limits: string } {
  return {
    modules: `/etc/modules-load.d/slipway-${cluster}.conf`,
    limits: `/etc/sysctl.d/90-slipway-${cluster}.conf`,
  };
}

export type HostKernelState = 'untouched' | 'partial' | 'prepared';

export async function inspectHostKernel(host: Shell, cluster: string): Promise<HostKernelState> {
  const { modules, limits } = hostFiles(cluster);
  if (await host.exists(modules)) return 'prepared';
  return (await host.exists(limits)) ? 'partial' : 'untouched';
}

export async function prepareHostKernel(host: Shell, cluster: string): Promise<void> {
  const { modules, limits } = hostFiles(cluster);
  const heading = `# For the containers of the Slipway cluster ${cluster}. Destroying it removes this file.`;
  await host.run(['modprobe', '-a', ...HOST_MODULES]);

  // Never lower a limit. If the host's value is already higher, leave it alone.
  const raised: string[] = [];
  for (const [key, least] of Object.entries(HOST_LIMITS)) {
    const current = Number(await host.readFile(`/proc/sys/${key.replaceAll('.', '/')}`));
    if (current <= least) raised.push(`${key} = ${least}`);
  }
  await host.writeFile({
    path: limits,
    content: [heading, ...raised, ''].join('\n'),
    mode: '0644',
  });
  await host.run(['sysctl', '-p', limits]);
  // Written last, since it marks the host as prepared.
  await host.writeFile({
    path: modules,
    content: [heading, ...HOST_MODULES, ''].join('\n'),
    mode: '0644',
  });
}

/** The modules stay loaded until the host restarts, because other guests may now use them. */
export async function releaseHostKernel(host: Shell, cluster: string): Promise<void> {
  await host.run(['rm', '-f', ...Object.values(hostFiles(cluster))]);
}
