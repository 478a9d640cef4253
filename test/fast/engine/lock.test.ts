// @module-tag e2e
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished, vi } from 'vitest';
import { newHolder } from '../../../src/engine/lock/holder';
import { ClusterBusyError } from '../../../src/engine/lock/lock';
import { writeLock } from '../../../src/engine/lock/lockFiles';
import { StalePlanError } from '../../../src/engine/run/snapshot';
import { generateSshKeyPair } from '../../../src/net/sshKeys';
import { startCli } from '../../support/cli';
import { exampleText, messagesOf, smallCluster, startWorld } from '../../support/world';

const ALONE = { api: undefined, controlPlane: { count: 1 }, workers: undefined };
const spec = smallCluster(ALONE);

function machinesOf(world) {
  return [...world.proxmox.state.guests.values()].filter(({ config }) =>
    config.name?.startsWith('homelab-'),
  );
}

/** A run stays at its download until the returned function is called. */
function holdDownload(world) {
  let release;
  const until = new Promise((resolve) => (release = resolve));
  const fault = world.proxmox.addFault({
    path: /download-url$/,
    effect: { kind: 'hold-task', until },
  });
  return { release, reached: () => expect.poll(() => fault.hits, { timeout: 50_000 }).toBe(1) };
}

function lockFromElsewhere(world, secondsLeft, cluster = 'homelab') {
  const now = Math.floor(Date.now() / 1000);
  const elsewhere = { user: 'ada', computer: 'laptop', computerId: 'abc', pid: 42 };
  const holder = { ...newHolder(now - 600), ...elsewhere, until: now + secondsLeft };
  const storage = { host: 'pve2', name: 'local' };
  return world.withSession(({ client }) => writeLock(client, storage, { cluster, holder }));
}

it('lets one of several applies that start together run, and tells the others who does', async () => {
  const world = await startWorld();
  const download = holdDownload(world);
  // Other VMIDs, so that Proxmox itself would not refuse the duplicates.
  const specs = [300, 400, 500].map((firstVmid) =>
    smallCluster({ ...ALONE, proxmox: { firstVmid } }),
  );
  const plans = await Promise.all(specs.map((one) => world.plan(one)));
  const refusals = [];
  const runs = plans.map((plan) => world.run(plan).catch((error) => refusals.push(error)));
  await expect.poll(() => refusals, { timeout: 50_000 }).toHaveLength(2);
  download.release();
  await Promise.all(runs);

  expect(refusals).toEqual([expect.any(ClusterBusyError), expect.any(ClusterBusyError)]);
  expect(refusals[0].message).toContain(`on this computer (process ${process.pid})`);
  expect(machinesOf(world)).toHaveLength(1);
  expect(world.locks()).toEqual([]);

  for (const plan of plans) await expect(world.run(plan)).rejects.toThrow(StalePlanError);
  expect(machinesOf(world)).toHaveLength(1);
  expect(world.locks()).toEqual([]);
});

it('takes over at once from a process that was killed on this computer', async () => {
  const world = await startWorld();
  const path = join(world.folder, 'one.slipway.yaml');
  writeFileSync(path, exampleText('k3s-minimal', ALONE));
  const download = holdDownload(world);
  const child = startCli(['apply', path, '--yes'], world.env);
  onTestFinished(() => void child.kill('SIGKILL'));
  await download.reached();
  await expect(world.apply(spec)).rejects.toThrow(`(process ${child.pid})`);

  child.kill('SIGKILL');
  await once(child, 'close');
  download.release();
  expect(world.locks()).toHaveLength(1);
  await world.apply(spec);
  expect(machinesOf(world)).toHaveLength(1);
  expect(world.locks()).toEqual([]);
});

it("respects another computer's lock until it expires, and no other cluster's", async () => {
  const world = await startWorld();
  const live = await lockFromElsewhere(world, 240);
  const plan = await world.plan(spec);
  const who = /^ada on laptop \(process 42\) has been changing homelab for (9|10) min/;
  expect(messagesOf(plan, 'warning')).toEqual([expect.stringMatching(who)]);
  await expect(world.run(plan)).rejects.toMatchObject({
    message: expect.stringMatching(who),
    hint: expect.stringMatching(/expires in [34] min.*from local on pve2/),
  });
  expect(world.writes()).toEqual([]);

  await world.withSession(({ client }) =>
    client.delete(`/nodes/pve2/storage/local/content/${live.volid}`),
  );
  await lockFromElsewhere(world, -5);
  const other = await lockFromElsewhere(world, 240, 'homelab-two');
  await world.apply(spec);
  expect(world.locks()).toMatchObject([{ volid: other.volid }]);
});

it('renews its lock, and stops when it was taken away, even if no new one can be written', async () => {
  const world = await startWorld();
  const download = holdDownload(world);
  const running = world.apply(spec).catch((error) => error);
  await download.reached();
  const realNow = Date.now;
  const skipMinutes = (minutes) =>
    vi.spyOn(Date, 'now').mockImplementation(() => realNow() + minutes * 60_000);
  onTestFinished(() => void vi.restoreAllMocks());

  const [first] = world.locks();
  skipMinutes(3);
  await expect.poll(() => world.locks().includes(first), { timeout: 50_000 }).toBe(false);
  const [renewed, ...more] = world.locks();
  expect(more).toEqual([]);

  await world.withSession(({ client }) =>
    client.delete(`/nodes/pve1/storage/local/content/${renewed.volid}`),
  );
  const effect = { kind: 'fail-task', message: 'No space left on device' };
  world.proxmox.addFault({ path: /upload$/, times: Infinity, effect });
  skipMinutes(6);
  expect((await running).message).toContain('lost its lock');
  expect(machinesOf(world)).toEqual([]);
  expect(world.locks()).toEqual([]);
});

it('destroys, with a warning, when no storage has room for the lock', async () => {
  const world = await startWorld();
  await world.apply(spec);
  const effect = { kind: 'fail-task', message: 'No space left on device' };
  world.proxmox.addFault({ path: /upload$/, times: Infinity, effect });
  await world.destroy(spec);
  expect(machinesOf(world)).toEqual([]);
  expect(world.events.filter(({ type }) => type === 'warning')).toMatchObject([
    { text: expect.stringMatching(/without a lock, so others can change.*No space left/) },
  ]);
});

it('works from another computer that has only an authorised key in ~/.ssh', async () => {
  const world = await startWorld();
  const key = generateSshKeyPair('ada@laptop');
  const ssh = { authorizedKeys: [key.publicKey] };
  await world.apply(smallCluster({ ...ALONE, ssh }));

  const home = join(world.folder, 'laptop');
  mkdirSync(join(home, '.ssh'), { recursive: true });
  writeFileSync(join(home, '.ssh', 'id_ed25519'), key.privateKey);
  Object.assign(world.env, { HOME: home, SLIPWAY_HOME: join(home, '.slipway') });
  expect((await world.plan(smallCluster({ ...ALONE, ssh }))).changes).toEqual([]);
  const grown = smallCluster({ ssh });
  await world.apply(grown);
  expect(await world.status(grown)).toMatchObject({ state: 'ready', machines: { length: 2 } });
});
