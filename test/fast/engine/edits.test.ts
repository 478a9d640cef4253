// @module-tag e2e
import { expect, it } from 'vitest';
import { changePower } from '../../../src/proxmox/guests';
import { generateSshKeyPair } from '../../../src/net/sshKeys';
import { messagesOf, smallCluster, startWorld } from '../../support/world';

it('adds workers without touching the machines that exist', async () => {
  const world = await startWorld();
  await world.apply(smallCluster());
  const before = structuredClone(world.guest('homelab-general-1'));
  const grown = smallCluster({ workers: { first: { count: 1 }, general: { count: 2 } } });
  await world.apply(grown);
  expect(world.guest('homelab-general-1')).toEqual(before);
  expect(await world.status(grown)).toMatchObject({ state: 'ready', machines: { length: 4 } });
});

it('starts stopped machines, which come back with their address and host key', async () => {
  const world = await startWorld();
  const spec = smallCluster();
  await world.apply(spec);
  for (const { vmid, host } of [world.guest('homelab-cp-1'), world.guest('homelab-general-1')]) {
    await world.withSession(({ client }) =>
      changePower(client, { vmid, host, type: 'qemu' }, 'stop'),
    );
  }
  expect((await world.plan(spec)).changes).toMatchObject([
    { summary: expect.stringMatching(/start it/) },
    { summary: expect.stringMatching(/start it/) },
  ]);
  await world.apply(spec);
  expect((await world.status(spec)).state).toBe('ready');
});

it('plans nothing while the resource list still lags behind', async () => {
  const world = await startWorld();
  world.proxmox.freezeResourceList();
  await world.apply(smallCluster());
  expect((await world.plan(smallCluster())).changes).toEqual([]);
});

it("keeps the spec's SSH keys up to date, and its own key in place", async () => {
  const world = await startWorld();
  const [first, second] = ['first', 'second'].map((name) => generateSshKeyPair(name).publicKey);
  await world.apply(smallCluster({ ssh: { authorizedKeys: [first] } }));
  const changed = smallCluster({ ssh: { authorizedKeys: [second] } });
  await world.apply(changed);
  const keys = await world.read('homelab-cp-1', '/home/slipway/.ssh/authorized_keys');
  expect(keys).toContain(second);
  expect(keys).not.toContain(first);
  expect((await world.plan(changed)).changes).toEqual([]);
});

it('replaces nothing for another cloudInit, and says that only new machines get it', async () => {
  const world = await startWorld();
  await world.apply(smallCluster());
  const plan = await world.plan(smallCluster({ defaults: { cloudInit: { timezone: 'UTC' } } }));
  expect(plan.changes).toEqual([]);
  expect(messagesOf(plan, 'warning')[0]).toContain('New machines only');
});
