import { createHash } from 'node:crypto';
import { once } from 'node:events';
import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { describe, expect, it, onTestFinished } from 'vitest';
import { stringify } from 'yaml';
import { parseSpec } from '../../../src/distributions/parseSpec';
import { schematicId } from '../../../src/distributions/talos/image';
import { download, isPastEnd } from '../../../src/net/download';
import { compareDebianVersions } from '../../../src/operations/mirror/debianVersions';
import { fetchMirror } from '../../../src/operations/mirror/fetch';
import { segmentsOf } from '../../../src/operations/mirror/folder';
import { listMirror } from '../../../src/operations/mirror/list';
import { internet } from '../../../src/simulator/internet';
import { quietActivity } from '../../../src/support/activity';
import { runCli } from '../../support/cli';
import { example, examplePath, exampleText, scratchFolder, startWorld } from '../../support/world';

const IMAGES = 'cloud.debian.org/images/cloud/trixie/latest';
const DISK = `${IMAGES}/debian-13-generic-amd64.qcow2`;
const ARCHIVE = 'pkgs.k8s.io/core:/stable:/v1.34/deb';
const TALOS = { distribution: 'talos', version: 'v1.12.6' };
const sha256 = (content) => createHash('sha256').update(content).digest('hex');
const upstream = (path) => internet.lookUp(`https://${path}`)?.body;

async function listen(listener) {
  const server = createServer(listener);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

/** The simulated internet with these files too. It serves ranges, and cuts off what is in `cut`. */
async function makers(files = {}) {
  const state = { files, cut: new Set(), requests: [], folder: join(scratchFolder(), 'mirror') };
  const url = await listen(async (request, response) => {
    const path = decodeURIComponent(request.url.slice(1).split('?')[0]);
    const { range } = request.headers;
    state.requests.push([request.method, path, range].filter(Boolean).join(' '));
    if (request.method === 'POST')
      return response.end(internet.post(`https://${path}`, await text(request)).body);
    const found = path in files ? files[path] : upstream(path);
    if (!found) return response.writeHead(404).end();
    const body = Buffer.from(found).subarray(Number(range?.match(/\d+/)[0] ?? 0));
    if (body.length === 0) return response.writeHead(416).end();
    response.writeHead(range ? 206 : 200, { 'content-length': body.length });
    if (!state.cut.delete(path)) return response.end(body);
    response.write(body.subarray(0, 20), () => setTimeout(() => response.destroy(), 200));
  });
  const env = { SLIPWAY_MIRROR: url, SLIPWAY_HOME: scratchFolder() };
  const source = (name, changes) => ({
    ...parseSpec(exampleText(name, changes)),
    folder: 'examples',
  });
  return {
    ...state,
    env,
    list: (name, changes = {}) => listMirror(source(name, changes), env, quietActivity()),
    fetch: (name, changes = {}) =>
      fetchMirror(source(name, changes), state.folder, env, quietActivity()),
  };
}

function released(url, sumsUrl) {
  return { [url]: 'a program', [sumsUrl]: `${sha256('a program')}  ${url.split('/').at(-1)}\n` };
}

/** The archive of Kubernetes, once it has a newer package that the kubelet depends on. */
function withNewCni() {
  const stanza = (arch) =>
    `\nPackage: kubernetes-cni\nVersion: 9.0-1\nArchitecture: ${arch}\nFilename: ${arch}/cni.deb\nSHA256: ${sha256('new')}\n`;
  const index = `${upstream(`${ARCHIVE}/Packages`)}${stanza('amd64')}${stanza('arm64')}`;
  return {
    [`${ARCHIVE}/Packages`]: index,
    [`${ARCHIVE}/InRelease`]: ` ${sha256(index)} 1 Packages\n`,
    [`${ARCHIVE}/amd64/cni.deb`]: 'new',
    [`${ARCHIVE}/arm64/cni.deb`]: 'new',
  };
}

const failuresOf = ({ files }) => files.filter(({ status }) => status === 'failed');
const notesOf = ({ undetermined }) => undetermined.map(({ message }) => message).join('\n');
const urlsOf = ({ files }) => files.map(({ url }) => url.replace('https://', ''));

describe('mirror list', () => {
  it("names kubeadm's packages with what they depend on, and says which images it cannot name", async () => {
    const list = await (await makers()).list('kubeadm-minimal', { version: 'v1.34' });
    expect(urlsOf(list)).toEqual(
      expect.arrayContaining([
        'dl.k8s.io/release/stable-1.34.txt',
        `${ARCHIVE}/amd64/kubelet_1.34.3-1.1_amd64.deb`,
        `${ARCHIVE}/amd64/kubernetes-cni_1.7.1-1.1_amd64.deb`,
        'pkgs.k8s.io/core:/stable:/v1.37/deb/Release.key',
      ]),
    );
    const ofSystem = list.packages.filter(({ archive }) => !archive).map(({ name }) => name);
    expect(ofSystem).toEqual([
      'ca-certificates',
      'containerd',
      'curl',
      'iptables',
      'qemu-guest-agent',
    ]);
    expect(list.images.map(({ name }) => name).join()).toMatch(/flannel.*kube-apiserver:v1\.34\.3/);
    expect(list.undetermined).toEqual([
      { kind: 'images', message: expect.stringContaining('etcd, CoreDNS and pause') },
    ]);
  });

  it('says what it lacks when the upstream sites cannot be reached', async () => {
    const list = await (
      await makers({ [`${ARCHIVE}/InRelease`]: undefined })
    ).list('kubeadm-minimal');
    expect(urlsOf(list)).toContain(DISK);
    expect(list.undetermined[0]).toEqual({
      kind: 'files',
      message: expect.stringMatching(/packages from .*404/),
    });
  });

  it("says that it has not read a chart's encrypted values", async () => {
    const sops = join(scratchFolder(), 'values.sops.yaml');
    writeFileSync(sops, 'image: ENC[AES256_GCM,data:AA==]\n');
    const addons = { metallb: { addresses: ['192.0.2.80/29'], valuesFiles: [{ sops }] } };
    expect(notesOf(await (await makers()).list('k3s-minimal', { addons }))).toContain(
      'addons.metallb has encrypted values',
    );
  });

  it.each([
    { cluster: { extraManifests: ['https://files.example.com/app.yaml'] } },
    { cluster: { inlineManifests: [{ name: 'a', contents: 'spec:\n  image: quay.io/a:1' }] } },
  ])('says that Talos needs a time server, and what %j downloads', async (patch) => {
    const changes = { ...TALOS, talos: { patches: { controlPlane: [patch] } } };
    const notes = notesOf(await (await makers()).list('k3s-minimal', changes));
    expect(notes).toContain('omits the images and manifests that `talos.patches` refers to');
    expect(notes).toContain('time.cloudflare.com');
  });

  it("has the Factory register Talos's installer, which no fetch does with image.file", async () => {
    const site = await makers();
    const defaults = { image: { file: 'local:import/talos.qcow2' } };
    const all = [{ machine: { time: { servers: ['ntp.example.com'] } } }];
    const list = await site.list('k3s-minimal', {
      ...TALOS,
      defaults,
      talos: { patches: { all } },
    });
    expect(site.requests).toContain('POST factory.talos.dev/schematics');
    expect(notesOf(list)).not.toMatch(/time\.cloudflare|omits the images and manifests/);
  });

  it('refuses a release that does not exist', async () => {
    const list = (await makers()).list('kubeadm-minimal', { version: 'v1.34.99' });
    await expect(list).rejects.toThrow('has no release v1.34.99');
  });
});

describe('mirror fetch', () => {
  it('continues a download that was cut off, and leaves no part under its name', async () => {
    const site = await makers();
    site.cut.add(DISK);
    const first = await site.fetch('k3s-minimal');
    expect(first.complete).toBe(false);
    expect(readdirSync(join(site.folder, IMAGES))).toEqual([]);

    site.requests.length = 0;
    const second = await site.fetch('k3s-minimal');
    expect(second.complete).toBe(true);
    expect(site.requests.filter((line) => !/SUMS|sum-/.test(line))).toEqual([
      `GET ${DISK} bytes=20-`,
    ]);
    expect(readFileSync(join(site.folder, DISK))).toEqual(upstream(DISK));
    expect(readdirSync(site.folder)).toEqual(['cloud.debian.org', 'github.com']);
  });

  it('starts again when the part that it has is wrong, and repairs a damaged file', async () => {
    const site = await makers();
    for (const wrong of ['short', 'too long'.repeat(99)]) {
      site.cut.add(DISK);
      await site.fetch('k3s-minimal');
      const drafts = join(site.folder, '.partial');
      writeFileSync(join(drafts, readdirSync(drafts)[0]), wrong);
      expect((await site.fetch('k3s-minimal')).complete).toBe(true);
      expect(readFileSync(join(site.folder, DISK))).toEqual(upstream(DISK));
      writeFileSync(join(site.folder, DISK), 'damaged');
    }
  });

  it('keeps a partial download that is already complete, when the server responds with 416', async () => {
    const site = await makers();
    site.cut.add(DISK);
    await site.fetch('k3s-minimal');
    const drafts = join(site.folder, '.partial');
    writeFileSync(join(drafts, readdirSync(drafts)[0]), upstream(DISK));

    site.requests.length = 0;
    expect((await site.fetch('k3s-minimal')).complete).toBe(true);
    expect(site.requests.filter((line) => line.includes(DISK))).toEqual([
      `GET ${DISK} bytes=${upstream(DISK).length}-`,
    ]);
    expect(readFileSync(join(site.folder, DISK))).toEqual(upstream(DISK));
  });

  it.each([
    [416, 'Any Reason', true],
    [500, 'upstream responded with 416 Range Not Satisfiable', false],
  ])('detects the end of a file by the status alone: %i %s', async (status, reason, expected) => {
    const url = await listen((_request, response) => response.writeHead(status, reason).end());
    const source = { url: `${url}/disk`, maxBytes: 100, offset: 20 };
    const error = await download(source, text).catch((error) => error);
    expect(error.message).toContain(`responded with ${status}`);
    expect(isPastEnd(error)).toBe(expected);
  });

  it('keeps the old file with its checksums when the new one does not match', async () => {
    const site = await makers();
    await site.fetch('k3s-minimal');
    site.files[`${IMAGES}/SHA512SUMS`] = `${'a'.repeat(128)}  debian-13-generic-amd64.qcow2\n`;
    const result = await site.fetch('k3s-minimal');
    expect(result.complete).toBe(false);
    expect(failuresOf(result)[0].error).toContain('does not match its published checksum');
    for (const path of [DISK, `${IMAGES}/SHA512SUMS`])
      expect(readFileSync(join(site.folder, path))).toEqual(upstream(path));
  });

  it('verifies an index that a plan looks up too', async () => {
    const site = await makers({ [`${ARCHIVE}/Packages`]: `${upstream(`${ARCHIVE}/Packages`)}\n` });
    const result = await site.fetch('kubeadm-minimal', { version: 'v1.34.2' });
    expect(failuresOf(result)).toMatchObject([
      { error: expect.stringContaining('Packages does not match') },
    ]);
    expect(existsSync(join(site.folder, ARCHIVE, 'Packages'))).toBe(false);
  });

  it("keeps another architecture's files in step with the indexes that they share", async () => {
    const site = await makers();
    await site.fetch('kubeadm-minimal', { defaults: { arch: 'arm64' } });
    const armDisk = DISK.replace('amd64', 'arm64');
    const sums = [DISK, armDisk].map((path) => `${sha256('new')}  ${path.split('/').at(-1)}\n`);
    Object.assign(site.files, withNewCni(), { [DISK]: 'new', [armDisk]: 'new' });
    site.files[`${IMAGES}/SHA512SUMS`] = sums.join('');

    expect((await site.fetch('kubeadm-minimal')).complete).toBe(true);
    for (const path of [armDisk, `${ARCHIVE}/arm64/cni.deb`])
      expect(readFileSync(join(site.folder, path), 'utf8')).toBe('new');
  });

  it('keeps the indexes of a working folder while a package that the new ones name is missing', async () => {
    const site = await makers();
    await site.fetch('kubeadm-minimal');
    Object.assign(site.files, withNewCni(), { [`${ARCHIVE}/amd64/cni.deb`]: undefined });
    const indexes = [`${ARCHIVE}/InRelease`, `${ARCHIVE}/Packages`];
    const stored = () => indexes.map((path) => readFileSync(join(site.folder, path), 'utf8'));
    const before = stored();
    expect((await site.fetch('kubeadm-minimal')).complete).toBe(false);
    expect(stored()).toEqual(before);

    Object.assign(site.files, withNewCni());
    expect((await site.fetch('kubeadm-minimal')).complete).toBe(true);
    expect(stored()).toEqual(indexes.map((path) => site.files[path]));
    expect(existsSync(join(site.folder, ARCHIVE, 'arm64'))).toBe(false);
  });

  it('follows no link in the folder', async () => {
    const [site, outside] = [await makers(), scratchFolder()];
    mkdirSync(site.folder);
    symlinkSync(outside, join(site.folder, 'github.com'));
    expect(failuresOf(await site.fetch('k3s-minimal'))[0].error).toContain('is a symbolic link');
    expect(readdirSync(outside)).toEqual([]);
  });

  it.each(['a/..%2f..%2f..%2fx', 'a/%5c..%5cx', 'a//x', 'a/', 'a/x%00', '../x', '.partial/x'])(
    'creates no file for https://%s',
    (path) =>
      expect(() => segmentsOf(`https://${path}`)).toThrow('cannot be mapped to a file name'),
  );

  it('refuses an index that names a file outside its archive', async () => {
    const index = upstream(`${ARCHIVE}/Packages`)
      .toString()
      .replaceAll('Filename: ', 'Filename: ../../');
    const files = {
      [`${ARCHIVE}/Packages`]: index,
      [`${ARCHIVE}/InRelease`]: ` ${sha256(index)} 1 Packages\n`,
    };
    const result = await (await makers(files)).fetch('kubeadm-minimal');
    expect(result).toMatchObject({
      complete: false,
      undetermined: [
        {
          message: expect.stringMatching(/does not list a file for \S+ that is inside the archive/),
        },
      ],
    });
  });

  it("takes containerd from Docker's archive for a Kubernetes that needs it", async () => {
    const root = 'download.docker.com/linux/debian';
    const stanza = (version) =>
      `Package: containerd.io\nArchitecture: amd64\nVersion: ${version}\nFilename: pool/${version}.deb\nSHA256: ${sha256(version)}\n`;
    const index = ['2.9.0-1', '2.10.0-1', '2.10.0~rc.1-1'].map(stanza).join('\n');
    const site = await makers({
      [`${root}/dists/trixie/InRelease`]: ` ${sha256(index)} 1 stable/binary-amd64/Packages\n ${sha256('gz')} 1 stable/binary-amd64/Packages.gz\n`,
      [`${root}/dists/trixie/stable/binary-amd64/Packages`]: index,
      [`${root}/dists/trixie/stable/binary-amd64/Packages.gz`]: 'gz',
      [`${root}/pool/2.10.0-1.deb`]: '2.10.0-1',
    });
    const result = await site.fetch('kubeadm-minimal', { version: 'v1.38.0' });
    expect(result.complete).toBe(true);
    expect(urlsOf(result)).toEqual(expect.arrayContaining(Object.keys(site.files)));
  });

  it("finds a chart's archive on another host, and keeps a manifest's token out of its result", async () => {
    const entry = (version) => ({
      version,
      urls: [`https://files.example.com/app-${version}.tgz`],
      digest: sha256(version),
    });
    const helm = `get.helm.sh/helm-v4.2.0-${process.platform}-${process.arch.replace('x64', 'amd64')}.tar.gz`;
    const pod = {
      apiVersion: 'v1',
      kind: 'Pod',
      metadata: { name: 'a' },
      spec: { containers: [{ image: 'quay.io/a:1' }] },
    };
    const site = await makers({
      'charts.example.com/index.yaml': stringify({
        entries: { app: ['2.0.0', '1.10.0', '1.9.0'].map(entry) },
      }),
      'files.example.com/app-1.10.0.tgz': '1.10.0',
      'files.example.com/pod.yaml': stringify(pod),
      ...released(helm, `${helm}.sha256sum`),
    });
    const addons = {
      charts: { app: { repo: 'https://charts.example.com', chart: 'app', version: '1.x' } },
      manifests: ['https://files.example.com/pod.yaml?token=hidden'],
    };
    const result = await site.fetch('k3s-minimal', { addons });
    expect(result.complete).toBe(true);
    for (const path of Object.keys(site.files))
      expect(existsSync(join(site.folder, path)), path).toBe(true);
    const list = await site.list('k3s-minimal', { addons });
    expect(list.images).toContainEqual(expect.objectContaining({ name: 'quay.io/a:1' }));
    expect(list.undetermined.at(-1).message).toContain(
      'Slipway needs helm to list the images of the chart app',
    );
    expect(JSON.stringify([result, list])).not.toContain('hidden');
  });

  it(
    'fills a folder from which Talos installs, though its server takes no POST',
    { tags: ['e2e'] },
    async () => {
      const release = 'github.com/siderolabs/talos/releases/download/v1.12.6';
      const talosctl = `${release}/talosctl-${process.platform}-${process.arch.replace('x64', 'amd64')}`;
      const site = await makers(released(talosctl, `${release}/sha256sum.txt`));
      const read = (path) =>
        existsSync(join(site.folder, path)) && readFileSync(join(site.folder, path));
      const downloads = await listen(({ method, url }, response) => {
        const body = method === 'GET' && read(url);
        response.writeHead(body ? 200 : 405).end(body || '');
      });
      const changes = {
        distribution: 'talos',
        version: 'v1.12.6',
        controlPlane: { count: 1 },
        workers: undefined,
        mirrors: { downloads },
      };
      const result = await site.fetch('k3s-minimal', changes);
      expect(result.complete).toBe(true);
      expect(result.files[0]).toMatchObject({ purpose: 'disk image', checksum: null });

      const lookUp = (url) =>
        read(url.replace(downloads, '')) && internet.lookUp(url.replace(downloads, 'https:/'));
      const world = await startWorld({ internet: { lookUp: (url) => lookUp(url) || undefined } });
      delete world.env.SLIPWAY_MIRROR;
      const spec = example('k3s-minimal', changes);
      await world.apply(spec);
      expect((await world.status(spec)).state).toBe('ready');
      // Talos's manual gives this ID for the guest agent alone.
      expect(schematicId(spec)).toBe(
        'ce4c980550dd2ab1b17bbf2b08801c7eb59418eafe8f279833297925d67c7515',
      );
    },
  );

  it("takes OKD's image and its checksum from the installer, and is not complete without one", async () => {
    const site = await makers();
    const without = await site.fetch('okd');
    expect(without.complete).toBe(false);
    expect(without.undetermined[0].message).toContain('Only openshift-install');

    Object.assign(site.env, { SLIPWAY_TOOLS: (await startWorld()).env.SLIPWAY_TOOLS });
    const { files, undetermined } = await site.fetch('okd');
    expect(undetermined).toEqual([]);
    expect(files[0]).toMatchObject({
      purpose: 'disk image',
      status: 'downloaded',
      checksum: expect.stringMatching(/^sha256:/),
    });
  });

  it(
    'runs from the command line without Proxmox, and fails for a folder that is not complete',
    { tags: ['e2e'] },
    async () => {
      const site = await makers({ [DISK]: undefined });
      const args = ['mirror', 'fetch', examplePath('k3s-minimal'), site.folder];
      expect(await runCli(args, site.env)).toMatchObject({
        status: 1,
        stderr: expect.stringContaining('404'),
      });
      delete site.files[DISK];
      const { status, stdout } = await runCli(args, site.env);
      expect(status).toBe(0);
      expect(stdout).toMatch(/amd64\.qcow2 +downloaded +verified/);
      expect(stdout).toMatch(/SHA512SUMS +downloaded +none published/);
    },
  );
});

it('orders versions as dpkg does', () => {
  const ordered = [
    '1.2~rc1-1',
    '1.2-1~debian',
    '1.2-1',
    '1.2-1.1',
    '1.2a-1',
    '1.2.0-1',
    '1.10-1',
    '1:0.1',
  ];
  expect(ordered.toReversed().sort(compareDebianVersions)).toEqual(ordered);
});
