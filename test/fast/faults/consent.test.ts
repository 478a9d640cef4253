// @module-tag e2e
import { describe, expect, it } from 'vitest';
import { planStop } from '../../../src/operations/power/plan';
import { writeRecord } from '../../../src/machines/record';
import { quietActivity } from '../../../src/support/activity';
import { addDisk, hasDisk, migrate, slipway } from '../../support/outside';
import { example, messagesOf, smallCluster, startWorld } from '../../support/world';
import { expectSettled, inProxmox } from '../engine/dayTwo/helpers';

const WORKER = 'homelab-general-1';
const NO_WORKERS = { workers: undefined };

async function built(changes = {}, options = {}) {
  const world = await startWorld(options);
  const spec = smallCluster(changes);
  await world.apply(spec);
  return { world, spec, vmid: world.guest(WORKER)?.vmid };
}

describe("the user's data", () => {
  it.each([
    ['replace', {}, [WORKER]],
    ['apply', NO_WORKERS, ['--allow-delete']],
    ['destroy', {}, []],
  ])(
    '%s deletes an added disk and a local volume only with the flag',
    async (command, edit, args) => {
      const { world, vmid } = await built();
      const volid = addDisk(world, WORKER);
      world.guests.addLocalVolume(WORKER, { name: 'orders', namespace: 'shop', size: '5Gi' });
      world.proxmox.changeGuest(vmid, {
        net1: 'virtio=BC:24:11:00:00:01,bridge=vmbr1',
        usb0: 'host=1-2',
      });
      const writes = world.writes().length;

      const refused = await slipway(world, edit, command, ...args, '--yes');
      expect(refused.status).toBe(1);
      expect(refused.stderr).toContain(`${WORKER}: The disk ${volid} (scsi5, 500 GiB)`);
      expect(refused.stderr).toContain(
        `${WORKER}: The local volume of the claim shop/orders (5Gi)`,
      );
      expect(refused.stderr).toContain('--delete-data');
      expect(refused.stdout).toMatch(/added in Proxmox: net1 \(.*vmbr1\) and usb0 \(host=1-2\)/);
      expect(refused.stdout).toContain(`local-lvm:vm-${vmid}-disk-0 (scsi0, 32 GiB)`);
      expect(world.writes()).toHaveLength(writes);

      const agreed = await slipway(
        world,
        edit,
        command,
        ...args,
        '--yes',
        '--delete-data',
        '--json',
      );
      expect(agreed.status).toBe(0);
      expect(agreed.json().dataLoss.map(({ kind }) => kind)).toEqual(['disk', 'volume']);
      expect(hasDisk(world, volid)).toBe(false);
    },
  );

  it('counts a detached disk and a mount point, but not the disks of the spec or a template', async () => {
    const extraDisks = [{ size: '8GiB', mount: '/data' }];
    const workers = {
      general: { count: 1, extraDisks, image: { template: 'ubuntu-24.04-cloud' } },
      small: { count: 1, type: 'lxc', extraDisks },
    };
    const { world, spec } = await built({ workers });
    // The spec no longer tells which disks those machines were given.
    expect((await world.plan(smallCluster(NO_WORKERS))).dataLoss).toEqual([]);

    const detached = addDisk(world, WORKER, { slot: 'unused1' });
    const mounted = addDisk(world, 'homelab-small-1', { slot: 'mp1', sizeGiB: 4 });
    const { dataLoss } = await world.planDestroy(spec);
    expect(dataLoss.map(({ name }) => name).sort()).toEqual([detached, mounted].sort());
  });

  it('does not take consent for data that appeared after the plan', async () => {
    const { world, spec } = await built();
    const destroy = await world.planDestroy(spec);
    const shrink = await world.plan(smallCluster(NO_WORKERS));
    world.guests.addLocalVolume(WORKER, { name: 'late' });
    await expect(world.run(shrink, { deleteData: true })).rejects.toThrow(
      'data that the plan did not list',
    );
    await expectSettled(world, spec);

    await expect(world.run(destroy)).rejects.toThrow('data that the plan did not list');
    await expectSettled(world, spec);

    const withVolume = await world.planDestroy(spec);
    const volid = addDisk(world, WORKER);
    await expect(world.run(withVolume, { deleteData: true })).rejects.toThrow(
      'data that the plan did not list',
    );
    expect(hasDisk(world, volid)).toBe(true);
    expect(world.guest(WORKER).startedAt).toBeDefined();
  });

  it('knows a disk whose detachment is pending, that the machine boots from, or in our slot', async () => {
    const image = { template: 'ubuntu-24.04-cloud' };
    const extraDisks = [{ size: '8GiB' }];
    const { world, spec, vmid } = await built({
      workers: { general: { count: 1, image, extraDisks } },
    });
    const added = ['sata1', 'scsi5', 'scsi10'].map((slot) => addDisk(world, WORKER, { slot }));
    world.guest(WORKER).pending.sata1 = null;
    world.proxmox.changeGuest(vmid, { boot: 'order=scsi5;scsi0' });
    for (const plan of [await world.plan(spec, { replace: WORKER }), await world.planDestroy(spec)])
      expect(plan.dataLoss.map(({ name }) => name).sort()).toEqual(added.sort());
  });

  it('remembers the local volumes of a cluster that it stops', async () => {
    const { world } = await built();
    world.guests.addLocalVolume(WORKER, { name: 'orders', namespace: 'shop' });
    await slipway(world, {}, 'stop', '--yes');
    const { status, stderr } = await slipway(world, {}, 'destroy', '--yes');
    expect([status, stderr]).toEqual([1, expect.stringContaining('the claim shop/orders')]);
  });

  it('asks the storage who owns a disk', async () => {
    const world = await startWorld();
    const linstor = { id: 'linstor', type: 'drbd', content: ['images'], capacityBytes: 2 ** 40 };
    world.proxmox.state.addStorage(linstor);
    world.proxmox.refreshResourceList();
    const spec = smallCluster({ defaults: { storage: 'linstor' } });
    await world.apply(spec);
    const { vmid, host, config } = world.guest(WORKER);
    const root = config.scsi0.split(',')[0];
    expect(root).toMatch(/^linstor:pm-/);
    const volume = {
      content: 'images',
      format: 'raw',
      sizeBytes: 2 ** 30,
      usedBytes: 0,
      vmid: 9999,
    };
    const { volid } = world.proxmox.state.storage('linstor').put(host, 'pm-0a1b2c3d_9999', volume);
    world.proxmox.changeGuest(vmid, { scsi2: `${volid},size=1G` });

    const plan = await world.planDestroy(spec);
    expect(plan.changes.find(({ target }) => target === WORKER).summary).toBe(
      `VM ${vmid} on ${host}, with ${root} (scsi0, 32 GiB); keeps ${volid}`,
    );
    await world.run(plan);
    expect([hasDisk(world, root), hasDisk(world, volid)]).toEqual([false, true]);
  });

  it('starts no new cluster on the database of one whose control plane is gone', async () => {
    const { world, spec } = await built({ ...NO_WORKERS, datastore: { postgres: {} } });
    await inProxmox(world, 'homelab-cp-1').delete();
    expect(messagesOf(await world.plan(spec))).toEqual([
      expect.stringMatching(/holds the data of homelab.*slipway restore/),
    ]);
  });
});

describe("a replaced machine's jobs", () => {
  const onZfs = { workers: { general: { hosts: ['pve1'], storage: 'local-zfs' } } };

  async function inJobs(grants) {
    const { world, spec, vmid } = await built(onZfs);
    const { state } = world.proxmox;
    state.backupJobs.set('nightly', { vmid: String(vmid), schedule: 'daily', storage: 'local' });
    state.replicationJobs.set(`${vmid}-0`, { type: 'local', target: 'pve2', schedule: '*/5' });
    state.haResources.set(`vm:${vmid}`, { state: 'started', max_restart: '3' });
    state.haRules.set('near', { type: 'node-affinity', nodes: 'pve1', resources: `vm:${vmid}` });
    if (grants) world.env.PROXMOX_VE_API_TOKEN = world.proxmox.tokenWith(...grants);
    return { world, spec, vmid, state };
  }

  function expectInJobs(state, vmid) {
    expect(state.backupJobs.get('nightly').vmid).toBe(String(vmid));
    expect(state.replicationJobs.get(`${vmid}-0`)).toMatchObject({
      target: 'pve2',
      schedule: '*/5',
    });
    expect(state.haResources.get(`vm:${vmid}`)).toMatchObject({
      state: 'started',
      max_restart: '3',
    });
    expect(state.haRules.get('near').resources).toBe(`vm:${vmid}`);
  }

  it('keep a backup job with no further privilege', async () => {
    const { world, spec, vmid } = await built();
    const job = { vmid: String(vmid), schedule: 'daily', storage: 'local' };
    world.proxmox.state.backupJobs.set('nightly', { ...job });
    const plan = await world.plan(spec, { replace: WORKER });
    expect(plan.changes.at(-1).summary).toContain('remains in the backup job nightly');
    await world.run(plan);
    expect(world.guest(WORKER).vmid).toBe(vmid);
    expect(world.proxmox.state.backupJobs.get('nightly')).toEqual(job);
    await expectSettled(world, spec);
  });

  it('are all kept, also when the run fails between delete and create', async () => {
    const { world, spec, vmid, state } = await inJobs([{ role: 'Administrator' }]);
    const stop = new AbortController();
    const onEvent = ({ type, step }) =>
      type === 'done' && step.id === `delete:${vmid}` && stop.abort();
    const plan = await world.plan(spec, { replace: WORKER });
    expect(plan.problems).toEqual([]);
    await expect(world.run(plan, { signal: stop.signal, onEvent })).rejects.toThrow('Cancelled');
    expect(world.guest(WORKER)).toBeUndefined();

    // A lower VMID is free now, and must not be preferred.
    state.guests.delete(Math.min(...state.guests.keys()));
    await world.run(await world.plan(spec, { replace: WORKER }));
    expect(world.guest(WORKER).vmid).toBe(vmid);
    expectInJobs(state, vmid);
    expect(world.record('homelab-cp-1').replacing).toBeUndefined();
    await expectSettled(world, spec);
  });

  it('are named in the plan where the login cannot keep them', async () => {
    const { world, spec, vmid, state } = await inJobs();
    const plan = await world.plan(spec, { replace: WORKER });
    expect(messagesOf(plan, 'warning')).toEqual([
      expect.stringContaining(`will not be in the backup job nightly`),
    ]);
    expect(plan.changes.at(-1).summary).toMatch(new RegExp(`leaves .*replication job ${vmid}-0`));
    await world.run(plan);
    expect(state.replicationJobs.size).toBe(0);
    await expectSettled(world, spec);
  });
});

describe('a spec of the same name', () => {
  const elsewhere = { addresses: '192.0.2.150-192.0.2.159/24', gateway: '192.0.2.1' };

  it('is refused if it has another distribution or other addresses', async () => {
    const { world } = await built();
    for (const changes of [
      { distribution: 'talos', network: elsewhere },
      { distribution: 'kubeadm' },
      { network: elsewhere },
      { network: { dhcp: true } },
    ]) {
      const other = smallCluster(changes);
      const stop = world.withSession((session) => planStop(session, other, quietActivity()));
      for (const plan of await Promise.all([world.planDestroy(other), world.plan(other), stop])) {
        expect(messagesOf(plan)).toEqual([
          expect.stringContaining('does not describe the existing cluster homelab'),
        ]);
        expect(plan.steps).toEqual([]);
      }
      expect((await world.status(other)).state).toBe('unknown');
    }
  });

  it('may shift its range, and a released cluster that left its range plans no change', async () => {
    const { world } = await built();
    const shifted = { ...elsewhere, addresses: '192.0.2.51-192.0.2.79/24' };
    expect(await world.plan(smallCluster({ network: shifted }))).toMatchObject({
      problems: [],
      changes: [],
    });

    for (const name of ['homelab-cp-1', WORKER]) {
      const description = writeRecord({ ...world.record(name), spec: undefined });
      world.proxmox.changeGuest(world.guest(name).vmid, { description });
    }
    const plan = await world.plan(smallCluster({ network: elsewhere }));
    expect([messagesOf(plan), plan.changes]).toEqual([[], []]);
    expect(
      messagesOf(await world.plan(smallCluster({ network: elsewhere, ...NO_WORKERS }))),
    ).toEqual([expect.stringContaining('does not describe the existing cluster homelab')]);
  });

  it('records the connection of a released cluster with its next change', async () => {
    const { world } = await built();
    for (const name of ['homelab-cp-1', WORKER]) {
      const description = writeRecord({ ...world.record(name), spec: undefined });
      world.proxmox.changeGuest(world.guest(name).vmid, { description });
    }
    await world.apply(
      smallCluster({ proxmox: { connection: 'production' }, defaults: { tags: ['a'] } }),
    );
    const plan = await world.planDestroy(smallCluster({ proxmox: { connection: 'staging' } }));
    expect(messagesOf(plan)).toEqual([expect.stringContaining('connection: production')]);
  });

  it('destroys only with the connection that it was last applied with', async () => {
    const { world } = await built({ proxmox: { connection: 'production' } });
    const staging = { proxmox: { connection: 'staging' } };
    const refused = await slipway(world, staging, 'destroy', '--yes');
    expect(refused.status).toBe(1);
    expect(refused.stderr).toContain('built from a spec with `proxmox.connection: production`');

    await world.apply(smallCluster(staging));
    const { status, stdout } = await slipway(world, staging, 'destroy', '--yes');
    expect(status).toBe(0);
    expect(stdout).toContain(`Proxmox: ${world.env.PROXMOX_VE_ENDPOINT}`);
    expect(stdout).toMatch(
      /homelab is a k3s \S+ cluster, with machines at 192.0.2.50 and 192.0.2.51/,
    );
  });
});

it('lets `hosts` follow migrations, and warns when most control planes share a host', async () => {
  const world = await startWorld({ hosts: 4 });
  const on = (...hosts) => example('k3s-minimal', { controlPlane: { hosts }, workers: undefined });
  await world.apply(on('pve1', 'pve2', 'pve3'));
  await migrate(world, 'homelab-cp-3', 'pve4');
  expect(await world.plan(on('pve1', 'pve2', 'pve4'))).toMatchObject({ problems: [], changes: [] });

  await migrate(world, 'homelab-cp-2', 'pve3');
  const moved = await world.plan(on('pve1', 'pve3', 'pve4'));
  expect(moved.changes).toEqual([]);
  await world.run(moved);

  await migrate(world, 'homelab-cp-3', 'pve1');
  const crowded = await world.plan(on('pve1', 'pve3', 'pve4'));
  expect(crowded.changes).toEqual([]);
  expect(messagesOf(crowded, 'warning')).toEqual([
    expect.stringContaining('2 of 3 control planes are on pve1'),
  ]);
});
