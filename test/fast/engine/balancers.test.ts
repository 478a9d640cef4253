// @module-tag e2e
import { expect, it } from 'vitest';
import {
  example,
  expectWholeLife,
  messagesOf,
  smallCluster,
  startWorld,
} from '../../support/world';

const HAPROXY = '/etc/haproxy/haproxy.cfg';

it.each([8, 9])('builds the HAProxy example on Proxmox VE %i', async (pve) => {
  const world = await startWorld({ pve });
  const spec = example('k3s-haproxy');
  await expectWholeLife(world, spec, 7, async () => {
    expect((await world.status(spec)).server).toBe('https://k8s.example.com:6443');
    expect(world.record('prod-cp-1').addons).toBeUndefined();
    expect(await world.read('prod-data-1', '/etc/fstab')).toContain(
      'drive-scsi10 /var/lib/longhorn ext4',
    );
    expect(await world.read('prod-lb-1', '/etc/keepalived/keepalived.conf')).toContain(
      'virtual_router_id 10\n',
    );
  });
});

it('tells the load balancers about new control planes', async () => {
  const world = await startWorld();
  const api = { address: '192.0.2.49', haproxy: { count: 2 } };
  await world.apply(example('kubeadm-minimal', { api, workers: undefined }));
  const grown = example('kubeadm-minimal', { api, workers: undefined, controlPlane: { count: 3 } });
  expect((await world.plan(grown)).changes).toContainEqual(
    expect.objectContaining({ action: 'update', target: 'plain-lb-2' }),
  );
  await world.apply(grown);
  expect((await world.read('plain-lb-2', HAPROXY)).match(/server plain-cp-/g)).toHaveLength(3);
  expect((await world.plan(grown)).changes).toEqual([]);
});

it('lists the backends that an external load balancer needs, and joins through it', async () => {
  const world = await startWorld();
  const api = { address: '192.0.2.1', external: true };
  const plan = await world.plan(smallCluster({ api, controlPlane: { count: 3 } }));
  expect(plan.notes[0]).toMatch(/192.0.2.1:6443[^]*\/ping[^]*192.0.2.50:6443[^]*192.0.2.52:6443/);
  expect(plan.changes.map(({ target }) => target)).not.toContain('addon/kube-vip');

  const backends = ['192.0.2.50', '192.0.2.51', '192.0.2.52'];
  world.guests.addBalancer({ address: '192.0.2.1', backends });
  await expectWholeLife(world, smallCluster({ api, controlPlane: { count: 3 } }), 4);
});

it('warns when every control plane is on one of several hosts', async () => {
  const world = await startWorld();
  const spec = example('k3s-minimal', { controlPlane: { hosts: ['pve2', 'pve2', 'pve2'] } });
  expect(messagesOf(await world.plan(spec), 'warning')).toEqual([
    expect.stringContaining('Every control plane is on pve2'),
  ]);
});
