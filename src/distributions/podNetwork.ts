import type { Addon } from '../addons/addon';
import { cilium, type CiliumOptions } from '../addons/cilium';
import { runsKubernetes } from '../spec/defaults';
import type { ClusterSpec } from '../spec/model';

/** Cilium, if the spec asks for it. Each distribution passes its own API endpoint. */
export function ciliumIfChosen(
  { network, pools, addons }: ClusterSpec,
  options: Pick<CiliumOptions, 'apiHost' | 'apiPort' | 'values'>,
): Addon[] {
  if (network.cni !== 'cilium') return [];
  const nodes = pools.filter((pool) => runsKubernetes(pool.role)).flatMap((pool) => pool.entries);
  const cluster = {
    kubeProxy: network.kubeProxy,
    nodeCount: nodes.length,
    isDualStack: network.ipv6 !== undefined,
  };
  return [cilium({ ...options, ...cluster }, addons.cilium)];
}
