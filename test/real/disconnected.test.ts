// kubeadm on container guests at a site that has only a folder, an apt mirror and a registry.
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { lookUp } from '../../src/simulator/internet';
import { HELM } from '../../src/tools/helm';
import { platformOf } from '../../src/tools/tool';
import { powerOnContainer } from './guests/container';
import type { PowerOn } from './guests/machine';
import { installBridgeCni } from './kubernetes/bridgeCni';
import { awaitNodes, LAB_IMAGES } from './kubernetes/cluster';
import { folderOf } from './lab/cache';
import { Computer } from './lab/computer';
import type { Lab } from './lab/lab';
import { run } from './lab/programs';
import { GATEWAY, scratchFolder } from './lab/sandbox';
import { answering, basicLogin, behindTokens, files, startServer } from './lab/site';
import { storyInLab } from './lab/story';

const [CONTROL_PLANE, WORKER, PREPARED] = ['plain-cp-1', 'plain-general-1', 'plain-prepared-1'];
const USER = 'robot$slipway';
const CHARTS = 'https://charts.example.com';
const DEBIAN_DISK = 'cloud.debian.org/images/cloud/trixie/latest/debian-13-generic-amd64.qcow2';
const folder = scratchFolder('mirror');
const disks = new Map<string, string>();
const bootIsos: Buffer[] = [];
const hostDownloads: string[] = [];
let password = `first "one" \\ $SWORDFISH '#`;
let lab: Lab;
let site;

/** The prepared image has the packages of the worker, and an apt-get that only fails. */
async function prepareDisk(disk: string): Promise<void> {
  const installed = ['usr', 'opt/cni', 'var/lib/dpkg', 'etc/alternatives', 'etc/containerd'];
  const upper = join(disk, 'upper');
  mkdirSync(upper, { recursive: true });
  await run(['cp', '-a', '--parents', ...installed, upper], {
    cwd: join(disks.get(WORKER), 'upper'),
  });
  writeFileSync(join(upper, 'etc/containerd/config.toml'), 'version = 2\n');
  writeFileSync(join(upper, 'usr/bin/apt-get'), '#!/bin/sh\ntouch /apt-ran\nexit 1\n', {
    mode: 0o755,
  });
}

const powerOn: PowerOn = async (hardware, folders) => {
  if (hardware.name === PREPARED && !disks.has(PREPARED)) await prepareDisk(folders.disk);
  disks.set(hardware.name, folders.disk);
  bootIsos.push(...hardware.cdroms.map(({ bytes }) => bytes));
  return powerOnContainer(hardware, folders);
};

/** The simulated hosts download nothing but the files of the folder. */
function lookUpInFolder(url: string) {
  hostDownloads.push(url);
  const file = url.replace(site.downloads.url, folder);
  if (!existsSync(file)) return undefined;
  const body = readFileSync(file);
  return { body, virtualSizeBytes: Number(body.readBigUInt64BE(24)) };
}

storyInLab(powerOn, (started) => (lab = started), { lookUp: lookUpInFolder });
afterAll(() => Object.values<{ close(): void }>(site ?? {}).forEach((server) => server.close()));

function save(root: string, path: string, content: string | Buffer): void {
  mkdirSync(dirname(join(root, path)), { recursive: true });
  writeFileSync(join(root, path), content);
}

function podOf(name: string, node: string, image = 'busybox') {
  const container = {
    name,
    image,
    imagePullPolicy: 'Always',
    command: ['echo', `hello from ${name}`],
  };
  const spec = { nodeName: node, restartPolicy: 'Never', containers: [container] };
  return { apiVersion: 'v1', kind: 'Pod', metadata: { name }, spec };
}

/** What the lab lacks of the makers' sites: Debian's image, a repository of charts, and helm. */
async function publishOthers(): Promise<string> {
  const [web, chart] = [scratchFolder('makers'), scratchFolder('chart')];
  for (const path of [DEBIAN_DISK, join(dirname(DEBIAN_DISK), 'SHA512SUMS')])
    save(web, path, lookUp(`https://${path}`).body);

  const helm = join(folderOf('conda'), 'bin', 'helm');
  const repository = join(web, new URL(CHARTS).host);
  const job = { template: { spec: { ...podOf('hello', WORKER).spec } } };
  save(chart, 'Chart.yaml', stringify({ apiVersion: 'v2', name: 'hello', version: '1.0.0' }));
  save(
    chart,
    'templates/job.yaml',
    stringify({ apiVersion: 'batch/v1', kind: 'Job', metadata: { name: 'hello' }, spec: job }),
  );
  await run([helm, 'package', chart, `--destination=${repository}`]);
  await run([helm, 'repo', 'index', repository, `--url=${CHARTS}`]);

  const release = HELM.release(HELM.versionToDownload(undefined), platformOf(process));
  const sum = createHash('sha256').update('helm').digest('hex');
  save(web, release.url.replace('https://', ''), 'helm');
  save(
    web,
    release.checksumsUrl.replace('https://', ''),
    `${sum}  ${release.url.split('/').at(-1)}\n`,
  );
  return web;
}

function useSpec(workers = {}): Promise<void> {
  const login = { url: site.registry.url, username: USER, password: { env: 'REGISTRY_PASSWORD' } };
  return lab.useExample('kubeadm-minimal', {
    network: { cni: 'none' },
    kubeadm: LAB_IMAGES,
    workers,
    addons: { charts: { hello: { repo: CHARTS, chart: 'hello' } } },
    mirrors: {
      downloads: site.downloads.url,
      apt: `${site.apt.url}/debian`,
      httpProxy: site.proxy.url,
      noProxy: [`${GATEWAY}/32`],
      registries: { 'registry.k8s.io': login, 'docker.io': login, 'quay.io': site.stranger.url },
    },
  });
}

/** Runs `mirror` on a computer that has the internet, and neither Proxmox nor the password. */
async function online(command: string, ...options: string[]) {
  const computer = new Computer(lab.spec, { SLIPWAY_MIRROR: site.makers.url });
  return JSON.parse(await computer.slipway(`mirror ${command}`, ...options, '--json'));
}

async function outputOfPod(name: string, node: string): Promise<string> {
  await lab.kubectl(['apply', '--filename=-'], JSON.stringify(podOf(name, node)));
  await lab.kubectl([
    'wait',
    '--for=jsonpath={.status.phase}=Succeeded',
    '--timeout=3m',
    `pod/${name}`,
  ]);
  return (await lab.kubectl(['logs', name])).trim();
}

const served = ({ log }) => log.filter(({ status }) => status === 200);
const refused = ({ log }) => log.filter(({ status }) => status !== 200).map(({ path }) => path);

test('mirror fetch fills a folder, and a second run keeps all of it', async () => {
  const { downloads, registries } = lab.mirror.settings;
  const toLab = (request, response) =>
    answering(302, { location: downloads + request.url })(request, response);
  site = {
    makers: await startServer(files(await publishOthers(), toLab)),
    downloads: await startServer(files(folder)),
    apt: await startServer(files(join(folderOf('archive'), 'web/deb.debian.org'))),
    registry: await startServer(
      behindTokens(registries['docker.io'], () => basicLogin(USER, password)),
    ),
    stranger: await startServer(answering(401, { 'www-authenticate': 'Basic realm="stranger"' })),
    proxy: await startServer(answering(403)),
  };
  await useSpec();

  const first = await online('fetch', folder);
  expect(first).toMatchObject({ complete: true, undetermined: [] });
  const packages = first.files.filter(({ purpose, checksum }) => purpose === 'package' && checksum);
  expect(packages.map(({ path }) => /([\w-]+?)_/.exec(path)[1]).sort()).toEqual([
    'kubeadm',
    'kubectl',
    'kubelet',
    'kubernetes-cni',
  ]);
  const second = await online('fetch', folder);
  expect(second.files.map(({ status }) => status)).toEqual(first.files.map(() => 'kept'));
});

test('the cluster installs from the site alone, and a chart runs a pod from the registry', async () => {
  const listed = await online('list');
  expect(listed.undetermined).toEqual([]);
  site.makers.close();
  delete lab.env.SLIPWAY_MIRROR;
  lab.env.REGISTRY_PASSWORD = password;
  const { exitCode, stdout, stderr } = await lab.attemptSlipway('apply', '--yes', '--verbose');
  expect(exitCode, stdout + stderr).toBe(0);
  expect(stdout + stderr).not.toContain('$SWORDFISH');
  await installBridgeCni(lab);
  await lab.kubectl(['wait', '--for=condition=Complete', '--timeout=4m', 'job/hello']);
  expect(await lab.kubectl(['logs', 'job/hello'])).toBe('hello from hello\n');
  await lab.kubectl([
    'rollout',
    'status',
    '--timeout=3m',
    '--namespace=kube-system',
    'deployment/coredns',
  ]);

  const pulled = served(site.registry).flatMap(({ path }) => {
    const [, name, tag, host] = /^\/v2\/(.+)\/manifests\/([^:?]+)\?ns=(.+)$/.exec(path) ?? [];
    return name
      ? `${host}/${name}:${tag}`.replace('docker.io/library/busybox:latest', 'busybox')
      : [];
  });
  expect([...new Set(pulled)].sort()).toEqual(listed.images.map(({ name }) => name).sort());
});

test('the login was used, and nothing else was asked for', () => {
  const logins = served(site.registry).filter(({ path }) => path.startsWith('/token'));
  expect(new Set(logins.map(({ authorization }) => authorization))).toEqual(
    new Set([basicLogin(USER, password)]),
  );
  expect(site.proxy.log).toEqual([]);
  expect(hostDownloads).toEqual([`${site.downloads.url}/${DEBIAN_DISK}`]);
  expect(refused(site.downloads)).toEqual([]);
  expect(refused(site.apt)).toEqual([]);
  expect(
    served(site.apt)
      .map(({ path }) => path)
      .join(),
  ).toContain('/debian/pool/containerd_');
});

test('the password is on no boot ISO, and only root can read it on a node', async () => {
  expect(bootIsos).toHaveLength(2);
  for (const iso of bootIsos) {
    expect(iso.includes(site.registry.url)).toBe(true);
    expect(iso.includes('$SWORDFISH')).toBe(false);
  }
  for (const machine of lab.machines()) {
    const search = `grep -rlF '$SWORDFISH '"'#" /etc /var/lib/cloud /var/lib/slipway /var/log`;
    expect(await lab.outputOf(machine, `${search} | xargs stat -c '%a %U %n'`)).toBe(
      '600 root /etc/containerd/config.toml',
    );
  }
  expect(JSON.parse(await lab.slipway('plan', '--json')).changes).toEqual([]);
});

test('a new password reaches the running nodes', async () => {
  password = 'the second one';
  lab.env.REGISTRY_PASSWORD = password;
  await lab.slipway('apply', '--yes');
  expect(await outputOfPod('on-worker', WORKER)).toBe('hello from on-worker');
  expect(await outputOfPod('on-control-plane', CONTROL_PLANE)).toBe('hello from on-control-plane');
  expect(JSON.parse(await lab.slipway('plan', '--json')).changes).toEqual([]);
});

test('a machine from a prepared image.file runs no apt-get, and downloads nothing', async () => {
  const storage = lab.simulator.state.storage('local');
  const stock = storage.volumes.find(({ content }) => content === 'import');
  const { volid } = storage.put(stock.host, 'import/prepared.qcow2', {
    ...stock,
    volid: undefined,
  });
  await useSpec({ prepared: { hosts: [stock.host], image: { file: volid } } });
  const before = { apt: site.apt.log.length, downloads: site.downloads.log.length };
  await lab.slipway('apply', '--yes');

  expect(await awaitNodes(lab, 'there', () => true)).toHaveLength(3);
  expect(await lab.outputOf(lab.machine(PREPARED), 'test -e /apt-ran || echo never')).toBe('never');
  expect(site.apt.log.slice(before.apt)).toEqual([]);
  expect(
    site.downloads.log.slice(before.downloads).filter(({ path }) => /k8s\.io/.test(path)),
  ).toEqual([]);
  expect(site.proxy.log).toEqual([]);
});

test('neither another mirror nor the registry behind it gets the login', async () => {
  const pod = podOf('stranger', WORKER, 'quay.io/some/image');
  await lab.kubectl(['apply', '--filename=-'], JSON.stringify(pod));
  const reason = '{.status.containerStatuses[0].state.waiting.reason}';
  await lab.kubectl([
    'wait',
    `--for=jsonpath=${reason}=ImagePullBackOff`,
    '--timeout=2m',
    'pod/stranger',
  ]);
  expect(site.stranger.log.length).toBeGreaterThan(0);
  expect(site.stranger.log.filter(({ authorization }) => authorization)).toEqual([]);
  // containerd then tries quay.io itself, which shows that the proxy sees what leaves the site.
  expect(new Set(refused(site.proxy))).toEqual(new Set(['quay.io:443']));
});

test('without mirrors.apt, the running machines have their own sources back', async () => {
  const sources = () => lab.outputOf(lab.machine(WORKER), 'cat /etc/apt/mirrors/debian.list');
  expect(await sources()).toBe(`#slipway https://deb.debian.org/debian\n${site.apt.url}/debian`);
  writeFileSync(lab.spec, readFileSync(lab.spec, 'utf8').replace(/^ {2}apt: .*\n/m, ''));
  await lab.slipway('apply', '--yes');
  expect(await sources()).toBe('https://deb.debian.org/debian');
});
