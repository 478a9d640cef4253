import type { ClusterSpec } from '../spec/model';

export const API_PORT = 6443;

export function balancerKind({ api, pools }: ClusterSpec): 'haproxy' | 'external' | undefined {
  if (api.external) return 'external';
  return pools.some((pool) => pool.role === 'balancer') ? 'haproxy' : undefined;
}
