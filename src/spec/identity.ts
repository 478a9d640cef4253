import type { ClusterSpec } from './model';

/** A cluster's name, and the machine names that the spec sets explicitly. */
export interface ClusterIdentity {
  name: string;
  machineNames: string[];
  pool?: string;
  /** Absent for a cluster that was found in Proxmox and has no spec. */
  spec?: ClusterSpec;
}

export function identityOf(spec: ClusterSpec): ClusterIdentity {
  const entries = spec.pools.flatMap((pool) => pool.entries);
  const machineNames = entries.flatMap((entry) => entry.name ?? []);
  return { name: spec.name, machineNames, pool: spec.proxmox.pool, spec };
}
