import { expect, it } from 'vitest';
import { attach, clusterWithVolumes, objectsOf } from '../../../support/csi';
import { messagesOf, startWorld } from '../../../support/world';
import { cluster, inProxmox, kubernetesOf } from '../dayTwo/helpers';
import {
  backedUp,
  CP1,
  CP2,
  expectRestored,
  planRestore,
  SMALL,
  takeBackup,
  THREE,
  WORKER,
  write,
  written,
} from './helpers';

const SLOW = { tags: ['slow'], timeout: 300_000 };
const kindsOf = ({ steps }) => steps.map(({ key }) => key.kind);

it(
  'detaches the CSI volumes, forgets where they were, and gives the plugin a new login',
  SLOW,
  async () => {
    const world = await startWorld();
    const spec = clusterWithVolumes();
    await world.apply(spec);
    const slot = attach(world, 'media');
    for (const [name, attacher] of [
      ['ours', 'csi.proxmox.sinextra.dev'],
      ['other', 'nfs.csi.k8s.io'],
    ]) {
      const metadata = { name, finalizers: ['external-attacher'] };
      const attachment = { metadata, spec: { attacher, nodeName: WORKER } };
      objectsOf(world).put({
        apiVersion: 'storage.k8s.io/v1',
        kind: 'VolumeAttachment',
        ...attachment,
      });
    }
    const login = () => objectsOf(world).get('Secret', 'slipway-proxmox', 'csi-proxmox').data;
    const old = login();
    const made = { world, spec, file: await takeBackup(world, spec) };
    const { disks } = world.snapshot();

    await inProxmox(world, WORKER).edit({ protection: 1 });
    expect(messagesOf(await planRestore(made)).join()).toContain('is protected');
    await inProxmox(world, WORKER).edit({ protection: 0 });
    await world.run(await planRestore(made));
    expect(world.guest(WORKER).config[slot]).toBeUndefined();
    expect(world.snapshot().disks).toEqual(disks);
    expect(objectsOf(world).list('VolumeAttachment')).toMatchObject([
      { metadata: { name: 'other' } },
    ]);
    expect(login()).not.toEqual(old);
    expect((await world.plan(spec)).changes).toEqual([]);
  },
);

it('never takes the data that a Talos control plane kept for the backup', SLOW, async () => {
  const made = await backedUp('talos');
  const { world } = made;
  const guest = world.guests.guest(CP1);
  const { talosCluster, membership } = guest;
  const onEvent = ({ type, step }) => {
    if (type === 'done' && step.id === `reset-node:${CP1}`)
      Object.assign(guest, { talosCluster, membership });
  };
  await expect(world.run(await planRestore(made), { onEvent })).rejects.toThrow('has etcd data');

  const again = await planRestore(made);
  expect(kindsOf(again)).toContain('reset-node');
  await world.run(again);
  await expectRestored(made);
});

it(
  'refuses Talos under high availability, and beside the cluster that gave the backup',
  SLOW,
  async () => {
    const made = await backedUp('talos');
    const { world } = made;
    const { vmid } = world.guest(CP1);
    world.proxmox.state.haResources.set(`vm:${vmid}`, { state: 'started' });
    expect(messagesOf(await planRestore(made)).join()).toContain(
      'high availability would interrupt',
    );

    // Its guests still run, on a Proxmox that has no machine of that name.
    const elsewhere = await startWorld();
    elsewhere.env.SLIPWAY_GUEST_PROXY = world.env.SLIPWAY_GUEST_PROXY;
    const network = { addresses: '192.0.2.150-192.0.2.169/24', gateway: '192.0.2.1' };
    const spec = cluster('talos', { ...SMALL, network, api: { address: '192.0.2.149' } });
    const plan = await planRestore({ ...made, world: elsewhere, spec });
    expect(messagesOf(plan).join()).toContain('still responds at 192.0.2.50');
  },
);

it.each(['k3s', 'kubeadm'])(
  "restores %s on the user's own database only if that has the data",
  SLOW,
  async (distribution) => {
    const url = 'postgres://me:secret@192.0.2.9:5432/kine';
    const spec = cluster(distribution, { ...SMALL, datastore: { url: { env: 'DATABASE_URL' } } });
    const [world, elsewhere] = [await startWorld(), await startWorld()];
    for (const { env, guests } of [world, elsewhere]) guests.addDatabase((env.DATABASE_URL = url));
    await world.apply(spec);
    write(world, 'kept');
    const { cert: authority } = kubernetesOf(world, CP1).authority;
    const made = { world, spec, authority, file: await takeBackup(world, spec) };

    await world.run(await planRestore(made));
    await expectRestored(made);
    await expect(elsewhere.run(await planRestore({ ...made, world: elsewhere }))).rejects.toThrow(
      "does not hold this cluster's data",
    );
  },
);

it(
  'leaves a cluster that it has not begun to reset to apply, and saves one that still works again',
  SLOW,
  async () => {
    const made = await backedUp('k3s');
    const { world, spec } = made;
    await inProxmox(world, WORKER).delete();
    const failOnce = (command) =>
      world.guests.failCommand({ machine: CP1, command, times: 'once' });
    failOnce('k3s etcd-snapshot save');
    await expect(world.run(await planRestore(made))).rejects.toThrow(
      'No control-plane node could provide a backup',
    );
    expect(world.guest(WORKER)).toBeUndefined();
    const stop = new AbortController();
    const onEvent = ({ type, step }) =>
      type === 'done' && step.id === `create:${WORKER}` && stop.abort();
    const cancelled = world.run(await planRestore(made), { signal: stop.signal, onEvent });
    await expect(cancelled).rejects.toThrow('Cancelled');
    expect(messagesOf(await world.plan(spec)).join()).toContain(`delete ${WORKER} in Proxmox`);
    await inProxmox(world, WORKER).delete();
    await world.apply(spec);

    failOnce('systemctl disable k3s');
    await expect(world.run(await planRestore(made))).rejects.toThrow('systemctl disable k3s');
    expect(written(world)).toEqual(['kept', 'later']);
    const again = await planRestore(made);
    expect(kindsOf(again)).toContain('backup');
    await world.run(again);
    await expectRestored(made);
  },
);

it("keeps the user's files when a kubeadm control plane must join twice", SLOW, async () => {
  const made = await backedUp('kubeadm', THREE);
  const { world } = made;
  const own = '/etc/kubernetes/manifests/own.yaml';
  world.guests.guest(CP2).files.put(own, 'mine');
  world.guests.failCommand({
    machine: CP2,
    command: 'kubeadm join',
    times: 'once',
    afterRunning: true,
  });
  await expect(world.run(await planRestore(made))).rejects.toThrow('kubeadm join');
  await world.run(await planRestore(made));
  await expectRestored(made);
  expect(await world.read(CP2, own)).toBe('mine');
});
