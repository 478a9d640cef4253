// Kills apply, scale-down and destroy after their first write to Proxmox, then their second, and so on.
// @module-tag e2e
import { expect, it } from 'vitest';
import {
  expectAsSpecified,
  IS_THOROUGH,
  lifeOf,
  runCommand,
  SEED,
  seeded,
} from '../../support/mishaps';
import { killAfterWrite } from '../../support/sweep';
import { example, smallCluster, startWorld } from '../../support/world';

const ONE = { api: undefined, controlPlane: { count: 1 }, workers: { general: { count: 1 } } };
const withoutWorkers = (name, changes) => [
  example(name, changes),
  example(name, { ...changes, workers: undefined }),
];
const onOtherHost = { general: { hosts: ['pve2'] } };

const LARGER = {
  'kubeadm, in a pool on a stock 8.4 host': () => [
    ...withoutWorkers('kubeadm-minimal', { proxmox: { pool: 'lab' } }),
    { pve: 8, stock: true },
  ],
  'clones with DHCP': () =>
    withoutWorkers('k3s-minimal', {
      ...ONE,
      network: { dhcp: true },
      defaults: { image: { template: 'ubuntu-24.04-cloud' } },
      workers: onOtherHost,
    }),
  containers: () => withoutWorkers('k3s-lxc', ONE),
  Talos: () => withoutWorkers('talos-csi', { ...ONE, addons: undefined, volumes: undefined }),
  'three control planes behind a load balancer': () => [
    example('k3s-haproxy', { workers: undefined }),
    example('k3s-haproxy', { workers: undefined, controlPlane: { count: 1 } }),
  ],
};
const CLUSTERS = {
  k3s: () => [smallCluster(), smallCluster({ workers: undefined })],
  ...(IS_THOROUGH ? LARGER : {}),
};

it.each(Object.keys(CLUSTERS))(
  `ends as specified when run again after a kill at any write, with the seed ${SEED}: %s`,
  async (name) => {
    const [spec, smaller, options] = CLUSTERS[name]();
    const random = seeded(SEED);
    const kills = {};
    for (let write = 1, goesOn = true; goesOn; write++) {
      const world = await startWorld(options);
      world.proxmox.state.pools.set('lab', { storages: new Set() });
      const before = world.snapshot();
      goesOn = false;
      const stages = lifeOf(spec, smaller);
      // A command that had fewer writes than this is run only for the sake of a later one.
      const last = stages.findLastIndex(({ title }) => (kills[title] ?? 0) === write - 1);
      for (const stage of stages.slice(0, last + 1)) {
        try {
          if (await killAfterWrite(world, stage, write, random)) {
            goesOn = true;
            kills[stage.title] = write;
            await runCommand(world, stage);
          }
          await expectAsSpecified(world, stage, before);
        } catch (error) {
          error.message = `After write ${write} of ${stage.title}: ${error.message}`;
          throw error;
        }
      }
      await world.close();
    }
    // The lock's two writes, and at least a stop and a deletion.
    for (const { title } of lifeOf(spec, smaller)) expect(kills[title]).toBeGreaterThanOrEqual(4);
  },
  IS_THOROUGH ? 3_600_000 : 600_000,
);
