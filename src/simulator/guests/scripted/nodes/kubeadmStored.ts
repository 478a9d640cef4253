/** The configs that kubeadm stores in the cluster, their defaults, and files written from them. */
import { parse, stringify } from 'yaml';
import { z } from 'zod';
import type { Files } from '../files';
import { parseFlags } from '../shell/flags';
import type { Program } from '../shell/process';
import type { KubeadmCluster } from './kubeadmCluster';
import { readKubeadmConfig } from './kubeadmConfig';

const settingsSchema = z.record(z.string(), z.unknown());
type Settings = z.infer<typeof settingsSchema>;

const clusterDefaults = {
  apiVersion: 'kubeadm.k8s.io/v1beta4',
  kind: 'ClusterConfiguration',
  certificatesDir: '/etc/kubernetes/pki',
  clusterName: 'kubernetes',
  etcd: { local: { dataDir: '/var/lib/etcd' } },
  imageRepository: 'registry.k8s.io',
  networking: { dnsDomain: 'cluster.local', serviceSubnet: '10.96.0.0/12' },
  scheduler: {},
};
const kubeletDefaults = {
  apiVersion: 'kubelet.config.k8s.io/v1beta1',
  kind: 'KubeletConfiguration',
  authentication: { x509: { clientCAFile: '/etc/kubernetes/pki/ca.crt' } },
  clusterDNS: ['10.96.0.10'],
  clusterDomain: 'cluster.local',
  rotateCertificates: true,
  syncFrequency: '0s',
};
const proxyDefaults = {
  apiVersion: 'kubeproxy.config.k8s.io/v1alpha1',
  kind: 'KubeProxyConfiguration',
  clusterCIDR: '',
  mode: '',
};

export const printDefaults: Program = (args, { stdout }) => {
  const asked = parseFlags(args, ['component-configs=']).value('component-configs') ?? '';
  const components = [kubeletDefaults, proxyDefaults].filter(({ kind }) => asked.includes(kind));
  stdout([clusterDefaults, ...components].map((one) => stringify(one)).join('---\n'));
};

function store(cluster: KubeadmCluster, name: string, entry: string, settings: Settings): void {
  const metadata = { name, namespace: 'kube-system' };
  cluster.put({
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata,
    data: { [entry]: stringify(settings) },
  });
}

export function uploadConfig(
  cluster: KubeadmCluster,
  files: Files,
  file: string | undefined,
): void {
  const given = readKubeadmConfig(files, file, 'ClusterConfiguration', settingsSchema);
  const networking = { ...clusterDefaults.networking, ...cluster.config.networking };
  store(cluster, 'kubeadm-config', 'ClusterConfiguration', {
    ...clusterDefaults,
    ...given,
    networking,
  });
  store(cluster, 'kubelet-config', 'kubelet', {
    ...kubeletDefaults,
    clusterDNS: [networking.serviceSubnet.replace(/\d+\/.*/, '10')],
    ...readKubeadmConfig(files, file, 'KubeletConfiguration', settingsSchema),
  });
}

export function uploadProxyConfig(
  cluster: KubeadmCluster,
  files: Files,
  file: string | undefined,
): void {
  store(cluster, 'kube-proxy', 'config.conf', {
    ...proxyDefaults,
    clusterCIDR: cluster.config.networking.podSubnet,
    ...readKubeadmConfig(files, file, 'KubeProxyConfiguration', settingsSchema),
  });
}

export function writeKubeletConfig(cluster: KubeadmCluster, files: Files): void {
  const stored = z
    .object({ data: z.object({ kubelet: z.string() }) })
    .safeParse(cluster.get('ConfigMap', 'kubelet-config', 'kube-system')).data;
  const settings = settingsSchema.parse(stored ? parse(stored.data.kubelet) : kubeletDefaults);
  const ofNode = { containerRuntimeEndpoint: 'unix:///run/containerd/containerd.sock' };
  files.put('/var/lib/kubelet/config.yaml', stringify({ ...settings, ...ofNode }));
}
