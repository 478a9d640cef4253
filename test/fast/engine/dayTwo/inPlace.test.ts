// @module-tag e2e
import { expect, it } from 'vitest';
import { hostFiles } from '../../../../src/machines/container/hostKernel';
import { messagesOf, startWorld } from '../../../support/world';
import {
  addPod,
  applyUntil,
  cluster,
  expectOrder,
  expectSettled,
  inProxmox,
  kubernetesOf,
  runTraced,
  workers,
} from './helpers';

const [CP, FIRST, SECOND] = ['cp-1', 'general-1', 'general-2'].map((name) => `homelab-${name}`);
const effectsOf = (plan) => plan.changes.map(({ target, effect }) => `${effect} ${target}`);

it('restarts one machine at a time for CPU and memory, drained and with a healthy cluster', async () => {
  const world = await startWorld();
  await world.apply(cluster('k3s', workers(2)));
  const kubernetes = kubernetesOf(world, CP);
  addPod(kubernetes, 'web', SECOND);
  const larger = cluster('k3s', { ...workers(2), defaults: { cpu: 4, memory: '6GiB' } });
  const plan = await world.plan(larger);
  expect(effectsOf(plan)).toEqual([CP, FIRST, SECOND].map((name) => `restart ${name}`));
  expect(plan.changes[0].summary).toContain('memory from 4 GiB to 6 GiB');

  await world.onGuest(SECOND, (shell) => shell.run(['systemctl', 'stop', 'k3s-agent']));
  expect(await applyUntil(world, larger, 'healthy cluster')).toContain(`${SECOND} is not Ready`);
  expect(world.guests.guest(CP).memoryMiB).toBe(4096);

  await world.onGuest(SECOND, (shell) => shell.run(['systemctl', 'start', 'k3s-agent']));
  const trace = await runTraced(world, await world.plan(larger));
  expectOrder(trace, `update-node:${CP}`, `update-node:${FIRST}`, `update-node:${SECOND}`);
  for (const name of [CP, FIRST, SECOND])
    expect(world.guests.guest(name)).toMatchObject({ cpus: 4, memoryMiB: 6144 });
  expect(kubernetes.get('Pod', 'web', 'default').spec.nodeName).not.toBe(SECOND);
  await expectSettled(world, larger);
});

it("changes disks, labels and taints live, and leaves others' marks and cordons", async () => {
  const world = await startWorld();
  const before = { labels: { tier: 'web', old: 'yes' }, taints: ['old=yes:NoSchedule'] };
  await world.apply(cluster('k3s', workers(1, before)));
  const kubernetes = kubernetesOf(world, CP);
  const node = kubernetes.get('Node', FIRST);
  node.metadata.labels.theirs = 'kept';
  node.spec.taints.push({ key: 'theirs', effect: 'NoExecute' });
  const { bootId } = world.guests.guest(FIRST).system;

  const after = { disk: '48GiB', labels: { tier: 'data' }, taints: ['new:PreferNoSchedule'] };
  const spec = cluster('k3s', workers(1, after));
  const plan = await world.plan(spec);
  expect(effectsOf(plan)).toEqual([`live ${FIRST}`]);
  await world.run(plan);

  const { metadata, spec: marks } = kubernetes.get('Node', FIRST);
  expect(metadata.labels).toMatchObject({ tier: 'data', theirs: 'kept' });
  expect(metadata.labels).not.toHaveProperty('old');
  expect(marks.taints.map(({ key }) => key)).toEqual(['theirs', 'new']);
  expect(world.guests.guest(FIRST).rootSizes.fileSystem).toBe('48G');
  expect(world.guests.guest(FIRST).system.bootId).toBe(bootId);
  await expectSettled(world, spec);

  marks.unschedulable = true;
  await world.apply(cluster('k3s', workers(1, { ...after, cpu: 3 })));
  expect(kubernetes.get('Node', FIRST).spec.unschedulable).toBe(true);
});

it("resizes a container live and a stopped VM as it starts, and tidies the container's host", async () => {
  const world = await startWorld();
  const sized = (size) =>
    cluster('k3s', {
      controlPlane: { count: 1, ...size },
      ...workers(1, { type: 'lxc', ...size }),
    });
  await world.apply(sized({}));
  await inProxmox(world, CP).power('stop');
  const spec = sized({ cpu: 3, memory: '5GiB', disk: '40GiB' });
  const plan = await world.plan(spec);
  expect(plan.changes.filter(({ effect }) => effect === 'restart')).toEqual([]);
  await world.run(plan);
  expect(world.guests.guest(CP)).toMatchObject({ cpus: 3, rootSizes: { fileSystem: '40G' } });
  expect(world.guest(FIRST).config).toMatchObject({ cores: '3', memory: '5120' });
  expect(world.guest(FIRST).config.rootfs).toContain('size=40G');
  await expectSettled(world, spec);

  const { host } = world.guest(FIRST);
  const hasFiles = () => world.onHost(host, (shell) => shell.exists(hostFiles('homelab').modules));
  expect(await hasFiles()).toBe(true);
  await world.apply({ ...spec, pools: spec.pools.slice(0, 1) });
  expect(await hasFiles()).toBe(false);
});

it("applies k3s's settings where they count, and undoes a try that failed", async () => {
  const world = await startWorld();
  const configured = (config) => cluster('k3s', { ...workers(1), k3s: { config } });
  const config = (name) => world.read(name, '/etc/rancher/k3s/config.yaml');
  await world.apply(configured({}));
  const agentConfig = await config(FIRST);
  const plan = await world.plan(configured({ disable: ['traefik'] }));
  expect(effectsOf(plan)).toEqual([`restart ${CP}`]);
  await world.run(plan);
  expect(await config(CP)).toMatch(/cluster-init: true[^]*traefik/);

  const verbose = configured({ disable: ['traefik'], debug: true });
  const lift = world.guests.failCommand({
    machine: FIRST,
    command: 'systemctl start',
    times: 'always',
  });
  await expect(world.apply(verbose)).rejects.toThrow(FIRST);
  lift();
  await world.apply(configured({}));
  expect(await config(FIRST)).toBe(agentConfig);
  await expectSettled(world, configured({}));
});

it('repairs what was edited in Proxmox, and keeps what is not its business', async () => {
  const world = await startWorld();
  const spec = cluster('k3s', workers(1));
  await world.apply(spec);
  const { vmid, config } = structuredClone(world.guest(FIRST));
  const net0 = `${config.net0.replace('vmbr0', 'vmbr1')},tag=7,firewall=1`;
  await inProxmox(world, FIRST).edit({ name: 'renamed', memory: 2048, sockets: 2, net0 });
  // Until a restart, the new size would only be pending.
  for (const action of ['stop', 'start']) await inProxmox(world, 'renamed').power(action);

  const plan = await world.plan(spec);
  expect(effectsOf(plan)).toEqual([`live ${FIRST}`, `restart ${FIRST}`]);
  await world.run(plan);
  const repaired = world.proxmox.state.guests.get(vmid).config;
  expect(repaired).toMatchObject({ name: FIRST, memory: '4096', sockets: '1' });
  expect(repaired.net0.split(',').sort()).toEqual([...config.net0.split(','), 'firewall=1'].sort());
  await expectSettled(world, spec);
});

it('marks what is impossible, with the reason', async () => {
  const world = await startWorld();
  await world.apply(cluster('k3s'));
  const network = { addresses: '192.0.2.50-192.0.2.69/24', gateway: '192.0.2.1' };
  const edits = [
    [{ defaults: { disk: '20GiB' } }, 'A disk cannot shrink.'],
    [{ network: { ...network, podCidr: '10.50.0.0/16' } }, 'an address from those ranges'],
    [{ network: { ...network, vlan: 5 } }, 'without `vlan`'],
    [{ distribution: 'kubeadm' }, 'distribution: k3s'],
    [{ api: { address: '192.0.2.48' } }, 'address: 192.0.2.49'],
    [{ k3s: { config: { 'cluster-domain': 'lan' } } }, '`cluster-domain`'],
  ];
  for (const [changes, words] of edits) {
    const plan = await world.plan(cluster('k3s', changes));
    expect(messagesOf(plan)[0]).toMatch(/^Impossible: /);
    expect(messagesOf(plan)[0]).toContain(words);
    expect(plan.steps).toEqual([]);
  }
  const huge = await world.plan(cluster('k3s', { defaults: { cpu: 512 } }));
  expect(messagesOf(huge)[0]).toContain('cannot start a VM with 512');
});
