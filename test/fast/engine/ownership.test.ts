// @module-tag e2e
import { expect, it } from 'vitest';
import { changePower } from '../../../src/proxmox/guests';
import { messagesOf, smallCluster, startWorld } from '../../support/world';

async function builtWorld() {
  const world = await startWorld();
  const spec = smallCluster();
  await world.apply(spec);
  return { world, spec, worker: world.guest('homelab-general-1') };
}

it("leaves a user's clone, and a guest with our name and tags, alone", async () => {
  const { world, spec, worker } = await builtWorld();
  const { description, tags } = worker.config;
  world.proxmox.addGuest({ vmid: 600, name: 'homelab-general-1', config: { description, tags } });
  world.proxmox.addGuest({ vmid: 601, name: 'homelab-cp-2', config: { tags } });

  expect((await world.plan(spec)).changes).toEqual([]);
  await world.destroy(spec);
  expect(world.proxmox.state.guests.has(worker.vmid)).toBe(false);
  expect(world.writes().filter(({ path }) => /\/60[01]\b/.test(path))).toEqual([]);
});

it('keeps clusters apart whose names begin alike', { tags: ['e2e'] }, async () => {
  const { world, spec } = await builtWorld();
  const network = { addresses: '192.0.2.150-192.0.2.159/24', gateway: '192.0.2.1' };
  const other = smallCluster({ name: 'homelab-cp', network });
  await world.apply(other);
  await world.destroy(spec);
  expect((await world.status(other)).state).toBe('ready');
});

it('finds a machine that was renamed and untagged, and does not build it again', async () => {
  const { world, spec, worker } = await builtWorld();
  world.proxmox.changeGuest(worker.vmid, { name: 'mine', tags: 'keep' });
  world.proxmox.addGuest({ vmid: 600, name: 'refreshes-the-list' });
  expect((await world.plan(spec)).changes).toMatchObject([
    { action: 'update', summary: expect.stringMatching(/set its tags/) },
    { action: 'update', summary: expect.stringMatching(/name in Proxmox back/) },
  ]);
  await world.apply(spec);
  expect(worker.config.tags.split(';').sort()).toEqual(['keep', 'slipway', 'slipway-homelab']);
});

it('keeps the notes that a user wrote around the record', async () => {
  const { world, worker } = await builtWorld();
  const description = `Before: 100% naïve\n\n${worker.config.description}\n\n# After $& <b>`;
  world.proxmox.changeGuest(worker.vmid, { description });
  await world.apply(smallCluster({ defaults: { tags: ['new'] } }));
  expect(world.record('homelab-general-1').settings.tags).toEqual(['new']);
  expect(worker.config.description).toMatch(/^Before: 100% naïve\n[^]*\n# After \$& <b>\n?$/);
});

it('does not delete a guest that took over the VMID after the plan was made', async () => {
  const { world, spec, worker } = await builtWorld();
  const plan = await world.planDestroy(spec);
  world.proxmox.changeGuest(worker.vmid, { description: 'now a database' });
  await expect(world.run(plan)).rejects.toThrow(
    'is no longer homelab-general-1, so Slipway left it alone',
  );
  expect(worker.startedAt).toBeDefined();
  expect(world.proxmox.state.guests.has(worker.vmid)).toBe(true);
});

it.each([
  ['"format":1', '"format":2', 'a newer Slipway'],
  ['"stage"', 'stage', 'damaged'],
])(
  'neither rebuilds nor deletes when %s in a record became %s',
  { tags: ['e2e'] },
  async (from, to, reason) => {
    const { world, spec, worker } = await builtWorld();
    world.proxmox.changeGuest(worker.vmid, {
      description: worker.config.description.replace(from, to),
    });
    for (const plan of [await world.plan(spec), await world.planDestroy(spec)]) {
      expect(messagesOf(plan)).toEqual([expect.stringContaining(reason)]);
      expect(plan.steps).toEqual([]);
    }
  },
);

it('takes machines on an offline host for unknown, not for missing', async () => {
  const world = await startWorld();
  const spec = smallCluster({
    controlPlane: { hosts: ['pve1'] },
    workers: { general: { hosts: ['pve3'] } },
  });
  await world.apply(spec);
  await world.proxmox.setHostOnline('pve3', false);
  const plan = await world.plan(spec);
  expect(messagesOf(plan, 'warning')).toEqual([expect.stringContaining('Bring pve3 back')]);
  expect(plan.steps).toEqual([]);
  expect((await world.status(spec)).machines.map(({ status }) => status)).toEqual([
    'running',
    'unknown',
  ]);
});

it('refuses to destroy anything while one machine is protected', async () => {
  const { world, spec, worker } = await builtWorld();
  world.proxmox.changeGuest(worker.vmid, { protection: '1' });
  const plan = await world.planDestroy(spec);
  expect(messagesOf(plan)).toEqual([expect.stringContaining('is protected')]);
  expect(plan.steps).toEqual([]);
});

it("keeps another owner's disk and a user's ISO, and lists the disk as kept", async () => {
  const { world, spec, worker } = await builtWorld();
  const volume = { vmid: 9999, filename: 'vm-9999-pvc-x', size: '1G' };
  const path = `/nodes/${worker.host}/storage/local-lvm/content`;
  await world.withSession(({ client }) => client.post(path, volume));
  const attached = {
    scsi1: 'local:iso/mine.iso,media=cdrom',
    scsi2: 'local-lvm:vm-9999-pvc-x,size=1G',
  };
  world.proxmox.changeGuest(worker.vmid, attached);

  expect((await world.plan(spec)).changes).toEqual([]);
  const plan = await world.planDestroy(spec);
  expect(plan.changes[1].summary).toContain('keeps local-lvm:vm-9999-pvc-x');
  await world.run(plan);
  expect(world.volumes('images').map(({ volid }) => volid)).toContain('local-lvm:vm-9999-pvc-x');
  expect(world.writes().filter((request) => request.path.includes('mine.iso'))).toEqual([]);
});

it(
  'grows scsi0 beside a volume on scsi1, and keeps that volume when the worker goes',
  { tags: ['e2e'] },
  async () => {
    const { world, worker } = await builtWorld();
    const volume = { vmid: 9999, filename: 'vm-9999-pvc-x', size: '1G' };
    const path = `/nodes/${worker.host}/storage/local-lvm/content`;
    await world.withSession(({ client }) => client.post(path, volume));
    world.proxmox.changeGuest(worker.vmid, { scsi1: 'local-lvm:vm-9999-pvc-x,size=1G' });
    const stored = () => world.volumes('images').find(({ vmid }) => vmid === 9999);
    const before = structuredClone(stored());

    await world.apply(smallCluster({ workers: { general: { count: 1, disk: '40GiB' } } }));
    expect(worker.config.scsi0).toContain('size=40G');
    const plan = await world.plan(smallCluster({ workers: undefined }));
    expect(plan.changes[0].summary).toContain('keeps local-lvm:vm-9999-pvc-x');
    await world.run(plan);
    expect(stored()).toEqual(before);
    expect(before.sizeBytes).toBe(2 ** 30);
  },
);

it('doubts a guest of its pool that has no tags yet, when its host is offline', async () => {
  const world = await startWorld();
  world.proxmox.state.pools.set('lab', { storages: new Set() });
  const spec = smallCluster({
    proxmox: { pool: 'lab' },
    workers: { general: { hosts: ['pve3'] } },
  });
  await world.apply(spec);
  delete world.guest('homelab-general-1').config.tags;
  delete world.guest('homelab-general-1').config.name;
  await world.proxmox.setHostOnline('pve3', false);
  const plan = await world.plan(spec);
  expect(messagesOf(plan, 'warning')).toEqual([expect.stringContaining('Bring pve3 back')]);
  expect(plan.steps).toEqual([]);
});

it('never starts a second cluster when the only control plane is gone', async () => {
  const { world, spec } = await builtWorld();
  const { vmid } = world.guest('homelab-cp-1');
  await world.guests.destroy(vmid);
  world.proxmox.state.guests.delete(vmid);
  expect(messagesOf(await world.plan(spec))).toEqual([
    expect.stringContaining('no control-plane nodes are left'),
  ]);
});

it('builds no duplicate of a stopped machine whose notes were overwritten, and destroys nothing around it', async () => {
  const { world, spec, worker } = await builtWorld();
  await world.withSession(({ client }) => changePower(client, { ...worker, type: 'qemu' }, 'stop'));
  world.proxmox.changeGuest(worker.vmid, { description: 'my notes' });
  for (const plan of [await world.plan(spec), await world.planDestroy(spec)]) {
    expect(messagesOf(plan)).toEqual([
      expect.stringContaining('its record is missing from its notes'),
    ]);
    expect(plan.steps).toEqual([]);
  }
});

it("creates nothing from a computer that lacks the cluster's SSH key, and cannot install one", async () => {
  const { world } = await builtWorld();
  await world.onGuest('homelab-cp-1', (shell) =>
    shell.run(['systemctl', 'stop', 'qemu-guest-agent']),
  );
  world.env.SLIPWAY_HOME += '-other';
  const writesBefore = world.writes().length;
  const plan = await world.plan(smallCluster({ workers: { general: { count: 2 } } }));
  expect(messagesOf(plan)).toEqual([
    expect.stringMatching(/homelab-cp-1\. This plan needs SSH access/),
  ]);
  expect(world.writes()).toHaveLength(writesBefore);
});
