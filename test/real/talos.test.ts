// What Slipway hands to talosctl, read by the real one. No Talos machine runs here.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { describe, expect, test } from 'vitest';
import { parse, parseAllDocuments } from 'yaml';
import { RECOVER_ARGUMENTS } from '../../src/distributions/talos/bootstrap';
import { talos } from '../../src/distributions/talos/driver';
import { GET_CONFIG_ARGUMENTS, secretsFromConfig } from '../../src/distributions/talos/recover';
import { resetArguments } from '../../src/distributions/talos/restore';
import { withNode } from '../../src/distributions/talos/talosctl';
import { upgradeArguments } from '../../src/distributions/talos/lifecycle';
import * as reconfiguration from '../../src/distributions/talos/reconfiguration';
import { Survey } from '../../src/operations/mirror/survey';
import { replaceSecrets } from '../../src/spec/secrets';
import { quietActivity } from '../../src/support/activity';
import { Toolbox } from '../../src/tools/toolbox';
import { richTalos, talosCluster } from '../support/talos';
import { folderOf } from './lab/cache';
import { attempt } from './lab/programs';
import { scratchFolder } from './lab/sandbox';

const NETWORK = { addresses: '192.0.2.120-192.0.2.139/24', gateway: '192.0.2.1' };
const SCHEMATIC = 'a'.repeat(64);
const PASSWORD = `p"a\\s: $word' #1`;

function newComputer() {
  const home = scratchFolder('talos');
  const env = { SLIPWAY_TOOLS: folderOf('talosctl'), HOME: home };
  return { home, env, toolbox: new Toolbox({ home, env }) };
}

async function generate(changes, workstation = newComputer()) {
  const { cluster, machines } = talosCluster(changes);
  const done = new Map();
  const bootInputs = {
    workstation,
    activity: quietActivity(),
    download: async () => JSON.stringify({ id: SCHEMATIC }),
    reveal: async () => replaceSecrets(cluster.spec, [], () => PASSWORD),
    once: (key, work) => done.get(key) ?? done.set(key, work()).get(key),
  };
  return Promise.all(
    machines.map(async (machine) => {
      const { files, secretsId } = await talos.system(cluster, machine).makeBootMedia(bootInputs);
      const text = files['user-data'];
      const [main, ...others] = parseAllDocuments(text).map((document) => document.toJS());
      const documents = Object.fromEntries(others.map((other) => [other.kind, other]));
      return { text, secretsId, name: machine.name, ...main, ...documents };
    }),
  );
}

async function validate(text) {
  const file = join(scratchFolder('config'), 'machine.yaml');
  writeFileSync(file, text);
  const talosctl = join(folderOf('talosctl'), 'talosctl');
  return attempt([talosctl, 'validate', '--mode=cloud', '--strict', `--config=${file}`]);
}

async function expectValid(nodes) {
  for (const { text } of nodes) {
    expect(await validate(text)).toMatchObject({ exitCode: 0, stderr: '' });
  }
}

test("a control plane's config gives back the very secrets that were kept", async () => {
  const workstation = newComputer();
  const [{ text, secretsId }] = await generate({}, workstation);
  const node = { workstation, record: { cluster: { version: 'v1.12.6' } } };
  const kept = readFileSync(talos.secrets.path(workstation.home, 'talos', secretsId), 'utf8');
  expect(await secretsFromConfig(node, text, quietActivity())).toBe(kept);
});

test('the example gives each node a valid config with the same secrets', async () => {
  const nodes = await generate();
  await expectValid(nodes);
  expect(nodes).toHaveLength(3);
  expect(new Set(nodes.map(({ machine }) => machine.ca.crt)).size).toBe(1);
  expect(nodes[1]).toMatchObject({
    machine: {
      type: 'controlplane',
      install: { image: `factory.talos.dev/nocloud-installer/${SCHEMATIC}:v1.12.6` },
      kubelet: { nodeIP: { validSubnets: ['192.0.2.121/32'] } },
      features: { kubePrism: { enabled: true, port: 7445 } },
    },
    cluster: {
      controlPlane: { endpoint: 'https://192.0.2.12:6443' },
      network: { cni: { name: 'none' }, podSubnets: ['10.244.0.0/16'] },
      proxy: { disabled: true },
      allowSchedulingOnControlPlanes: true,
    },
    HostnameConfig: { hostname: 'talos-cp-2' },
    LinkConfig: {
      name: 'eth0',
      addresses: [{ address: '192.0.2.121/24' }],
      routes: [{ gateway: '192.0.2.1' }],
    },
    Layer2VIPConfig: { name: '192.0.2.12', link: 'eth0' },
  });

  const spoilt = await validate(nodes[0].text.replace('192.0.2.120/24', '192.0.2.120/99'));
  expect(spoilt.exitCode).toBe(1);
});

test.each([
  ['static addresses', NETWORK, ['192.0.2.120/32']],
  ['DHCP', { dhcp: true }, ['0.0.0.0/0', '!10.9.0.10/32']],
])('with %s, the kubelet and etcd stay off a second NIC', async (_name, network, subnets) => {
  const networks = { storage: { bridge: 'vmbr1', mtu: 1400, addresses: '10.9.0.10-19/24' } };
  const nodes = await generate({ network, networks, defaults: { nics: ['storage'] } });
  await expectValid(nodes);
  expect(nodes[0]).toMatchObject({
    machine: { kubelet: { nodeIP: { validSubnets: subnets } } },
    cluster: { etcd: { advertisedSubnets: subnets } },
    LinkAliasConfig: { name: 'net1' },
    LinkConfig: { name: 'net1', mtu: 1400, addresses: [{ address: '10.9.0.10/24' }] },
  });
  const spoilt = await validate(nodes[0].text.replace('link.permanent_addr', 'link.unknown'));
  expect(spoilt.exitCode).toBe(1);
});

test.each([
  ['static addresses', NETWORK, ['192.0.2.120/32']],
  ['DHCP', { dhcp: true }, ['0.0.0.0/0', '!10.9.0.10/32']],
])(
  'with %s, two NICs have two families, and etcd stays on IPv4',
  async (_name, network, subnets) => {
    const ipv6 = { addresses: '2001:db8:1::50-6f/64', gateway: 'fe80::1' };
    const storage = { addresses: '10.9.0.10-19/24', ipv6: { addresses: 'fd00:9::/64' } };
    const changes = { networks: { storage }, defaults: { nics: ['storage'] } };
    const nodes = await generate({ network: { ...network, ipv6 }, ...changes });
    await expectValid(nodes);
    expect(nodes[0]).toMatchObject({
      machine: { kubelet: { nodeIP: { validSubnets: [...subnets, '2001:db8:1::50/128'] } } },
      cluster: {
        etcd: { advertisedSubnets: subnets },
        network: {
          podSubnets: ['10.244.0.0/16', 'fd00:10:244::/56'],
          serviceSubnets: ['10.96.0.0/12', 'fd00:10:96::/112'],
        },
      },
      LinkConfig: { addresses: [{ address: '10.9.0.10/24' }, { address: 'fd00:9::1/64' }] },
    });
    const documents = parseAllDocuments(nodes[0].text).map((document) => document.toJS());
    const first = documents.find(({ kind, name }) => kind === 'LinkConfig' && name === 'eth0');
    expect([first.addresses.at(-1), first.routes.at(-1)]).toEqual([
      { address: '2001:db8:1::50/64' },
      { gateway: 'fe80::1' },
    ]);
    expect((await validate(nodes[0].text.replace('::50/64', '::50/129'))).exitCode).toBe(1);
  },
);

test('a login goes to the mirror, or to the registry that has none, and noProxy arrives', async () => {
  const login = { username: 'robot$ci', password: { env: 'REGISTRY_PASSWORD' } };
  const mirrors = {
    httpProxy: 'http://192.0.2.1:3128',
    noProxy: ['.example.com', '198.51.100.0/24'],
    registries: {
      'docker.io': login,
      'ghcr.io': { url: 'https://harbor.example.com:8443', ...login },
    },
  };
  const nodes = await generate({ mirrors });
  await expectValid(nodes);
  const documents = parseAllDocuments(nodes[0].text).map((document) => document.toJS());
  const auth = { kind: 'RegistryAuthConfig', username: 'robot$ci', password: PASSWORD };
  expect(documents.filter(({ kind }) => kind?.startsWith('Registry'))).toMatchObject([
    { kind: 'RegistryMirrorConfig', name: 'ghcr.io' },
    { ...auth, name: 'harbor.example.com:8443' },
    { ...auth, name: 'registry-1.docker.io' },
  ]);
  expect(nodes[0].machine.env.no_proxy).toMatch(/,\.example\.com,198\.51\.100\.0\/24$/);
});

test('the list for a mirror has every image of a generated config', async () => {
  const changes = {
    talos: {
      kubernetesVersion: 'v1.34.3',
      patches: { all: [{ machine: { time: { servers: ['ntp.example.com'] } } }] },
    },
    network: { ...NETWORK, cni: 'flannel' },
  };
  const survey = new Survey(newComputer().env, quietActivity());
  await talos.addNeeds(talosCluster(changes).cluster, survey);
  const [{ text }] = await generate(changes);
  const named = text.match(/(?<=image: )\S+/g).filter((image) => !image.includes('installer'));
  expect(named).toHaveLength(5);
  expect([...survey.images.keys()]).toEqual(expect.arrayContaining(named));
  expect([...survey.images.keys()].join()).toMatch(/flannel:.*coredns:.*etcd:.*pause:/);
  expect([...survey.unknown.values()]).toEqual([]);
});

test('every setting arrives where it is meant to', async () => {
  const changes = await richTalos({ podCidr: '10.50.0.0/16', serviceCidr: '10.60.0.0/16' });
  const nodes = await generate(changes);
  await expectValid(nodes);
  const [controlPlane, general, data] = nodes;
  for (const node of nodes) {
    expect(node).toMatchObject({
      machine: {
        env: { https_proxy: 'http://192.0.2.1:3128' },
        sysctls: { 'vm.swappiness': '1' },
        kubelet: { image: expect.stringMatching(/:v1\.34\.3$/) },
      },
      cluster: { network: { podSubnets: ['10.50.0.0/16'], serviceSubnets: ['10.60.0.0/16'] } },
      HostnameConfig: { hostname: node.name },
      LinkConfig: { mtu: 1400 },
      DHCPv4Config: { name: 'eth0', clientIdentifier: 'mac' },
      ResolverConfig: {
        nameservers: [{ address: '192.0.2.2' }],
        searchDomains: { domains: ['example.com'] },
      },
      RegistryMirrorConfig: { name: 'docker.io', endpoints: [{ url: 'http://192.0.2.1:5000' }] },
    });
    expect(node.TrustedRootsConfig.certificates).toContain(
      changes.mirrors.caCertificates[0].trim(),
    );
  }
  expect(nodes.map(({ machine }) => machine.nodeLabels.narrowest)).toEqual([
    'control-plane',
    'workers',
    'data',
  ]);
  expect(controlPlane.cluster.apiServer.certSANs).toContain('api.example.com');
  expect(controlPlane.machine.kubelet.extraConfig.registerWithTaints).toEqual([
    { key: 'dedicated', value: 'control', effect: 'NoSchedule' },
  ]);
  expect(general.machine.type).toBe('worker');
  expect(general.Layer2VIPConfig).toBeUndefined();
  expect(data.machine.kubelet).toMatchObject({
    registerWithFQDN: true,
    extraConfig: { registerWithTaints: [{ key: 'data', effect: 'NoExecute' }] },
  });
});

test.each([
  [{ machine: { sysctl: {} } }, 'sysctl'],
  [{ machine: { network: { hostname: 'other' } } }, 'hostname'],
])('the patch %j is refused in our words', async (patch, evidence) => {
  const changes = { controlPlane: { count: 1 }, talos: { patches: { all: [patch] } } };
  await expect(generate(changes)).rejects.toMatchObject({
    message: 'talosctl does not accept the config for talos-cp-1.',
    evidence: expect.stringContaining(evidence),
  });
});

test("a control plane's patch may delete a key that workers lack", async () => {
  const patch = { cluster: { apiServer: { admissionControl: { $patch: 'delete' } } } };
  const nodes = await generate({ talos: { patches: { controlPlane: [patch] } } });
  await expectValid(nodes);
  expect(nodes[0].cluster.apiServer).toHaveProperty('auditPolicy');
  expect(nodes[0].cluster.apiServer).not.toHaveProperty('admissionControl');
});

test('a plan names the patch that is refused, without its values, and keeps nothing', async () => {
  const fine = { machine: { sysctls: { 'vm.swappiness': '1' } } };
  const mistyped = { machine: { registires: { config: { hub: { password: 'hunter2' } } } } };
  const workstation = newComputer();
  const check = (all) => {
    const { cluster, machines } = talosCluster({
      workers: { general: { count: 1 } },
      talos: { kubernetesVersion: '1.34', patches: { all } },
    });
    return talos.checkConfigs(cluster, machines, workstation, quietActivity());
  };
  expect(await check([fine])).toEqual([]);
  const problems = await check([fine, mistyped, fine]);
  expect(problems).toMatchObject([
    { path: ['talos', 'patches', 'all', 1], message: expect.stringContaining('registires') },
  ]);
  expect(problems[0].message).not.toContain('hunter2');
  expect(existsSync(join(workstation.home, 'talos'))).toBe(false);
});

describe('with a machine', () => {
  async function firstNode() {
    const workstation = newComputer();
    const [{ secretsId }] = await generate({ controlPlane: { count: 1 } }, workstation);
    const cluster = { name: 'talos', version: 'v1.12.6' };
    return {
      workstation,
      record: { cluster, secretsId, name: 'talos-cp-1', address: '192.0.2.120' },
    };
  }

  const { cluster, machines } = talosCluster();
  const { lifecycle } = talos;

  test.each([
    [
      'version',
      (node, activity) => talos.system(cluster, machines[0]).awaitFirstBoot(node, activity),
    ],
    ['bootstrap', (node, activity) => talos.init(cluster, node, activity)],
    ['kubeconfig', (node, activity) => talos.readAccess(node, activity)],
    [
      'etcd leave',
      (guest, activity) =>
        lifecycle.removeEtcdMember({ name: 'x', guest, survivor: guest }, activity),
    ],
    [
      'upgrade-k8s',
      (node, activity) => lifecycle.upgrades?.kubernetes.upgrade(node, 'v1.35.0', activity),
    ],
    ...[
      ['etcd', 'members'],
      ['etcd', 'remove-member', '00000000000000ab'],
      upgradeArguments('v1.12.6', 'factory.talos.dev/nocloud-installer/ab:v1.13.9'),
      resetArguments('v1.14.0'),
      reconfiguration.APPLY_STAGED,
      [...reconfiguration.APPLY_NOW, '--dry-run'],
      reconfiguration.READ_CONFIG,
      reconfiguration.READ_KUBELET,
      reconfiguration.READ_STATIC_PODS,
    ].map((args) => [
      args.slice(0, 2).join(' '),
      (node, activity) =>
        withNode(node, activity, (call) => call(...args), { files: { 'machine.yaml': '{}' } }),
    ]),
    [
      'get machineconfig',
      (node, activity) => withNode(node, activity, (call) => call(...GET_CONFIG_ARGUMENTS)),
    ],
    ['etcd snapshot', (node, activity) => buffer(talos.backup.readEtcd(node, activity))],
    ['shutdown', (node, activity) => talos.shutDown(node, activity)],
    ['reset', (node, activity) => talos.restore.reset({ node, activity })],
    ['dmesg', (node, activity) => talos.bootLog.read(node, activity)],
  ])('`talosctl %s` parses, and calls through our proxy', async (_command, call) => {
    const node = await firstNode();
    const stop = new AbortController();
    const dialled = new Set();
    node.workstation.dialer = {
      async dial(host, port) {
        dialled.add(`${host}:${port}`);
        throw new Error('refused by the test');
      },
    };
    // A call that would be repeated ends when it first reports why it waits.
    const activity = quietActivity(stop.signal, () => dialled.size > 0 && stop.abort());
    const error = await call(node, activity).catch((thrown) => thrown);
    expect([...dialled]).toEqual(['192.0.2.120:50000']);
    if (!stop.signal.aborted) expect(error.evidence).toContain('refused by the test');
  });

  // It opens the snapshot before it calls the machine.
  test('`talosctl bootstrap --recover-from` parses, and finds the snapshot', async () => {
    const activity = quietActivity();
    const files = { 'etcd.db': () => Readable.from([Buffer.alloc(1 << 16, 1)]) };
    const error = await withNode(
      await firstNode(),
      activity,
      (call) => call(...RECOVER_ARGUMENTS),
      {
        files,
      },
    ).catch((thrown) => thrown);
    expect(error.evidence).toContain('invalid database');
  });

  test('talosctl reads the merged talosconfig', async () => {
    const { workstation, record } = await firstNode();
    await talos.ownConfig.merge(workstation, [record], quietActivity());
    const path = join(workstation.home, '.talos', 'config');
    expect(parse(readFileSync(path, 'utf8')).context).toBe('talos');
    const talosctl = join(folderOf('talosctl'), 'talosctl');
    const { stdout } = await attempt([talosctl, 'config', 'info', `--talosconfig=${path}`]);
    expect(stdout).toMatch(/Endpoints: +192\.0\.2\.120\nRoles: +os:admin/);
  });
});
