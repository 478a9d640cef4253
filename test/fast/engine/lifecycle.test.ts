import { describe, expect, it } from 'vitest';
import {
  example,
  expectWholeLife,
  messagesOf,
  smallCluster,
  startWorld,
} from '../../support/world';

describe.each([8, 9])('on Proxmox VE %i', (pve) => {
  it.each([
    ['k3s-minimal', 5],
    ['kubeadm-minimal', 2],
  ])('applies, plans empty and destroys %s with a token', async (name, machineCount) => {
    const world = await startWorld({ pve });
    await expectWholeLife(world, example(name), machineCount);
    const callers = new Set(world.proxmox.requests.map((request) => request.caller));
    expect([...callers]).toEqual(['slipway@pve!demo']);
  });
});

it('checks those requests against the published schema', async ({ skip }) => {
  skip(!process.env.SLIPWAY_PVE_SCHEMAS, 'SLIPWAY_PVE_SCHEMAS is not set');
  expect((await startWorld()).proxmox.checksSchema).toBe(true);
});

it(
  'builds on one stock 8.4 host, and lists enabling `import` in the plan',
  { tags: ['e2e'] },
  async () => {
    const world = await startWorld({ pve: 8, stock: true });
    const spec = example('k3s-minimal');
    expect((await world.plan(spec)).changes).toContainEqual({
      action: 'update',
      target: 'storage/local',
      summary: 'Allow import content on the storage local',
    });
    await expectWholeLife(world, spec, 5);
    expect(world.proxmox.state.storage('local').content.toSorted()).toEqual([
      'backup',
      'import',
      'iso',
      'vztmpl',
    ]);
  },
);

it(
  'joins kubeadm control planes one at a time, through the floating address',
  { tags: ['e2e'] },
  async () => {
    const world = await startWorld();
    const spec = example('kubeadm-minimal', {
      api: { address: '192.0.2.69' },
      controlPlane: { count: 3 },
    });
    await expectWholeLife(world, spec, 4);
    const joins = world.events
      .filter(
        ({ type, step }) =>
          step.id.startsWith('join:plain-cp') && ['started', 'done'].includes(type),
      )
      .map(({ type, step }) => `${type} ${step.machine.slice(-1)}`);
    expect(joins).toEqual(['started 1', 'done 1', 'started 2', 'done 2', 'started 3', 'done 3']);
  },
);

it(
  'does not wait for Ready with `cni: none`, and says why nodes are not',
  { tags: ['e2e'] },
  async () => {
    const world = await startWorld();
    const network = { addresses: '192.0.2.70-192.0.2.79/24', gateway: '192.0.2.1', cni: 'none' };
    const spec = example('kubeadm-minimal', { network });
    await world.apply(spec);
    const status = await world.status(spec);
    expect(status.machines.map((machine) => machine.node)).toEqual(['NotReady', 'NotReady']);
    expect(status.notes.join()).toContain('NotReady until you install a CNI');
  },
);

it('changes nothing while it plans', async () => {
  const world = await startWorld({ pve: 8, stock: true });
  expect((await world.plan(example('k3s-minimal'))).changes).not.toEqual([]);
  expect(world.writes()).toEqual([]);
});

it('spreads a pool over distinct hosts', async () => {
  const world = await startWorld();
  const { machines } = await world.plan(example('k3s-minimal'));
  const hostsOf = (pool) =>
    machines.filter((machine) => machine.pool === pool).map(({ host }) => host);
  expect(hostsOf('cp').sort()).toEqual(['pve1', 'pve2', 'pve3']);
  expect(new Set(hostsOf('general')).size).toBe(2);
});

it.each([
  ['local', 3],
  ['shared', 1],
])(
  'downloads the image to %s %i time(s), and not for the next cluster',
  { tags: ['e2e'] },
  async (fileStorage, count) => {
    const world = await startWorld();
    const spec = example('k3s-minimal', { proxmox: { fileStorage }, workers: undefined });
    const downloads = () => world.writes().filter(({ path }) => path.endsWith('/download-url'));
    await world.apply(spec);
    expect(downloads()).toHaveLength(count);
    expect(downloads()[0].params['checksum-algorithm']).toBe('sha512');
    await world.destroy(spec);
    await world.apply(spec);
    expect(downloads()).toHaveLength(count);
  },
);

it('gives a VM the hardware that the spec and the image need', async () => {
  const world = await startWorld();
  const network = {
    addresses: '192.0.2.50-192.0.2.69/24',
    gateway: '192.0.2.1',
    vlan: 108,
    mtu: 1400,
  };
  const defaults = { cpu: 3, memory: '6GiB', disk: '40G', tags: ['Prod'], startOnBoot: false };
  await world.apply(smallCluster({ network, defaults, proxmox: { firstVmid: 700 } }));
  const { config, vmid, pending } = world.guest('homelab-cp-1');
  expect(vmid).toBe(700);
  expect(pending).toEqual({});
  expect(config).toMatchObject({
    cores: '3',
    memory: '6144',
    cpu: 'x86-64-v2-AES',
    serial0: 'socket',
    onboot: '0',
    scsi0: expect.stringContaining('size=40G'),
    scsi1: 'none,media=cdrom',
    net0: expect.stringMatching(/(?=.*tag=108)(?=.*mtu=1400)/),
  });
  expect(config.tags.split(';').sort()).toEqual(['prod', 'slipway', 'slipway-homelab']);
});

it('resolves a minor version once, and keeps that release', { tags: ['e2e'] }, async () => {
  const world = await startWorld();
  await world.apply(smallCluster({ version: 'v1.34' }));
  const { version } = world.record('homelab-cp-1').cluster;
  expect(version).toMatch(/^v1\.34\.\d+\+k3s1$/);

  const withoutVersion = smallCluster({ workers: { general: { count: 2 } } });
  await world.apply(withoutVersion);
  expect(world.record('homelab-general-2').cluster.version).toBe(version);
  expect(messagesOf(await world.plan(smallCluster({ version: 'v1.36' })))[0]).toContain(version);
});

it(
  'plans a cluster that is as specified with three requests for each machine',
  { tags: ['e2e'] },
  async () => {
    const world = await startWorld({ guests: 200 });
    const spec = example('k3s-minimal');
    await world.apply(spec);
    world.proxmox.requests.length = 0;
    await world.plan(spec);
    // Its config, its config without pending changes, and its status.
    const guestReads = world.proxmox.requests.filter(({ path }) => /\/(qemu|lxc)\/\d+/.test(path));
    expect(guestReads).toHaveLength(3 * 5);
  },
);
