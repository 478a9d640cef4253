// @module-tag e2e
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { messagesOf, startWorld } from '../../../support/world';
import {
  cluster,
  expectOrder,
  expectSettled,
  kubernetesOf,
  nodesOf,
  runTraced,
  workers,
} from './helpers';

const [CP1, CP2, WORKER] = ['cp-1', 'cp-2', 'general-1'].map((name) => `homelab-${name}`);
const versionsOf = async (world, spec) =>
  (await nodesOf(world, spec)).map(({ version }) => version);
const backupsOf = (world) => readdirSync(join(world.env.SLIPWAY_HOME, 'backups'));

it.each([
  ['k3s', 'v1.33.7+k3s1', 'v1.34.3+k3s1'],
  ['kubeadm', 'v1.33.7', 'v1.34.3'],
])('upgrades %s in order after a backup, and stops at a failure', async (name, older, newer) => {
  const world = await startWorld();
  const at = (version, count = 1) =>
    cluster(name, { version, controlPlane: { count: 2 }, ...workers(count) });
  await world.apply(at('1.33'));
  expect(messagesOf(await world.plan(at('1.35')))[0]).toContain('Upgrade to v1.34 first');
  expect(messagesOf(await world.plan(at('1.32')))[0]).toContain('cannot be downgraded');
  expect((await world.plan(at(undefined))).changes).toEqual([]);

  const lift = world.guests.failCommand({
    machine: CP2,
    command: /^sh .*upgrade/,
    times: 'always',
  });
  const started = [];
  const onEvent = (event) => event.type === 'started' && started.push(event.step.id);
  await expect(world.apply(at('1.34'), { onEvent })).rejects.toThrow(CP2);
  expect(started).toEqual(['backup', `update-node:${CP1}`, `update-node:${CP2}`]);
  expect(await versionsOf(world, at('1.34'))).toEqual([newer, older, older]);
  expect(messagesOf(await world.plan(at('1.33')))[0]).toContain('cannot be downgraded');

  lift();
  const trace = await runTraced(world, await world.plan(at('1.34', 2)));
  expectOrder(trace, `update-node:${CP2}`, `update-node:${WORKER}`);
  expectOrder(trace, `update-node:${CP2}`, 'join:homelab-general-2');
  expect(await versionsOf(world, at('1.34'))).toEqual([newer, newer, newer, newer]);
  expect(backupsOf(world)).toHaveLength(1);
  await expectSettled(world, at('1.34', 2));
});

it('can give up an upgrade until the new release has started, and then only go on', async () => {
  const world = await startWorld();
  const at = (version, count = 0) => cluster('k3s', { version, ...(count && workers(count)) });
  const failAt = (command) => world.guests.failCommand({ machine: CP1, command, times: 'once' });
  await world.apply(at('1.33'));

  failAt(/^sh .*upgrade/);
  await expect(world.apply(at('1.34', 1))).rejects.toThrow(CP1);
  expect(world.record(WORKER).stage).toBe('created');
  await world.apply(at('1.33'));
  await expectSettled(world, at('1.33'));

  failAt('systemctl start');
  await expect(world.apply(at('1.34'))).rejects.toThrow(CP1);
  expect(messagesOf(await world.plan(at('1.33')))[0]).toContain('cannot be downgraded');
  await world.apply(at('1.34'));
  expect(await versionsOf(world, at('1.34'))).toEqual(['v1.34.3+k3s1']);
});

it("takes back kubeadm's settings after a try that failed on the first control plane", async () => {
  const world = await startWorld();
  const named = (certSANs) =>
    cluster('kubeadm', {
      controlPlane: { count: 2 },
      kubeadm: { clusterConfiguration: { apiServer: { certSANs } } },
    });
  const uploadedNames = () => kubernetesOf(world, CP1).config.apiServer.certSANs;
  await world.apply(named([]));
  world.guests.failCommand({ machine: CP1, command: 'kubeadm upgrade node', times: 'once' });
  await expect(world.apply(named(['k8s.example.com']))).rejects.toThrow(CP1);
  expect(uploadedNames()).toContain('k8s.example.com');
  await world.apply(named([]));
  expect(uploadedNames()).not.toContain('k8s.example.com');
});

it(
  'upgrades Talos and its Kubernetes, changes its config, and scales it down',
  { tags: ['slow'], timeout: 180_000 },
  async () => {
    const world = await startWorld();
    const at = (version, talos, changes = {}) =>
      cluster('talos', { version, talos, controlPlane: { count: 2 }, ...changes });
    await world.apply(at('1.12', { kubernetesVersion: '1.34' }));
    const both = await world.plan(at('1.13', { kubernetesVersion: '1.35' }));
    expect(messagesOf(both)[0]).toContain('cannot be upgraded in the same run');
    expect(messagesOf(both)[1]).toContain('etcd has only two members');

    const smaller = { controlPlane: { count: 1 } };
    await world.apply(at('1.12', {}, smaller));
    expect([...kubernetesOf(world, CP1).etcdMembers.keys()]).toEqual([CP1]);

    // Without a version of its own in the spec, Kubernetes stays as it is.
    const patches = { all: [{ machine: { sysctls: { 'vm.swappiness': '1' } } }] };
    const upgraded = at('1.13', { patches }, { controlPlane: { count: 1, disk: '40GiB' } });
    await world.apply(upgraded);
    expect(await nodesOf(world, upgraded)).toMatchObject([
      { osImage: 'Talos (v1.13.9)', version: 'v1.34.3' },
    ]);
    expect(world.guests.guest(CP1).talosConfig.machine.sysctls).toEqual({ 'vm.swappiness': '1' });

    const newest = { ...upgraded, talos: { ...upgraded.talos, kubernetesVersion: 'v1.35' } };
    await world.apply(newest);
    expect(await versionsOf(world, newest)).toEqual(['v1.35.0']);
    await expectSettled(world, newest);
  },
);
