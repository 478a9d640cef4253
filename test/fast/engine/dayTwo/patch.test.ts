/** @module-tag slow */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { patch } from '../../../../src/operations/patch';
import { restart } from '../../../../src/operations/restart';
import { runCli } from '../../../support/cli';
import { ownBalancer, smallOkd } from '../../../support/okd';
import { SWEEP_TIMEOUT, sweepKills } from '../../../support/sweep';
import { example, exampleText, messagesOf, startWorld } from '../../../support/world';
import {
  addPod,
  cluster,
  inProxmox,
  expectOrder,
  expectSettled,
  kubernetesOf,
  runTraced,
  workers,
} from './helpers';
import { built, planOf } from './maintenanceHelpers';

const CP = 'homelab-cp-1';
const WORKER = 'homelab-general-1';

/** Returns a function that names those of these machines which have booted since. */
function watchBoots(world, names) {
  const bootOf = (name) => world.guests.guest(name).system.bootId;
  const before = names.map(bootOf);
  return () => names.filter((name, index) => bootOf(name) !== before[index]);
}

async function machineNames(world, spec) {
  return (await world.status(spec)).machines.map(({ name }) => name);
}

it('updates packages in place, keeps Kubernetes held, and reboots only for a reason', async () => {
  const { world, spec } = await built('kubeadm', workers(1, { packages: ['apparmor'] }));
  const { packages, heldPackages, files } = world.guests.guest(WORKER);
  const kubernetes = kubernetesOf(world, CP);
  const kubelet = packages.get('kubelet');
  addPod(kubernetes, 'shop', WORKER);
  let rebooted = watchBoots(world, [CP, WORKER]);
  heldPackages.delete('kubelet');
  world.guests.publishPackage('kubelet', '9.0.0-1.1');
  world.guests.publishPackage('tzdata', '2.0-1');
  const plan = await planOf(world, patch(), spec);
  expect(plan.changes).toMatchObject([
    { target: CP, effect: 'live', summary: expect.stringMatching(/: update tzdata$/) },
    { target: WORKER, effect: 'live', summary: expect.stringMatching(/: update tzdata$/) },
  ]);
  await world.run(plan);
  expect([packages.get('tzdata'), packages.get('kubelet')]).toEqual(['2.0-1', kubelet]);
  expect(rebooted()).toEqual([]);
  expect(kubernetes.list('Pod', 'default')).toMatchObject([{ spec: { nodeName: WORKER } }]);
  expect((await planOf(world, patch(), spec)).changes).toEqual([]);

  // This one asks for its reboot only as it is installed.
  world.guests.publishPackage('apparmor', '2.0-1');
  await world.run(await planOf(world, patch(), spec));
  expect(rebooted()).toEqual([WORKER]);
  expect(kubernetes.list('Pod', 'default')).not.toMatchObject([{ spec: { nodeName: WORKER } }]);

  rebooted = watchBoots(world, [CP, WORKER]);
  world.guests.publishPackage('containerd', '1.7.30~ds1-1');
  await world.run(await planOf(world, patch([CP]), spec));
  expect(rebooted()).toEqual([CP]);
  expect(packages.get('containerd')).toBe('1.7.24~ds1-6');

  files.put('/boot/vmlinuz-6.12.9+deb13-amd64', '');
  expect((await world.status(spec)).notes).toEqual([]);
  files.put('/boot/vmlinuz-6.12.100+deb13-amd64', '');
  expect(await world.status(spec)).toMatchObject({
    machines: [{ rebootRequired: false }, { rebootRequired: true }],
    notes: [expect.stringContaining(`Reboot required on ${WORKER}.`)],
  });
  await world.run(await planOf(world, patch(), spec));
  expect(world.guests.guest(WORKER).kernelRelease).toBe('6.12.100+deb13-amd64');
  expect((await world.status(spec)).notes).toEqual([]);
  await expectSettled(world, spec);
});

it("passes over Kubernetes's archive but not Debian's, and stops at the first failure", async () => {
  const { world, spec } = await built('kubeadm', workers(1));
  world.guests.publishPackage('tzdata', '2.0-1');
  const failOnce = (command, stderr, afterRunning = false) =>
    world.guests.failCommand({ machine: CP, command, times: 'once', stderr, afterRunning });
  const update = /^apt-get .* update$/;
  failOnce(update, 'E: Failed to fetch https://deb.debian.org/debian/dists/trixie/InRelease');
  expect(messagesOf(await planOf(world, patch(), spec))).toEqual([
    expect.stringMatching(/Cannot check homelab-cp-1 for updates[^]*deb\.debian\.org/),
  ]);

  failOnce(update, "E: The repository 'https://pkgs.k8s.io/deb InRelease' is not signed.", true);
  failOnce(/^dpkg /, 'dpkg: error: dpkg frontend lock was locked by another process with pid 7');
  failOnce(/^apt-get .* -y /, 'E: No space left on device');
  await expect(world.run(await planOf(world, patch(), spec))).rejects.toThrow(/apt-get failed/);
  expect(world.guests.guest(WORKER).packages.has('tzdata')).toBe(false);
  await world.run(await planOf(world, patch(), spec));
  expect(world.guests.guest(CP).packages.get('tzdata')).toBe('2.0-1');
  await expectSettled(world, spec);
});

it("keeps a version that the spec names, and adds a package though Kubernetes's archive has expired", async () => {
  const { world } = await built('kubeadm');
  const { packages, commands } = world.guests.guest(CP);
  const spec = cluster('kubeadm', {
    defaults: { packages: ['jq', `containerd=${packages.get('containerd')}`] },
  });
  const stderr = "E: The repository 'https://pkgs.k8s.io/deb InRelease' is not signed.";
  world.guests.failCommand({
    machine: CP,
    command: /^apt-get .* update$/,
    times: 'once',
    stderr,
    afterRunning: true,
  });
  await world.apply(spec);
  expect(commands.filter((line) => /^apt-get .* install .* jq$/.test(line))).toEqual([
    expect.stringContaining('--no-remove'),
  ]);

  const pinned = packages.get('containerd');
  world.guests.publishPackage('containerd', '1.7.30~ds1-1');
  world.guests.publishPackage('tzdata', '2.0-1');
  await world.run(await planOf(world, patch(), spec));
  expect([packages.get('tzdata'), packages.get('containerd')]).toEqual(['2.0-1', pinned]);
});

it('does not restart the only balancer that runs', async () => {
  const { world, spec } = await built('k3s', {
    api: { address: '192.0.2.49', haproxy: { count: 2 } },
  });
  await inProxmox(world, 'homelab-lb-2').power('stop');
  expect(messagesOf(await planOf(world, restart(), spec))).toEqual([
    expect.stringContaining('homelab-lb-1 cannot restart while homelab-lb-2 is down'),
  ]);
});

it('patches and restarts balancers and the database too', async () => {
  const world = await startWorld();
  const spec = example('kubeadm-kine', { workers: undefined });
  await world.apply(spec);
  const names = await machineNames(world, spec);
  const rebooted = watchBoots(world, names);
  world.guests.publishPackage('haproxy', '2.0-1');
  world.guests.publishPackage('postgresql', '2.0-1');
  await world.run(await planOf(world, patch(), spec));
  expect(world.guests.guest(`${spec.name}-db-1`).packages.get('postgresql')).toBe('2.0-1');
  expect(rebooted()).toEqual([]);
  await world.run(await planOf(world, restart(), spec));
  expect(rebooted()).toEqual(names);
  await expectSettled(world, spec);
});

it("reboots a container for its libraries, and not for a kernel that is its host's", async () => {
  const world = await startWorld();
  const spec = example('k3s-lxc');
  await world.apply(spec);
  const { machines } = await world.status(spec);
  const { name } = machines.find((one) => world.guest(one.name).kind === 'lxc');
  const rebooted = watchBoots(world, [name]);
  world.guests.guest(name).files.put('/boot/vmlinuz-9.0.0-1-amd64', '');
  expect((await planOf(world, patch([name]), spec)).changes).toEqual([]);
  world.guests.publishPackage('libc6', '2.0-1');
  await world.run(await planOf(world, patch([name]), spec));
  expect(rebooted()).toEqual([name]);
  await expectSettled(world, spec);
});

it('restarts workers in batches of maxUnavailable, after the control planes', async () => {
  const { world, spec } = await built('k3s', { ...workers(3), rollout: { maxUnavailable: 2 } });
  const trace = await runTraced(world, await planOf(world, restart(), spec));
  const [cp, one, two, three] = (await machineNames(world, spec)).map((n) => `update-node:${n}`);
  expectOrder(trace, cp, one, three);
  expectOrder(trace, cp, two, three);
  expect(trace.indexOf(`+${two}`)).toBeLessThan(trace.indexOf(`-${one}`));
  await expectSettled(world, spec);
});

it(
  'restarts Talos and OKD, and refuses to patch their nodes',
  { tags: ['slow'], timeout: 300_000 },
  async () => {
    const { world, spec: talos } = await built('talos', { version: 'v1.12.6' });
    const okd = smallOkd({ api: ownBalancer });
    await world.apply(okd);
    for (const spec of [talos, okd]) {
      const names = await machineNames(world, spec);
      const rebooted = watchBoots(world, names);
      const refusals = messagesOf(await planOf(world, patch(), spec));
      expect(refusals).toEqual([expect.stringContaining('Raise `version` and apply.')]);
      await world.run(await planOf(world, restart(), spec));
      expect(rebooted()).toEqual(names);
      expect((await world.status(spec)).state).toBe('ready');
    }
    world.guests.publishPackage('haproxy', '2.0-1');
    await world.run(await planOf(world, patch(['lb']), okd));
    expect(world.guests.guest('okd-lb-1').packages.get('haproxy')).toBe('2.0-1');
  },
);

it.each([
  ['patch', patch(), 'kubeadm'],
  ['restart', restart(), 'k3s'],
])(
  '%s survives a kill after any write',
  { tags: ['slow'], timeout: SWEEP_TIMEOUT },
  (_, operation, distribution) =>
    sweepKills({
      async prepare() {
        // A container is shut down and started, so a kill can leave it off.
        const pool = workers(1, { type: distribution === 'k3s' ? 'lxc' : 'vm' });
        const { world, spec } = await built(distribution, { controlPlane: { count: 3 }, ...pool });
        world.guests.publishPackage('linux-image-cloud', '6.12.99-1');
        const names = await machineNames(world, spec);
        return { world, spec, names, rebooted: watchBoots(world, names) };
      },
      operation,
      async expectDone({ world, spec, names, rebooted }) {
        expect(rebooted()).toEqual(names);
        await expectSettled(world, spec);
        expect((await world.status(spec)).notes).toEqual([]);
        if (distribution === 'k3s') return;
        const kernels = names.map((name) => world.guests.guest(name).kernelRelease);
        expect(new Set(kernels)).toEqual(new Set(['6.12.99+deb13-amd64']));
      },
    }),
);

it('has the commands patch, restart and certs', async () => {
  const pools = { controlPlane: { count: 1 }, ...workers(1) };
  const { world } = await built('k3s', pools);
  const path = join(world.folder, 'homelab.slipway.yaml');
  writeFileSync(path, exampleText('k3s-minimal', pools));
  const slipway = (command, ...args) => runCli([command, path, ...args], world.env);
  const rebooted = watchBoots(world, [CP, WORKER]);
  world.guests.guest(WORKER).files.put('/run/reboot-required', '');
  expect((await slipway('status')).stdout).toMatch(/general-1 .* running, reboot required/);
  expect((await slipway('patch', '--yes')).stdout).toContain('homelab is patched.');
  expect(rebooted()).toEqual([WORKER]);
  expect(await slipway('restart', '--only', CP, '--yes')).toMatchObject({
    status: 0,
    stdout: expect.stringContaining(`homelab is restarted (${CP} only).`),
  });
  expect(rebooted()).toEqual([CP, WORKER]);

  expect((await slipway('certs', '--renew', '--yes')).stdout).toContain('are renewed.');
  const { certificates } = (await slipway('certs', '--json')).json();
  const [first] = certificates.map((one) => one.expires.slice(0, 10)).sort();
  expect((await slipway('certs')).stdout).toContain(
    `None of these is due for renewal. The first expires on ${first}.`,
  );
  const expires = expect.stringMatching(/^\d{4}-.*Z$/);
  expect(certificates.at(0)).toMatchObject({ machine: CP, name: 'client-admin', expires });
  expect(certificates.at(-1)).toMatchObject({ machine: null, name: 'kubeconfig', expires });
});
