import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, vi } from 'vitest';
import { stringify } from 'yaml';
import { cilium } from '../../../src/addons/cilium';
import { readSpecAddons } from '../../../src/addons/specAddons';
import { KubernetesError } from '../../../src/kubernetes/api';
import { describeIdleLoadBalancers } from '../../../src/kubernetes/services';
import { UnreachableError } from '../../../src/net/dialer';
import { quietActivity } from '../../../src/support/activity';
import { startCluster, startMirror, writeFiles } from '../../support/addons';
import { scratchFolder, smallCluster } from '../../support/world';

const quiet = quietActivity();
const web = { repo: 'https://charts.example.com/stable', chart: 'nginx', version: '1.2.3' };
const metallb = { addresses: ['192.0.2.200'] };

async function install(target, addons, files = {}) {
  const specFolder = writeFiles(scratchFolder(), files);
  const read = await readSpecAddons(smallCluster({ addons }), { specFolder });
  expect(read.problems).toEqual([]);
  for (const addon of read.addons) await addon.install(target, quiet);
  return specFolder;
}

function applyManifest(target, ...objects) {
  const text = objects.map((object) => stringify(object)).join('---\n');
  return install(target, { manifests: ['a.yaml'] }, { 'a.yaml': text });
}

function object(apiVersion, kind, name, { namespace, ...fields } = {}) {
  return { apiVersion, kind, metadata: { name, namespace }, ...fields };
}

describe('charts', () => {
  it('come from a repository, a registry, an archive or a folder', { tags: ['e2e'] }, async () => {
    const mirror = await startMirror({ '/example.com/packed.tgz': 'archive' });
    const { target, releases } = await startCluster({ mirror });
    const charts = {
      web: { ...web, namespace: 'shop' },
      whole: { chart: 'oci://example.com/charts/a', version: '2.0.0' },
      parts: { repo: 'oci://example.com/charts', chart: 'b' },
      packed: { chart: 'https://example.com/packed.tgz' },
      local: { chart: 'my chart' },
    };
    const files = { 'my chart/Chart.yaml': 'apiVersion: v2\nname: mine\nversion: 0.1.0\n' };
    const folder = await install(target, { charts }, files);
    expect(
      releases().map(({ namespace, chart }) => [namespace, chart.from, chart.version]),
    ).toEqual([
      ['shop', `${mirror}/charts.example.com/stable`, '1.2.3'],
      ['default', 'oci://example.com/charts/a', '2.0.0'],
      ['default', 'oci://example.com/charts/b', undefined],
      ['default', expect.stringMatching(/chart\.tgz$/), undefined],
      ['default', join(folder, 'my chart'), '0.1.0'],
    ]);
  });

  it("keep secrets off the command line, ignore the user's own helm target, and leave no file", async () => {
    const env = { HELM_KUBECONTEXT: 'production', HELM_KUBEAPISERVER: 'https://production' };
    const mirror = 'https://me:hunter2@mirror.example.com';
    const { target, releases } = await startCluster({ env, mirror });
    const run = vi.spyOn(target.toolbox, 'run');
    const values = { password: 'hunter2, $(id)', list: ['yes', '0644'] };
    await install(target, { charts: { web: { ...web, values } } });
    expect(releases()[0].values).toEqual(values);
    expect(run.mock.calls.flatMap(([, args]) => args).join(' ')).not.toContain('hunter2');
    expect(run.mock.calls[0][2].input).toBe('hunter2');
    expect(existsSync(run.mock.calls[0][2].env.KUBECONFIG)).toBe(false);
  });

  it('resume after a helm that was killed, and leave other releases alone', async () => {
    const { cluster, target } = await startCluster();
    const record = (name, version, status) => {
      const labels = { owner: 'helm', name, version, status };
      const metadata = {
        name: `sh.helm.release.v1.${name}.v${version}`,
        namespace: 'default',
        labels,
      };
      cluster.put({ apiVersion: 'v1', kind: 'Secret', metadata });
    };
    record('other', '1', 'pending-install');
    record('web', '1', 'deployed');
    record('web', '2', 'pending-upgrade');
    await install(target, { charts: { web } });
    const statuses = cluster.list('Secret').map(({ metadata }) => metadata.labels.status);
    expect(statuses).toEqual(['pending-install', 'deployed', 'deployed']);
  });

  it("fail with helm's own words", async () => {
    const { target } = await startCluster();
    const options = {
      apiHost: 'api',
      apiPort: 6443,
      kubeProxy: true,
      values: { ipam: { mode: 1 } },
    };
    await expect(cilium(options).install(target, quiet)).rejects.toMatchObject({
      message: 'helm could not install the release cilium.',
      evidence: expect.stringContaining('ipam.mode'),
    });
  });

  it('fail with the cause when the route to the cluster does', async () => {
    const { target } = await startCluster();
    const dialer = { dial: () => Promise.reject(new UnreachableError('The jump host is down.')) };
    await expect(install({ ...target, dialer }, { charts: { web } })).rejects.toThrow(
      'The jump host is down.',
    );
  });
});

it('gives MetalLB its pool once the webhook answers', async () => {
  const { cluster, server, target } = await startCluster();
  const answers = [];
  server.on('request', ({ url }, response) => {
    if (url.includes('/ipaddresspools/'))
      response.on('finish', () => answers.push(response.statusCode));
  });
  await install(target, { metallb });
  expect(answers).toEqual([500, 201]);
  expect(cluster.get('Namespace', 'metallb-system').metadata.labels).toEqual({
    'pod-security.kubernetes.io/enforce': 'privileged',
  });
  expect(cluster.list('IPAddressPool')[0].spec).toEqual({ addresses: ['192.0.2.200/32'] });
  expect(cluster.list('L2Advertisement')).toHaveLength(1);
});

describe('manifests', () => {
  it('get their order, plurals and scope from the API', async () => {
    const { cluster, target } = await startCluster();
    const spec = {
      group: 'example.com',
      names: { kind: 'Mouse', plural: 'mice' },
      scope: 'Namespaced',
      versions: [{ name: 'v1', served: true }],
    };
    await applyManifest(
      target,
      object('example.com/v1', 'Mouse', 'a', { namespace: 'barn' }),
      object('networking.k8s.io/v1', 'NetworkPolicy', 'b'),
      object('rbac.authorization.k8s.io/v1', 'ClusterRole', 'system:c', { namespace: 'stray' }),
      object('apiextensions.k8s.io/v1', 'CustomResourceDefinition', 'mice.example.com', { spec }),
      object('v1', 'Namespace', 'barn'),
    );
    expect(cluster.get('Mouse', 'a', 'barn')).toBeDefined();
    expect(cluster.get('NetworkPolicy', 'b', 'default')).toBeDefined();
    expect(cluster.get('ClusterRole', 'system:c')).toBeDefined();
  });

  it.each([
    [object('v1', 'ConfigMap', 'a', { namespace: 'absent' }), 'namespaces "absent" not found'],
    [object('apps/v1', 'Deploymnet', 'a'), 'no kind Deploymnet in apps/v1'],
    [object('extensions/v1beta1', 'Ingress', 'a'), 'no kind Ingress in extensions/v1beta1'],
    [object('v1', 'ConfigMap', 'a', { data: { port: 80 } }), 'is invalid'],
  ])('fail at once where waiting cannot help (%#)', async (wrong, evidence) => {
    const { target } = await startCluster();
    await expect(applyManifest(target, wrong)).rejects.toMatchObject({
      message: `The cluster rejected ${wrong.kind} a.`,
      evidence: expect.stringContaining(evidence),
      hint: expect.stringContaining('a.yaml'),
    });
  });
});

it("keeps a Secret's value out of the API's complaint, whose status of 500 is final", async () => {
  // The words of Kubernetes 1.34.
  const words =
    'failed to create typed patch object (default/a; /v1, Kind=Secret): .stringData.pin: expected string';
  const refusal = new KubernetesError(`${words}, got &value.valueUnstructured{Value:918273}`, 500);
  const api = { apply: () => Promise.reject(refusal) };
  await expect(applyManifest({ api }, object('v1', 'Secret', 'a'))).rejects.toMatchObject({
    evidence: words,
  });
});

it('names the LoadBalancer services that lack a pod or an address', async () => {
  const { api, target } = await startCluster();
  const service = (name, type, app) =>
    object('v1', 'Service', name, { spec: { type, selector: { app } } });
  const template = { metadata: { labels: { app: 'web' } } };
  await install(target, { metallb: { addresses: ['192.0.2.200-192.0.2.201'] } });
  await applyManifest(
    target,
    object('apps/v1', 'Deployment', 'web', { spec: { template } }),
    service('a-works', 'LoadBalancer', 'web'),
    service('b-empty', 'LoadBalancer', 'typo'),
    service('c-waiting', 'LoadBalancer', 'web'),
    service('d-neither', 'LoadBalancer', 'typo'),
    service('e-inside', 'ClusterIP', 'typo'),
  );
  expect(await describeIdleLoadBalancers(api)).toEqual([
    expect.stringContaining('default/b-empty has no ready pod, so 192.0.2.201 does not respond'),
    expect.stringContaining('default/c-waiting has no address:'),
    expect.stringContaining('default/d-neither has no address and no ready pod'),
  ]);
});
