import type { AddressedMachine } from '../../machines/system';
import { datastoreKind } from '../../services/datastore';
import type { ClusterSpec, RawConfig, Role } from '../../spec/model';
import { cidrsOf } from '../../spec/networks';
import { nodeAddresses } from '../../spec/nics';
import { mergeConfig, toYaml } from '../../support/config';
import { API_PORT } from '../apiServer';
import type { Cluster, PlannedCluster } from '../distribution';
import { apiName, certificateNames } from '../endpoint';
import { kineConfiguration } from './kine';

const KUBEADM_API = 'kubeadm.k8s.io/v1beta4';

export interface JoinSecrets {
  token: string;
  caCertHash?: string;
  /** Decrypts the cluster's uploaded certificates for a new control-plane node. */
  certificateKey?: string;
}

export function rawSettings({ kubeadm }: ClusterSpec, role: Role): unknown {
  const { clusterConfiguration, kubeletConfiguration, kubeProxyConfiguration } = kubeadm;
  if (role !== 'control-plane') return kubeletConfiguration;
  return { clusterConfiguration, kubeletConfiguration, kubeProxyConfiguration };
}

function nodeRegistration(spec: ClusterSpec, machine: AddressedMachine): RawConfig {
  const usesKine = machine.role === 'control-plane' && datastoreKind(spec) !== undefined;
  // Slipway has no access to an external cluster's API, so the kubelet must request the labels.
  const labels = Object.entries(spec.join ? machine.entry.settings.labels : {});
  const value = labels.map((label) => label.join('=')).join(',');
  return {
    name: machine.name,
    criSocket: 'unix:///run/containerd/containerd.sock',
    // An empty list, unlike an absent one, lets control planes run workloads.
    taints: machine.entry.settings.taints,
    // Otherwise the kubelet may pick the API's virtual IP as its own address.
    kubeletExtraArgs: [
      { name: 'node-ip', value: nodeAddresses(machine).join() },
      ...(value ? [{ name: 'node-labels', value }] : []),
    ],
    // That check uses plain HTTP, and kine supports only gRPC.
    ...(usesKine ? { ignorePreflightErrors: ['ExternalEtcdVersion'] } : {}),
  };
}

function localEndpoint(machine: AddressedMachine): RawConfig {
  return { advertiseAddress: machine.address, bindPort: API_PORT };
}

/** `ownNames` are for this machine's certificate, and must not be stored in the cluster. */
export function initConfig(
  cluster: Cluster,
  machine: AddressedMachine,
  ownNames: string[] = [],
): string {
  const { network, kubeadm: patches } = cluster.spec;
  const init = {
    apiVersion: KUBEADM_API,
    kind: 'InitConfiguration',
    localAPIEndpoint: localEndpoint(machine),
    nodeRegistration: nodeRegistration(cluster.spec, machine),
  };
  const clusterWide = {
    apiVersion: KUBEADM_API,
    kind: 'ClusterConfiguration',
    clusterName: cluster.spec.name,
    kubernetesVersion: cluster.version,
    controlPlaneEndpoint: `${apiName(cluster)}:${API_PORT}`,
    apiServer: { certSANs: [...certificateNames(cluster), ...ownNames] },
    networking: {
      podSubnet: cidrsOf(network, 'podCidr').join(),
      serviceSubnet: cidrsOf(network, 'serviceCidr').join(),
    },
    ...(network.kubeProxy ? {} : { proxy: { disabled: true } }),
  };
  const kubelet = {
    apiVersion: 'kubelet.config.k8s.io/v1beta1',
    kind: 'KubeletConfiguration',
    cgroupDriver: 'systemd',
  };
  const proxy = { apiVersion: 'kubeproxy.config.k8s.io/v1alpha1', kind: 'KubeProxyConfiguration' };
  const documents = [
    mergeConfig(init, patches.initConfiguration),
    mergeConfig(mergeConfig(clusterWide, kineConfiguration(cluster)), patches.clusterConfiguration),
    mergeConfig(kubelet, patches.kubeletConfiguration),
    ...(network.kubeProxy ? [mergeConfig(proxy, patches.kubeProxyConfiguration)] : []),
  ];
  return documents.map(toYaml).join('---\n');
}

export function joinConfig(
  cluster: PlannedCluster,
  machine: AddressedMachine,
  secrets: JoinSecrets,
  apiServerEndpoint = `${apiName(cluster)}:${API_PORT}`,
): string {
  const { token, caCertHash, certificateKey } = secrets;
  const trust = caCertHash ? { caCertHashes: [caCertHash] } : { unsafeSkipCAVerification: true };
  const controlPlane = { localAPIEndpoint: localEndpoint(machine), certificateKey };
  const ours = {
    apiVersion: KUBEADM_API,
    kind: 'JoinConfiguration',
    discovery: { bootstrapToken: { apiServerEndpoint, token, ...trust } },
    nodeRegistration: nodeRegistration(cluster.spec, machine),
    ...(machine.role === 'control-plane' ? { controlPlane } : {}),
  };
  const patch = { ...cluster.spec.kubeadm.joinConfiguration };
  // With this section, a worker would join as a control plane.
  if (machine.role !== 'control-plane') delete patch.controlPlane;
  return toYaml(mergeConfig(ours, patch));
}
