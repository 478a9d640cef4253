// What Slipway generates, read by the programs that it is written for.
import { readdirSync, readFileSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { descriptorOf } from '../../src/distributions/descriptors';
import { initConfig, joinConfig } from '../../src/distributions/kubeadm/config';
import { parseSpec } from '../../src/distributions/parseSpec';
import { distributionCalled } from '../../src/distributions/registry';
import { writeIso } from '../../src/machines/iso';
import { PREPARE_SCRIPT } from '../../src/machines/preparation';
import { generateSshKeyPair } from '../../src/net/sshKeys';
import { folderOf } from './lab/cache';
import { exampleWith } from './lab/examples';
import { attempt, run, shellcheck } from './lab/programs';
import { scratchFolder } from './lab/sandbox';

const { publicKey } = generateSshKeyPair('test');
const manySettings = {
  api: { address: '192.0.2.40', hostname: 'api.example.com' },
  network: { domain: 'example.com', mtu: 1400, dns: ['192.0.2.1', '192.0.2.2'], cni: 'none' },
  controlPlane: { count: 3, taints: ['dedicated=control:NoSchedule'] },
  defaults: { packages: ['nfs-common'], cloudInit: { timezone: 'Europe/Berlin' } },
  ssh: { user: 'ops', authorizedKeys: [publicKey] },
  mirrors: {
    aptProxy: 'http://192.0.2.1:3142',
    httpProxy: 'http://192.0.2.1:3128',
    downloads: 'http://192.0.2.1/files',
    registries: { 'docker.io': 'http://192.0.2.1:5000' },
  },
};
const dhcp = { network: { dhcp: true, addresses: undefined, gateway: undefined } };
const specs = [
  { title: 'k3s-minimal', text: exampleWith('k3s-minimal', {}) },
  { title: 'kubeadm-minimal', text: exampleWith('kubeadm-minimal', {}) },
  {
    title: 'k3s with many settings',
    text: exampleWith('k3s-minimal', manySettings),
    password: 'a',
  },
  { title: 'kubeadm with many settings', text: exampleWith('kubeadm-minimal', manySettings) },
  { title: 'k3s clones with extra disks', text: exampleWith('k3s-haproxy', {}) },
  { title: 'kubeadm-kine', text: exampleWith('kubeadm-kine', {}) },
  { title: 'k3s with DHCP', text: exampleWith('k3s-minimal', dhcp) },
];

/** The cluster, with a control plane and a worker. */
function clusterOf(text) {
  const { spec, machines, problems } = parseSpec(text);
  expect(problems).toEqual([]);
  const version = spec.version ?? descriptorOf(spec.distribution).versions.default;
  const controlPlane = machines.find(({ role }) => role === 'control-plane');
  const worker = machines.findLast(({ role }) => role === 'worker');
  const apiAddress = spec.api.address ?? controlPlane.address;
  return { cluster: { spec, version, apiAddress }, machines: [controlPlane, worker] };
}

function bootMediaOf(text, password?) {
  const { cluster, machines } = clusterOf(text);
  const distribution = distributionCalled(cluster.spec.distribution);
  const systems = machines.map((machine) => distribution.system(cluster, machine));
  return Promise.all(systems.map((system) => system.makeBootMedia({ publicKey, password })));
}

async function saved(content) {
  const file = join(scratchFolder('validate'), 'file');
  await writeFile(file, content);
  return file;
}

/** Runs a shell line in the guests' root, mounted read-only, with `content` in /tmp/file. */
function inGuestRoot(line, content) {
  const root = join(folderOf('debian'), 'root');
  const script = `
    mount --bind -o ro "$1" "$1"
    mount -t tmpfs tmpfs "$1/tmp"
    mount -t tmpfs tmpfs "$1/run"
    cat >"$1/tmp/file"
    chroot "$1" sh -ec "$2"`;
  return attempt(['unshare', '--mount', 'sh', '-ec', script, 'sh', root, line], { input: content });
}

function cloudInitSchema(type, content) {
  return inGuestRoot(`cloud-init schema --schema-type ${type} --config-file /tmp/file`, content);
}

async function kubeadmValidate(content) {
  const kubeadm = join(folderOf('conda'), 'bin', 'kubeadm');
  return attempt([kubeadm, 'config', 'validate', '--config', await saved(content)]);
}

function prepareScriptIn(media) {
  const files = parse(media.files['user-data']).write_files;
  return files.find((file) => file.path === PREPARE_SCRIPT).content;
}

describe.each(specs)('$title', ({ text, password }) => {
  test('cloud-init accepts the user-data and the network-config', async () => {
    const valid = { exitCode: 0, stdout: 'Valid schema /tmp/file\n' };
    for (const { files } of await bootMediaOf(text, password)) {
      expect(await cloudInitSchema('cloud-config', files['user-data'])).toMatchObject(valid);
      expect(await cloudInitSchema('network-config', files['network-config'])).toMatchObject(valid);
    }
  });

  test('shellcheck accepts the install script', async () => {
    for (const media of await bootMediaOf(text)) {
      expect(await shellcheck(prepareScriptIn(media))).toMatchObject({ exitCode: 0, stdout: '' });
    }
  });

  test('xorriso reads every file from the boot ISO', async () => {
    const [{ label, files }] = await bootMediaOf(text);
    const iso = await saved(writeIso(label, files));
    const folder = scratchFolder('extracted');
    const read = ['xorriso', '-abort_on', 'WARNING', '-osirrox', 'on', '-indev', iso];
    expect(await run([...read, '-pvd_info', '-extract', '/', folder])).toMatch(/Id +: cidata$/im);
    const found = readdirSync(folder).map((name) => [
      name,
      readFileSync(join(folder, name), 'utf8'),
    ]);
    expect(Object.fromEntries(found)).toEqual(files);
  });
});

test('netplan has a card with DHCP ask by its MAC address', async () => {
  const [{ files }] = await bootMediaOf(exampleWith('k3s-minimal', dhcp));
  const generate = `
    install -D -m 600 /tmp/file /tmp/etc/netplan/50.yaml
    /usr/libexec/netplan/generate --root-dir /tmp
    cat /tmp/run/systemd/network/*.network`;
  const network = stringify({ network: parse(files['network-config']) });
  const { stdout, stderr } = await inGuestRoot(generate, network);
  expect(stdout.split('\n'), stderr).toEqual(
    expect.arrayContaining(['DHCP=ipv4', 'ClientIdentifier=mac']),
  );
});

const kubeadmSpecs = specs.filter(({ title }) => title.startsWith('kubeadm'));

test.each(kubeadmSpecs)('kubeadm accepts the init and join files of $title', async ({ text }) => {
  const { cluster, machines } = clusterOf(text);
  const secrets = {
    token: 'abcdef.0123456789abcdef',
    caCertHash: `sha256:${'1'.repeat(64)}`,
    certificateKey: '2'.repeat(64),
  };
  const joins = machines.map((machine) => joinConfig(cluster, machine, secrets));
  for (const config of [initConfig(cluster, machines[0]), ...joins]) {
    expect(await kubeadmValidate(config)).toEqual({ exitCode: 0, stdout: 'ok\n', stderr: '' });
  }
});

describe('each validator rejects a spoilt file', () => {
  const { text } = kubeadmSpecs[0];

  test('cloud-init', async () => {
    const [{ files }] = await bootMediaOf(text);
    const userData = `#cloud-config\n${stringify({ ...parse(files['user-data']), runcmds: [] })}`;
    const network = files['network-config'].replace('set-name', 'setname');
    const spoilt = [
      ['cloud-config', userData, 'runcmds'],
      ['network-config', network, 'setname'],
    ];
    for (const [type, content, key] of spoilt) {
      const { exitCode, stdout, stderr } = await cloudInitSchema(type, content);
      expect(stdout + stderr).toContain(key);
      expect(exitCode).toBe(1);
    }
  });

  test('kubeadm', async () => {
    const { cluster, machines } = clusterOf(text);
    const config = initConfig(cluster, machines[0]).replace('podSubnet', 'podCidr');
    const { exitCode, stderr } = await kubeadmValidate(config);
    expect(stderr).toMatch(/unknown field.*networking.podCidr/);
    expect(exitCode).not.toBe(0);
  });

  test('shellcheck', async () => {
    const [media] = await bootMediaOf(text);
    const { exitCode, stdout } = await shellcheck(`${prepareScriptIn(media)}[[ -e /etc ]]\n`);
    expect(stdout).toContain('SC3010');
    expect(exitCode).toBe(1);
  });
});

test("shellcheck accepts the lab's own scripts", async () => {
  const folder = import.meta.dirname;
  const scripts = readdirSync(folder, { recursive: true }).filter((name) => name.endsWith('.sh'));
  const options = ['--external-sources', '--source-path=SCRIPTDIR'];
  const outcome = await attempt(['shellcheck', ...options, ...scripts], { cwd: folder });
  expect(outcome).toMatchObject({ exitCode: 0, stdout: '' });
});
