import type { ReleaseSettings } from '../spec/addons';
import type { RawConfig } from '../spec/model';
import { mergeConfig } from '../support/config';
import type { Addon } from './addon';
import { builtInDigest, helmAddon, type WantedRelease } from './helmAddon';
import { NO_SETTINGS } from './values';
import { checkCiliumUpgrade } from './valuesChecks';

const NAME = 'cilium';
export const CHART = { repo: 'https://helm.cilium.io', chart: NAME, version: '1.20.0' };

export interface CiliumOptions {
  /** Where every node can reach the API without a Service. Used only without kube-proxy. */
  apiHost: string;
  apiPort: number;
  kubeProxy: boolean;
  nodeCount?: number;
  isDualStack?: boolean;
  /** Extra values that the distribution needs. */
  values?: RawConfig;
}

export function ciliumValues(options: CiliumOptions): RawConfig {
  const { apiHost, apiPort, kubeProxy, isDualStack, nodeCount = 1, values = {} } = options;
  const ours = {
    // Cilium's default pool is 10.0.0.0/8, which overlaps many LANs.
    ipam: { mode: 'kubernetes' },
    ...(isDualStack && { ipv6: { enabled: true } }),
    // Two operator replicas cannot run on the same node.
    operator: { replicas: Math.min(nodeCount, 2) },
    kubeProxyReplacement: !kubeProxy,
    ...(!kubeProxy && { k8sServiceHost: apiHost, k8sServicePort: apiPort }),
    // Without this, running pods keep their old settings.
    rollOutCiliumPods: true,
  };
  return mergeConfig(ours, values);
}

export function cilium(options: CiliumOptions, settings: ReleaseSettings = NO_SETTINGS): Addon {
  const release: WantedRelease = {
    name: NAME,
    namespace: 'kube-system',
    source: { kind: 'repository', ...CHART },
    values: ciliumValues(options),
    settings,
    path: ['addons', NAME],
    isBuiltIn: true,
    checkUpgrade: checkCiliumUpgrade,
  };
  const role = options.kubeProxy
    ? 'the pod network'
    : 'the pod network, which also replaces kube-proxy';
  const describe = (version = CHART.version): string => `Cilium ${version}, ${role}`;
  return {
    ...helmAddon(release),
    name: NAME,
    summary: describe(settings.version),
    describe,
    // Adding a node or updating Slipway must not change a running pod network.
    digest: builtInDigest(ciliumValues({ ...options, nodeCount: undefined }), release),
    phase: 'network',
  };
}
