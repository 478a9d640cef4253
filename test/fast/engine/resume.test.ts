// @module-tag e2e
import { describe, expect, it } from 'vitest';
import { CancelledError } from '../../../src/support/errors';
import { example, smallCluster, startWorld } from '../../support/world';

const CREATE = { method: 'POST', path: /\/qemu$/ };

async function expectFinishes(world, spec, guestsBefore) {
  await world.apply(spec);
  expect(await world.status(spec)).toMatchObject({ state: 'ready', machines: { length: 2 } });
  expect(world.proxmox.state.guests.size).toBe(guestsBefore + 2);
  expect(world.bootIsos()).toEqual([]);
  expect((await world.plan(spec)).changes).toEqual([]);
}

describe.each([
  ['k3s', () => smallCluster()],
  ['kubeadm', () => example('kubeadm-minimal')],
])('a %s run', (_, makeSpec) => {
  it.each(['create', 'start', 'boot', 'eject', 'join', 'ready'])(
    'resumes after it was cancelled in %s',
    async (phase) => {
      const world = await startWorld();
      const guestsBefore = world.proxmox.state.guests.size;
      const stop = new AbortController();
      const onEvent = ({ type, step }) => {
        if (type === 'started' && step.id.startsWith(phase)) setImmediate(() => stop.abort());
      };
      await expect(world.apply(makeSpec(), { signal: stop.signal, onEvent })).rejects.toThrow(
        CancelledError,
      );
      await expectFinishes(world, makeSpec(), guestsBefore);
    },
  );
});

it('names the step that failed, keeps the rest, and deletes the stray ISO on the next run', async () => {
  const world = await startWorld();
  const guestsBefore = world.proxmox.state.guests.size;
  world.proxmox.addFault({
    ...CREATE,
    skip: 1,
    effect: { kind: 'fail-task', message: 'no space left' },
  });
  await expect(world.apply(smallCluster())).rejects.toThrow(
    /"Create the VM" failed for homelab-.*no space left/s,
  );
  expect(world.proxmox.state.guests.size).toBe(guestsBefore + 1);
  expect((await world.plan(smallCluster())).changes).toContainEqual(
    expect.objectContaining({
      action: 'delete',
      target: expect.stringContaining(':iso/slipway_homelab_'),
    }),
  );
  await expectFinishes(world, smallCluster(), guestsBefore);
});

it('destroys a half-built cluster with all its ISOs', async () => {
  const world = await startWorld();
  const before = world.snapshot();
  const effect = { kind: 'fail-task', message: 'broken' };
  world.proxmox.addFault({ ...CREATE, effect });
  world.proxmox.addFault({ path: /\/status\/start$/, effect });
  await expect(world.apply(smallCluster())).rejects.toThrow('as did 1 other step');
  expect(world.bootIsos()).toHaveLength(2);
  await world.destroy(smallCluster());
  expect(world.bootIsos()).toEqual([]);
  expect(world.snapshot()).toEqual(before);
});

it('waits for a machine that Proxmox is still creating, and does not create it twice', async () => {
  const world = await startWorld({ timeScale: 0.005 });
  const guestsBefore = world.proxmox.state.guests.size;
  const stop = new AbortController();
  const isCreating = () =>
    [...world.proxmox.state.guests.values()].some(({ config }) => config.lock === 'create');
  const applying = world.apply(smallCluster(), { signal: stop.signal }).catch((error) => error);
  await expect.poll(isCreating, { interval: 1, timeout: 30_000 }).toBe(true);
  stop.abort();
  expect(await applying).toBeInstanceOf(CancelledError);
  await expectFinishes(world, smallCluster(), guestsBefore);
});

it('creates one machine when the reply to its creation is lost', async () => {
  const world = await startWorld();
  const fault = world.proxmox.addFault({ ...CREATE, effect: { kind: 'drop-reply' } });
  await expectFinishes(world, smallCluster(), world.proxmox.state.guests.size);
  expect(fault.hits).toBe(1);
});

it('leaves a guest alone that took the planned VMID', async () => {
  const world = await startWorld();
  const plan = await world.plan(smallCluster());
  const intruder = world.proxmox.addGuest({ vmid: plan.machines[1].vmid, name: 'quicker' });
  const before = structuredClone(intruder);
  await world.run(plan);
  await expectFinishes(world, smallCluster(), world.proxmox.state.guests.size - 2);
  expect(intruder).toEqual(before);
});

it("succeeds on a task's warning, and shows it", async () => {
  const world = await startWorld();
  world.proxmox.addFault({
    ...CREATE,
    effect: { kind: 'warn-task', message: 'thin pool is large' },
  });
  await world.apply(smallCluster());
  expect(world.events).toContainEqual(
    expect.objectContaining({ type: 'warning', text: expect.stringContaining('thin pool') }),
  );
});

it('stops before any change when a secret cannot be read', async () => {
  const world = await startWorld({ pve: 8, stock: true });
  const spec = smallCluster({ ssh: { password: { env: 'CONSOLE_PASSWORD' } } });
  await expect(world.apply(spec)).rejects.toThrow('CONSOLE_PASSWORD, which is not set');
  expect(world.writes()).toEqual([]);
});

it("shows apt's words for a package that does not exist, and resumes once the spec is corrected", async () => {
  const world = await startWorld();
  const guestsBefore = world.proxmox.state.guests.size;
  const error = await world
    .apply(smallCluster({ defaults: { packages: ['no-such'] } }))
    .catch((thrown) => thrown);
  expect(error.message).toMatch(/"Boot and install" failed for homelab-/);
  expect(error.evidence).toContain('Unable to locate package no-such');
  await expectFinishes(world, smallCluster(), guestsBefore);
});

it('resets and joins again after kubeadm was cut off at the very end', async () => {
  const world = await startWorld();
  const guestsBefore = world.proxmox.state.guests.size;
  const spec = example('kubeadm-minimal');
  world.guests.failCommand({
    machine: 'plain-general-1',
    command: 'kubeadm join',
    times: 'once',
    afterRunning: true,
  });
  await expect(world.apply(spec)).rejects.toThrow('"Join the cluster" failed for plain-general-1');
  await expectFinishes(world, spec, guestsBefore);
});
