// @module-tag e2e
import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { deleteClusterVolume } from '../../../src/operations/volumes';
import { migrateGuest } from '../../../src/proxmox/migrate';
import { rolesOf } from '../../../src/simulator/access/roles';
import { quietActivity } from '../../../src/support/activity';
import { installedReleases } from '../../support/addons';
import { messagesOf, smallCluster, startWorld } from '../../support/world';

const media = { host: 'pve1', size: '4GiB' };
const MEDIA = 'local-lvm:vm-9999-homelab_pv-media_disk';

function withVolumes(volumes, changes = {}) {
  const pools = { controlPlane: { hosts: ['pve1'] }, workers: { general: { hosts: ['pve1'] } } };
  return smallCluster({
    ...pools,
    defaults: { storage: 'local-lvm' },
    addons: { proxmoxCsi: {} },
    volumes,
    ...changes,
  });
}

const ask = (world, path) => world.withApi(withVolumes(), (api) => api.get(path));
const disksOf = (world) =>
  world
    .volumes('images')
    .map(({ volid }) => volid)
    .filter((volid) => volid.includes('_pv-'));

it('creates a volume under 1 GiB, which grows only in the steps of the plugin', async () => {
  const world = await startWorld();
  const sized = (size) => withVolumes({ media: { ...media, size } });
  await world.apply(sized('100MiB'));
  expect(world.volumes('images').find(({ volid }) => volid === MEDIA).sizeBytes).toBe(
    100 * 2 ** 20,
  );
  expect((await ask(world, '/api/v1/persistentvolumes/media')).spec.capacity.storage).toBe('100Mi');
  expect(await world.plan(sized('100MiB'))).toMatchObject({ changes: [], problems: [] });
  expect(messagesOf(await world.plan(sized('200MiB')))).toEqual([
    expect.stringContaining('Set the `size` of media to 512 MiB'),
  ]);
  expect((await world.plan(sized('0.5GiB'))).changes).toMatchObject([
    { summary: expect.stringContaining('From 100 MiB to 512 MiB') },
  ]);
});

it('creates a disk and a PersistentVolume on every type of storage', async () => {
  const world = await startWorld();
  for (const type of ['lvm', 'rbd', 'dir']) {
    world.proxmox.state.addStorage({
      id: `My_${type}`,
      type,
      content: ['images'],
      capacityBytes: 100 * 1024 ** 3,
    });
  }
  const handles = {
    My_lvm: 'pve1/My_lvm/vm-9999-homelab_pv-v0_disk',
    'local-lvm': 'pve1/local-lvm/vm-9999-homelab_pv-v1_disk',
    'local-zfs': 'pve1/local-zfs/vm-9999-homelab_pv-v2_disk',
    My_dir: 'pve1/My_dir/9999/vm-9999-homelab_pv-v3_disk.raw',
    shared: '/shared/9999/vm-9999-homelab_pv-v4_disk.raw',
    My_rbd: '/My_rbd/vm-9999-homelab_pv-v5_disk',
  };
  const volumes = Object.keys(handles).map((storage, index) => [
    `v${index}`,
    { ...media, storage },
  ]);
  const spec = withVolumes(Object.fromEntries(volumes));
  await world.apply(spec);

  const { items } = await ask(world, '/api/v1/persistentvolumes');
  expect(items.map((volume) => volume.spec.csi.volumeHandle).sort()).toEqual(
    Object.values(handles)
      .map((handle) => `homelab/${handle}`)
      .sort(),
  );
  expect(disksOf(world)).toHaveLength(6);
  const classes = await ask(world, '/apis/storage.k8s.io/v1/storageclasses');
  expect(classes.items.map(({ metadata }) => metadata.name)).toContain('proxmox-my-lvm');
  expect((await world.plan(spec)).changes).toEqual([]);
});

it('adds and grows volumes without a change to any machine', async () => {
  const world = await startWorld();
  await world.apply(withVolumes({ media }));
  const changed = withVolumes({ media: { ...media, size: '8GiB' }, more: media });
  const plan = await world.plan(changed);
  expect(plan.changes.map(({ target }) => target)).toEqual([
    'volume/more',
    'volume/media',
    'addon/csi-volumes',
  ]);
  await world.run(plan);
  expect(disksOf(world)).toHaveLength(2);
  expect(world.events.filter(({ type }) => type === 'warning').map(({ text }) => text)).toEqual([
    expect.stringContaining('No PersistentVolumeClaim is bound to media'),
  ]);

  const claim = {
    apiVersion: 'v1',
    kind: 'PersistentVolumeClaim',
    metadata: { name: 'films', namespace: 'default' },
    spec: {
      accessModes: ['ReadWriteOnce'],
      volumeName: 'media',
      resources: { requests: { storage: '4Gi' } },
    },
  };
  world.guests.guest('homelab-cp-1').membership.cluster.put(claim);
  await world.apply(changed);
  const grown = await ask(world, '/api/v1/namespaces/default/persistentvolumeclaims/films');
  expect(grown.spec.resources.requests.storage).toBe('8Gi');
});

it('keeps an attached volume through destroy, and gives it back to a rebuilt cluster', async () => {
  const world = await startWorld();
  const spec = withVolumes({ media });
  await world.apply(spec);
  world.proxmox.changeGuest(world.guest('homelab-general-1').vmid, { scsi2: `${MEDIA},size=4G` });
  expect((await world.plan(spec)).changes).toEqual([]);
  await world.destroy(spec);
  expect(disksOf(world)).toEqual([MEDIA]);

  expect(messagesOf(await world.plan(withVolumes({ media: { ...media, host: 'pve2' } })))).toEqual([
    expect.stringContaining('does not move disks'),
  ]);
  await world.apply(spec);
  expect(disksOf(world)).toEqual([MEDIA]);
  expect((await ask(world, '/api/v1/persistentvolumes/media')).spec.csi.volumeHandle).toContain(
    'homelab_pv-media_disk',
  );
});

it('lets two clusters use one volume name', async () => {
  const world = await startWorld();
  await world.apply(withVolumes({ media }));
  const network = { addresses: '192.0.2.150-192.0.2.159/24', gateway: '192.0.2.1' };
  const { changes } = await world.plan(withVolumes({ media }, { name: 'home', network }));
  expect(changes).toContainEqual(
    expect.objectContaining({
      action: 'create',
      summary: expect.stringContaining('vm-9999-home_pv-media_disk'),
    }),
  );
});

it('deletes a volume only when asked, unused and confirmed', async () => {
  const world = await startWorld();
  await world.apply(withVolumes({ media }));
  const remove = (spec, confirm = async () => {}) =>
    world.withSession((session) =>
      deleteClusterVolume(session, { spec, name: 'media' }, confirm, quietActivity()),
    );
  await expect(remove(withVolumes({ media }))).rejects.toThrow('The spec still has');

  const without = withVolumes(undefined);
  await world.apply(without);
  const { vmid } = world.guest('homelab-general-1');
  world.proxmox.changeGuest(vmid, { scsi2: `${MEDIA},size=4G` });
  await expect(remove(without)).rejects.toThrow(`attached to guest ${vmid}`);
  world.proxmox.changeGuest(vmid, { scsi2: null });
  await expect(remove(without, () => Promise.reject(new Error('no')))).rejects.toThrow('no');
  expect(disksOf(world)).toEqual([MEDIA]);

  await remove(without);
  expect(disksOf(world)).toEqual([]);
  expect((await ask(world, '/api/v1/persistentvolumes')).items).toEqual([]);
});

it("labels a node again with its VM's new host", async () => {
  const world = await startWorld();
  const spec = withVolumes(undefined);
  await world.apply(spec);
  const ref = { vmid: world.guest('homelab-general-1').vmid, host: 'pve1', type: 'qemu' };
  await world.withSession(({ client }) =>
    migrateGuest(client, ref, { target: 'pve2', online: true }),
  );
  expect((await world.plan(spec)).changes.map(({ target }) => target)).toEqual([
    'addon/csi-topology',
  ]);
  await world.apply(spec);
  expect(
    (await ask(world, '/api/v1/nodes/homelab-general-1')).metadata.labels[
      'topology.kubernetes.io/zone'
    ],
  ).toBe('pve2');
});

describe("the plugin's token", () => {
  it('is its own, may only manage disks, checks the certificate, and goes with the cluster', async () => {
    const world = await startWorld();
    const spec = withVolumes(undefined);
    await world.apply(spec);
    const { data } = await ask(world, '/api/v1/namespaces/csi-proxmox/secrets/slipway-proxmox');
    const { clusters, features } = parse(atob(data['config.yaml']));
    const [login] = clusters;
    expect(features).toEqual({ controllerVmID: 9999 });
    expect(login).toMatchObject({
      insecure: false,
      token_id: 'slipway-csi-homelab@pve!csi',
      region: 'homelab',
    });
    // The certificate does not cover the address at which pods reach the host.
    expect(login.url).toBe('https://pve1.simulated.internal:8006/api2/json');
    expect(installedReleases(world.env.SLIPWAY_TOOLS)[0].values.hostAliases).toEqual([
      { ip: '192.0.2.221', hostnames: ['pve1.simulated.internal'] },
    ]);
    expect(atob(data['ca.pem'])).toContain(world.proxmox.caCertificate.trim());
    expect(JSON.stringify(world.events)).not.toContain(login.token_secret);

    const ours = world.env.PROXMOX_VE_API_TOKEN;
    const asPlugin = async (work) => {
      world.env.PROXMOX_VE_API_TOKEN = `${login.token_id}=${login.token_secret}`;
      return world.withSession(work).finally(() => (world.env.PROXMOX_VE_API_TOKEN = ours));
    };
    const readPrivileges = () => asPlugin(({ client }) => client.get('/access/permissions'));
    expect(Object.keys((await readPrivileges())['/storage/local-lvm'])).toHaveLength(5);
    await world.destroy(spec);
    await expect(readPrivileges()).rejects.toMatchObject({ status: 401 });
  });

  it('comes with the commands to create it, where Slipway may not', async () => {
    const world = await startWorld();
    const privileges = rolesOf(9).Provisioner.filter((name) => name !== 'Permissions.Modify');
    world.env.PROXMOX_VE_API_TOKEN = world.proxmox.tokenWith({ privileges });
    expect(messagesOf(await world.plan(withVolumes()))).toEqual([
      expect.stringContaining('pveum user token add slipway-csi-homelab@pve csi'),
    ]);
  });

  it("is never the user's own", async () => {
    const world = await startWorld();
    const addons = { proxmoxCsi: { token: { env: 'PROXMOX_VE_API_TOKEN' } } };
    await expect(world.apply(withVolumes(undefined, { addons }))).rejects.toThrow(
      'must not be stored in the cluster',
    );
    expect(world.writes()).toEqual([]);
  });
});

it.each([
  [{ media: { size: 4 } }, {}, 'needs a `host`'],
  [{ media: { ...media, storage: 'local' } }, {}, 'cannot hold the volume'],
  [{ media }, { proxmox: { volumeVmid: 101 } }, 'A guest has the VMID 101'],
])('refuses %j with %j', async (volumes, changes, words) => {
  expect(messagesOf(await (await startWorld()).plan(withVolumes(volumes, changes)))).toEqual([
    expect.stringContaining(words),
  ]);
});
