// @module-tag e2e
import { expect, it } from 'vitest';
import { installedReleases, writeFiles } from '../../support/addons';
import { example, messagesOf, smallCluster, startWorld } from '../../support/world';

const service = (name) =>
  `apiVersion: v1\nkind: Service\nmetadata: {name: ${name}}\nspec: {type: LoadBalancer, selector: {app: a}}\n`;
const targetsOf = (plan) => plan.changes.map(({ action, target }) => `${action} ${target}`);
const releasesOf = (world) =>
  installedReleases(world.env.SLIPWAY_TOOLS).map(({ name, revision }) => `${name} ${revision}`);

function withAddons(values = {}) {
  const addons = {
    manifests: ['shop.yaml'],
    charts: { zeta: { chart: 'zeta' }, alpha: { chart: 'oci://example.com/alpha', values } },
    metallb: { addresses: ['192.0.2.200-192.0.2.220'] },
  };
  return smallCluster({ addons });
}

it('applies add-ons in order, and again only those that changed', async () => {
  const world = await startWorld();
  writeFiles(world.folder, { 'zeta/Chart.yaml': 'apiVersion: v2\nname: zeta\nversion: 1.0.0\n' });
  expect(messagesOf(await world.plan(withAddons()))).toEqual([
    expect.stringContaining('shop.yaml'),
  ]);

  writeFiles(world.folder, { 'shop.yaml': service('shop') });
  await world.apply(withAddons());
  expect(releasesOf(world)).toEqual(['metallb 1', 'zeta 1', 'alpha 1']);
  expect(targetsOf(await world.plan(withAddons()))).toEqual([]);
  expect(JSON.stringify(await world.status(withAddons()))).toContain(
    'default/shop has no ready pod, so 192.0.2.200 does not respond',
  );

  writeFiles(world.folder, { 'shop.yaml': service('store') });
  const edited = withAddons({ replicas: 2 });
  const plan = await world.plan(edited);
  expect(targetsOf(plan)).toEqual([
    'update addon/chart-alpha',
    expect.stringMatching(/^update addon\/manifest-shop-/),
  ]);
  await world.run(plan);
  expect(releasesOf(world).slice(3)).toEqual(['alpha 2']);
  expect(targetsOf(await world.plan(edited))).toEqual([]);
});

it.each(['k3s-minimal', 'kubeadm-minimal'])(
  'makes the nodes of %s Ready with Cilium, and leaves it alone as the cluster grows',
  async (name) => {
    const world = await startWorld();
    const network = {
      addresses: '192.0.2.50-192.0.2.59/24',
      gateway: '192.0.2.1',
      cni: 'cilium',
      kubeProxy: false,
    };
    const sized = (workers) =>
      example(name, { api: undefined, network, controlPlane: { count: 1 }, workers });
    await world.apply(sized(undefined));
    const grown = sized({ general: { count: 1 } });
    await world.apply(grown);
    expect((await world.status(grown)).state).toBe('ready');
    expect(installedReleases(world.env.SLIPWAY_TOOLS)).toMatchObject([
      { name: 'cilium', values: { kubeProxyReplacement: true, ipam: { mode: 'kubernetes' } } },
    ]);
  },
);

it('plans a download of helm where there is none', async () => {
  const world = await startWorld();
  delete world.env.SLIPWAY_TOOLS;
  const plan = await world.plan(
    smallCluster({ addons: { metallb: { addresses: ['192.0.2.200'] } } }),
  );
  expect(plan.changes.find(({ target }) => target === 'tool/helm').summary).toContain(
    `from ${world.env.SLIPWAY_MIRROR}/get.helm.sh/`,
  );
});
