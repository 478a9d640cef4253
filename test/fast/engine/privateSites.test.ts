import { describe, expect, it } from 'vitest';
import { parse, stringify } from 'yaml';
import { installConfig } from '../../../src/distributions/okd/installConfig';
import { distributionCalled } from '../../../src/distributions/registry';
import { PREPARE_SCRIPT } from '../../../src/machines/preparation';
import { runScript } from '../../../src/machines/prepareOverSsh';
import { validateText } from '../../../src/operations/validate';
import { assignMachines } from '../../../src/spec/assign';
import { example, exampleText, messagesOf, startWorld } from '../../support/world';
import { cluster, expectSettled, workers } from './dayTwo/helpers';

const [CP, WORKER] = ['homelab-cp-1', 'homelab-general-1'];
const LOGIN = { username: 'robot', password: { env: 'REGISTRY_PASSWORD' } };
const HARBOR = 'https://harbor.example.com:8443/v2/cache';
const REGISTRIES = { 'docker.io': LOGIN, 'ghcr.io': { url: HARBOR, ...LOGIN } };
const FILE = 'local:import/own.qcow2';

const fileOf = (world, name, path) => world.guests.guest(name).files.readOptional(path);
const modeOf = (world, name, path) =>
  world.onGuest(name, (shell) => shell.run(['stat', '-c', '%a', path]));
const effectsOf = (plan) => plan.changes.map(({ target, effect }) => `${effect} ${target}`);

function upload(world, host, name, source) {
  const [content] = name.split('/');
  const volume = {
    content,
    format: 'qcow2',
    sizeBytes: 1,
    usedBytes: 1,
    virtualSizeBytes: 2 ** 30,
    source,
  };
  return world.proxmox.state.storage('local').put(host, name, volume).volid;
}

describe('the spec', () => {
  const image = (file, more = {}) => ({ defaults: { image: { file, ...more } } });
  const registries = (entries) => ({ mirrors: { registries: entries } });
  it.each([
    [registries({ 'ghcr.io': { username: 'a' } }), 'Set both username and password'],
    [registries({ 'ghcr.io': {} }), 'needs url, or username with password'],
    [
      registries({ 'ghcr.io': { username: 'a', password: 'hunter2' } }),
      'must be a reference to a secret',
    ],
    [registries({ 'ghcr.io': { ...LOGIN, url: 'http://cache' } }), 'in plain text'],
    [
      registries({ ...REGISTRIES, 'quay.io': { ...LOGIN, url: HARBOR, username: 'b' } }),
      'one set of credentials for each host',
    ],
    [{ mirrors: { noProxy: ['.example.com'] } }, 'no effect without'],
    [{ mirrors: { noProxy: ['cache:5000'] } }, 'Remove the scheme and the port'],
    [{ mirrors: { noProxy: ['a"b'] } }, 'must be a host'],
    [{ mirrors: { aptSecurity: 'http://cache' } }, 'needs mirrors.apt'],
    [{ distribution: 'talos', mirrors: { apt: 'http://cache' } }, 'talos has no apt'],
    [image('local:iso/own.img'), 'content type import'],
    [image('local:import/slipway-own.qcow2'), 'Use another file name'],
    [image('local:vztmpl/own.tar.zst'), 'A VM cannot be created from a container template'],
    [image(FILE, { template: 9000 }), 'cannot combine file with other keys'],
  ])('says what is wrong with %j', (changes, words) => {
    const { problems } = validateText(exampleText('k3s-minimal', changes));
    expect(problems.map(({ message }) => message)).toEqual([expect.stringContaining(words)]);
    expect(JSON.stringify(problems)).not.toContain('hunter2');
  });

  it("directs OKD's registry credentials to its pull secret, and gives it noProxy", () => {
    const { problems } = validateText(exampleText('okd', registries({ 'quay.io': LOGIN })));
    expect(problems.map(({ message }) => message)).toContainEqual(
      expect.stringContaining('`okd.pullSecret`'),
    );
    const spec = example('okd', {
      mirrors: { httpProxy: 'http://proxy:3128', noProxy: '*.Example.org' },
    });
    expect(installConfig(spec, { publicKey: '' }).proxy.noProxy).toMatch(/,\.example\.org$/);
  });
});

it(
  "gives k3s's VMs and containers their credentials over SSH, changes them, and takes them back",
  { tags: ['e2e'] },
  async () => {
    const world = await startWorld();
    const path = '/etc/rancher/k3s/registries.yaml';
    const specWith = (registries) =>
      cluster('k3s', { ...workers(1, { type: 'lxc' }), mirrors: { registries } });
    const isos = [];
    const start = world.guests.start.bind(world.guests);
    world.guests.start = (hardware) => {
      isos.push(...hardware.cdroms.map(({ bytes }) => bytes.toString()));
      return start(hardware);
    };
    for (const password of ['first: "one"', 'the second one']) {
      world.env.REGISTRY_PASSWORD = password;
      await world.apply(specWith(REGISTRIES));
      const auth = { username: 'robot', password };
      for (const name of [CP, WORKER]) {
        expect(parse(fileOf(world, name, path))).toEqual({
          mirrors: { 'ghcr.io': { endpoint: [HARBOR] } },
          configs: { 'harbor.example.com:8443': { auth }, 'registry-1.docker.io': { auth } },
        });
        expect(await modeOf(world, name, path)).toBe('600\n');
      }
      await expectSettled(world, specWith(REGISTRIES));
    }
    expect(isos).toEqual([expect.stringContaining(HARBOR)]);
    expect(isos[0] + JSON.stringify(world.events)).not.toMatch(/first: |second one/);

    await world.apply(specWith({}));
    expect(fileOf(world, CP, path)).toBeUndefined();
  },
);

it(
  'gives a running kubeadm node credentials, noProxy and an apt mirror, and takes them back',
  { tags: ['e2e'] },
  async () => {
    const world = await startWorld();
    world.env.REGISTRY_PASSWORD = 'a "long" password';
    const paths = [
      '/etc/containerd/config.toml',
      '/etc/apt/mirrors/debian.list',
      '/etc/apt/mirrors/debian-security.list',
    ];
    const contents = () => paths.map((path) => fileOf(world, CP, path));
    await world.apply(cluster('kubeadm'));
    const before = contents();

    const apt = 'http://apt.example.com/debian';
    const mirrors = {
      apt,
      httpProxy: 'http://proxy:3128',
      noProxy: ['.example.com'],
      registries: REGISTRIES,
    };
    const plan = await world.plan(cluster('kubeadm', { mirrors }));
    expect(effectsOf(plan)).toEqual([`live ${CP}`, `restart ${CP}`]);
    await world.run(plan);
    expect(fileOf(world, CP, '/run/containerd/loaded.toml')).toContain(
      'configs."registry-1.docker.io".auth]\nusername = "robot"\npassword = "a \\"long\\" password"\n',
    );
    expect(contents().slice(1)).toEqual([
      `#slipway ${before[1]}${apt}\n`,
      `#slipway ${before[2]}${apt}-security\n`,
    ]);
    expect(fileOf(world, CP, '/etc/apt/apt.conf.d/90slipway-proxy')).toContain(
      'Proxy::apt.example.com "DIRECT"',
    );
    expect(
      fileOf(world, CP, '/etc/systemd/system/containerd.service.d/slipway-proxy.conf'),
    ).toContain(',.example.com"');
    await expectSettled(world, cluster('kubeadm', { mirrors }));

    await world.apply(cluster('kubeadm'));
    expect(contents()).toEqual(before);
  },
);

it(
  "keeps the mirrors of a user's own registries.yaml when credentials come and go",
  { tags: ['e2e'] },
  async () => {
    const world = await startWorld();
    world.env.REGISTRY_PASSWORD = 'a password';
    const path = '/etc/rancher/k3s/registries.yaml';
    const mirrors = { 'quay.io': { endpoint: ['https://cache.example.com'] } };
    await world.apply(cluster('k3s'));
    const file = { path, content: stringify({ mirrors }), mode: '0600' };
    await world.onGuest(CP, (shell) => shell.writeFile(file));

    await world.apply(cluster('k3s', { mirrors: { registries: { 'ghcr.io': LOGIN } } }));
    expect(parse(fileOf(world, CP, path))).toEqual({
      mirrors,
      configs: { 'ghcr.io': expect.anything() },
    });
    await world.apply(cluster('k3s'));
    expect(parse(fileOf(world, CP, path))).toEqual({ mirrors });
  },
);

it('keeps the source of Kubernetes on a prepared system that lacks only another package', async () => {
  const world = await startWorld();
  await world.apply(cluster('kubeadm'));
  const path = '/etc/apt/sources.list.d/kubernetes.list';
  const before = fileOf(world, CP, path);
  const spec = cluster('kubeadm', { defaults: { packages: ['nfs-common'] } });
  const planned = { spec, version: distributionCalled('kubeadm').versions.default };
  const system = distributionCalled('kubeadm').system(
    planned,
    assignMachines(spec, []).machines[0],
  );
  const { content } = (await system.preview()).find((file) => file.path === PREPARE_SCRIPT);
  await world.onGuest(CP, (shell) => runScript(shell, 'again', content));
  expect(before).toContain('pkgs.k8s.io');
  expect(fileOf(world, CP, path)).toBe(before);
});

it('reboots a Talos node for new credentials', { tags: ['slow'] }, async () => {
  const world = await startWorld();
  await world.apply(cluster('talos'));
  const spec = cluster('talos', { mirrors: { registries: REGISTRIES } });
  for (const password of ['the first one', 'the second one']) {
    world.env.REGISTRY_PASSWORD = password;
    const { bootId } = world.guests.guest(CP).system;
    await world.apply(spec);
    expect(world.guests.guest(CP).system.bootId).not.toBe(bootId);
    expect((await world.plan(spec)).changes).toEqual([]);
  }
});

describe('image.file', () => {
  const on = (host, file, more = {}) => ({
    controlPlane: { hosts: [host], image: { file }, ...more },
  });

  it('is checked in the plan', async () => {
    const world = await startWorld();
    upload(world, 'pve1', 'import/own.qcow2', 'debian-13');
    const errorsOf = async (...where) =>
      messagesOf(await world.plan(cluster('k3s', on(...where)))).join();
    expect(await errorsOf('pve2', FILE)).toContain('is on pve1, and pve2 cannot reach it');
    expect(await errorsOf('pve1', 'local:import/other.qcow2')).toContain(
      'There is no local:import/other.qcow2 on pve1',
    );
    expect(await errorsOf('pve1', 'nas2:import/own.qcow2')).toContain(
      'Grant Datastore.Audit on /storage/nas2',
    );
    expect(await errorsOf('pve1', 'local-lvm:import/own.qcow2')).toContain(
      'does not allow import content',
    );
  });

  it(
    'creates VMs and containers on the host that has it, with no download, and outlives them',
    { tags: ['e2e'] },
    async () => {
      const world = await startWorld();
      upload(world, 'pve2', 'import/own.qcow2', 'debian-13-generic-amd64.qcow2');
      const template = upload(
        world,
        'pve1',
        'vztmpl/own.tar.zst',
        'debian-13-standard_13.1-2_amd64.tar.zst',
      );
      const spec = cluster('k3s', {
        defaults: { image: { file: FILE } },
        ...workers(1, { type: 'lxc', image: { file: template } }),
      });
      await world.apply(spec);
      expect([world.guest(CP).host, world.guest(WORKER).host]).toEqual(['pve2', 'pve1']);
      await expectSettled(world, spec);
      await world.destroy(spec);
      expect(world.writes().filter(({ path }) => /download-url|aplinfo/.test(path))).toEqual([]);
      expect(world.proxmox.state.volumes.map(({ volid }) => volid)).toEqual(
        expect.arrayContaining([FILE, template]),
      );
    },
  );

  it('boots Talos where the Image Factory cannot be reached', { tags: ['slow'] }, async () => {
    const world = await startWorld();
    await world.apply(cluster('talos'));
    const { source } = world.volumes('import').find(({ volid }) => volid.includes('talos'));
    await world.destroy(cluster('talos'));
    upload(world, 'pve1', 'import/own.qcow2', source);
    world.env.SLIPWAY_MIRROR = 'http://127.0.0.1:1';
    const spec = cluster('talos', on('pve1', FILE));
    await world.apply(spec);
    expect((await world.status(spec)).state).toBe('ready');
  });
});
