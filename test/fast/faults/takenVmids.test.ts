import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { awaitNewGuests } from '../../../src/engine/observe/newGuests';
import { ClusterRun } from '../../../src/extension/runs/clusterRun';
import { ProxmoxClient } from '../../../src/proxmox/client';
import { quietActivity } from '../../../src/support/activity';
import { smallCluster, startWorld } from '../../support/world';

const NO_WORKER = { method: 'POST', effect: { kind: 'no-worker' } };

const alone = (changes) => smallCluster({ workers: undefined, ...changes });
const warningsOf = ({ events }) =>
  events.filter(({ type }) => type === 'warning').map(({ text }) => text);

async function expectBuilt(world, spec) {
  expect((await world.status(spec)).state).toBe('ready');
  expect(world.bootIsos()).toEqual([]);
  expect((await world.plan(spec)).changes).toEqual([]);
}

describe('a VMID that another client takes', () => {
  it(
    "gives way to one that is not another machine's, and the result shows that",
    { tags: ['e2e'] },
    async () => {
      const world = await startWorld();
      const spec = smallCluster();
      const plan = await world.plan(spec);
      const [first, second] = plan.machines.map(({ vmid }) => vmid);
      const progress = new ClusterRun(plan);
      const rival = world.proxmox.addGuest({ vmid: first, name: 'quicker' });
      const before = structuredClone(rival);
      await world.run(plan);

      const { vmid } = world.guest('homelab-cp-1');
      expect(world.guest('homelab-general-1').vmid).toBe(second);
      expect(world.record('homelab-cp-1').vmid).toBe(vmid);
      expect(plan.machines.map((machine) => machine.vmid)).toEqual([vmid, second]);
      expect(plan.changes.find(({ target }) => target === 'homelab-cp-1').summary).toMatch(
        `VM ${vmid} on`,
      );
      expect(progress.machine(vmid).name).toBe('homelab-cp-1');
      expect(progress.machine(first)).toBeUndefined();
      expect(warningsOf(world)).toEqual([
        `Another guest took the VMID ${first} before Slipway could create homelab-cp-1. homelab-cp-1 uses the VMID ${vmid} instead.`,
      ]);
      expect(rival).toEqual(before);
      await expectBuilt(world, spec);
    },
  );

  it.each([
    ['a container', { type: 'lxc' }, 'call'],
    ['a clone', { image: { template: 9100 } }, 'call'],
    ['a clone whose task has begun', { image: { template: 9100 } }, 'task'],
  ])('does not stop %s', async (_, defaults, before) => {
    const world = await startWorld();
    world.proxmox.addGuest({ vmid: 9100, name: 'gold', diskGiB: 4, config: { template: '1' } });
    const spec = alone({ defaults, proxmox: { firstVmid: 700 } });
    world.proxmox.takeNextVmid({ before });
    await world.apply(spec);
    expect([world.guest('rival-700').vmid, world.guest('homelab-cp-1').vmid]).toEqual([700, 701]);
    await expectBuilt(world, spec);
  });

  it('stops the run if the spec names it', async () => {
    const world = await startWorld();
    world.proxmox.takeNextVmid();
    const spec = alone({ controlPlane: { machines: [{ vmid: 700 }] } });
    await expect(world.apply(spec)).rejects.toMatchObject({
      message: expect.stringContaining('Another guest took the VMID 700'),
      hint: expect.stringContaining('Change or remove the `vmid` of homelab-cp-1'),
    });
    expect(world.guest('homelab-cp-1')).toBeUndefined();
    expect(world.bootIsos()).toEqual([]);
  });
});

describe('the locked guest that a create leaves when its worker fails to start', () => {
  it.each([
    ['vm', /\/qemu$/, 'qm'],
    ['lxc', /\/lxc$/, 'pct'],
  ])('is named with the command that removes it: %s', async (type, path, program) => {
    const world = await startWorld();
    world.proxmox.addFault({ ...NO_WORKER, path });
    const controlPlane = { hosts: ['pve2'] };
    const spec = alone({ defaults: { type }, controlPlane, proxmox: { firstVmid: 700 } });
    await world.apply(spec);
    expect(world.proxmox.state.guests.get(700).config.lock).toBe('create');
    expect(world.guest('homelab-cp-1').vmid).toBe(701);
    expect(warningsOf(world)).toEqual([
      expect.stringContaining(
        `\`${program} unlock 700 && ${program} destroy 700\` as root on pve2`,
      ),
    ]);
  });

  it('stops the run with that command if the spec names its VMID', async () => {
    const world = await startWorld();
    world.proxmox.addFault({ ...NO_WORKER, path: /\/qemu$/ });
    const spec = alone({ controlPlane: { machines: [{ vmid: 700 }] } });
    await expect(world.apply(spec)).rejects.toMatchObject({
      hint: expect.stringContaining('qm destroy 700'),
    });
  });

  it('does not come of a clone, which keeps its VMID', async () => {
    const world = await startWorld();
    world.proxmox.addGuest({ vmid: 9100, name: 'gold', diskGiB: 4, config: { template: '1' } });
    const fault = world.proxmox.addFault({ ...NO_WORKER, path: /\/clone$/ });
    await world.apply(
      alone({ defaults: { image: { template: 9100 } }, proxmox: { firstVmid: 700 } }),
    );
    expect([fault.hits, world.guest('homelab-cp-1').vmid]).toEqual([1, 700]);
    expect(warningsOf(world)).toEqual([]);
  });
});

describe('a task that creates its guest, and fails to add it to the pool', () => {
  const TIMEOUT = "cfs-lock 'file-user_cfg' error: got lock request timeout";
  const specWith = (defaults) => alone({ defaults, proxmox: { firstVmid: 700, pool: 'lab' } });

  async function worldThatFails(task) {
    const world = await startWorld();
    world.proxmox.addGuest({ vmid: 9100, name: 'gold', diskGiB: 4, config: { template: '1' } });
    await world.withSession(({ client }) => client.post('/pools', { poolid: 'lab' }));
    const { get } = ProxmoxClient.prototype;
    const spy = vi.spyOn(ProxmoxClient.prototype, 'get');
    onTestFinished(() => spy.mockRestore());
    spy.mockImplementation(async function (path, ...rest) {
      const reply = await get.call(this, path, ...rest);
      if (!path.includes(task) || reply.status !== 'stopped') return reply;
      spy.mockRestore();
      world.proxmox.state.guests.get(700).pool = undefined;
      return { ...reply, exitstatus: TIMEOUT };
    });
    return world;
  }

  it.each([
    ['vzcreate', { type: 'lxc' }],
    ['qmcreate', {}],
    ['qmclone', { image: { template: 9100 } }],
  ])('creates one machine, which ends up in the pool: %s', async (task, defaults) => {
    const world = await worldThatFails(task);
    await world.apply(specWith(defaults));
    expect(world.proxmox.state.guests.has(701)).toBe(false);
    expect(world.guest('homelab-cp-1')).toMatchObject({ vmid: 700, pool: 'lab' });
    expect(
      world.writes().filter(({ method, path }) => method === 'PUT' && path.endsWith('/pools')),
    ).toHaveLength(1);
  });

  it('fails with the cause if the login may not change the pool', async () => {
    const world = await worldThatFails('vzcreate');
    const effect = { kind: 'status', status: 403, when: 'before' };
    world.proxmox.addFault({ method: 'PUT', path: '/pools', effect });
    await expect(world.apply(specWith({ type: 'lxc' }))).rejects.toThrow(TIMEOUT);
    expect(world.proxmox.state.guests.has(701)).toBe(false);
  });
});

it('a plan waits for, and names, a nameless guest that this login is still creating', async () => {
  const world = await startWorld();
  let release;
  const until = new Promise((resolve) => (release = resolve));
  world.proxmox.addFault({ method: 'POST', path: /\/qemu$/, effect: { kind: 'hold-task', until } });
  const status = vi.fn(release);
  const { guests } = await world.withSession(async ({ client }) => {
    await client.post('/nodes/pve1/qemu', { vmid: 700, name: 'late' });
    return awaitNewGuests(client, { ...quietActivity(), status });
  });
  expect(status.mock.calls).toEqual([['Waiting for Proxmox to finish creating guest 700 on pve1']]);
  expect(guests.find(({ vmid }) => vmid === 700).lock).toBeUndefined();
});
