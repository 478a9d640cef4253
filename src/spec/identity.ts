import type { ClusterSpec } from './model';

/** A cluster's name, and the names that its machines were given outside the usual pattern. */
export interface ClusterIdentity {
  name: string;
  machineNames: string[];
  pool?: string;
  /** Absent for a cluster that was found in Proxmox alone. */
  spec?: ClusterSpec;
}

export function identityOf(spec: ClusterSpec): ClusterIdentity {
  const entries = spec.pools.flatMap((pool) => pool.entries);
  const machineNames = entries.flatMap((entry) => entry.name ?? []);
  return { name: spec.name, machineNames, pool: spec.proxmox.pool, spec };
}
