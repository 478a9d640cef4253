// @module-tag e2e
import { expect, it } from 'vitest';
import { createSnapshot, rollBackSnapshot } from '../../../../src/proxmox/snapshots';
import { smallCluster, startWorld } from '../../../support/world';

const [CP1, CP2, CP3, WORKER] = ['cp-1', 'cp-2', 'cp-3', 'general-1'].map(
  (name) => `homelab-${name}`,
);
const clusterOf = (world) => world.guests.guest(CP1).membership.cluster;
const nodesOf = (world) =>
  clusterOf(world)
    .list('Node')
    .map(({ metadata }) => metadata.name);

it('lists local volumes, and creates one only with a node affinity', async () => {
  const world = await startWorld();
  const spec = smallCluster();
  await world.apply(spec);
  world.guests.addLocalVolume(WORKER, { name: 'data' });
  const volume = (name, source) => ({
    apiVersion: 'v1',
    kind: 'PersistentVolume',
    metadata: { name },
    spec: { accessModes: ['ReadWriteOnce'], capacity: { storage: '1Gi' }, ...source },
  });
  const path = '/api/v1/persistentvolumes';

  await world.withApi(spec, async (api) => {
    await api.post(path, volume('spare', { hostPath: { path: '/srv' } }));
    await expect(api.post(path, volume('spare'))).rejects.toThrow('already exists');
    await expect(api.post(path, volume('loose', { local: { path: '/srv' } }))).rejects.toThrow(
      'requires node affinity',
    );
    expect(await api.get(path)).toMatchObject({
      items: [
        { spec: { claimRef: { namespace: 'default', name: 'data' } }, status: { phase: 'Bound' } },
        { status: { phase: 'Available' } },
      ],
    });
    expect(await api.get('/api/v1/persistentvolumeclaims')).toMatchObject({
      items: [{ status: { phase: 'Bound' } }],
    });
  });
});

it.each([
  ['k3s', 'k3s-agent'],
  ['kubeadm', 'kubelet'],
])('keeps a deleted Node of %s away until %s restarts', async (distribution, unit) => {
  const world = await startWorld();
  await world.apply(smallCluster({ distribution }));
  world.guests.deleteNode(WORKER);
  expect(nodesOf(world)).toEqual([CP1]);
  await world.onGuest(WORKER, (shell) => shell.run(['systemctl', 'restart', unit]));
  expect(nodesOf(world)).toEqual([CP1, WORKER]);
});

it(
  'lets a k3s server whose Node was deleted rejoin, unless it started the cluster',
  { tags: ['e2e'] },
  async () => {
    const world = await startWorld();
    const servers = { api: { address: '192.0.2.49' }, controlPlane: { count: 3 } };
    await world.apply(smallCluster({ ...servers, workers: undefined }));
    const members = () => [...clusterOf(world).etcdMembers.keys()].sort();
    const cluster = clusterOf(world);

    world.guests.deleteNode(CP3);
    expect(members()).toEqual([CP1, CP2]);
    await expect.poll(() => nodesOf(world), { timeout: 20_000 }).toEqual([CP1, CP2, CP3]);
    expect(members()).toEqual([CP1, CP2, CP3]);

    world.guests.deleteNode(CP1);
    const { journal } = world.guests.guest(CP1).system.systemd.unit('k3s.service');
    await expect.poll(() => journal.join('\n'), { timeout: 20_000 }).toContain('--server is empty');
    expect(cluster.get('Node', CP1)).toBeUndefined();
  },
);

it("brings back the kubelet's version with a snapshot", { tags: ['e2e'] }, async () => {
  const world = await startWorld();
  await world.apply(smallCluster({ version: '1.33' }));
  const { vmid, host } = world.guest(WORKER);
  const ref = { vmid, host, type: 'qemu' } as const;
  await world.withSession(({ client }) => createSnapshot(client, ref, { name: 'before' }));
  await world.apply(smallCluster({ version: '1.34' }));
  const version = () => clusterOf(world).kubelet(WORKER).nodeInfo.kubeletVersion;
  expect(version()).toBe('v1.34.3+k3s1');

  await world.withSession(({ client }) =>
    rollBackSnapshot(client, ref, { name: 'before', start: true }),
  );
  await expect.poll(version, { timeout: 20_000 }).toBe('v1.33.7+k3s1');
});
