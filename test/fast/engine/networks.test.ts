// @module-tag e2e
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { apply } from '../../../src/operations/apply';
import { replace } from '../../../src/operations/replace';
import { derivedMac } from '../../../src/spec/allocate';
import { quietActivity } from '../../../src/support/activity';
import { runCli } from '../../support/cli';
import { SWEEP_TIMEOUT, sweepKills } from '../../support/sweep';
import { exampleText, expectWholeLife, messagesOf, startWorld } from '../../support/world';
import { cluster, inProxmox, workers } from './dayTwo/helpers';

const WORKER = 'homelab-general-1';
const NOTHING = { problems: [], changes: [], steps: [] };
const STORAGE = { bridge: 'vmbr1', addresses: '198.51.100.10-198.51.100.29/24' };
const DMZ = { vlan: 30, addresses: '203.0.113.10-203.0.113.19/24', gateway: '203.0.113.1' };
const NICS = { nics: ['storage'] };

const specOf = (settings, storage = {}, distribution = 'k3s') =>
  cluster(distribution, {
    networks: { storage: { ...STORAGE, ...storage }, dmz: DMZ },
    ...workers(1, settings),
  });

const linksOf = (world, name = WORKER) =>
  world.guests.guest(name).system.links.map(({ name, bridge, vlan, addresses, gateway }) => {
    const cidrs = addresses.map(({ address, prefix }) => `${address}/${prefix}`);
    return [name, bridge, vlan, ...cidrs, gateway].filter(Boolean).join(' ');
  });
const BOTH = ['eth0 vmbr0 192.0.2.51/24 192.0.2.1', 'eth1 vmbr1 198.51.100.10/24'];

async function built(spec) {
  const world = await startWorld();
  await world.apply(spec);
  return world;
}

async function replaceWorker(world, spec) {
  const plan = await world.withSession((session) =>
    replace(WORKER).plan({ session, spec, specFolder: world.folder }, quietActivity()),
  );
  await world.run(plan);
}

it.each([8, 9])('builds machines on several networks on Proxmox VE %i', async (pve) => {
  const world = await startWorld({ pve });
  await expectWholeLife(world, specOf({ network: 'dmz', ...NICS }, {}, 'kubeadm'), 2, async () => {
    expect(linksOf(world)).toEqual(['eth0 vmbr0 30 203.0.113.10/24 203.0.113.1', BOTH[1]]);
    expect(world.guests.guest(WORKER).system.links[0].nameservers).toEqual(['203.0.113.1']);
  });
});

it.each([
  ['VM', {}],
  ['container', { type: 'lxc' }],
])('adds a NIC to a running %s, which keeps it at its next start', async (_kind, type) => {
  const world = await built(specOf(type));
  const spec = specOf({ ...type, ...NICS });
  const { bootId } = world.guests.guest(WORKER).system;
  const plan = await world.plan(spec);
  expect(plan.changes).toMatchObject([
    { summary: expect.stringContaining('add the NIC net1 on storage, with 198.51.100.10/24') },
  ]);
  await world.run(plan);
  expect(linksOf(world)).toEqual(BOTH);
  expect(world.guests.guest(WORKER).system.bootId).toBe(bootId);
  expect(await world.plan(spec)).toMatchObject(NOTHING);

  await inProxmox(world, WORKER).power('stop');
  await world.apply(spec);
  expect(linksOf(world)).toEqual(BOTH);
});

it("keeps the user's settings on a NIC, puts back one that was removed, and passes it on", async () => {
  const spec = specOf(NICS);
  const world = await built(spec);
  const { net1 } = world.guest(WORKER).config;
  await inProxmox(world, WORKER).edit({ net1: `${net1},rate=10,mtu=1300` });
  expect(await world.plan(spec)).toMatchObject(NOTHING);

  await inProxmox(world, WORKER).edit({ delete: 'net1' });
  await world.apply(spec);
  expect(linksOf(world)).toEqual(BOTH);

  for (const edited of [specOf({}), specOf(NICS, { vlan: 7 })])
    expect(messagesOf(await world.plan(edited))).toEqual([
      expect.stringMatching(
        /Slipway can add NICs, but cannot change or remove them.*replace the machine/,
      ),
    ]);

  await replaceWorker(world, spec);
  expect(world.guest(WORKER).config.net1).toBe(net1);
  expect(await world.plan(spec)).toMatchObject(NOTHING);
});

it.each([
  ['another VLAN', NICS, { vlan: 7 }, 'bridge=vmbr1,tag=7'],
  ['another network', { nics: ['dmz'] }, {}, 'bridge=vmbr0,tag=30'],
])('gives %s to the machine that is replaced, and no other', async (_what, nics, storage, has) => {
  const world = await built(specOf({ count: 2, ...NICS }));
  const { net1 } = world.guest('homelab-general-2').config;
  await replaceWorker(world, specOf({ count: 2, ...nics }, storage));
  expect(world.guest(WORKER).config.net1).toContain(has);
  expect(world.guest('homelab-general-2').config.net1).toBe(net1);
});

it('reads the address of a NIC from a machine whose record is lost', async () => {
  const world = await built(specOf(NICS, { addresses: '198.51.100.15-29/24' }));
  const { nics, vmid } = world.record(WORKER);
  await inProxmox(world, WORKER).edit({ description: 'My notes' });
  const file = join(world.folder, 'homelab.slipway.yaml');
  const pools = { controlPlane: { count: 1 }, ...workers(1, NICS) };
  writeFileSync(file, exampleText('k3s-minimal', { networks: { storage: STORAGE }, ...pools }));
  const adopted = await runCli(['adopt', file, WORKER, String(vmid), '--yes'], world.env);
  expect(adopted).toMatchObject({ status: 0 });
  expect(world.record(WORKER).nics).toEqual(nics);
});

it('keeps the traffic to a new network away from the proxy, on the machines that run', async () => {
  const mirrors = { httpProxy: 'http://192.0.2.5:3128' };
  const world = await built(cluster('k3s', { mirrors }));
  await world.apply(cluster('k3s', { mirrors, networks: { dmz: DMZ } }));
  expect(
    await world.read('homelab-cp-1', '/etc/systemd/system/k3s.service.d/slipway-proxy.conf'),
  ).toContain('203.0.113.0/24');
});

describe('refuses, before any change,', () => {
  it('a bridge that is missing, and an MTU above that of the bridge', async () => {
    const world = await startWorld();
    const expectRefusals = async () => {
      const planWith = async (storage) => messagesOf(await world.plan(specOf(NICS, storage)));
      expect((await planWith({ bridge: 'vmbr7' })).join()).toContain('no bridge "vmbr7"');
      expect((await planWith({ mtu: 9000 })).join()).toContain('has an MTU of 1500');
    };
    await expectRefusals();
    await world.apply(specOf({}));
    await expectRefusals();
  });

  it("another cluster's address, a MAC that is in use, and the place of the user's NIC", async () => {
    const world = await built(specOf({}));
    const spec = specOf(NICS);
    const other = cluster('k3s', {
      name: 'other',
      api: undefined,
      network: { addresses: '192.0.2.80-192.0.2.84/24', gateway: '192.0.2.1' },
      networks: { storage: STORAGE },
      defaults: NICS,
    });
    await world.apply(other);
    expect(messagesOf(await world.plan(spec))).toEqual([
      expect.stringMatching(/198\.51\.100\.10.*other-cp-1/),
    ]);

    const free = specOf(NICS, { addresses: '198.51.100.20-198.51.100.29/24' });
    const mac = derivedMac('homelab', `${WORKER}/storage`);
    await inProxmox(world, 'other-cp-1').edit({ net2: `virtio=${mac},bridge=vmbr1` });
    await inProxmox(world, WORKER).edit({ net1: 'virtio=BC:24:11:00:00:01,bridge=vmbr1' });
    expect(messagesOf(await world.plan(free)).toSorted()).toEqual([
      expect.stringContaining(`${mac}, the MAC address for a NIC of ${WORKER}, is already set on`),
      expect.stringContaining('has a NIC in net1. Slipway did not add that NIC'),
    ]);
  });
});

it('says so when Proxmox keeps a NIC pending, and goes on after a restart', async () => {
  const vm = { hotplug: 'disk' };
  const [world, spec] = [await built(specOf({ vm })), specOf({ vm, ...NICS })];
  await expect(world.apply(spec)).rejects.toThrow('did not hot-plug it');
  await inProxmox(world, WORKER).power('stop');
  await world.apply(spec);
  expect(linksOf(world)).toEqual(BOTH);
  expect(await world.plan(spec)).toMatchObject(NOTHING);
});

it(
  'ends with the NIC in place when it is killed after any write',
  { tags: ['slow'], timeout: SWEEP_TIMEOUT },
  () =>
    sweepKills({
      prepare: async () => ({ world: await built(specOf({})), spec: specOf(NICS) }),
      operation: apply,
      async expectDone({ world, spec }) {
        expect(linksOf(world)).toEqual(BOTH);
        expect(await world.plan(spec)).toMatchObject(NOTHING);
      },
    }),
);
