import { createPool, missingPools } from '../../proxmox/pools';
import type { ClusterScope } from '../model/machines';
import { NO_WORK, type Step, type Work } from '../model/plan';
import { INSTALLER_STEP, LOGINS_STEP } from './stepOf';

/** A destroy keeps the resource pool, because permissions and backup jobs may refer to it. */
export function poolWork({ cluster, desiredMachines }: ClusterScope, existing: string[]): Work {
  const pools = missingPools(cluster.spec.proxmox.pool, existing);
  if (pools.length === 0 || !desiredMachines.some(({ placement }) => placement)) return NO_WORK;
  const step: Step = {
    key: { kind: 'create-pool' },
    title: 'Create the resource pool',
    after: [LOGINS_STEP, INSTALLER_STEP],
    async run({ session }, { signal }) {
      for (const pool of pools) await createPool(session.client, pool, signal);
    },
  };
  return {
    changes: pools.map((pool) => {
      return { action: 'create', target: `pool/${pool}`, summary: `The resource pool ${pool}` };
    }),
    steps: [step],
  };
}
