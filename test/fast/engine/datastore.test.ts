// @module-tag e2e
import { expect, it } from 'vitest';
import {
  example,
  expectWholeLife,
  messagesOf,
  smallCluster,
  startWorld,
} from '../../support/world';

const datastore = { postgres: {} };

it.each([8, 9])(
  'builds the kine example on Proxmox VE %i, and tells no one its password',
  async (pve) => {
    const world = await startWorld({ pve });
    await expectWholeLife(world, example('kubeadm-kine'), 3, async () => {
      const password = await world.read('kine-db-1', '/etc/slipway/datastore-password');
      expect(await world.read('kube-ctrl-1', '/etc/slipway/kine.env')).toContain(
        `:${password}@192.0.2.112:5432/kine?sslmode=verify-full`,
      );
      await expect(world.read('kube-wrk-1', '/etc/slipway/kine.env')).rejects.toThrow(
        'failed on kube-wrk-1',
      );
      const commands = ['kine-db-1', 'kube-ctrl-1'].map(
        (name) => world.guests.guest(name).commands,
      );
      expect(JSON.stringify([world.events, world.proxmox.requests, commands])).not.toContain(
        password,
      );
    });
  },
);

it('lets a new k3s server into the database', async () => {
  const world = await startWorld();
  const api = { address: '192.0.2.49' };
  await world.apply(smallCluster({ api, datastore }));
  const grown = smallCluster({ api, datastore, controlPlane: { count: 2 } });
  await world.apply(grown);
  expect((await world.status(grown)).state).toBe('ready');
  const config = await world.read('homelab-cp-1', '/etc/rancher/k3s/config.yaml');
  expect(config).toContain('datastore-endpoint: postgres://');
  expect(config).not.toContain('cluster-init');
  expect(await world.read('homelab-general-1', '/etc/rancher/k3s/config.yaml')).not.toContain(
    'postgres',
  );
});

it('never puts an empty database under a running cluster', async () => {
  const world = await startWorld();
  await world.apply(smallCluster({ datastore }));
  const { vmid } = world.guest('homelab-db-1');
  await world.guests.destroy(vmid);
  world.proxmox.state.guests.delete(vmid);
  expect(messagesOf(await world.plan(smallCluster({ datastore })))).toEqual([
    expect.stringContaining('database machine of homelab is missing'),
  ]);
});

it('refuses a `datastore.url` that is none before any change, without repeating it', async () => {
  const world = await startWorld();
  world.env.DATABASE = 'host=db password=hunter2';
  const error = await world
    .apply(smallCluster({ datastore: { url: { env: 'DATABASE' } } }))
    .catch((thrown) => thrown);
  expect(error.message).toContain('not a PostgreSQL connection string');
  expect(error.message + error.hint).not.toContain('hunter2');
  expect(world.writes()).toEqual([]);
});

it("builds on the user's own database", async () => {
  const world = await startWorld();
  world.env.DATABASE = 'postgres://me:p%40ss@192.0.2.8:5432/k8s?sslmode=require';
  world.guests.addDatabase(world.env.DATABASE);
  const spec = example('kubeadm-minimal', { datastore: { url: { env: 'DATABASE' } } });
  await expectWholeLife(world, spec, 2);
});
