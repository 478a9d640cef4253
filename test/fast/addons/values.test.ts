import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { compareRelease } from '../../../src/addons/compare';
import { pullChart } from '../../../src/addons/helm/registry';
import { readSpecAddons } from '../../../src/addons/specAddons';
import { revealValues } from '../../../src/addons/values';
import { quietActivity } from '../../../src/support/activity';
import { writeFiles } from '../../support/addons';
import { scratchFolder, smallCluster } from '../../support/world';

const chart = 'oci://example.com/web';
const secret = { $secret: { env: 'A' } };

function read(addons, files = {}, changes = {}) {
  const specFolder = writeFiles(scratchFolder(), files);
  return readSpecAddons(smallCluster({ addons, ...changes }), { specFolder });
}

async function web(settings, files = {}) {
  const { addons, problems } = await read({ charts: { web: { chart, ...settings } } }, files);
  expect(problems).toEqual([]);
  return addons[0];
}

function sourceWith(texts) {
  return { textOf: ({ reference }) => texts[reference.env ?? reference.sops], conceal() {} };
}

it("merge as Helm's do, with an encrypted file in its place among the others", async () => {
  const files = {
    'a.yaml':
      'list: [1, 2]\nmap: { a: a, b: a, c: a, d: a }\ngone: 1\nkey: { $secret: { env: B } }\n',
    'b.sops.yaml': 'ciphertext',
    'c.yaml': 'map: { c: c }\n---\nmap: { d: c }\n',
  };
  const values = { list: [3], map: { d: 'values' }, gone: null, key: { $secret: { env: 'A' } } };
  const valuesFiles = ['a.yaml', { sops: 'b.sops.yaml' }, 'c.yaml'];
  const { release } = await web({ valuesFiles, values }, files);
  const texts = { A: 'first', B: 'second', 'b.sops.yaml': 'map: { b: b, c: b }\n' };
  expect(revealValues({ map: { own: 1, a: 1 } }, release, sourceWith(texts)).values).toEqual({
    list: [3],
    map: { own: 1, a: 'a', b: 'b', c: 'c', d: 'values' },
    gone: null,
    key: 'first',
  });
});

it('have one digest wherever they are written, and however the file was saved', async () => {
  const saved = Buffer.from('\uFEFF# Note\r\nname: é\r\n', 'utf16le');
  const { digest } = await web({ values: { name: 'é' } });
  expect((await web({ valuesFiles: 'a.yaml', wait: true }, { 'a.yaml': saved })).digest).toBe(
    digest,
  );
  expect((await web({ valuesFiles: 'a.yaml' }, { 'a.yaml': 'name: e' })).digest).not.toBe(digest);
});

it.each([
  [{}, 'there is no such file'],
  [{ 'a.yaml/b.yaml': '' }, 'is not a file'],
  [{ 'a.yaml': '# List\n- a\n' }, 'a.yaml, line 2: The document is not a map'],
  [{ 'a.yaml': 'a: ENC[AES256_GCM,data:abc]\n' }, '{ sops: PATH }'],
  [{ 'a.yaml': 'a: { $secret: hunter2 }\n' }, 'a is not a valid secret reference'],
])('in a file that cannot be used are an error on its entry (%#)', async (files, message) => {
  const { problems } = await read({ metallb: { valuesFiles: ['a.yaml'] } }, files);
  expect(problems).toMatchObject([
    { path: ['addons', 'metallb', 'valuesFiles', 0], message: expect.stringContaining(message) },
  ]);
});

it('that contradict Slipway are reported where they are written', async () => {
  const network = { addresses: '192.0.2.50-192.0.2.59/24', gateway: '192.0.2.1', cni: 'cilium' };
  const addons = {
    cilium: { valuesFiles: ['a.yaml'], values: { ipam: { mode: 'cluster-pool' } } },
    proxmoxCsi: { values: { existingConfigSecret: 'mine' } },
  };
  const files = { 'a.yaml': 'kubeProxyReplacement: false' };
  const { problems } = await read(addons, files, { network: { ...network, kubeProxy: false } });
  expect(problems.map(({ severity, path }) => `${severity} ${path.slice(1).join('.')}`)).toEqual([
    'error cilium.valuesFiles.0',
    'warning cilium.values.ipam.mode',
    'error proxmoxCsi.values.existingConfigSecret',
  ]);
});

describe('in a plan', () => {
  async function details(values, config, { revision = 1, secretKeys = [], texts = {} }) {
    const { release } = await web({ version: '1.0.0', values });
    const running = { version: 1, info: {}, chart: { metadata: { version: '1.0.0' } }, config };
    const presence = {
      isRecorded: true,
      running,
      inventory: { release: { revision, secretKeys } },
    };
    const found = compareRelease(release, presence, sourceWith(texts)).details;
    return found.map(({ key, from, to }) => [key.replace(/.*values\./, ''), from, to]);
  }

  it('hide what is or was a secret, also inside a list or a map that is replaced', async () => {
    const config = { was: 'old', map: { inner: 'old' }, list: ['old'], plain: 1, password: 'old' };
    const values = { was: 'open', map: 'flat', list: [secret], plain: 2, password: 'new' };
    const known = { secretKeys: ['was', 'map.inner'], texts: { A: 'new' } };
    expect(await details(values, config, known)).toEqual([
      ['was', '<secret>', 'open'],
      ['map', '<secret>', 'flat'],
      ['list', '<secret>', '<secret>'],
      ['plain', 1, 2],
      ['password', '<secret>', '<secret>'],
    ]);
  });

  it("hide the old ones of another's revision, and claim nothing of a secret that was not read", async () => {
    const known = { revision: 0, secretKeys: ['key'] };
    expect(await details({ key: secret, a: 2 }, { key: 'old', a: 'theirs' }, known)).toEqual([
      ['a', '<unknown>', 2],
    ]);
  });
});

it("pulls a chart from its registry's mirror, with the login off the command line", async () => {
  const folder = scratchFolder();
  const calls = [];
  const helm = async (args) => void calls.push(args);
  const access = {
    url: 'https://mirror.example.com/v2/cache',
    username: 'ci',
    password: 'hunter2',
  };
  await pullChart(
    { url: chart },
    { ...access, caCertificates: [] },
    { folder, helm },
    quietActivity(),
  );
  expect(calls[0][1]).toBe('oci://mirror.example.com/cache/web');
  expect(calls.join()).not.toContain('hunter2');
  expect(JSON.parse(readFileSync(join(folder, 'registry.json'), 'utf8'))).toEqual({
    auths: { 'mirror.example.com': { auth: btoa('ci:hunter2') } },
  });
});
