// Each distribution has its own test file, so that the full sweep runs them in parallel.
import { restore } from '../../../../../src/operations/restore';
import { SWEEP_TIMEOUT, sweepKills } from '../../../../support/sweep';
import { inProxmox } from '../../dayTwo/helpers';
import { backedUp, CP1, CP2, CP3, expectRestored, THREE, WORKER } from '../helpers';

export const LOSSES = [
  ['a running cluster', []],
  ['a cluster that lost two control planes', [CP1, CP2]],
  ['a cluster of which nothing is left', [CP1, CP2, CP3, WORKER]],
];
export const SLOW = { tags: ['slow'], timeout: SWEEP_TIMEOUT };

export function sweepRestore(distribution, lost) {
  return sweepKills({
    async prepare() {
      const made = await backedUp(distribution, THREE);
      for (const name of lost) await inProxmox(made.world, name).delete();
      return made;
    },
    operation: restore({ source: 'latest' }),
    deleteData: true,
    expectDone: expectRestored,
  });
}
