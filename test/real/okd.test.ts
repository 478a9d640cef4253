// What Slipway writes for OKD, read by Ignition's validator, Unbound, dnsmasq and HAProxy.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { okd } from '../../src/distributions/okd/driver';
import { checkNames } from '../../src/engine/observe/names';
import { generatedFiles } from '../../src/operations/preview/generatedFiles';
import { directDialer } from '../../src/net/dialer';
import { nameServer } from '../../src/net/dns';
import { setupDocuments } from '../../src/services/setupDocuments';
import { assignMachines } from '../../src/spec/assign';
import { drivesOfEachRole, ignitionOn, okdNetwork, ownBalancer } from '../support/okd';
import { example } from '../support/world';
import { folderOf } from './lab/cache';
import { attempt, run } from './lab/programs';
import { scratchFolder } from './lab/sandbox';

const SERVER = '198.51.100.15';

/** A command line that runs in the part's root, mounted read-only, with `content` in /tmp/file. */
function inRoot(command, content) {
  const folder = scratchFolder('okd');
  writeFileSync(join(folder, 'file'), content);
  const script = `
    root=$1 folder=$2; shift 2
    mount --bind -o ro "$root" "$root"
    mount --bind "$folder" "$root/tmp"
    mount -t tmpfs tmpfs "$root/run"
    exec chroot "$root" "$@"`;
  const root = join(folderOf('okd'), 'root');
  return ['unshare', '--mount', 'sh', '-ec', script, 'sh', root, folder, ...command];
}

/** Starts a server on eth0 of a machine of its own, whose only neighbour is this one's `lan0`. */
async function serve(command, content) {
  const setUp = `
    ip netns add server
    ip link add lan0 type veth peer name eth0 netns server
    ip address add 198.51.100.2/24 dev lan0
    ip link set lan0 up
    ip -n server address add ${SERVER}/24 dev eth0
    ip -n server link set eth0 up
    ip -n server link set lo up`;
  await run(['sh', '-ec', setUp]);
  const server = spawn('ip', ['netns', 'exec', 'server', ...inRoot(command, content)]);
  let log = '';
  server.stderr.on('data', (chunk) => (log += chunk));
  const ended = once(server, 'close');
  onTestFinished(async () => {
    server.kill();
    await ended;
    await run(['sh', '-ec', 'ip link delete lan0; ip netns delete server']);
  });
  await expect.poll(() => log, { timeout: 30_000 }).toMatch(/started, version|start of service/);
}

function needsOf(spec) {
  return okd.networkServices.needs(spec, assignMachines(spec, []).machines);
}

async function expectNames(spec, server) {
  const { address } = spec.api;
  const { addressesOf, namesOf } = nameServer(directDialer, server);
  const answers = async () => [
    await addressesOf('api.okd.example.com'),
    await addressesOf('api-int.okd.example.com'),
    await addressesOf('console-openshift-console.apps.okd.example.com'),
    await addressesOf('okd-cp-2.okd.example.com'),
    await namesOf('198.51.100.11'),
    await namesOf(address),
  ];
  await expect
    .poll(answers, { timeout: 30_000 })
    .toEqual([
      [address],
      [address],
      [address],
      ['198.51.100.11'],
      ['okd-cp-2.okd.example.com'],
      ['api.okd.example.com'],
    ]);

  // The preflight agrees with the real server, and notices what that lacks.
  const needs = { ...needsOf(spec), forwarders: [server] };
  expect(await checkNames(directDialer, needs, undefined)).toEqual([]);
  const records = [{ ...needs.records[1], address: '198.51.100.77' }];
  expect(await checkNames(directDialer, { ...needs, records }, undefined)).toMatchObject([
    { severity: 'error', message: expect.stringContaining(`returns ${address} for api-int`) },
  ]);
}

/** What DHCP gives a card with this MAC address. Empty if nothing answers. */
async function leaseFor(mac) {
  await run(['ip', 'link', 'set', 'lan0', 'address', mac]);
  const script = '#!/usr/bin/busybox sh\n[ "$1" != bound ] || echo "$ip/$mask $router $dns $mtu"\n';
  const client =
    'busybox chmod +x /tmp/file; busybox udhcpc -fnq -t 3 -T 1 -O mtu -i lan0 -s /tmp/file';
  return (await attempt(inRoot(['busybox', 'sh', '-c', client], script))).stdout.trim();
}

const dnsmasq = [
  'dnsmasq',
  '--conf-file=/tmp/file',
  '--keep-in-foreground',
  '--log-facility=-',
  '--pid-file',
];
const checkHaproxy = (content) =>
  attempt(inRoot(['haproxy', '-c', '-dW', '-f', '/tmp/file'], content));
const accepted = { exitCode: 0, stdout: '', stderr: '' };

describe("for the user's own firewall", () => {
  const spec = example('okd');
  const [unbound, forDnsmasq, haproxy] = setupDocuments('okd', spec.api.address, needsOf(spec));

  test('Unbound answers with the records', async () => {
    const own = `server:
      interface: ${SERVER}
      access-control: 198.51.100.0/24 allow
      username: ""
      chroot: ""
      pidfile: ""
      directory: /tmp
      use-syslog: no\n`;
    await serve(['unbound', '-d', '-c', '/tmp/file'], own + unbound.text);
    await expectNames(spec, SERVER);
  });

  test('dnsmasq answers with the records and the reservations', async () => {
    const own = 'no-resolv\nleasefile-ro\ndhcp-range=198.51.100.100,198.51.100.150\n';
    await serve(dnsmasq, own + forDnsmasq.text);
    await expectNames(spec, SERVER);
    const [first] = assignMachines(spec, []).machines;
    expect(await leaseFor(first.mac)).toBe('198.51.100.10/24 198.51.100.1 198.51.100.1 1400');
  });

  test('HAProxy accepts the pools, and rejects spoilt ones', async () => {
    expect(await checkHaproxy(haproxy.text)).toEqual(accepted);
    expect((await checkHaproxy(haproxy.text.replace('check-ssl', 'checkssl'))).exitCode).toBe(1);
  });
});

describe('on a balancer machine', () => {
  const spec = example('okd', { api: ownBalancer, okd: { serveDhcp: true } });
  const fileOf = (name) =>
    generatedFiles(spec, [], 'okd-lb-1').find(({ path }) => path.endsWith(name)).content;

  test('dnsmasq answers at the floating address, and gives leases to our machines only', async () => {
    await serve(dnsmasq, fileOf('dnsmasq.conf'));
    await run(['ip', '-n', 'server', 'address', 'add', `${ownBalancer.address}/32`, 'dev', 'eth0']);
    await expectNames(spec, ownBalancer.address);
    const [first] = assignMachines(spec, []).machines;
    expect(await leaseFor(first.mac)).toBe('198.51.100.10/24 198.51.100.1 198.51.100.9 1400');
    expect(await leaseFor('02:00:00:00:00:99')).toBe('');
  });

  test('HAProxy accepts the config', async () => {
    expect(await checkHaproxy(fileOf('haproxy.cfg'))).toEqual(accepted);
  });
});

test.each([
  ['points at the config server', {}],
  ['is whole', { network: okdNetwork }],
])('ignition-validate accepts every config that %s', async (_, changes) => {
  const validate = (text) => attempt(inRoot(['ignition-validate', '/tmp/file'], text));
  const configs = [...(await drivesOfEachRole(changes)).values()].map(ignitionOn);
  expect(configs).toHaveLength(3);
  for (const config of configs) expect(await validate(config)).toEqual(accepted);
  const { stdout, stderr } = await validate(configs[0].replace('shouldExist', 'shouldExists'));
  expect(stdout + stderr).toMatch(/warning.*unused key/is);
});
