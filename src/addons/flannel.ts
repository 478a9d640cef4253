import type { KubernetesObject } from '../kubernetes/objects';
import { manifestAddon, type Addon } from './addon';
import {
  accountWithRules,
  fromField,
  hostDaemonSet,
  NETWORK_CAPABILITIES,
  privilegedNamespace,
} from './parts';

const NAME = 'flannel';
const NAMESPACE = 'kube-flannel';
const IMAGE = 'ghcr.io/flannel-io/flannel:v0.28.9';
const PLUGIN_IMAGE = 'ghcr.io/flannel-io/flannel-cni-plugin:v1.9.1-flannel3';
const SETTINGS = 'kube-flannel-cfg';

const MOUNTS = {
  settings: '/etc/kube-flannel',
  plugins: '/opt/cni/bin',
  networks: '/etc/cni/net.d',
  state: '/run/flannel',
  lock: '/run/xtables.lock',
};

function mounts(...names: (keyof typeof MOUNTS)[]): object[] {
  return names.map((name) => ({ name, mountPath: MOUNTS[name] }));
}

function settings(podCidr: string, ipv6Cidr?: string): KubernetesObject {
  const ipv6 = ipv6Cidr && { EnableIPv6: true, IPv6Network: ipv6Cidr };
  const plugins = [
    { type: 'flannel', delegate: { hairpinMode: true, isDefaultGateway: true } },
    { type: 'portmap', capabilities: { portMappings: true } },
  ];
  return {
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { name: SETTINGS, namespace: NAMESPACE },
    data: {
      'cni-conf.json': JSON.stringify({ name: 'cbr0', cniVersion: '0.3.1', plugins }),
      'net-conf.json': JSON.stringify({ Network: podCidr, ...ipv6, Backend: { Type: 'vxlan' } }),
    },
  };
}

const pod = {
  serviceAccountName: NAME,
  initContainers: [
    {
      name: 'install-plugin',
      image: PLUGIN_IMAGE,
      command: ['cp', '-f', '/flannel', `${MOUNTS.plugins}/flannel`],
      volumeMounts: mounts('plugins'),
    },
    {
      name: 'install-network',
      image: IMAGE,
      command: [
        '/opt/bin/install-conf',
        `${MOUNTS.settings}/cni-conf.json`,
        `${MOUNTS.networks}/10-flannel.conflist`,
      ],
      volumeMounts: mounts('settings', 'networks'),
    },
  ],
  containers: [
    {
      name: NAME,
      image: IMAGE,
      // Otherwise Flannel may pick the API's virtual IP as the node's address.
      command: ['/opt/bin/flanneld', '--ip-masq', '--kube-subnet-mgr', '--iface=$(NODE_IP)'],
      env: [
        fromField('POD_NAME', 'metadata.name'),
        fromField('POD_NAMESPACE', 'metadata.namespace'),
        fromField('NODE_IP', 'status.hostIP'),
      ],
      resources: { requests: { cpu: '100m', memory: '50Mi' } },
      securityContext: NETWORK_CAPABILITIES,
      volumeMounts: mounts('settings', 'state', 'lock'),
    },
  ],
  volumes: [
    { name: 'settings', configMap: { name: SETTINGS } },
    { name: 'plugins', hostPath: { path: MOUNTS.plugins } },
    { name: 'networks', hostPath: { path: MOUNTS.networks } },
    { name: 'state', hostPath: { path: MOUNTS.state } },
    { name: 'lock', hostPath: { path: MOUNTS.lock, type: 'FileOrCreate' } },
  ],
};

export function flannelObjects(podCidr: string, ipv6Cidr?: string): KubernetesObject[] {
  return [
    privilegedNamespace(NAMESPACE),
    ...accountWithRules(NAME, NAMESPACE, [
      { apiGroups: [''], resources: ['pods'], verbs: ['get'] },
      { apiGroups: [''], resources: ['nodes'], verbs: ['get', 'list', 'watch'] },
      { apiGroups: [''], resources: ['nodes/status'], verbs: ['patch'] },
    ]),
    settings(podCidr, ipv6Cidr),
    hostDaemonSet('kube-flannel-ds', NAMESPACE, pod),
  ];
}

export function flannel(podCidr: string, ipv6Cidr?: string): Addon {
  const summary = `Flannel, the pod network ${podCidr}${ipv6Cidr ? ` and ${ipv6Cidr}` : ''}`;
  return manifestAddon(NAME, summary, flannelObjects(podCidr, ipv6Cidr));
}
