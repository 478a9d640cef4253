import { describe, expect, it } from 'vitest';
import { ClusterRun } from '../../../src/extension/runs/clusterRun';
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
  it("gives way to one that is not another machine's, and the result shows that", async () => {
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
      `Something else took the VMID ${first} before homelab-cp-1 could. homelab-cp-1 takes the VMID ${vmid}.`,
    ]);
    expect(rival).toEqual(before);
    await expectBuilt(world, spec);
  });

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
      message: expect.stringContaining('Something else took the VMID 700'),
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
