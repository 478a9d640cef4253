/** @module-tag slow */
import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { accountCommands } from '../../../src/addons/csi/account';
import { ClusterBusyError, ClusterLock } from '../../../src/engine/lock/lock';
import { Session } from '../../../src/machines/access/session';
import { settingsFrom } from '../../../src/machines/access/settings';
import { planCluster } from '../../../src/operations/apply';
import { deleteClusterVolume } from '../../../src/operations/volumes';
import { rolesOf } from '../../../src/simulator/access/roles';
import { quietActivity } from '../../../src/support/activity';
import { messagesOf, smallCluster, startWorld } from '../../support/world';
import { kubernetesOf } from '../engine/dayTwo/helpers';

const WORKER = 'homelab-general-1';
const USER = 'slipway-csi-homelab@pve';
const ROLE = 'SlipwayCSI-homelab';
const MEDIA = 'local-lvm:vm-9999-homelab_pv-media_disk';

function withCsi(changes = {}) {
  return smallCluster({
    controlPlane: { hosts: ['pve1'] },
    workers: { general: { hosts: ['pve1'] } },
    defaults: { storage: 'local-lvm' },
    addons: { proxmoxCsi: {} },
    ...changes,
  });
}

const withMedia = () => withCsi({ volumes: { media: { host: 'pve1', size: '4GiB' } } });
const asAdmin = (world, work) => world.withSession(({ client }) => work(client));

async function replace(world, spec, machine) {
  await world.run(
    await world.withSession((session) =>
      planCluster(session, spec, quietActivity(), world.folder, { replace: machine }),
    ),
  );
}

async function pathsOfUser(world) {
  const entries = await asAdmin(world, (client) => client.get('/access/acl'));
  return entries.flatMap(({ ugid, path }) => (ugid === USER ? path : [])).sort();
}

function pathsOf(world, machines, storages = ['local-lvm']) {
  const vms = machines.map((name) => `/vms/${world.guest(name).vmid}`);
  return [...storages.map((storage) => `/storage/${storage}`), ...vms].sort();
}

async function asPlugin(world, work) {
  const { data } = kubernetesOf(world, WORKER).get('Secret', 'slipway-proxmox', 'csi-proxmox');
  const [login] = parse(atob(data['config.yaml'])).clusters;
  const PROXMOX_VE_API_TOKEN = `${login.token_id}=${login.token_secret}`;
  const session = new Session(settingsFrom({ ...world.env, PROXMOX_VE_API_TOKEN }));
  return work(session.client).finally(() => session.close());
}

describe("the CSI plugin's token", () => {
  it("manages disks on the cluster's VMs and storages, and nowhere else", async () => {
    const world = await startWorld();
    const others = [...world.proxmox.state.guests.values()].filter(({ kind }) => kind === 'qemu');
    await world.apply(withMedia());
    const { vmid } = world.guest(WORKER);
    world.proxmox.refreshResourceList();
    await asPlugin(world, async (client) => {
      const visible = await client.get('/cluster/resources', { type: 'vm' });
      expect(visible.map(({ name }) => name).sort()).toEqual(['homelab-cp-1', WORKER]);
      const content = await client.get('/nodes/pve1/storage/local-lvm/content');
      expect(content.map(({ volid }) => volid)).toContain(MEDIA);
      await client.put(`/nodes/pve1/qemu/${vmid}/config`, { scsi2: `${MEDIA},backup=0` });

      const [other] = others;
      const disk = { vmid: 9999, filename: 'vm-9999-x', size: '1G' };
      for (const call of [
        () => client.put(`/nodes/${other.host}/qemu/${other.vmid}/config`, { delete: 'scsi0' }),
        () => client.post('/nodes/pve1/storage/local-zfs/content', disk),
        () => client.get('/nodes/pve1/storage/local/content'),
        () => client.put('/storage/local-lvm', { content: 'images' }),
      ])
        await expect(call()).rejects.toMatchObject({ status: 403 });
    });
    expect(world.guest(WORKER).config.scsi2).toContain(MEDIA);
  });

  it('follows the machines and storages as they come and go', async () => {
    const world = await startWorld();
    await world.apply(withCsi());
    await replace(world, withCsi(), WORKER);
    expect(await pathsOfUser(world)).toEqual(pathsOf(world, ['homelab-cp-1', WORKER]));

    const moved = withCsi({ workers: { fast: { hosts: ['pve1'], storage: 'local-zfs' } } });
    await world.apply(moved);
    expect(await pathsOfUser(world)).toEqual(
      pathsOf(world, ['homelab-cp-1', 'homelab-fast-1'], ['local-lvm', 'local-zfs']),
    );
    expect((await world.plan(moved)).changes).toEqual([]);
  });

  it('is left alone while it has its role on /, and narrowed once that entry is deleted', async () => {
    const world = await startWorld();
    await world.apply(withCsi());
    const narrow = await pathsOfUser(world);
    const setRole = (path, params) =>
      asAdmin(world, (client) =>
        client.put('/access/acl', { path, users: USER, roles: ROLE, ...params }),
      );
    for (const path of narrow) await setRole(path, { delete: true });
    await setRole('/');
    expect(await world.plan(withCsi())).toMatchObject({ problems: [], changes: [], steps: [] });

    await setRole('/', { delete: true });
    await world.apply(withCsi());
    expect(await pathsOfUser(world)).toEqual(narrow);
  });

  it('gets the same paths when root created it with the commands in the plan', async () => {
    const world = await startWorld();
    expect(accountCommands('homelab').join()).not.toContain('acl');
    const privs = /--privs "(.*)"/.exec(accountCommands('homelab')[0])[1].replaceAll(' ', ',');
    const { value } = await asAdmin(world, async (client) => {
      await client.post('/access/roles', { roleid: ROLE, privs });
      await client.post('/access/users', { userid: USER });
      return client.post(`/access/users/${USER}/token/csi`, { privsep: false });
    });
    world.env.CSI_TOKEN = `${USER}!csi=${value}`;
    const privileges = rolesOf(9).Provisioner.filter((name) => name !== 'Permissions.Modify');
    world.env.PROXMOX_VE_API_TOKEN = world.proxmox.tokenWith({ privileges });

    const spec = withCsi({ addons: { proxmoxCsi: { token: { env: 'CSI_TOKEN' } } } });
    await world.apply(spec);
    await replace(world, spec, WORKER);
    expect(await pathsOfUser(world)).toEqual(pathsOf(world, ['homelab-cp-1', WORKER]));
  });

  it("is refused in the plan when someone else has its user's name", async () => {
    const world = await startWorld();
    await asAdmin(world, (client) => client.post('/access/users', { userid: USER }));
    expect(messagesOf(await world.plan(withCsi()))).toEqual([
      expect.stringContaining('that Slipway did not create'),
    ]);
  });
});

describe("a node's region and zone", () => {
  const TOPOLOGY = {
    'topology.kubernetes.io/region': 'homelab',
    'topology.kubernetes.io/zone': 'pve1',
  };
  const nodeOf = (world) => kubernetesOf(world, WORKER).get('Node', WORKER);

  it('are set on the machine that replaces it', async () => {
    const world = await startWorld();
    await world.apply(withCsi());
    await replace(world, withCsi(), WORKER);
    expect(nodeOf(world).metadata.labels).toMatchObject(TOPOLOGY);
    expect((await world.plan(withCsi())).changes).toEqual([]);
  });

  it('are set again when its Node has lost them', async () => {
    const world = await startWorld();
    await world.apply(withCsi());
    delete nodeOf(world).metadata.labels['topology.kubernetes.io/zone'];
    await world.apply(withCsi());
    expect(nodeOf(world).metadata.labels).toMatchObject(TOPOLOGY);
  });

  it('are set when it registers again', async () => {
    const world = await startWorld();
    await world.apply(withCsi());
    world.guests.deleteNode(WORKER);
    await world.apply(withCsi());
    expect(nodeOf(world).metadata.labels).toMatchObject(TOPOLOGY);
  });
});

it("deletes a volume only under the cluster's lock", async () => {
  const world = await startWorld();
  await world.apply(withMedia());
  await world.apply(withCsi());
  const hasDisk = () => world.volumes('images').some(({ volid }) => volid === MEDIA);
  const remove = () =>
    world.withSession((session) =>
      deleteClusterVolume(
        session,
        { spec: withCsi(), name: 'media' },
        async () => {},
        quietActivity(),
      ),
    );
  await asAdmin(world, async (client) => {
    const lock = new ClusterLock(client, 'homelab', undefined);
    await lock.acquire(quietActivity());
    await expect(remove().finally(() => lock.release())).rejects.toThrow(ClusterBusyError);
  });
  expect(hasDisk()).toBe(true);
  await remove();
  expect(hasDisk()).toBe(false);
  expect(world.locks()).toEqual([]);
});

it('deletes no volume for a spec that describes another cluster of that name', async () => {
  const world = await startWorld();
  await world.apply(withMedia());
  const volume = { spec: withCsi({ distribution: 'kubeadm' }), name: 'media' };
  await expect(
    world.withSession((session) =>
      deleteClusterVolume(session, volume, async () => {}, quietActivity()),
    ),
  ).rejects.toThrow('does not describe the existing cluster homelab');
  expect(world.volumes('images').map(({ volid }) => volid)).toContain(MEDIA);
});
