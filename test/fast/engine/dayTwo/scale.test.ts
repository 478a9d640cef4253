// @module-tag e2e
import { expect, it } from 'vitest';
import { messagesOf, startWorld } from '../../../support/world';
import {
  addBudget,
  addPod,
  API,
  applyUntil,
  cluster,
  expectOrder,
  expectSettled,
  inProxmox,
  kubernetesOf,
  runTraced,
  workers,
} from './helpers';

const CP = 'homelab-cp-1';

it('removes the machine of the entry that left the middle of `hosts`, and no other', async () => {
  const world = await startWorld();
  const on = (...hosts) => cluster('k3s', { workers: { general: { hosts } } });
  await world.apply(on('pve1', 'pve2', 'pve3'));
  const others = () => ['general-1', 'general-3'].map((name) => world.guest(`homelab-${name}`));
  const before = structuredClone(others());
  const kubernetes = kubernetesOf(world, CP);
  addPod(kubernetes, 'web', 'homelab-general-2');
  addPod(kubernetes, 'agent', 'homelab-general-2', 'DaemonSet');
  addPod(kubernetes, 'operator', 'homelab-general-2').spec.tolerations = [{ operator: 'Exists' }];
  const guard = addPod(kubernetes, 'guard', 'homelab-general-2', '');
  kubernetes.delete(guard);
  kubernetes.put({ ...guard, metadata: { ...guard.metadata, namespace: 'openshift-etcd' } });

  const plan = await world.plan(on('pve1', 'pve3'));
  expect(plan.changes).toMatchObject([{ action: 'delete', target: 'homelab-general-2' }]);
  await world.run(plan);

  expect(world.guest('homelab-general-2')).toBeUndefined();
  expect(others()).toEqual(before);
  expect(kubernetes.get('Pod', 'web', 'default').spec.nodeName).not.toBe('homelab-general-2');
  expect(kubernetes.get('Pod', 'agent', 'default').spec.nodeName).toBe('homelab-general-2');
  await expectSettled(world, on('pve1', 'pve3'));
});

it('names the pod that a budget holds, and keeps a machine that is put back', async () => {
  const world = await startWorld();
  const [whole, smaller] = [cluster('k3s', workers(1)), cluster('k3s')];
  await world.apply(whole);
  const kubernetes = kubernetesOf(world, CP);
  addPod(kubernetes, 'db', 'homelab-general-1');
  const budget = addBudget(kubernetes, 'db');

  const status = await applyUntil(world, smaller, 'default/db');
  expect(status).toContain('The disruption budget keep-db needs 1 healthy pods');
  expect(kubernetes.get('Node', 'homelab-general-1').spec.unschedulable).toBe(true);
  await world.apply(whole);
  await expectSettled(world, whole);

  addPod(kubernetes, 'notebook', 'homelab-general-1', '');
  await expect(world.apply(smaller)).rejects.toThrow(
    'no controller would recreate default/notebook',
  );
  kubernetes.delete(kubernetes.get('Pod', 'notebook', 'default'));
  await world.apply(smaller, {
    onEvent: (event) => event.text?.includes('keep-db') && kubernetes.delete(budget),
  });
  await expectSettled(world, smaller);
});

it.each(['k3s', 'kubeadm'])('%s grows from one control plane to three, and back', async (name) => {
  const world = await startWorld();
  const sized = (count) =>
    cluster(name, {
      api: { ...API, haproxy: { count: 1 } },
      controlPlane: { count },
      ...workers(1),
    });
  await world.apply(cluster(name, { api: undefined, ...workers(1) }));
  const kubernetes = kubernetesOf(world, CP);

  await world.apply(sized(3));
  await expectSettled(world, sized(3));
  expect(kubernetes.etcdMembers.size).toBe(3);
  expect(await world.read('homelab-general-1', '/etc/hosts')).toContain(`${API.address} api.`);
  for (const number of [1, 2, 3])
    expect(world.guests.guest(`homelab-cp-${number}`).membership.serving.names).toContain(
      API.address,
    );

  const [second, third] = [2, 3].map((number) => world.guest(`homelab-cp-${number}`).vmid);
  const trace = await runTraced(world, await world.plan(sized(1)));
  expectOrder(
    trace,
    `remove-node:${second}`,
    `remove-node:${third}`,
    'remove-backends:homelab-lb-1',
    `delete:${third}`,
  );
  expect([...kubernetes.etcdMembers.keys()]).toEqual([CP]);
  expect(await world.read('homelab-lb-1', '/etc/haproxy/haproxy.cfg')).not.toMatch(/cp-[23]/);
  await expectSettled(world, sized(1));
});

it('keeps the add-ons that were installed through a control plane that leaves', async () => {
  const world = await startWorld();
  const on = (...hosts) => cluster('kubeadm', { controlPlane: { hosts } });
  await world.apply(on('pve1', 'pve2'));
  await world.apply(on('pve2', 'pve3'));
  expect([...kubernetesOf(world, 'homelab-cp-2').etcdMembers.keys()]).toEqual([
    'homelab-cp-2',
    'homelab-cp-3',
  ]);
  await expectSettled(world, on('pve2', 'pve3'));
});

it('lets a broken control plane leave before another joins or restarts', async () => {
  const world = await startWorld();
  const on = (hosts, cpu) => cluster('kubeadm', { controlPlane: { hosts, cpu } });
  await world.apply(on(['pve1', 'pve2', 'pve3'], 2));
  await world.onGuest('homelab-cp-3', (shell) => shell.run(['systemctl', 'stop', 'kubelet']));
  const { vmid } = world.guest('homelab-cp-3');
  const spec = on(['pve1', 'pve2', 'pve1'], 3);
  const trace = await runTraced(world, await world.plan(spec));
  expectOrder(trace, `remove-if-unhealthy:${vmid}`, 'join:homelab-cp-4', `update-node:${CP}`);
  await expectSettled(world, spec);
});

it('refuses to lose the quorum, or the last control plane', async () => {
  const world = await startWorld();
  const on = (...hosts) => cluster('k3s', { controlPlane: { hosts } });
  await world.apply(on('pve1', 'pve2', 'pve3'));
  const elsewhere = cluster('k3s', { controlPlane: { machines: [{ name: 'another' }] } });
  expect(messagesOf(await world.plan(elsewhere))[0]).toContain(
    "no remaining control-plane node would have the cluster's data",
  );

  await world.onGuest('homelab-cp-2', (shell) => shell.run(['systemctl', 'stop', 'k3s']));
  const before = world.snapshot();
  await expect(world.apply(on('pve1', 'pve2'))).rejects.toThrow('would lose its quorum');
  expect(world.snapshot()).toEqual(before);
  expect(kubernetesOf(world, CP).etcdMembers.size).toBe(3);

  for (const name of ['homelab-cp-2', 'homelab-cp-3']) await inProxmox(world, name).power('stop');
  expect(messagesOf(await world.plan(on('pve1')))[0]).toContain('etcd has no quorum');
});
