import fc from 'fast-check';
import { expect, it } from 'vitest';
import { validateGraph } from '../../../../src/engine/schedule/graph';
import { writeRecord } from '../../../../src/machines/record';
import { planCluster } from '../../../../src/operations/apply';
import { quietActivity } from '../../../../src/support/activity';
import { messagesOf, startWorld } from '../../../support/world';
import { API, cluster, inProxmox, workers } from './helpers';

const edits = fc.record({
  controlPlanes: fc.integer({ min: 1, max: 4 }),
  workerCount: fc.integer({ min: 1, max: 3 }),
  balancers: fc.integer({ min: 1, max: 2 }),
  defaults: fc.record({ cpu: fc.constant(3), disk: fc.constant(40) }, { requiredKeys: [] }),
  isUpgraded: fc.boolean(),
  replace: fc.constantFrom(undefined, 'homelab-cp-1', 'homelab-general-1', 'homelab-lb-1'),
});

it.each([
  ['kubeadm', ['1.33', '1.34'], { network: { dhcp: true } }],
  ['talos', ['1.13', '1.14'], {}],
])(
  'no mix of edits makes the steps of %s wait for each other',
  { tags: ['slow'] },
  async (name, [older, newer], more) => {
    const world = await startWorld();
    const specOf = ({ controlPlanes, workerCount, balancers, defaults, isUpgraded }) =>
      cluster(name, {
        version: isUpgraded ? newer : older,
        ...more,
        api: { ...API, haproxy: { count: balancers } },
        defaults: { memory: '2GiB', ...defaults },
        controlPlane: { count: controlPlanes },
        ...workers(workerCount),
      });
    await world.apply(specOf({ controlPlanes: 2, workerCount: 2, balancers: 1 }));
    await inProxmox(world, 'homelab-cp-1').power('stop');
    const halfMade = world.guest('homelab-general-2');
    const record = { ...world.record('homelab-general-2'), stage: 'created' };
    await inProxmox(world, record.name).edit({
      description: writeRecord(record, halfMade.config.description),
    });

    let planned = 0;
    await world.withSession((session) => {
      const property = fc.asyncProperty(edits, async ({ replace, ...edit }) => {
        const plan = await planCluster(session, specOf(edit), quietActivity(), world.folder, {
          replace,
        });
        planned += Number(messagesOf(plan).length === 0);
        expect(validateGraph(plan.steps).size).toBe(plan.steps.length);
      });
      return fc.assert(property, { seed: 8, numRuns: 15 });
    });
    expect(planned).toBeGreaterThan(2);
  },
);
