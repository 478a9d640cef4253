// @module-tag e2e
import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { parse, stringify } from 'yaml';
import { parseSpec } from '../../../src/distributions/parseSpec';
import { editOwned } from '../../../src/machines/owned';
import { uninstallAddon } from '../../../src/operations/uninstallAddon';
import { quietActivity } from '../../../src/support/activity';
import { installedReleases, writeFiles } from '../../support/addons';
import { objectsOf } from '../../support/csi';
import { example, messagesOf, smallCluster, startWorld } from '../../support/world';

const network = { addresses: '192.0.2.50-192.0.2.59/24', gateway: '192.0.2.1', cni: 'cilium' };
const targetsOf = (plan) => plan.changes.map(({ target }) => target.replace('addon/', ''));
const releasesOf = (world) => installedReleases(world.env.SLIPWAY_TOOLS);
const oneNode = (addons, changes = {}) => smallCluster({ workers: undefined, addons, ...changes });

/** As when the control plane that had them was lost. */
function loseRecords(world, name) {
  const { vmid, host } = world.guest(name);
  const owned = { ref: { vmid, host, type: 'qemu' }, record: world.record(name) };
  const edit = () => ({ record: { addons: undefined } });
  return world.withSession(({ client }) => editOwned(client, owned, edit, undefined));
}

function planUninstall(world, spec, name) {
  return world.withSession((session) =>
    uninstallAddon(name).plan({ session, spec, specFolder: world.folder }, quietActivity()),
  );
}

it("applies the manual's Flux example, and then touches only its Secrets", async () => {
  const page = readFileSync(new URL('../../../docs/gitops.md', import.meta.url), 'utf8');
  const [text, sync] = [...page.matchAll(/```yaml\n([^`]+)```/g)].map(([, block]) => block);
  const { spec, problems } = parseSpec(text);
  expect(problems).toEqual([]);
  const world = await startWorld();
  writeFiles(world.folder, { 'sync.yaml': sync });
  Object.assign(world.env, { SOPS_AGE_KEY: 'age-key-1', GIT_USER: 'deploy', GIT_TOKEN: 'token-1' });
  await world.apply(spec);
  const cluster = world.guests.guest('gitops-cp-1').membership.cluster;
  expect(cluster.get('Kustomization', 'flux-system', 'flux-system')).toBeDefined();
  expect(cluster.get('Secret', 'sops-age', 'flux-system').data).toEqual({
    'age.agekey': btoa('age-key-1'),
  });

  const edited = parse(text);
  delete edited.addons.cilium;
  edited.addons.charts.flux.values = { a: 1 };
  const later = parseSpec(stringify(edited)).spec;
  writeFiles(world.folder, { 'sync.yaml': sync.replace('main', 'other') });
  cluster.delete(cluster.get('Kustomization', 'flux-system', 'flux-system'));
  cluster.delete(cluster.get('Secret', 'sh.helm.release.v1.flux.v1', 'flux-system'));
  world.env.GIT_TOKEN = 'token-2';
  delete world.env.SOPS_AGE_KEY;
  const plan = await world.plan(later);
  expect(targetsOf(plan)).toEqual(['secret-git-login']);
  expect(messagesOf(plan, 'warning')).toEqual([
    expect.stringContaining('secret-sops-age were not compared'),
    expect.stringContaining('addons.cilium was handed over'),
  ]);
  await world.run(plan);
  expect(cluster.get('Secret', 'git-login', 'flux-system').data.password).toBe(btoa('token-2'));
  const seen = JSON.stringify([
    plan,
    world.events,
    world.record('gitops-cp-1'),
    cluster.list('ConfigMap'),
  ]);
  expect(seen).not.toMatch(/age-key-1|token-\d/);

  await loseRecords(world, 'gitops-cp-1');
  world.env.SOPS_AGE_KEY = 'age-key-1';
  await world.apply(later);
  expect(releasesOf(world).map(({ name }) => name)).toEqual(['cilium', 'flux']);
  expect(cluster.list('Kustomization')).toEqual([]);
  expect(targetsOf(await world.plan(later))).toEqual([]);

  edited.addons = { cilium: { once: false } };
  const takenBack = parseSpec(stringify(edited)).spec;
  await world.apply(takenBack);
  expect(releasesOf(world).slice(2)).toMatchObject([{ name: 'cilium', revision: 2 }]);
  expect(messagesOf(await planUninstall(world, takenBack, 'flux'))).toEqual([
    expect.stringContaining('was handed over'),
  ]);
});

it('applies the example k3s-gitops, and changes nothing while its secret is missing', async () => {
  const world = await startWorld();
  const spec = example('k3s-gitops');
  await expect(world.apply(spec)).rejects.toThrow('SOPS_AGE_KEY');
  expect(world.guest('gitops-cp-1')).toBeUndefined();
  world.env.SOPS_AGE_KEY = 'age-key-1';
  await world.apply(spec);
  expect(releasesOf(world)).toMatchObject([
    { name: 'cilium', values: { hubble: { relay: { enabled: true } } } },
    { name: 'flux', namespace: 'flux-system' },
  ]);
  expect(await world.plan(spec)).toMatchObject({ changes: [], problems: [] });
});

it('installs CRDs before Cilium, and moves a built-in add-on only to a version that the spec names', async () => {
  const world = await startWorld();
  writeFiles(world.folder, {
    'a.yaml': 'apiVersion: v1\nkind: ConfigMap\nmetadata: { name: a }\n',
  });
  const specWith = (cilium, kubeVip) =>
    oneNode(
      {
        cilium: { ...cilium, after: 'crds' },
        kubeVip,
        manifests: [{ name: 'crds', path: 'a.yaml' }],
      },
      { network, api: { address: '192.0.2.49' } },
    );
  await world.apply(specWith({ version: '1.18.2' }, { version: '1.0.1' }));
  const started = world.events
    .filter(({ type }) => type === 'started')
    .map(({ step }) => step.title);
  expect(started.filter((title) => /^Install (kube-vip|manifest|cilium)/.test(title))).toEqual(
    ['kube-vip', 'manifest-crds', 'cilium'].map((name) => `Install ${name}`),
  );

  const edit = await world.plan(specWith({ values: { debug: { enabled: true } } }, undefined));
  expect(edit.changes.at(-1)).toMatchObject({
    summary: 'Cilium 1.18.2, the pod network',
    details: [{ key: 'addons.cilium.values.debug.enabled', to: true }],
  });
  await world.run(edit);
  expect(releasesOf(world).at(-1)).toMatchObject({ revision: 2, chart: { version: '1.18.2' } });

  expect(messagesOf(await world.plan(specWith({ version: '1.20.0' })))).toEqual([
    expect.stringContaining('Apply the newest 1.19 release first'),
  ]);
  const upgrade = await world.plan(specWith({ version: '1.19.0' }, { version: '1.1.0' }));
  expect(upgrade.changes.flatMap(({ details }) => details)).toEqual([
    { key: 'addons.kubeVip.version', from: 'v1.0.1', to: 'v1.1.0' },
    { key: 'addons.cilium.version', from: '1.18.2', to: '1.19.0' },
    { key: 'addons.cilium.values.debug.enabled', from: true },
  ]);
  await world.run(upgrade);
  expect(JSON.stringify(objectsOf(world).list('DaemonSet'))).toMatch(
    /cilium:v1\.19\.0.*kube-vip:v1\.1\.0/,
  );
});

it('uninstalls only by its own command, and only what it installed and nobody else uses', async () => {
  const world = await startWorld();
  await world.apply(oneNode({}));
  const cluster = objectsOf(world);
  const configMap = (name, labels) => ({
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { name, namespace: 'default', labels },
  });
  const namespace = { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'shop' } };
  const names = ['own', 'earlier', 'shared', 'recreated', 'adopted'];
  writeFiles(world.folder, {
    'a.json': JSON.stringify({
      kind: 'List',
      items: [namespace, ...names.map((name) => configMap(name))],
    }),
    'b.json': JSON.stringify(configMap('shared')),
  });
  cluster.put(configMap('earlier'));
  writeFiles(world.folder, { 'c.json': JSON.stringify(configMap('earlier')) });
  const present = oneNode({ manifests: [{ name: 'c', path: 'c.json', once: true }] });
  expect((await world.plan(present)).changes[0].summary).toContain('Already installed');
  const manifests = [{ name: 'a', path: 'a.json' }, 'b.json'];
  const full = oneNode({ manifests, metallb: { addresses: ['192.0.2.200'] } });
  await world.apply(full);
  expect(messagesOf(await planUninstall(world, full, 'a'))[0]).toContain('still in the spec');
  await world.apply(oneNode({ manifests, metallb: {} }));
  expect(cluster.list('IPAddressPool')).toEqual([]);
  cluster.delete(configMap('recreated'));
  cluster.put(configMap('recreated'));
  cluster.put(configMap('adopted', { 'kustomize.toolkit.fluxcd.io/name': 'apps' }));

  const spec = oneNode({ manifests: ['b.json'] });
  const forgetting = await world.plan(spec);
  expect(forgetting.changes[0].summary).toContain('slipway addon uninstall SPEC');
  await world.run(forgetting);
  const left = () => cluster.list('ConfigMap', 'default').map(({ metadata }) => metadata.name);
  const plan = await planUninstall(world, spec, 'a');
  await expect(world.run(plan)).rejects.toMatchObject({
    evidence: expect.stringContaining('Namespace shop'),
  });
  expect(left()).toHaveLength(names.length);
  await world.run(plan, { deleteData: true });
  expect(left()).toEqual(['adopted', 'earlier', 'recreated', 'shared']);
  expect(cluster.get('Namespace', 'shop')).toBeUndefined();

  await world.run(await planUninstall(world, spec, 'metallb'), { deleteData: true });
  expect(cluster.list('DaemonSet', 'metallb-system')).toEqual([]);
  expect(messagesOf(await planUninstall(world, spec, 'metallb'))[0]).toContain('no inventory');
});

it(
  'warns before it replaces a release that it did not install, and never uninstalls that',
  { tags: ['slow'] },
  async () => {
    const world = await startWorld();
    const spec = oneNode({ charts: { web: { chart: 'oci://example.com/web' } } });
    await world.apply(spec);
    const cluster = objectsOf(world);
    cluster.delete(cluster.get('ConfigMap', 'slipway-addon-chart-web', 'kube-system'));
    await loseRecords(world, 'homelab-cp-1');

    const plan = await world.plan(spec);
    expect(messagesOf(plan, 'warning')).toEqual([expect.stringContaining('has no record of')]);
    await world.run(plan);
    expect(messagesOf(await planUninstall(world, oneNode({}), 'web'))).toEqual([
      expect.stringContaining('Slipway did not install it'),
    ]);
  },
);
