import type { Role } from './model';
import type { SpecRules } from './rules';

/** Unique local addresses. The pod subnet is large enough for 256 nodes. */
export const DEFAULT_IPV6_CIDRS = { podCidr: 'fd00:10:244::/56', serviceCidr: 'fd00:10:96::/112' };
export const DEFAULT_BRIDGE = 'vmbr0';
export const DEFAULT_S3_REGION = 'us-east-1';
export const DEFAULT_USER = 'slipway';
export const DEFAULT_VOLUME_VMID = 9999;

/** The names of the non-worker pools, which are part of machine names. */
export const POOL_NAMES = {
  'control-plane': 'cp',
  balancer: 'lb',
  database: 'db',
  bootstrap: 'bootstrap',
} as const;

export function roleOfPool(name: string): Role {
  const roles = Object.keys(POOL_NAMES) as (keyof typeof POOL_NAMES)[];
  return roles.find((role) => POOL_NAMES[role] === name) ?? 'worker';
}

/** Whether machines of this role run Kubernetes, rather than a supporting service. */
export function runsKubernetes(role: Role): boolean {
  return role !== 'balancer' && role !== 'database';
}

export interface Size {
  cpu: number;
  memoryMiB: number;
  diskGiB: number;
}

export function size(cpu: number, memoryMiB: number, diskGiB: number): Size {
  return { cpu, memoryMiB, diskGiB };
}

export function minimumSize({ nodes }: SpecRules, role: Role): Size {
  if (!runsKubernetes(role)) return size(1, 256, 2);
  return nodes.minimum[role === 'worker' ? 'worker' : 'controlPlane'];
}

export function defaultSize(rules: SpecRules, role: Role): Size {
  if (role === 'balancer') return size(1, 1024, 8);
  return rules.nodes.defaultsToMinimum && runsKubernetes(role)
    ? minimumSize(rules, role)
    : size(2, 4096, 32);
}
