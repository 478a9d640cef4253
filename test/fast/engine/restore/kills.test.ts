import { it } from 'vitest';
import { restore } from '../../../../src/operations/restore';
import { SWEEP_TIMEOUT, sweepKills } from '../../../support/sweep';
import { inProxmox } from '../dayTwo/helpers';
import { backedUp, CP1, CP2, expectRestored, THREE } from './helpers';

const LOSSES = [
  ['a running cluster', []],
  ['a cluster that lost two control planes', [CP1, CP2]],
  ['a cluster of which nothing is left', [CP1, CP2, 'homelab-cp-3', 'homelab-general-1']],
];
const DISTRIBUTIONS = ['k3s', 'kubeadm', 'talos'];

it.each(DISTRIBUTIONS.flatMap((distribution) => LOSSES.map((loss) => [distribution, ...loss])))(
  'a restore is killed and run again: %s, %s',
  { tags: ['slow'], timeout: SWEEP_TIMEOUT },
  (distribution, _, lost) =>
    sweepKills({
      async prepare() {
        const made = await backedUp(distribution, THREE);
        for (const name of lost) await inProxmox(made.world, name).delete();
        return made;
      },
      operation: restore({ source: 'latest' }),
      deleteData: true,
      expectDone: expectRestored,
    }),
);
