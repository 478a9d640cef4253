import { expect, it } from 'vitest';
import { runDoctor } from '../../../src/operations/doctor/doctor';
import { planStart, planStop } from '../../../src/operations/power/plan';
import { deleteClusterVolume } from '../../../src/operations/volumes';
import { quietActivity } from '../../../src/support/activity';
import { messagesOf, smallCluster, startWorld } from '../../support/world';

const ONE_MACHINE = { workers: undefined };

function breakPath(world, path) {
  const effect = { kind: 'status', status: 500, when: 'before', message: 'mount error' };
  return world.proxmox.addFault({ method: 'GET', path, times: Infinity, effect });
}

function breakStorage(world, storage, host = '[^/]+') {
  return breakPath(world, new RegExp(`^/nodes/${host}/storage/${storage}/content$`));
}

function planPower(world, planner, spec) {
  return world.withSession((session) => planner(session, spec, quietActivity()));
}

it(
  'warns of an unused storage that cannot be listed, and goes on with every command',
  { tags: ['e2e'] },
  async () => {
    const world = await startWorld();
    const spec = smallCluster(ONE_MACHINE);
    breakStorage(world, 'shared');

    const planners = [
      () => world.plan(spec),
      () => planPower(world, planStop, spec),
      () => planPower(world, planStart, spec),
      () => world.planDestroy(spec),
    ];
    for (const planner of planners) {
      const plan = await planner();
      expect(messagesOf(plan, 'warning')).toEqual([
        expect.stringMatching(/storage shared could not be listed.*mount error/),
      ]);
      expect(plan.steps).not.toEqual([]);
      await world.run(plan);
    }
    expect(world.guest('homelab-cp-1')).toBeUndefined();
    expect(world.locks()).toEqual([]);

    const report = await world.withSession((session) => runDoctor(session, quietActivity()));
    expect(report.ok).toBe(true);
    expect(report.findings.filter(({ verdict }) => verdict === 'warning')).toMatchObject([
      { check: 'Storage content: shared' },
    ]);
  },
);

it('places no disk and no file on a storage that cannot be listed', async () => {
  const world = await startWorld();
  const spec = smallCluster(ONE_MACHINE);
  expect((await world.plan(spec)).machines).toMatchObject([{ storage: 'local-lvm' }]);
  breakStorage(world, 'local-lvm');
  breakStorage(world, 'local');

  const plan = await world.plan(spec);
  expect(plan.machines).toMatchObject([{ storage: 'local-zfs' }]);
  expect(plan.changes.map(({ target }) => target)).toContain('image/shared');
  await world.run(plan);
  expect(world.locks()).toEqual([]);
});

it(
  'refuses to plan while a storage that the cluster uses cannot be listed',
  { tags: ['e2e'] },
  async () => {
    const world = await startWorld();
    const spec = smallCluster({ ...ONE_MACHINE, defaults: { storage: 'shared' } });
    const fault = breakStorage(world, 'shared');
    expect(messagesOf(await world.plan(spec))).toEqual([expect.stringContaining('"shared"')]);
    fault.remove();
    await world.apply(spec);

    breakStorage(world, 'shared');
    for (const plan of [await world.plan(spec), await world.planDestroy(spec)]) {
      expect(messagesOf(plan)).toEqual([expect.stringContaining('homelab uses that storage')]);
      expect(plan).toMatchObject({ changes: [], steps: [] });
    }
  },
);

it("lists a shared storage through another host when one host's mount is stale", async () => {
  const world = await startWorld();
  breakStorage(world, 'shared', 'pve3');
  const spec = smallCluster({ proxmox: { fileStorage: 'shared' } });
  expect((await world.planDestroy(spec)).problems).toEqual([]);
});

it('places machines around a host whose network cannot be read', async () => {
  const world = await startWorld();
  const [{ host }] = (await world.plan(smallCluster(ONE_MACHINE))).machines;
  breakPath(world, `/nodes/${host}/network`);

  const plan = await world.plan(smallCluster());
  expect(plan.machines).toHaveLength(2);
  expect(plan.machines.map((machine) => machine.host)).not.toContain(host);
  const pinned = smallCluster({ ...ONE_MACHINE, controlPlane: { hosts: [host] } });
  expect(messagesOf(await world.plan(pinned))).toEqual([
    expect.stringMatching(new RegExp(`^${host} cannot accept a new machine.*mount error`)),
  ]);
});

it('never takes a volume for absent when its storage may be the one that cannot be listed', async () => {
  const world = await startWorld();
  breakStorage(world, 'shared');
  const withVolume = (volume) =>
    smallCluster({
      ...ONE_MACHINE,
      controlPlane: { hosts: ['pve1'] },
      addons: { proxmoxCsi: {} },
      volumes: { media: { size: '4GiB', ...volume } },
    });

  expect(messagesOf(await world.plan(withVolume({ storage: 'shared' })))).toContainEqual(
    expect.stringContaining('The volume media may have a disk on shared'),
  );
  const spec = withVolume({ host: 'pve1' });
  const plan = await world.plan(spec);
  expect(messagesOf(plan)).toEqual([]);
  expect(messagesOf(plan, 'warning')).toContainEqual(expect.stringContaining('new and empty'));
  expect(messagesOf(await world.planDestroy(spec))).toEqual([]);

  const deletion = world.withSession((session) =>
    deleteClusterVolume(session, { spec, name: 'media' }, async () => {}, quietActivity()),
  );
  await expect(deletion).rejects.toThrow('shared could not be listed');
});

it('tells of an unused storage that cannot be listed in the status', async () => {
  const world = await startWorld();
  breakStorage(world, 'shared');
  expect(await world.status(smallCluster())).toMatchObject({
    state: 'absent',
    notes: [expect.stringContaining('shared could not be listed')],
  });
});

it("warns of someone else's guest whose settings cannot be read", async () => {
  const world = await startWorld();
  world.proxmox.addGuest({ vmid: 700, name: 'dns' });
  breakPath(world, /\/700\/config$/);
  const plan = await world.plan(smallCluster());
  expect(plan.problems).toMatchObject([
    { severity: 'warning', message: expect.stringContaining('1 guest (700) could not be read') },
  ]);
  expect(messagesOf(await world.planDestroy(smallCluster()))).toEqual([]);
});
