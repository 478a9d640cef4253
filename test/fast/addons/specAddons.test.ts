import { describe, expect, it } from 'vitest';
import { cilium } from '../../../src/addons/cilium';
import { readSpecAddons } from '../../../src/addons/specAddons';
import { CancelledError, SlipwayError } from '../../../src/support/errors';
import { writeFiles } from '../../support/addons';
import { scratchFolder, smallCluster } from '../../support/world';

const configMap = (value) =>
  `apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata: {k: ${value}}\n`;
const chartFiles = { 'web/Chart.yaml': 'name: web\n', 'web/templates/a.yaml': 'one\ntwo\n' };
const address = 'https://example.com/latest/install.yaml';

function read(addons, files = {}, download = async () => configMap('served')) {
  const specFolder = writeFiles(scratchFolder(), files);
  return readSpecAddons(smallCluster({ addons }), { specFolder, download });
}

async function digest(...args) {
  const { addons, problems } = await read(...args);
  expect(problems).toEqual([]);
  return addons[0].digest;
}

it('orders MetalLB, charts and manifests, under short names that their order does not change', async () => {
  const remote = { chart: 'oci://example.com/chart' };
  const files = { 'a/App.yaml': configMap('a'), 'b/App.yaml': configMap('b') };
  const manifests = [
    'a/App.yaml',
    'b/App.yaml',
    `https://example.com/${'long'.repeat(99)}.yaml?x=1`,
  ];
  const metallb = { addresses: ['192.0.2.200-192.0.2.220'] };
  const { addons } = await read(
    { manifests, charts: { zeta: remote, alpha: remote }, metallb },
    files,
  );
  const names = addons.map((addon) => addon.name);
  expect(names).toEqual([
    'metallb',
    'chart-zeta',
    'chart-alpha',
    'manifest-app-49da05',
    'manifest-app-1b759f',
    expect.stringMatching(/^manifest-(long){6}-\w{6}$/),
  ]);
  const respelt = await read({ manifests: ['.\\b\\App.yaml', './a/App.yaml'] }, files);
  expect(respelt.addons.map((addon) => addon.name)).toEqual([names[4], names[3]]);
});

describe('a digest', () => {
  const chart = { repo: 'https://example.com', chart: 'web', values: { a: 1, b: 2 } };
  const ofChart = (changes) => digest({ charts: { web: { ...chart, ...changes } } });

  it("follows a chart's settings, and not the order of their keys", async () => {
    const changes = [{}, { version: '1.2.3' }, { namespace: 'x' }, { values: {} }, { chart: 'b' }];
    expect(new Set(await Promise.all(changes.map(ofChart))).size).toBe(changes.length);
    expect(await ofChart({ values: { b: 2, a: 1 }, namespace: 'default' })).toBe(await ofChart({}));
  });

  it("follows a local chart's files, and not its place, line ends or hidden files", async () => {
    const of = (files) =>
      digest({ charts: { web: { chart: 'web' } } }, { ...chartFiles, ...files });
    const first = await of({});
    expect(await of({ 'web/templates/a.yaml': 'one\r\ntwo\r\n', 'web/.git/HEAD': '' })).toBe(first);
    expect(await of({ 'web/templates/a.yaml': 'three\n' })).not.toBe(first);
    expect(await of({ 'web/templates/_helpers.tpl': '' })).not.toBe(first);
  });

  it("follows a manifest's objects, and not how the file was saved", async () => {
    const of = (content) => digest({ manifests: ['a.yaml'] }, { 'a.yaml': content });
    const saved = `\uFEFF# Note\n${configMap('é')}`.replaceAll('\n', '\r\n');
    expect(await of(Buffer.from(saved, 'utf16le'))).toBe(await of(configMap('é')));
    expect(await of(configMap('other'))).not.toBe(await of(configMap('é')));
  });

  it('follows the address of a manifest, and not what it serves today', async () => {
    const newer = await digest({ manifests: [address] }, {}, async () => configMap('newer'));
    expect(await digest({ manifests: [address] })).toBe(newer);
  });

  it('of Cilium stays as nodes are added', () => {
    const of = (changes) =>
      cilium({ apiHost: 'api', apiPort: 6443, kubeProxy: false, ...changes }).digest;
    expect(of({ nodeCount: 1 })).toBe(of({ nodeCount: 5 }));
    expect(of({ kubeProxy: true })).not.toBe(of({}));
  });
});

describe('problems', () => {
  it.each([
    [{}, 'there is no such file or folder'],
    [{ 'a.yaml': '# Nothing yet\n' }, 'a.yaml contains no Kubernetes objects'],
    [
      { 'a.yaml': `${configMap(1)}---\nkind: Pod\n` },
      'a.yaml, line 6: The document has no valid apiVersion',
    ],
    [{ 'a.yaml': Buffer.alloc(33 * 1024 ** 2) }, 'it is over 32 MiB'],
  ])('of a manifest stand on its entry (%#)', async (files, message) => {
    const { addons, problems } = await read({ manifests: [address, 'a.yaml'] }, files);
    expect(addons).toHaveLength(1);
    expect(problems).toEqual([
      {
        severity: 'error',
        code: 'spec',
        path: ['addons', 'manifests', 1],
        message: expect.stringContaining(message),
      },
    ]);
  });

  it.each([
    [{ chart: 'bitnami/nginx' }, 'Without `repo`, `chart` is the path'],
    [{ chart: 'web/templates' }, 'has no Chart.yaml'],
    [{ chart: 'web/Chart.yaml' }, 'is not a packaged chart'],
    [{ chart: 'oci://example.com/a', repo: 'https://example.com' }, 'Remove `repo`'],
  ])('of the chart %j stand on its line', async (web, message) => {
    expect((await read({ charts: { web } }, chartFiles)).problems).toEqual([
      {
        severity: 'error',
        code: 'spec',
        path: ['addons', 'charts', 'web', 'chart'],
        message: expect.stringContaining(message),
      },
    ]);
  });

  it('refuse a second release of MetalLB, and warn of a manifest that is listed twice', async () => {
    const { addons, problems } = await read({
      metallb: { addresses: ['192.0.2.200'] },
      charts: { metallb: { chart: 'oci://example.com/metallb' } },
      manifests: [address, address],
    });
    expect(addons).toHaveLength(2);
    expect(problems).toMatchObject([
      { severity: 'error', path: ['addons', 'charts', 'metallb'] },
      { severity: 'warning', path: ['addons', 'manifests', 1] },
    ]);
  });

  it('only warn of a server that is down, and let a cancellation through', async () => {
    const failing = (error) => read({ manifests: [address] }, {}, () => Promise.reject(error));
    const { addons, problems } = await failing(new SlipwayError('Cannot download it.'));
    expect(problems).toMatchObject([{ severity: 'warning', message: 'Cannot download it.' }]);
    expect(addons[0].digest).toBe(await digest({ manifests: [address] }));
    await expect(failing(new CancelledError())).rejects.toThrow(CancelledError);
  });
});
