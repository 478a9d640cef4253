// A cluster's whole life, under one kind of fault at a time.
// @module-tag e2e
import { expect, it } from 'vitest';
import {
  expectAsSpecified,
  IS_THOROUGH,
  lifeOf,
  runCommand,
  SEED,
  seeded,
} from '../../support/mishaps';
import { example, messagesOf, smallCluster, startWorld } from '../../support/world';

const LIFE = lifeOf(smallCluster(), smallCluster({ workers: undefined }));
const TIMEOUT = 300_000;

/** Each fault is overcome within the run, so no command is run twice. */
async function expectUnshaken(world, around) {
  const before = world.snapshot();
  for (const stage of LIFE) {
    await runCommand(world, stage, around);
    await expectAsSpecified(world, stage, before);
  }
}

/** Injects a fault into a share of the writes, but never into two consecutive tries of one write. */
function injectFaults(world, effect, share) {
  const random = seeded(SEED);
  const faulted = new Set();
  const faults = [];
  function around({ method, path, params }, send) {
    const key = JSON.stringify([method, path, params?.filename ?? params]);
    if (!faulted.delete(key) && (IS_THOROUGH || random() < share || faults.length === 0)) {
      faulted.add(key);
      faults.push(world.proxmox.addFault({ method, path, effect }));
    }
    return send();
  }
  return { around, hits: () => faults.filter(({ hits }) => hits > 0).length };
}

const lockTimeout = "cfs-lock 'storage-local-lvm' error: got lock request timeout";

// A write that never arrived is sent again only after two seconds, so few of those get a fault.
it.each([
  ['a lost reply', { kind: 'drop-reply' }, 1],
  ['596 after it ran', { kind: 'status', status: 596, when: 'after' }, 1],
  ['595 before it ran', { kind: 'status', status: 595, when: 'before' }, 0.08],
  ['a lock time-out', { kind: 'fail-task', message: lockTimeout }, 0.5],
])(
  'overcomes %s for its writes',
  { tags: ['slow'], timeout: TIMEOUT },
  async (_, effect, share) => {
    const world = await startWorld();
    const { around, hits } = injectFaults(world, effect, share);
    await expectUnshaken(world, around);
    expect(hits()).toBeGreaterThan(1);
  },
);

it('overcomes a ticket that expires before every write', { tags: ['slow'] }, async () => {
  const world = await startWorld();
  const { username, password } = world.proxmox.addUser('ada@pve', {
    grants: [{ role: 'Administrator' }],
  });
  delete world.env.PROXMOX_VE_API_TOKEN;
  Object.assign(world.env, { PROXMOX_VE_USERNAME: username, PROXMOX_VE_PASSWORD: password });
  let turn = Promise.resolve();
  await expectUnshaken(world, (_, send) => {
    // One at a time: a ticket that expires again while it is renewed is no real case.
    const sent = turn.then(() => (world.proxmox.ageTickets(7300), send()));
    turn = sent.catch(() => {});
    return sent;
  });
  expect(world.proxmox.requests.filter(({ status }) => status === 401)).not.toEqual([]);
});

it('leaves alone the guests that take its VMIDs at the last moment', async () => {
  const world = await startWorld();
  const before = world.snapshot();
  const [apply, ...rest] = LIFE;
  const robbed = new Set();
  await runCommand(world, apply, ({ path, params }, send) => {
    if (!path.endsWith('/qemu') || robbed.has(params.name)) return send();
    robbed.add(params.name);
    const { vmid } = world.proxmox.addGuest({ vmid: params.vmid, name: `quicker-${params.vmid}` });
    const { guests, disks } = world.snapshot();
    before.guests.push(...guests.filter((guest) => guest.vmid === vmid));
    before.disks.push(...disks.filter((disk) => disk.vmid === vmid));
    return send();
  });
  await expectAsSpecified(world, apply, before);
  for (const stage of rest) {
    await runCommand(world, stage);
    await expectAsSpecified(world, stage, before);
  }
});

it.each([
  ['the image', /download-url$/],
  ['a boot ISO', /upload$/],
  ['a disk', /qemu$/],
])('resumes after a storage had no room for %s', async (_, pattern) => {
  const world = await startWorld();
  const before = world.snapshot();
  const storages = [...world.proxmox.state.storages.values()];
  const capacities = storages.map(({ capacityBytes }) => capacityBytes);
  const filling = runCommand(world, LIFE[0], ({ path, params }, send) => {
    if (pattern.test(path) && !params.filename?.includes('lock'))
      for (const storage of storages) storage.capacityBytes = 1;
    return send();
  });
  await expect(filling).rejects.toMatchObject({ hint: expect.stringContaining('Free some space') });

  storages.forEach((storage, index) => (storage.capacityBytes = capacities[index]));
  await runCommand(world, LIFE[0]);
  await expectAsSpecified(world, LIFE[0], before);
});

it.each(
  [
    ['k3s', () => LIFE],
    [
      'kubeadm',
      () => lifeOf(example('kubeadm-minimal'), example('kubeadm-minimal', { workers: undefined })),
    ],
  ].filter(([name]) => IS_THOROUGH || name === 'k3s'),
)(
  'resumes %s after SSH broke off at each command in turn',
  { tags: ['slow'], timeout: TIMEOUT },
  async (_, life) => {
    const world = await startWorld();
    const before = world.snapshot();
    const sockets = [];
    const dial = world.guests.dial;
    world.guests.dial = async (address, port) => {
      const socket = await dial(address, port);
      if (port === 22) sockets.push({ address, socket });
      return socket;
    };
    // Each command breaks the connection once, as it begins, and runs to its end without it.
    const seen = new Set();
    let isArmed = false;
    const breaksOff = (machine) => (line) => {
      const key = `${machine} ${line.replace(/[0-9a-f]{16,}|\w{6}\.\w{16}/g, '')}`;
      if (!isArmed || !line.startsWith('sudo -n') || seen.has(key)) return false;
      seen.add(key);
      const { address } = world.record(machine);
      for (const one of sockets) if (one.address === address) one.socket.destroy();
      return false;
    };
    const { name } = life()[0].spec;
    for (const machine of [`${name}-cp-1`, `${name}-general-1`])
      world.guests.failCommand({ machine, command: { test: breaksOff(machine) }, times: 'always' });

    for (const stage of life()) {
      isArmed = true;
      for (let isDone = false; !isDone;) {
        const breaksBefore = seen.size;
        isDone = await runCommand(world, stage).then(
          () => true,
          (error) => {
            if (seen.size === breaksBefore) throw error;
            expect(`${error.message} ${error.evidence}`).toMatch(/SSH connection/);
            return false;
          },
        );
      }
      isArmed = false;
      await expectAsSpecified(world, stage, before);
    }
    expect(seen.size).toBeGreaterThan(15);
  },
);

it('rebuilds and deletes nothing while a host is offline, and goes on when it is back', async () => {
  const world = await startWorld();
  const before = world.snapshot();
  const placed = { controlPlane: { hosts: ['pve1'] } };
  const spec = smallCluster({ ...placed, workers: { general: { hosts: ['pve3'] } } });
  const moved = smallCluster({ ...placed, workers: { general: { hosts: ['pve2'] } } });
  await world.apply(spec);
  const { vmid } = world.guest('homelab-general-1');

  await world.proxmox.setHostOnline('pve3', false);
  for (const plan of [await world.plan(spec), await world.plan(moved)]) {
    expect(messagesOf(plan, 'warning')).toEqual([expect.stringContaining('Bring pve3 back')]);
    expect(plan.steps).toEqual([]);
  }
  const destruction = await world.planDestroy(spec);
  expect(messagesOf(destruction)).toEqual([expect.stringContaining('Bring pve3 back')]);
  expect(destruction.steps).toEqual([]);
  expect((await world.status(spec)).machines).toContainEqual(
    expect.objectContaining({ vmid, status: 'unknown' }),
  );

  await world.proxmox.setHostOnline('pve3', true);
  await world.apply(spec);
  expect(world.guest('homelab-general-1').vmid).toBe(vmid);
  // The other guests of that host lost their power with it.
  const { guests } = world.snapshot();
  before.guests = before.guests.map((old) => guests.find((guest) => guest.vmid === old.vmid));
  await expectAsSpecified(world, { command: 'apply', spec }, before);
});
