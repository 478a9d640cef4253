import { describe, expect, it } from 'vitest';
import { rolesOf } from '../../../src/simulator/access/roles';
import { messagesOf, smallCluster, startWorld } from '../../support/world';

const network = { addresses: '192.0.2.50-192.0.2.69/24', gateway: '192.0.2.1' };

async function refusal(world, spec) {
  const plan = await world.plan(spec);
  expect(plan.steps).toEqual([]);
  expect(world.writes()).toEqual([]);
  return plan.problems.filter(({ severity }) => severity === 'error');
}

describe('what Proxmox does not have', () => {
  it.each([
    [
      { controlPlane: { hosts: ['pve9'] } },
      'controlPlane.hosts.0.host',
      /no host "pve9". Use pve1, pve2 or pve3/,
    ],
    [
      { defaults: { storage: 'fast' } },
      'defaults.storage',
      /no storage "fast".*local-lvm, local-zfs or shared/,
    ],
    [{ defaults: { storage: 'local' } }, 'defaults.storage', /cannot hold VM disks/],
    [
      { proxmox: { fileStorage: 'local-lvm' } },
      'proxmox.fileStorage',
      /cannot hold images and ISOs. Use local or shared/,
    ],
    [
      { network: { ...network, bridge: 'vmbr7' } },
      'network.bridge',
      /no bridge "vmbr7".*vmbr0 or vmbr1/,
    ],
    [{ defaults: { memory: '900GiB' } }, 'defaults.memory', /of memory free, and needs 900 GiB/],
    [{ defaults: { cpu: 100 } }, 'defaults.cpu', /cannot start a VM with 100/],
  ])('refuses %j', async (changes, path, message) => {
    const [problem] = await refusal(await startWorld(), smallCluster(changes));
    expect(problem.message).toMatch(message);
    expect(problem.path.join('.')).toBe(path);
  });

  it('says once what is wrong on every host', async () => {
    const spec = smallCluster({ defaults: { storage: 'fast' } });
    expect(await refusal(await startWorld(), spec)).toHaveLength(1);
  });

  it('warns of a thin storage that could fill up, and refuses a full one', async () => {
    const world = await startWorld({ stock: true });
    const storage = world.proxmox.state.storage('local-lvm');
    storage.capacityBytes = 40 * 1024 ** 3;
    expect(messagesOf(await world.plan(smallCluster()), 'warning')).toEqual([
      expect.stringContaining('can run out of space'),
    ]);
    storage.capacityBytes = 4 * 1024 ** 3;
    expect(await refusal(world, smallCluster())).toMatchObject([
      { message: expect.stringMatching(/Lower `disk`/) },
    ]);
  });
});

describe('what is taken', () => {
  it('refuses a VMID and addresses that other guests have, all in one plan', async () => {
    const world = await startWorld();
    world.proxmox.addGuest({ vmid: 700, name: 'dns', address: '192.0.2.50' });
    world.proxmox.addGuest({ vmid: 701, name: 'git', kind: 'lxc', address: '192.0.2.49' });
    const spec = smallCluster({
      api: { address: '192.0.2.49' },
      controlPlane: { machines: [{ vmid: 700 }] },
    });
    expect((await refusal(world, spec)).map(({ message }) => message)).toEqual([
      expect.stringContaining('The VMID 700 belongs to dns on pve1'),
      expect.stringContaining(
        '192.0.2.50, the address for homelab-cp-1, is in use by guest 700 (dns)',
      ),
      expect.stringContaining('192.0.2.49, the address for the API, is in use by guest 701 (git)'),
    ]);
  });

  it('only warns of a stopped guest with the address', async () => {
    const world = await startWorld();
    world.proxmox.addGuest({ vmid: 700, name: 'old', address: '192.0.2.50', running: false });
    const plan = await world.plan(smallCluster());
    expect(plan.problems).toMatchObject([
      { severity: 'warning', message: expect.stringMatching(/Keep that guest stopped/) },
    ]);
  });

  it('finds a machine that Proxmox knows no address for', { tags: ['e2e'] }, async () => {
    const world = await startWorld();
    await world.apply(smallCluster({ name: 'first' }));
    world.proxmox.changeGuest(world.guest('first-cp-1').vmid, { description: null });
    expect(messagesOf(await world.plan(smallCluster()))).toEqual([
      expect.stringMatching(/^192.0.2.50.* a machine that responds on SSH/),
      expect.stringMatching(/^192.0.2.51.*first-general-1/),
    ]);
  });
});

describe('privileges', () => {
  const documented = [
    ...['Allocate', 'Audit', 'PowerMgmt'].map((name) => `VM.${name}`),
    ...['CDROM', 'CPU', 'Disk', 'HWType', 'Memory', 'Network', 'Options'].map(
      (name) => `VM.Config.${name}`,
    ),
    ...['Allocate', 'AllocateSpace', 'AllocateTemplate', 'Audit'].map(
      (name) => `Datastore.${name}`,
    ),
    ...['SDN.Use', 'Sys.AccessNetwork', 'Sys.Audit'],
  ];

  it.each([8, 9])(
    'needs no more than the documented ones on %i',
    { tags: ['e2e'] },
    async (pve) => {
      const world = await startWorld({ pve, stock: true });
      world.env.PROXMOX_VE_API_TOKEN = world.proxmox.tokenWith({ privileges: documented });
      await world.apply(smallCluster());
      expect((await world.status(smallCluster())).state).toBe('ready');
      await world.destroy(smallCluster());
    },
  );

  it('names each one that is missing, before any change', { tags: ['e2e'] }, async () => {
    const world = await startWorld({ stock: true });
    for (const missing of documented.filter((name) => name !== 'Datastore.Audit')) {
      const privileges = documented.filter((name) => name !== missing);
      world.env.PROXMOX_VE_API_TOKEN = world.proxmox.tokenWith({ privileges });
      const { problems } = await world.plan(smallCluster());
      expect(problems.map(({ message }) => message).join(), missing).toContain(`${missing} on /`);
    }
    expect(world.writes()).toEqual([]);
  });

  it('explains a privilege-separated token that has no role', async () => {
    const world = await startWorld();
    world.env.PROXMOX_VE_API_TOKEN = world.proxmox.addToken('slipway@pve!empty');
    expect(await refusal(world, smallCluster())).toMatchObject([
      { message: expect.stringMatching(/privilege separation/) },
    ]);
    expect(messagesOf(await world.planDestroy(smallCluster()))).toEqual([
      expect.stringContaining('no privileges'),
    ]);
  });

  it('gives the pvesm command to a token that may not enable a content type', async () => {
    const world = await startWorld({ pve: 8, stock: true });
    world.env.PROXMOX_VE_API_TOKEN = world.proxmox.tokenWith(
      { privileges: documented.filter((name) => name !== 'Datastore.Allocate') },
      { path: '/storage/local', role: 'PVEDatastoreAdmin' },
    );
    expect(await refusal(world, smallCluster())).toMatchObject([
      { message: expect.stringContaining('pvesm set local --content backup,import,iso,vztmpl') },
    ]);
  });

  it('works with rights on one pool only, and steps around VMIDs that it cannot see', async () => {
    const world = await startWorld();
    const all = rolesOf(9).Provisioner;
    world.proxmox.state.pools.set('k8s', { storages: new Set() });
    world.proxmox.addGuest({ vmid: 700, name: 'hidden' });
    world.env.PROXMOX_VE_API_TOKEN = world.proxmox.tokenWith(
      { privileges: all.filter((name) => !name.startsWith('VM.')) },
      { path: '/pool/k8s', privileges: all },
    );
    const spec = smallCluster({ proxmox: { pool: 'k8s', firstVmid: 700 } });
    await world.apply(spec);
    expect(world.guest('homelab-cp-1')).toMatchObject({ vmid: 701, pool: 'k8s' });
    expect((await world.plan(spec)).changes).toEqual([]);
  });
});
