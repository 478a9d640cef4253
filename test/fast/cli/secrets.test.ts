// The secrets are taken from where they belong, and not from what Slipway thinks it must hide.
// @module-tag e2e
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { parse } from 'yaml';
import { runCli } from '../../support/cli';
import { example, exampleText, startWorld } from '../../support/world';

const PASSWORD = 'console-password-7f3a';
const ssh = { password: { env: 'CONSOLE_PASSWORD' } };
const csi = { proxmoxCsi: {} };
const oneEach = { controlPlane: { count: 1 }, workers: { general: { count: 1 } } };

/** The spec's other secrets. Each variable holds its own name, and this. */
const MARK = '-9c1e5b7d';
const VARIABLES = ['IN_CONFIG', 'IN_CLOUD_INIT', 'IN_VALUES', 'IN_SECRET', 'REGISTRY', 'DATABASE'];
const VALUES = Object.fromEntries(VARIABLES.map((name) => [name, name + MARK]));
const PULL_SECRET = JSON.stringify({ auths: { 'quay.io': { auth: btoa(`me:pull${MARK}`) } } });
const embedded = (env) => ({ $secret: { env } });
const mirrors = { registries: { 'ghcr.io': { username: 'me', password: { env: 'REGISTRY' } } } };
const defaults = {
  cloudInit: { write_files: [{ path: '/etc/token', content: embedded('IN_CLOUD_INIT') }] },
};
const addons = {
  secrets: { token: { data: { token: { env: 'IN_SECRET' } } } },
  charts: { app: { chart: 'oci://example.com/app', values: { a: embedded('IN_VALUES') } } },
};

const STORIES = [
  {
    name: 'k3s-minimal',
    changes: {
      ...{ ...oneEach, ssh, mirrors, defaults },
      addons: { ...csi, ...addons },
      datastore: { postgres: { password: { env: 'DATABASE' } } },
      k3s: { config: { 'etcd-s3-session-token': embedded('IN_CONFIG') } },
    },
    kinds: ['host key', 'password hash', 'database password', 'k3s token', 'CSI token'],
  },
  {
    name: 'kubeadm-minimal',
    changes: {
      ssh,
      mirrors,
      kubeadm: { kubeletConfiguration: { providerID: embedded('IN_CONFIG') } },
      api: { address: '192.0.2.69' },
      controlPlane: { count: 2 },
      workers: undefined,
    },
    kinds: ['host key', 'password hash', 'join token', 'certificate key'],
  },
  {
    name: 'talos-csi',
    changes: {
      controlPlane: { count: 1 },
      volumes: undefined,
      mirrors,
      talos: { patches: { all: [{ machine: { env: { NOTE: embedded('IN_CONFIG') } } }] } },
    },
    kinds: ['Talos secret', 'CSI token'],
  },
];

const OKD = {
  name: 'okd',
  changes: {
    ...{ ssh, controlPlane: { count: 1 }, workers: undefined, addons },
    okd: {
      pullSecret: { env: 'PULL_SECRET' },
      installConfig: { proxy: { noProxy: embedded('IN_CONFIG') } },
    },
  },
  kinds: ['host key', 'password hash', 'console password'],
};

/** The end of a key's body, since keys of one type all begin alike. */
function pemPart(pem) {
  const body = String(pem).replace(/-----.*-----|\s/g, '');
  return body.length > 200 ? body.slice(220, 270) : body.slice(70, 120);
}

function guestSecrets({ files }) {
  const read = (path) => files.readOptional(path)?.trim();
  const hostKey = read('/etc/ssh/ssh_host_ed25519_key');
  return [
    ['host key', hostKey && pemPart(hostKey)],
    ['password hash', /\$6\$[^:\s]+/.exec(read('/etc/shadow') ?? '')?.[0]],
    ['database password', read('/etc/slipway/datastore-password')],
    ['k3s token', read('/var/lib/rancher/k3s/server/token')?.split(':').at(-1)],
  ];
}

function talosSecrets(home) {
  const files = readdirSync(home, { recursive: true }).filter((file) =>
    file.endsWith('secrets.yaml'),
  );
  const lines = files.flatMap((file) => readFileSync(join(home, file), 'utf8').split('\n'));
  return lines.map((line) => ['Talos secret', /(?:key|token|secret): (\S+)/i.exec(line)?.[1]]);
}

function okdSecrets(home) {
  const files = readdirSync(home, { recursive: true });
  const passwords = files.filter((file) => file.endsWith('kubeadmin-password'));
  return passwords.map((file) => [
    'console password',
    readFileSync(join(home, file), 'utf8').trim(),
  ]);
}

async function csiToken(world, spec) {
  if (!spec.addons.proxmoxCsi) return undefined;
  const path = '/api/v1/namespaces/csi-proxmox/secrets/slipway-proxmox';
  const { data } = await world.withApi(spec, (api) => api.get(path));
  const config = parse(Buffer.from(Object.values(data)[0], 'base64').toString());
  return config.clusters[0].token_secret;
}

async function secretsOf(world, spec, guests) {
  const { PROXMOX_VE_API_TOKEN: token, SLIPWAY_HOME: home, KUBECONFIG: kubeconfig } = world.env;
  const clientKey = parse(readFileSync(kubeconfig, 'utf8')).users[0].user['client-key-data'];
  const cluster = guests.find((guest) => guest.membership)?.membership.cluster;
  const secrets = [
    ['API token', token.split('=')[1]],
    ['password', PASSWORD],
    ['SSH key', pemPart(readFileSync(join(home, 'id_ed25519')))],
    ['client key', clientKey.slice(120, 170)],
    ['client key', pemPart(Buffer.from(clientKey, 'base64'))],
    ['CSI token', await csiToken(world, spec)],
    ...[...(cluster?.tokenExpiries?.keys() ?? [])].map((joinToken) => ['join token', joinToken]),
    ['certificate key', cluster?.certificateKey],
    ...guests.flatMap(guestSecrets),
    ...talosSecrets(home),
    ...okdSecrets(home),
    ['pull secret', btoa(`me:pull${MARK}`)],
    ...Object.entries(VALUES),
    ...Object.entries(VALUES).map(([name, value]) => [name, btoa(value)]),
  ];
  return secrets.filter(([, secret]) => secret);
}

async function expectNoLeak({ name, changes, kinds }) {
  const world = await startWorld();
  const spec = example(name, changes);
  const file = join(world.folder, 'cluster.slipway.yaml');
  writeFileSync(file, exampleText(name, changes));
  const seen = {};
  async function slipway(...args) {
    const { status, stdout, stderr } = await runCli(args, {
      ...world.env,
      ...VALUES,
      PULL_SECRET,
      CONSOLE_PASSWORD: PASSWORD,
    });
    expect(status, stderr).toBe(0);
    seen[args[0]] = stdout + stderr;
  }

  await slipway('apply', file, '--yes', '--verbose', '--json');
  const { machines } = await world.status(spec);
  const guests = machines.map((machine) => world.guests.guest(machine.name));
  const secrets = await secretsOf(world, spec, guests);
  await Promise.all([
    slipway('status', file),
    slipway('logs', `${spec.name}-cp-1`),
    slipway('doctor'),
    slipway('render', file),
    slipway('plan', file, '--json'),
  ]);
  seen['command lines'] = guests.flatMap((guest) => guest.commands).join('\n');
  await slipway('destroy', file, '--yes', '--verbose', '--json');
  seen['requests to Proxmox'] = JSON.stringify(world.proxmox.requests);

  expect(secrets.map(([kind]) => kind)).toEqual(expect.arrayContaining(kinds));
  const leaks = Object.entries(seen).flatMap(([place, text]) =>
    secrets.filter(([, secret]) => text.includes(secret)).map(([kind]) => `${kind} in ${place}`),
  );
  expect(leaks).toEqual([]);
}

it.each(STORIES)('shows no secret in the life of $name', { timeout: 180_000 }, expectNoLeak);

it('shows no secret in the life of OKD', { timeout: 300_000, tags: ['slow'] }, () =>
  expectNoLeak(OKD),
);
