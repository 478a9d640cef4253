import * as z from 'zod';
import { size } from '../../spec/defaults';
import type { RawConfig } from '../../spec/model';
import type { Read } from '../../spec/read';
import { optional } from '../../spec/schema/builders';
import { kubernetesConfig } from '../../spec/schema/kubernetes';
import { KUBERNETES_VERSIONS } from '../../spec/versions';
import type { Descriptor } from '../descriptor';
import { checkKubeadm, checkReservedKeys } from './checks';

interface KubeadmPatches {
  clusterConfiguration: RawConfig;
  initConfiguration: RawConfig;
  joinConfiguration: RawConfig;
  kubeletConfiguration: RawConfig;
  kubeProxyConfiguration: RawConfig;
}

declare module '../../spec/model' {
  interface ClusterSpec {
    kubeadm: KubeadmPatches;
  }
}

export const KUBECONFIG = '/etc/kubernetes/admin.conf';

const section = z.strictObject({
  clusterConfiguration: optional(kubernetesConfig, 'Merged into ClusterConfiguration (v1beta4).'),
  initConfiguration: optional(kubernetesConfig, 'Merged into InitConfiguration (v1beta4).'),
  joinConfiguration: optional(kubernetesConfig, 'Merged into JoinConfiguration (v1beta4).'),
  kubeletConfiguration: optional(kubernetesConfig, 'Merged into KubeletConfiguration.'),
  kubeProxyConfiguration: optional(kubernetesConfig, 'Merged into KubeProxyConfiguration.'),
});

export const kubeadmDescriptor: Descriptor = {
  name: 'kubeadm',
  title: 'kubeadm',
  summary: 'Upstream Kubernetes, with only a pod network added',
  section: optional(section, 'Patches for the configuration that Slipway passes to kubeadm.'),
  resolve: (written: Read<typeof section>): KubeadmPatches => ({
    clusterConfiguration: written.clusterConfiguration ?? {},
    initConfiguration: written.initConfiguration ?? {},
    joinConfiguration: written.joinConfiguration ?? {},
    kubeletConfiguration: written.kubeletConfiguration ?? {},
    kubeProxyConfiguration: written.kubeProxyConfiguration ?? {},
  }),
  versions: {
    ...KUBERNETES_VERSIONS,
    oldest: {
      minor: 31,
      reason: 'Slipway writes v1beta4 configs, which need kubeadm 1.31 or later',
    },
  },
  podNetwork: { podCidr: '10.244.0.0/16', serviceCidr: '10.96.0.0/12' },
  // kubeadm's own preflight check requires 1700 MiB.
  nodes: { minimum: { controlPlane: size(2, 1700, 4), worker: size(1, 512, 4) } },
  checkSection: checkReservedKeys,
  check: checkKubeadm,
  kubeconfigPath: KUBECONFIG,

  units({ role, cluster }) {
    const hasKine = role === 'control-plane' && cluster.datastore !== undefined;
    return ['kubelet', ...(hasKine ? ['kine'] : [])];
  },
};
