import type { RawConfig } from '../spec/model';
import { digestOf, mergeConfig } from '../support/config';
import { HELM } from '../tools/helm';
import type { Addon } from './addon';
import { installRelease } from './helm/release';

const NAME = 'cilium';
const CHART = { repo: 'https://helm.cilium.io', chart: NAME, version: '1.20.0' };

export interface CiliumOptions {
  /** Where every node reaches the API without a service. Used only without kube-proxy. */
  apiHost: string;
  apiPort: number;
  kubeProxy: boolean;
  nodeCount?: number;
  /** What the distribution needs beyond these. */
  values?: RawConfig;
}

export function ciliumValues(options: CiliumOptions): RawConfig {
  const { apiHost, apiPort, kubeProxy, nodeCount = 1, values = {} } = options;
  const ours = {
    // Cilium's own pool is 10.0.0.0/8, which overlaps many LANs.
    ipam: { mode: 'kubernetes' },
    // Two operators never share a node.
    operator: { replicas: Math.min(nodeCount, 2) },
    kubeProxyReplacement: !kubeProxy,
    ...(!kubeProxy && { k8sServiceHost: apiHost, k8sServicePort: apiPort }),
    // Without it, running pods keep their old settings.
    rollOutCiliumPods: true,
  };
  return mergeConfig(ours, values);
}

export function cilium(options: CiliumOptions): Addon {
  const source = { kind: 'repository', ...CHART } as const;
  const release = { name: NAME, namespace: 'kube-system', source, values: ciliumValues(options) };
  const role = options.kubeProxy ? 'the pod network' : 'the pod network, in place of kube-proxy';
  return {
    name: NAME,
    summary: `Cilium ${CHART.version}, ${role}`,
    // Neither another node nor a newer Slipway is a reason to touch a running network.
    digest: digestOf(ciliumValues({ ...options, nodeCount: undefined })),
    phase: 'network',
    tools: [HELM],
    path: ['network', 'cni'],
    install: (target, activity) => installRelease(target, release, activity),
  };
}
