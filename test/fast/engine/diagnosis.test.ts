import { describe, expect, it } from 'vitest';
import { causesOf } from '../../../src/engine/run/diagnosis/causes';
import { withoutSecrets } from '../../../src/engine/run/diagnosis/diagnose';
import { changePower } from '../../../src/proxmox/guests';
import { example, smallCluster, startWorld } from '../../support/world';

const ROUTES = 'default via 192.0.2.1 dev eth0\n192.0.2.0/24 dev eth0 scope link';
const NO_DNS =
  "E: Failed to fetch https://deb.debian.org/debian  Temporary failure resolving 'deb.debian.org'";

describe('the cause', () => {
  it.each([
    [{ text: NO_DNS, routes: ROUTES }, /^DNS does not work on m$/],
    [{ text: 'curl: (6) Could not resolve host: github.com' }, /^DNS/],
    [{ text: 'failed to pull image: dial tcp: lookup registry.k8s.io: no such host' }, /^DNS/],
    [{ text: NO_DNS, routes: '192.0.2.0/24 dev eth0' }, /internet, because it has no gateway$/],
    [
      { text: NO_DNS, routes: ROUTES, neighbours: '192.0.2.1 dev eth0 FAILED' },
      /gateway 192.0.2.1 does not respond$/,
    ],
    [{ text: NO_DNS, routes: ROUTES, neighbours: '192.0.2.10 dev eth0 FAILED' }, /^DNS/],
    [{ text: 'curl: (28) Connection timed out after 20002 ms' }, /no route to the internet$/],
    [{ text: 'install: error writing: No space left on device' }, /disk of m is full/],
    [{ text: '', disks: '/dev/sda1 8000 7990 0 100% /' }, /disk of m is full/],
    [{ text: '', state: 'io-error' }, /storage is full/],
    [{ text: '', hasOtherHostKey: true }, /address conflict/],
    [{ text: 'Out of memory: Killed process 812 (k3s-server)' }, /out of memory/],
    [{ text: 'E: Release file for x is not valid yet (invalid for another 2h)' }, /clock/],
    [{ text: 'curl: (60) SSL certificate problem: unable to get local issuer' }, /does not trust/],
    [{ text: 'failed to pull image: toomanyrequests' }, /registry is rate-limiting/],
    [
      { text: 'E: Unable to locate package no-such', routes: '' },
      /^apt cannot find the package `no-such`$/,
    ],
    [
      { text: "E: Package 'a' has no installation candidate\nE: Unable to locate package b" },
      /`a` or `b`$/,
    ],
    [{ text: "E: Version '1.34.33-*' for 'kubelet' was not found" }, /version 1.34.33 of kubelet$/],
    [{ text: 'curl: (22) The requested URL returned error: 404' }, /does not exist$/],
    [
      {
        text: 'curl: (7) Failed to connect to 192.0.2.5 port 80 after 0 ms: Could not connect to server',
      },
      /mirror or proxy at 192.0.2.5:80$/,
    ],
    [
      {
        text: 'E: Failed to fetch http://deb.debian.org/x  Could not connect to cache.lan:3142 (192.0.2.5).',
      },
      /mirror or proxy at cache.lan:3142$/,
    ],
    [
      { text: 'curl: (7) Failed to connect to github.com port 443: Could not connect to server' },
      /no route to the internet$/,
    ],
    [{ text: 'signatures were invalid: EXPKEYSIG 234654DA9A296436' }, /key .* has expired$/],
    [{ text: 'rpc error: time is not in sync yet' }, /cannot reach an NTP server$/],
    [{ text: 'critical configuration value mismatch between servers' }, /k3s settings/],
    [{ text: 'FATAL: sorry, too many clients already' }, /has reached its connection limit$/],
    [{ text: 'Fatal glibc error: CPU does not support x86-64-v3' }, /CPU type/],
  ])('of %j is named', (facts, cause) => {
    expect(causesOf('m', facts).map(({ what }) => what)).toEqual([expect.stringMatching(cause)]);
  });

  it.each([
    { text: 'write /tmp/talosconfig: no space left on device', isLocal: true },
    { text: 'oom-kill:constraint=CONSTRAINT_MEMCG,task=java' },
    {
      text: 'E: Sub-process dpkg returned an error code (1)',
      routes: '',
      disks: '/dev/sda1 8 4 4 50% /',
    },
    { text: 'curl: (7) Failed to connect to api.a.slipway.internal port 6443: No route to host' },
    { text: 'sudo: unable to resolve host m: Temporary failure in name resolution' },
    { text: 'inotify_add_watch /sys/fs/cgroup: no space left on device' },
    { text: 'certificate has expired or is not yet valid: current time 2027 is after 2026' },
    { text: 'A disruption budget holds the pod web-1.', state: 'stopped' },
  ])('of %j is not guessed', (facts) => {
    expect(causesOf('m', facts)).toEqual([]);
  });
});

it('takes secrets that the run never read out of logs', () => {
  const log = 'K10ab12::server:pw abcdef.0123456789abcdef postgres://kine:p@ss@db/x password="pw"';
  expect(withoutSecrets(log)).toBe('*** *** postgres://kine:***@db/x password="***"');
});

/** Fails the command, once `mishap` has happened to the machine. */
async function failureAt(spec, command, mishap) {
  const world = await startWorld();
  const machine = `${spec.name}-cp-1`;
  const test = (line) => line.startsWith(command) && (mishap(world.guests.guest(machine)), true);
  world.guests.failCommand({ machine, command: { test }, times: 'once' });
  return world.apply(spec).catch((error) => error);
}

it("shows cloud-init's log, the unit's journal and the kernel's errors", async () => {
  const spec = example('kubeadm-minimal', { workers: undefined });
  const error = await failureAt(spec, 'kubeadm init', ({ system }) => {
    system.systemd.unit('kubelet.service').journal.push('joins with abcdef.0123456789abcdef');
    system.kernelLog.push({ at: new Date(), message: 'Out of memory: Killed process 7 (etcd)' });
  });
  expect(error.message).toMatch(/exit status 1\. Likely cause: plain-cp-1 ran out of memory\.$/);
  expect(error.evidence).toMatch(
    /simulated failure\n--- \S+cloud-init-output.log\n.*--- journalctl -u kubelet\n.*joins with \*\*\*\n--- Kernel errors\nOut of/s,
  );
  expect(error.hint).toMatch(/^Raise `memory`\. .*apply again/);
});

it.each([
  ['nameservers', [], 'DNS does not work on homelab-cp-1'],
  ['gateway', undefined, 'homelab-cp-1 has no route to the internet, because it has no gateway'],
])('names the cause when a machine has no %s', async (key, value, cause) => {
  const error = await failureAt(smallCluster({ workers: undefined }), 'apt-get', ({ system }) => {
    system.links[0][key] = value;
  });
  expect(error.message).toContain(`Likely cause: ${cause}.`);
});

/** Applies with one more step, which does `mishap` to the control plane and then uses SSH. */
async function failureAfter(mishap) {
  const world = await startWorld();
  const plan = await world.plan(smallCluster({ workers: undefined }));
  const machine = 'homelab-cp-1';
  async function run({ session, links }, activity) {
    await mishap(world.guests.guest(machine), session, { ...world.guest(machine), type: 'qemu' });
    await links.close();
    await links.shell(world.record(machine), activity).run(['true']);
  }
  const needs = plan.steps.map(({ key }) => key);
  plan.steps.push({ key: { kind: 'x' }, title: 'X', machine, needs, run });
  return world.run(plan).catch((error) => error);
}

it('says who stopped a machine', async () => {
  const error = await failureAfter((_, { client }, ref) => changePower(client, ref, 'stop'));
  expect(error.message).toContain('Likely cause: homelab-cp-1 is not running.');
  expect(error.evidence).toMatch(/--- The machine's last task in Proxmox, qmstop by \S+@/);
});

it('names an address conflict', async () => {
  const error = await failureAfter(({ files }) => files.remove('/etc/ssh/ssh_host_ed25519_key'));
  expect(error.message).toContain('Likely cause: an address conflict');
});

it('listens to the console of a machine that does not answer', { tags: ['e2e'] }, async () => {
  let printing;
  const error = await failureAfter(({ system }) => {
    system.systemd.stop('ssh.service');
    printing = setInterval(() => system.console.print('EXT4-fs error (device sda1)\n'), 100);
  });
  clearInterval(printing);
  expect(error.evidence).toContain('--- Serial console\nEXT4-fs error');
});
