// @module-tag e2e
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, vi } from 'vitest';
import { parse } from 'yaml';
import { tailCloudInit } from '../../../../src/operations/logs/tail';
import {
  isApproved,
  requestCertificate,
} from '../../../../src/simulator/guests/scripted/okd/requests';
import { runCli } from '../../../support/cli';
import { applyKeepingDrives, ignitionOn, installFolder, okdClusterOf } from '../../../support/okd';
import { okdNetwork, ownBalancer, smallOkd } from '../../../support/okd';
import {
  example,
  examplePath,
  expectWholeLife,
  messagesOf,
  startWorld,
} from '../../../support/world';

// Each call of the installer starts a process, which is slow on a busy computer.
vi.setConfig({ testTimeout: 300_000 });

function tokenOnly(world) {
  delete world.env.SLIPWAY_HOST_KEY_FILE;
  return world;
}

/** Applies until a step starts or ends, and cancels there. */
async function applyUntil(world, spec, type, id) {
  const stop = new AbortController();
  const onEvent = (event) => event.type === type && event.step.id === id && stop.abort();
  await expect(world.apply(spec, { signal: stop.signal, onEvent })).rejects.toThrow('Cancelled');
}

it('builds the example from the command line with a token only', async () => {
  const world = tokenOnly(await startWorld());
  const [spec, before] = [example('okd'), world.snapshot()];
  const { status, stdout, stderr } = await runCli(
    ['apply', examplePath('okd'), '--yes', '--verbose'],
    world.env,
  );
  expect(status, stderr).toBe(0);
  expect(stdout).toContain('local-zone: "apps.okd.example.com." redirect');
  expect(stdout).toContain('https://console-openshift-console.apps.okd.example.com');
  expect(stderr).not.toContain('The DNS server');

  const kept = (name) => readFileSync(join(installFolder(world), name), 'utf8');
  expect(stdout + stderr).not.toContain(kept('auth/kubeadmin-password'));
  const password = await runCli(['secrets', 'password', examplePath('okd')], world.env);
  expect(password.stdout).toBe(`${kept('auth/kubeadmin-password')}\n`);
  expect(parse(kept('install-config.yaml')).controlPlane.replicas).toBe(3);
  expect(okdClusterOf(world).assets.mastersSchedulable).toBe(false);
  expect(parse(readFileSync(world.env.KUBECONFIG, 'utf8')).clusters[0].cluster).toMatchObject({
    server: 'https://198.51.100.1:6443',
    'tls-server-name': 'api.okd.example.com',
  });
  expect(world.guest('okd-bootstrap-1')).toBeUndefined();
  expect(world.guest('okd-general-1').config).toMatchObject({
    cpu: 'host',
    serial0: 'socket',
    net0: expect.stringContaining('mtu=1400'),
  });
  expect(await world.status(spec)).toMatchObject({ state: 'ready', machines: { length: 5 } });
  const settled = await world.plan(spec);
  expect(settled).toMatchObject({ problems: [], changes: [], steps: [] });
  expect(settled.setup).toBeUndefined();
  expect(world.bootIsos()).toEqual([]);
  await world.destroy(spec);
  expect(world.snapshot()).toEqual(before);
});

it('builds three nodes behind balancers of its own, which drop the bootstrap machine', async () => {
  const world = tokenOnly(await startWorld({ pve: 8 }));
  const api = { ...ownBalancer, haproxy: { count: 2 } };
  await expectWholeLife(world, example('okd', { api, workers: undefined }), 5, async () => {
    expect(okdClusterOf(world).assets.mastersSchedulable).toBe(true);
    const haproxy = await world.read('okd-lb-2', '/etc/haproxy/haproxy.cfg');
    expect(haproxy.match(/bind .*/g)).toEqual([
      'bind :6443',
      'bind :22623',
      'bind :80',
      'bind :443',
    ]);
    expect(haproxy).not.toContain('bootstrap');
    expect(await world.read('okd-lb-2', '/etc/slipway-dnsmasq.conf')).not.toMatch(/dhcp|bootstrap/);
  });
});

it.each([
  ['DHCP from the balancer', { okd: { serveDhcp: true } }, true],
  ['no DHCP at all', { network: okdNetwork }, false],
])('builds a single node with %s', async (_, changes, fetchesItself) => {
  const world = await startWorld();
  world.guests.dhcp.isUp = false;
  const spec = smallOkd({ api: ownBalancer, ...changes });
  const drives = await applyKeepingDrives(world, spec);
  const { ignition } = JSON.parse(ignitionOn(drives.get('okd-cp-1')));
  expect('config' in ignition).toBe(fetchesItself);
  expect(await world.status(spec)).toMatchObject({ state: 'ready', machines: { length: 2 } });
  expect(await world.plan(spec)).toMatchObject({ problems: [], changes: [] });
});

it('boots by fw_cfg, and leaves no secrets on the host after a failure or at the end', async () => {
  const world = await startWorld({ hosts: 1 });
  const spec = smallOkd({ okd: { ignition: 'fw_cfg' } });
  const filesOnHost = () => world.onHost('pve1', (shell) => shell.run(['ls', '/var/lib/slipway']));
  const effect = { kind: 'fail-task', message: 'no memory' };
  world.proxmox.addFault({ path: /\/status\/start$/, effect });
  await expect(world.apply(spec)).rejects.toThrow('no memory');
  expect(await filesOnHost()).toBe('');

  await world.apply(spec);
  expect(await filesOnHost()).toBe('');
  expect(world.volumes('iso').filter(({ volid }) => volid.includes('slipway'))).toEqual([]);
  expect(world.guest('okd-cp-1').pending).toEqual({ args: null });
  expect((await world.status(spec)).state).toBe('ready');
  expect(await world.plan(spec)).toMatchObject({ changes: [] });
});

it('fails at once when a control plane does not start, and leaves no ISO', async () => {
  const world = await startWorld();
  const plan = await world.plan(example('okd', { workers: undefined }));
  const { vmid } = plan.machines.find(({ name }) => name === 'okd-cp-3');
  const effect = { kind: 'fail-task', message: 'no memory' };
  world.proxmox.addFault({ path: new RegExp(`/${vmid}/status/start$`), effect });
  await expect(world.run(plan)).rejects.toThrow('no memory');
  expect(world.bootIsos()).toEqual([]);
});

it('leaves no ISO when it is cancelled just as Proxmox has taken the upload', async () => {
  const world = await startWorld();
  const stop = new AbortController();
  const onEvent = ({ type, step, text }) => {
    if (
      type === 'log' &&
      step.id.startsWith('attach-config-drive:') &&
      text.includes('target file')
    )
      stop.abort();
  };
  await expect(world.apply(smallOkd(), { signal: stop.signal, onEvent })).rejects.toThrow(
    'Cancelled',
  );
  expect(world.bootIsos()).toEqual([]);
});

it('refuses fw_cfg beforehand without SSH to the hosts', async () => {
  const world = tokenOnly(await startWorld());
  const { problems } = await world.plan(smallOkd({ okd: { ignition: 'fw_cfg' } }));
  expect(problems.filter(({ severity }) => severity === 'error')).toMatchObject([
    { path: ['okd', 'ignition'], message: expect.stringContaining('needs root SSH') },
  ]);
});

it('approves the certificate requests of its own machines, and no others', async () => {
  const world = await startWorld();
  const spec = smallOkd({ workers: { general: { count: 1 } } });
  await applyUntil(world, spec, 'started', 'attach-config-drive:okd-general-1');
  const cluster = okdClusterOf(world);
  const node = 'okd-general-1';
  const strangers = await Promise.all(
    [
      { node: 'intruder' },
      { node: 'okd-cp-1' },
      { node: 'intruder', address: '198.51.100.11' },
      { node, address: '198.51.100.99' },
      { node, address: '198.51.100.11', username: 'system:node:intruder' },
      { node, username: 'developer' },
      { node, group: 'system:masters' },
    ].map((application) => requestCertificate(cluster, application)),
  );
  await world.apply(spec);
  const names = cluster.list('CertificateSigningRequest').map(({ metadata }) => metadata.name);
  const approved = names.filter((name) => isApproved(cluster, name));
  // The bootstrap machine itself admits the control plane, which then only asks to serve.
  expect(approved.length).toBeGreaterThanOrEqual(3);
  expect(approved.filter((name) => strangers.includes(name))).toEqual([]);
});

it('resumes with the same certificates, and notices when they have expired', async () => {
  const world = await startWorld();
  const spec = smallOkd();
  await applyUntil(world, spec, 'started', 'start:okd-cp-1');
  expect(world.bootIsos()).toEqual([]);

  expect(messagesOf(await world.plan(smallOkd({ controlPlane: { count: 3 } })))).toEqual([
    expect.stringContaining('generated from different settings'),
  ]);

  const file = join(installFolder(world), 'secrets.json');
  const age = (hours) => {
    const createdAt = new Date(Date.now() - hours * 3_600_000).toISOString();
    writeFileSync(file, JSON.stringify({ ...JSON.parse(readFileSync(file, 'utf8')), createdAt }));
  };
  age(25);
  expect(messagesOf(await world.plan(spec))).toEqual([
    expect.stringContaining('25 hours old and have expired'),
  ]);
  age(13);
  expect(messagesOf(await world.plan(spec), 'warning')).toContainEqual(
    expect.stringContaining('expire after 24 hours'),
  );

  // The cluster finishes its bootstrap by itself, and then their age does not matter.
  await applyUntil(world, spec, 'started', 'join:okd-cp-1');
  const { vmid, host } = world.guest('okd-bootstrap-1');
  const [lines, routes] = [[], []];
  const watching = {
    onLine: (line) => lines.push(line),
    onRoute: (_, route) => routes.push(route),
  };
  const verdict = await world.withSession((session) =>
    tailCloudInit(session, { vmid, host, type: 'qemu' }, watching),
  );
  expect(verdict.outcome).toBe('done');
  expect(routes).toEqual(['ssh']);
  expect(lines.join('\n')).toMatch(/Pulling the release.*bootkube.service complete/s);
  age(25);
  await applyUntil(world, spec, 'started', 'delete-bootstrap:okd-bootstrap-1');
  await world.apply(spec);
  expect(world.guest('okd-bootstrap-1')).toBeUndefined();
  expect((await world.status(spec)).state).toBe('ready');
  expect(readdirSync(join(world.env.SLIPWAY_HOME, 'okd'))).toHaveLength(1);
});

it('shows which operators are pending, and goes on waiting in the next run', async () => {
  const world = await startWorld();
  const stop = new AbortController();
  const onEvent = ({ type, step, text }) => {
    if (step.id === 'logins') world.guests.firewallZone.addresses.delete('*.apps.okd.example.com');
    if (type === 'status' && text.includes('pending')) stop.abort();
  };
  await expect(world.apply(smallOkd(), { signal: stop.signal, onEvent })).rejects.toThrow(
    'Cancelled',
  );
  expect(world.events.map(({ text }) => text)).toContain(
    'Waiting for the cluster operators: 6 of 10 are ready; pending: authentication, console, ingress and monitoring',
  );
  expect((await world.plan(smallOkd())).changes).toContainEqual(
    expect.objectContaining({ target: 'addon/cluster-operators' }),
  );
});

it('refuses in the plan what the installer does not accept, and keeps nothing', async () => {
  const world = await startWorld();
  const plan = await world.plan(smallOkd({ okd: { installConfig: { fips: 'perhaps' } } }));
  expect(messagesOf(plan)).toEqual([expect.stringMatching(/does not accept the settings.*fips/)]);
  expect(existsSync(join(world.env.SLIPWAY_HOME, 'okd'))).toBe(false);
});

it('changes nothing when the pull secret is none', async () => {
  const world = await startWorld();
  const okd = { pullSecret: { env: 'PULL_SECRET' } };
  world.env.PULL_SECRET = 'hunter2';
  await expect(world.apply(smallOkd({ okd }))).rejects.toThrow('is not a valid pull secret');
  expect(world.writes()).toEqual([]);
  expect(readdirSync(join(world.env.SLIPWAY_HOME, 'okd'))).toEqual([]);
});

it('lists each missing or wrong DNS record, with the settings to paste', async () => {
  const world = await startWorld();
  const { addresses, reverse } = world.guests.firewallZone;
  addresses.delete('api-int.okd.example.com');
  addresses.set('*.apps.okd.example.com', '198.51.100.2');
  addresses.delete('okd-cp-2.okd.example.com');
  reverse.delete('198.51.100.12');
  reverse.set('198.51.100.13', 'printer.example.com');
  const plan = await world.plan(example('okd'));
  const faults = (severity) =>
    messagesOf(plan, severity).flatMap(
      (message) => message.split('The DNS server 198.51.100.1 ')[1] ?? [],
    );
  expect(faults('error')).toEqual([
    'has no record for api-int.okd.example.com. Add one for 198.51.100.1.',
    'returns 198.51.100.2 for *.apps.okd.example.com. Change the record to 198.51.100.1.',
  ]);
  expect(faults('warning')).toEqual([
    'has no record for okd-cp-2.okd.example.com. Add one for 198.51.100.11.',
    'has no reverse record for 198.51.100.12. Add one for okd-cp-3.okd.example.com.',
    'returns printer.example.com for 198.51.100.13. Add or change the reverse record so that it points to okd-general-1.okd.example.com.',
  ]);
  expect(plan.steps).toEqual([]);
  expect(plan.setup.map(({ filename }) => filename)).toEqual([
    'unbound.conf',
    'dnsmasq.conf',
    'haproxy.cfg',
  ]);

  const unreachable = await world.plan(
    example('okd', { network: { ...okdNetwork, dns: ['198.51.100.2'] } }),
  );
  expect(messagesOf(unreachable)).toEqual([]);
  expect(messagesOf(unreachable, 'warning')).toEqual([expect.stringContaining('were not checked')]);
});
