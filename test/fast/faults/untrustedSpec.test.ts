import { realpathSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { OPENSHIFT_INSTALL } from '../../../src/distributions/okd/tool';
import { TALOSCTL } from '../../../src/distributions/talos/tool';
import { toolboxOf } from '../../../src/engine/connections/tools';
import { describeError } from '../../../src/support/errors';
import { maskUrls } from '../../../src/support/urls';
import { HELM } from '../../../src/tools/helm';
import { startMirror, writeFiles } from '../../support/addons';
import { runCli } from '../../support/cli';
import { exampleText, scratchFolder, smallCluster, startWorld } from '../../support/world';

const ONE_NODE = { api: undefined, controlPlane: { count: 1 }, workers: undefined };
const CONFIG_MAP = 'apiVersion: v1\nkind: ConfigMap\nmetadata: { name: a }\n';

describe('programs for this computer', () => {
  const mirrors = { downloads: 'http://127.0.0.1:9/theirs', httpProxy: 'http://127.0.0.1:9' };
  const toolboxWith = (mirror = undefined) =>
    toolboxOf({ settings: { home: scratchFolder(), env: {}, mirror } }, smallCluster({ mirrors }));

  it.each([
    ['helm', HELM, 'https://get.helm.sh/'],
    ['talosctl', TALOSCTL, 'https://github.com/siderolabs/talos/'],
    ...(process.platform === 'win32'
      ? []
      : [['openshift-install', OPENSHIFT_INSTALL, 'https://github.com/okd-project/']]),
  ])(
    "take %s from upstream or SLIPWAY_MIRROR, and never from the spec's mirror",
    (_, need, upstream) => {
      expect(toolboxWith().describeDownload(need)).toContain(`from ${upstream}`);
      const mine = toolboxWith('https://mine.example.com');
      expect(mine.describeDownload(need)).toContain('from https://mine.example.com/');
    },
  );

  it("leave charts to the spec's mirror", () => {
    expect(toolboxWith().chartMirror).toBe(mirrors.downloads);
  });

  it('take no version that would change the URL', () => {
    const need = { ...TALOSCTL, version: 'v1.13.9/../../../../../other/project' };
    expect(() => toolboxWith().describeDownload(need)).toThrow('is not a version of talosctl');
  });
});

it.skipIf(process.platform === 'win32')(
  'lists every file and variable that the spec reads, and where its links lead',
  { tags: ['e2e'] },
  async () => {
    const world = await startWorld();
    const elsewhere = realpathSync(writeFiles(scratchFolder(), { key: 'a', token: 'b' }));
    const folder = realpathSync(world.folder);
    const changes = {
      ...ONE_NODE,
      ssh: { password: { file: 'password' } },
      datastore: { url: { env: 'DATABASE' } },
      addons: {
        charts: { shop: { chart: './shop' }, remote: { chart: 'oci://example.com/remote' } },
        manifests: ['a.yaml'],
      },
    };
    writeFiles(folder, {
      'lab.slipway.yaml': exampleText('k3s-minimal', changes),
      'shop/Chart.yaml': 'name: shop',
      'a.yaml': CONFIG_MAP,
    });
    symlinkSync(join(elsewhere, 'token'), join(folder, 'password'));
    symlinkSync(join(elsewhere, 'key'), join(folder, 'shop', '.hidden'));

    const list = [
      'The spec reads these inputs for the cluster from this computer:',
      `  ssh.password: ${elsewhere}/token`,
      '  datastore.url: the environment variable DATABASE',
      `  addons.charts.shop: ${folder}/shop`,
      `  addons.charts.shop: ${elsewhere}/key`,
      `  addons.manifests[0]: ${folder}/a.yaml`,
    ].join('\n');
    const plan = (...flags) =>
      runCli(['plan', join(folder, 'lab.slipway.yaml'), ...flags], world.env);
    expect((await plan()).stdout).toContain(list);
    expect((await plan('--json')).json().notes).toContain(list);
  },
);

describe('a token in a URL', () => {
  it.each([
    ['https://a.test/b.yaml?token=s3cret&ref=v1', 'https://a.test/b.yaml?token=***&ref=***'],
    ['Get "https://a.test/b?s3cret==": EOF', 'Get "https://a.test/b?***": EOF'],
    [
      'See https://s3cret@a.test/b@1?x=s3cret, line 3.',
      'See https://***@a.test/b@1?x=***, line 3.',
    ],
    ['postgres://me:s3@cret@db/k?password=s3cret', 'postgres://***@db/k?password=***'],
    [
      'Is it https://a.test/b? Or oci://a.test/b@sha256:1',
      'Is it https://a.test/b? Or oci://a.test/b@sha256:1',
    ],
  ])('is masked in %s', (text, masked) => {
    expect(maskUrls(text)).toBe(masked);
    expect(maskUrls(masked)).toBe(masked);
  });

  it(
    'is sent to its server, and is in no plan, progress, error or record',
    { tags: ['e2e'] },
    async () => {
      const world = await startWorld();
      const query = '?token=s3cret';
      const server = await startMirror({
        [`/a.test/good.yaml${query}`]: CONFIG_MAP,
        [`/a.test/bad.yaml${query}`]: 'a: [',
      });
      const specWith = (names, charts = {}) => {
        const manifests = names.map((name) => `https://a.test/${name}.yaml${query}`);
        return smallCluster({ workers: undefined, addons: { manifests, charts } });
      };
      await world.apply(specWith([]));
      world.env.SLIPWAY_MIRROR = server.replace('://', '://me:s3cret@');

      const plans = [
        await world.plan(specWith(['bad', 'gone'])),
        await world.plan(specWith([], { shop: { chart: `https://a.test/shop.tgz${query}` } })),
        await world.plan(specWith(['good', 'gone'])),
      ];
      const failure = describeError(await world.run(plans[2]).catch((error) => error));
      expect(failure).toContain('Cannot download');
      expect(Object.keys(world.record('homelab-cp-1').addons).join()).toContain('manifest-good');
      const printed = plans.map(({ changes, problems, notes, steps }) => [
        changes,
        problems,
        notes,
        steps,
      ]);
      const shown = JSON.stringify([printed, world.events, failure, world.record('homelab-cp-1')]);
      expect(shown).toContain('good.yaml?token=***');
      expect(shown).not.toContain('s3cret');
    },
  );

  it("is not printed for an image's URL that fails", { tags: ['e2e'] }, async () => {
    const world = await startWorld();
    const image = { url: 'https://a.test/disk.qcow2?token=s3cret', checksum: 'a'.repeat(64) };
    const text = exampleText('k3s-minimal', { ...ONE_NODE, defaults: { image } });
    const file = join(writeFiles(world.folder, { 'lab.slipway.yaml': text }), 'lab.slipway.yaml');
    const { status, stdout, stderr } = await runCli(
      ['apply', file, '--yes', '--verbose'],
      world.env,
    );
    expect([status, stderr]).toEqual([1, expect.stringContaining('disk.qcow2?token=***')]);
    expect(stdout + stderr).not.toContain('s3cret');
  });
});
