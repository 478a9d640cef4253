// @module-tag e2e
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { parse } from 'yaml';
import { distributionCalled } from '../../../src/distributions/registry';
import { planAdoption } from '../../../src/operations/adoption/plan';
import type { PostgresServer } from '../../../src/simulator/guests/scripted/daemons/postgres';
import { UnitFile } from '../../../src/simulator/guests/scripted/unitFiles';
import { quietActivity } from '../../../src/support/activity';
import { smallCluster, startWorld } from '../../support/world';

const [CP1, CP2, WORKER] = ['cp-1', 'cp-2', 'general-1'].map((name) => `homelab-${name}`);
const api = { address: '192.0.2.49' };
const datastore = { postgres: {} };

/** The first release knew no features. */
async function applyWithoutFeatures(world, spec) {
  const features = vi
    .spyOn(distributionCalled(spec.distribution).features, 'ofNewCluster')
    .mockReturnValue([]);
  onTestFinished(() => features.mockRestore());
  await world.apply(spec);
  features.mockRestore();
  expect((await world.plan(spec)).changes).toEqual([]);
}

describe("k3s's encryption of Secrets", () => {
  const encryptionOn = (world, name) =>
    parse(world.guests.guest(name).files.readText('/etc/rancher/k3s/config.yaml'))[
      'secrets-encryption'
    ];
  const first = smallCluster({ api, version: '1.33' });
  const changed = smallCluster({
    api,
    version: '1.34',
    controlPlane: { count: 2 },
    k3s: { config: { disable: ['traefik'] } },
  });

  it('is on for every server of a new cluster, through an upgrade and new settings', async () => {
    const world = await startWorld();
    await world.apply(first);
    expect(encryptionOn(world, CP1)).toBe(true);
    await world.apply(changed);
    expect([CP1, CP2, WORKER].map((name) => encryptionOn(world, name))).toEqual([
      true,
      true,
      undefined,
    ]);
  });

  it('stays off in a cluster that began without it', async () => {
    const world = await startWorld();
    await applyWithoutFeatures(world, first);
    await world.apply(changed);
    expect([CP1, CP2].map((name) => encryptionOn(world, name))).toEqual([undefined, undefined]);
  });

  it("yields to the user's own setting", async () => {
    const world = await startWorld();
    const k3s = { config: { 'secrets-encryption': false } };
    await world.apply(smallCluster({ k3s, workers: undefined }));
    expect(encryptionOn(world, CP1)).toBe(false);
  });

  it.each([true, false])(
    'follows a cluster that was created outside Slipway, with %s',
    async (isOn) => {
      const world = await startWorld();
      await world.apply(
        smallCluster({ k3s: { config: { 'secrets-encryption': isOn } }, workers: undefined }),
      );
      world.env.TOKEN = await world.read(CP1, '/var/lib/rancher/k3s/server/token');
      await world.apply(
        smallCluster({
          name: 'extra',
          network: { addresses: '192.0.2.150-192.0.2.159/24', gateway: '192.0.2.1' },
          join: { server: 'https://192.0.2.50:6443', token: { env: 'TOKEN' } },
          workers: undefined,
        }),
      );
      expect(encryptionOn(world, 'extra-cp-1')).toBe(isOn || undefined);
    },
  );
});

describe("kubeadm's kine", () => {
  const at = (count, changes = {}) =>
    smallCluster({
      distribution: 'kubeadm',
      api,
      datastore,
      controlPlane: { count },
      workers: undefined,
      ...changes,
    });
  const grown = at(2, { kubeadm: { kubeletConfiguration: { maxPods: 200 } } });

  it('listens only on a socket that only root can open', async () => {
    const world = await startWorld();
    await world.apply(at(1));
    await world.apply(grown);
    for (const name of [CP1, CP2]) {
      const { system, files } = world.guests.guest(name);
      expect(system.listeners.has(2379)).toBe(false);
      expect([...system.sockets.keys()]).toEqual(['/run/kine/kine.sock']);
      expect(files.stat('/run/kine')).toMatchObject({ owner: 'root', mode: 0o700 });
    }
    expect((await world.status(grown)).state).toBe('ready');
  });

  it('keeps its port in a cluster that began with it', async () => {
    const world = await startWorld();
    await applyWithoutFeatures(world, at(1));
    await world.apply(grown);
    for (const name of [CP1, CP2])
      expect(world.guests.guest(name).system.listeners.get(2379).addresses).toEqual(['127.0.0.1']);
    expect((await world.status(grown)).state).toBe('ready');
  });
});

it("reads the features back when the only machine's record is rebuilt", async () => {
  const world = await startWorld();
  world.env.DATABASE = 'postgres://me:secret@192.0.2.8:5432/k8s?sslmode=require';
  world.guests.addDatabase(world.env.DATABASE);
  const network = { addresses: '192.0.2.150-192.0.2.159/24', gateway: '192.0.2.1' };
  const onKine = {
    name: 'kine',
    distribution: 'kubeadm',
    network,
    datastore: { url: { env: 'DATABASE' } },
  };
  for (const [changes, feature] of [
    [{}, 'secrets-encryption'],
    [onKine, 'kine-socket'],
  ] as const) {
    const spec = smallCluster({ ...changes, workers: undefined });
    const name = `${spec.name}-cp-1`;
    await world.apply(spec);
    const { vmid, config } = world.guest(name);
    config.description = 'My own notes';
    await world.run(
      await world.withSession((session) =>
        planAdoption({ session, spec, specFolder: world.folder }, name, vmid, quietActivity()),
      ),
    );
    expect(world.record(name).cluster.features).toEqual([feature]);
  }
});

it.each([
  ['kubeadm', 'kine.service', 3],
  ['k3s', 'k3s.service', 6],
])('gives %s no more connections than PostgreSQL takes', async (distribution, unit, count) => {
  const world = await startWorld();
  const at = (count) =>
    smallCluster({ distribution, api, datastore, controlPlane: { count }, workers: undefined });
  await world.apply(at(1));
  await world.apply(at(count));

  const limits = Array.from({ length: count }, (_, index) => {
    const { files } = world.guests.guest(`homelab-cp-${index + 1}`);
    return Number(new UnitFile(files, unit).environment().KINE_DATASTORE_MAX_OPEN_CONNECTIONS);
  });
  expect(limits).toEqual(Array(count).fill(20));
  const { settings } = world.guests.guest('homelab-db-1').system.listeners.get(5432)
    .postgres as PostgresServer;
  const reservedForSuperusers = 3;
  expect(Number(settings.max_connections) - reservedForSuperusers).toBeGreaterThan(20 * count);
});
