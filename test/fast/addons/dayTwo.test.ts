// @module-tag e2e
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { checkOffline } from '../../../src/engine/checks/offline';
import { uninstallAddon } from '../../../src/operations/uninstallAddon';
import { installedReleases, writeFiles } from '../../support/addons';
import { clusterWithVolumes, objectsOf, provision } from '../../support/csi';
import { messagesOf, smallCluster, startWorld } from '../../support/world';
import { planOf } from '../engine/dayTwo/maintenanceHelpers';
import { planRestore, takeBackup } from '../engine/restore/helpers';

const NOTHING = { problems: [], changes: [] };
const network = { addresses: '192.0.2.50-192.0.2.59/24', gateway: '192.0.2.1', cni: 'cilium' };
const oneNode = (addons, changes = {}) => smallCluster({ workers: undefined, addons, ...changes });
const releasesOf = (world) => installedReleases(world.env.SLIPWAY_TOOLS);
const planUninstall = (world, spec, name) => planOf(world, uninstallAddon(name), spec);
const configMap = (name) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name, namespace: 'default' },
});

it('needs neither the files nor the secrets of what was handed over, also for a restore', async () => {
  const world = await startWorld();
  const files = {
    'sync.json': JSON.stringify(configMap('sync')),
    'values.yaml': 'debug: { enabled: true }',
    'web/Chart.yaml': '{ apiVersion: v2, name: web, version: 1.0.0 }',
  };
  const addons = {
    cilium: { valuesFiles: ['values.yaml'], once: true },
    secrets: { key: { data: { key: { env: 'KEY' } }, once: true } },
    charts: { web: { chart: './web', once: true } },
    manifests: [{ name: 'sync', path: 'sync.json', once: true }],
  };
  const spec = oneNode(addons, { network });
  expect(messagesOf(await world.plan(spec))).toHaveLength(3);
  writeFiles(world.folder, files);
  world.env.KEY = 'first-key';
  await world.apply(spec);
  const file = await takeBackup(world, spec);

  for (const name of Object.keys(files)) rmSync(join(world.folder, name));
  delete world.env.KEY;
  expect(await world.plan(spec)).toMatchObject(NOTHING);
  const offline = await checkOffline(spec, world.folder);
  expect(offline.map(({ severity }) => severity)).toEqual(['warning', 'warning', 'warning']);

  const later = oneNode({ ...addons, cilium: undefined }, { network });
  const plan = await planRestore({ world, spec: later, file });
  const changes = plan.changes.filter(({ target }) => target.startsWith('addon/'));
  expect(changes.map(({ summary }) => summary)).toEqual(
    Array(4).fill(expect.stringContaining('as it is in the backup')),
  );
  await world.run(plan, { deleteData: true });
  expect(releasesOf(world).map(({ name }) => name)).toEqual(['cilium', 'web']);
  expect(objectsOf(world).get('Secret', 'key', 'default').data.key).toBe(btoa('first-key'));
  expect(await world.plan(spec)).toMatchObject(NOTHING);
});

it(
  'installs an add-on with once that the backup lacks, and never without its values',
  { tags: ['slow'] },
  async () => {
    const world = await startWorld();
    await world.apply(oneNode({}));
    const file = await takeBackup(world, oneNode({}));
    const web = { chart: 'oci://example.com/web', valuesFiles: ['values.yaml'], once: true };
    const spec = oneNode({ charts: { web } });
    const restore = async () =>
      world.run(await planRestore({ world, spec, file }), { deleteData: true });
    await expect(restore()).rejects.toThrow('values.yaml');
    expect(releasesOf(world)).toEqual([]);
    writeFiles(world.folder, { 'values.yaml': 'a: 1' });
    await restore();
    expect(releasesOf(world)).toMatchObject([{ name: 'web', values: { a: 1 } }]);
  },
);

it('installs an add-on again when an edit that failed halfway is taken back', async () => {
  const world = await startWorld();
  const spec = oneNode({ manifests: [{ name: 'a', path: 'a.json' }] });
  const write = (word, ...others) => {
    const items = [{ ...configMap('a'), data: { word } }, ...others];
    writeFiles(world.folder, { 'a.json': JSON.stringify({ kind: 'List', items }) });
  };
  const word = () => objectsOf(world).get('ConfigMap', 'a', 'default').data.word;
  write('good');
  await world.apply(spec);
  write('bad', { ...configMap('b'), kind: 'Misspelt' });
  await expect(world.apply(spec)).rejects.toThrow('Misspelt');
  expect(word()).toBe('bad');

  write('good');
  await world.apply(spec);
  expect(word()).toBe('good');
  expect(await world.plan(spec)).toMatchObject(NOTHING);
});

it(
  'leaves a release that Argo CD took over, and a namespace that holds a release',
  { tags: ['slow'] },
  async () => {
    const world = await startWorld();
    const namespace = { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'shop' } };
    writeFiles(world.folder, { 'a.json': JSON.stringify(namespace) });
    await world.apply(
      oneNode({
        metallb: { addresses: ['192.0.2.200'] },
        charts: { web: { chart: 'oci://example.com/web', namespace: 'shop', after: ['a'] } },
        manifests: [{ name: 'a', path: 'a.json' }],
      }),
    );
    const cluster = objectsOf(world);
    // As if the user, or an earlier Slipway, had installed it.
    cluster.delete(cluster.get('ConfigMap', 'slipway-addon-chart-web', 'kube-system'));
    const [speaker] = cluster.list('DaemonSet', 'metallb-system');
    speaker.metadata.annotations = { 'argocd.argoproj.io/tracking-id': 'metallb' };
    cluster.put(speaker);

    const plan = await planUninstall(world, oneNode({}), 'a');
    expect
      .soft(plan.notes.join())
      .toContain('Namespace shop: the release web is in that namespace');
    expect(messagesOf(await planUninstall(world, oneNode({}), 'metallb'))).toEqual([
      expect.stringContaining('Argo CD manages it'),
    ]);
  },
);

it('uninstalls the CSI plugin only once its last volume is gone', { tags: ['slow'] }, async () => {
  const world = await startWorld();
  const changes = { volumes: undefined, workers: undefined };
  const withPlugin = clusterWithVolumes({}, changes);
  const spec = clusterWithVolumes({}, { ...changes, addons: undefined });
  await world.apply(withPlugin);
  const cluster = objectsOf(world);
  const early = await planUninstall(world, spec, 'proxmoxCsi');
  const volume = cluster.get('PersistentVolume', provision(world, 'data'));
  await expect(world.run(early, { deleteData: true })).rejects.toThrow('still serves');

  // Only the plugin can delete the disk of such a volume.
  cluster.delete(cluster.get('PersistentVolumeClaim', 'data', 'default'));
  cluster.put({ ...volume, status: { phase: 'Released' } });
  expect(messagesOf(await planUninstall(world, spec, 'proxmoxCsi'))).toEqual([
    expect.stringContaining('still serves 1 PersistentVolume'),
  ]);
  cluster.delete(volume);
  await world.run(await planUninstall(world, spec, 'proxmoxCsi'));
  expect(cluster.list('Secret', 'csi-proxmox')).toEqual([]);
  expect(cluster.list('DaemonSet', 'csi-proxmox')).toEqual([]);

  await world.apply(withPlugin);
  expect(cluster.list('DaemonSet', 'csi-proxmox')).toHaveLength(1);
  expect(await world.plan(withPlugin)).toMatchObject({ changes: [] });
});
