import { installedVersion } from '../shell/execute';
import { ProgramError, type Program } from '../shell/process';
import type { System } from '../system';
import { cniStartedAt } from './addons';
import { kubeletCertificateFile, loadedFolder, timeLeft } from './certificateFiles';
import { KubeadmCluster } from './kubeadmCluster';
import { reachCluster, runControlPlane, runNode } from './membership';
import { podWorks, syncStaticPods } from './staticPods';

export const kubeletUnit = 'kubelet.service';
const loadedConfigFile = '/run/containerd/loaded.toml';

/** Reads its config only when it starts. */
export const containerd: Program = (args, { files, stdout }) => {
  if (args[0] === '--config' && args.slice(2).join(' ') === 'config dump')
    return stdout(files.read(args[1] ?? ''));
  files.put(loadedConfigFile, files.readOptional('/etc/containerd/config.toml') ?? '');
};

/** The running containerd's config, or undefined if it is stopped or its CRI plugin is disabled. */
export function runtimeConfig({ systemd, files }: System): string | undefined {
  const config = systemd.isActive('containerd.service')
    ? files.readText(loadedConfigFile)
    : undefined;
  return config && /^disabled_plugins.*"cri"/m.test(config) ? undefined : config;
}

export function reachesOwnCluster(system: System, cluster: KubeadmCluster): boolean {
  try {
    const kubeconfig = system.files.readOptional('/etc/kubernetes/kubelet.conf') ?? '';
    const endpoint = /server: https:\/\/(\S+)/.exec(kubeconfig)?.[1];
    return reachCluster(system, endpoint ?? cluster.endpoint) === cluster;
  } catch (error) {
    if (error instanceof ProgramError) return false;
    throw error;
  }
}

function networkedAt(system: System, cluster: KubeadmCluster): number | undefined {
  if (system.files.list('/etc/cni/net.d').length > 0) return 0;
  const pluginFolder = /^\s*bin_dir = "(.*)"/m.exec(runtimeConfig(system) ?? '')?.[1];
  const findsPlugins = system.files.exists(`${pluginFolder ?? '/opt/cni/bin'}/bridge`);
  return findsPlugins && cluster.config.networking.podSubnet
    ? cniStartedAt(cluster, system)
    : undefined;
}

export const kubelet: Program = (_args, process) => {
  const { system, files } = process;
  const { membership } = system.guest;
  const cluster = membership?.cluster;
  if (!membership || !(cluster instanceof KubeadmCluster)) {
    throw new ProgramError('failed to load kubelet config file /var/lib/kubelet/config.yaml');
  }
  if (timeLeft(files, kubeletCertificateFile) <= 0)
    throw new ProgramError('part of the existing bootstrap client certificate is expired');
  const loaded = `${loadedFolder}/kubelet`;
  files.put(loaded, files.read(kubeletCertificateFile), { mode: 0o600 });
  syncStaticPods(files);
  runControlPlane(process, membership);
  if (cluster.etcdMembers.has(membership.name)) {
    const isUp = (): boolean => !process.lifetime.aborted && podWorks(files, 'etcd');
    cluster.etcdMembers.set(membership.name, isUp);
  }
  runNode(process, membership, {
    version: installedVersion(files, 'kubelet') ?? '',
    runtime: `containerd://${installedVersion(files, 'containerd')?.slice(1)}`,
    reachesApi: () => timeLeft(files, loaded) > 0 && reachesOwnCluster(system, cluster),
    networkedAt: () => networkedAt(system, cluster),
  });
};
