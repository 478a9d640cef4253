import { expect, it } from 'vitest';
import { findClusters } from '../../../src/operations/clusters';
import { listResources } from '../../../src/proxmox/cluster';
import { restrictTags } from '../../support/troubledProxmox';
import { expectWholeLife, messagesOf, smallCluster, startWorld } from '../../support/world';

const OURS = ['slipway', 'slipway-homelab'];

const alone = (changes) => smallCluster({ workers: undefined, ...changes });
const warningsOf = ({ events }) =>
  events.filter(({ type }) => type === 'warning').map(({ text }) => text);

async function worldAllowing(tags) {
  const world = await startWorld();
  world.env.PROXMOX_VE_API_TOKEN = restrictTags(world.proxmox, tags);
  return world;
}

it('sets the tags that User Tag Access allows, which a create would be refused', async () => {
  const world = await worldAllowing(OURS);
  await world.apply(alone());
  expect(world.guest('homelab-cp-1').config.tags).toBe('slipway;slipway-homelab');
  expect(warningsOf(world)).toEqual([]);
});

it('warns of a refused tag, and tries it again only when the tags of the spec change', async () => {
  const world = await worldAllowing(OURS);
  const spec = alone({ defaults: { tags: ['Prod'] } });
  await world.apply(spec);
  const { config } = world.guest('homelab-cp-1');
  expect(config.tags).toBe('slipway;slipway-homelab');
  expect(warningsOf(world)).toEqual([expect.stringContaining('the tag prod on homelab-cp-1')]);
  expect((await world.plan(spec)).changes).toEqual([]);

  world.proxmox.state.tagAccess.userAllow = 'free';
  await world.apply(alone({ defaults: { tags: ['Prod', 'db'] } }));
  expect(config.tags).toBe('db;prod;slipway;slipway-homelab');
  expect(world.record('homelab-cp-1').refusedTags).toBeUndefined();
});

it('builds, finds and destroys a cluster that may have no tags', { tags: ['e2e'] }, async () => {
  const world = await worldAllowing([]);
  await expectWholeLife(world, smallCluster(), 2, async () => {
    expect(world.guest('homelab-cp-1').config.tags).toBeUndefined();
    expect(warningsOf(world)).toHaveLength(2);
    const clusters = await world.withSession(async (session) =>
      findClusters(session, await listResources(session.client)),
    );
    expect(clusters).toMatchObject([{ name: 'homelab', machines: { length: 2 } }]);
  });
});

it("leaves a template's tag on its clone when that may not be removed", async () => {
  const world = await worldAllowing([...OURS, 'base']);
  const config = { template: '1', tags: 'base;gold' };
  world.proxmox.addGuest({ vmid: 9100, name: 'gold', diskGiB: 4, config });
  const spec = alone({ defaults: { image: { template: 9100 } } });
  await world.apply(spec);
  expect(world.guest('homelab-cp-1').config.tags).toBe('gold;slipway;slipway-homelab');
  expect(warningsOf(world)).toEqual([expect.stringContaining('the tag gold on homelab-cp-1')]);
  expect((await world.plan(spec)).changes).toEqual([]);
});

it(
  'does not take an untagged machine for missing while its host is offline',
  { tags: ['e2e'] },
  async () => {
    const world = await worldAllowing([]);
    const hosts = { controlPlane: { hosts: ['pve1'] }, workers: { general: { hosts: ['pve3'] } } };
    await world.apply(smallCluster(hosts));
    await world.proxmox.setHostOnline('pve3', false);
    const plan = await world.plan(smallCluster());
    expect(messagesOf(plan, 'warning').join()).toMatch(
      /pve3 cannot be reached, so homelab-general-1/,
    );
    expect(plan.changes).toEqual([]);
  },
);
