// Runs commands as the CLI does, with a hook that can inject a fault at each write to Proxmox.
import { expect } from 'vitest';
import { readOwnership } from '../../src/distributions/ownership';
import { apply } from '../../src/operations/apply';
import { destroy } from '../../src/operations/destroy';
import { runPlan } from '../../src/operations/run';
import { quietActivity } from '../../src/support/activity';
import { CancelledError } from '../../src/support/errors';
import { messagesOf } from './world';

export const SEED = Number(process.env.SLIPWAY_SEED ?? 8);
/** Whether to also test the larger clusters, and every fault at every write. */
export const IS_THOROUGH = process.env.SLIPWAY_SWEEP === 'all';

/** Returns a generator of numbers from 0 to 1. The same seed gives the same sequence. */
export function seeded(seed) {
  let state = seed * 7919 + 1;
  return () => (state = (state * 48271) % 2147483647) / 2147483647;
}

/** `around(write, send)` intercepts each write. `write.kill()` ends the run as SIGKILL would. */
export function runCommand(
  world,
  { command, operation, spec, deleteData },
  around = (_, send) => send(),
) {
  return world.withSession(async (session) => {
    const { client } = session;
    const stop = new AbortController();
    const kill = () => {
      client.close();
      stop.abort();
      throw new CancelledError();
    };
    for (const name of ['post', 'put', 'delete', 'upload']) {
      const send = client[name].bind(client);
      const method = name === 'upload' ? 'POST' : name.toUpperCase();
      client[name] = (path, params, signal) =>
        around({ method, path: decodeURIComponent(path), params, kill }, () =>
          send(path, params, signal),
        );
    }
    const target = { session, spec, specFolder: world.folder };
    const plan = await (operation ?? { apply, destroy }[command]).plan(target, quietActivity());
    if (messagesOf(plan).length > 0) throw new Error(messagesOf(plan).join('\n'));
    await runPlan(session, plan, { specFolder: world.folder, signal: stop.signal, deleteData });
  });
}

/** Proxmox keeps running its tasks after their client has disconnected. */
export async function tasksToEnd(world) {
  const { requests, state } = world.proxmox;
  await expect.poll(() => requests.every(({ status }) => status !== undefined)).toBe(true);
  await Promise.all(state.tasks.newestFirst().map(({ finished }) => finished));
}

/** `before` is a snapshot of everything that does not belong to the cluster. */
export async function expectAsSpecified(world, { command, spec }, before) {
  const { guests, disks } = world.snapshot();
  const records = guests.flatMap(({ vmid, config }) => {
    const { kind, record } = readOwnership(vmid, config.description);
    return kind === 'ours' && record.cluster.name === spec.name ? record : [];
  });
  const isForeign = ({ vmid }) => !records.some((record) => record.vmid === vmid);
  const byVolid = (a, b) => `${a.volid} ${a.host}`.localeCompare(`${b.volid} ${b.host}`);
  expect(guests.filter(isForeign)).toEqual(before.guests);
  expect(disks.filter(isForeign).sort(byVolid)).toEqual(before.disks.toSorted(byVolid));
  expect([...world.bootIsos(), ...world.locks()].map(({ volid }) => volid)).toEqual([]);

  const wanted = command === 'destroy' ? [] : spec.pools.flatMap(({ entries }) => entries);
  expect(new Set(records.map(({ name }) => name)).size).toBe(wanted.length);
  expect(records).toHaveLength(wanted.length);
  expect(disks.length - before.disks.length, 'disks').toBe(wanted.length);
  if (command === 'destroy') return;
  expect(await world.plan(spec)).toMatchObject({ changes: [], steps: [] });
  const nodes = records.filter(({ role }) => ['control-plane', 'worker'].includes(role));
  expect((await world.nodeNames(spec)).sort()).toEqual(nodes.map(({ name }) => name).sort());
  expect((await world.status(spec)).state).toBe('ready');
}

/** A cluster's full lifecycle: create, scale down and destroy. */
export function lifeOf(spec, smaller) {
  return [
    { title: 'apply', command: 'apply', spec },
    { title: 'scale-down', command: 'apply', spec: smaller },
    { title: 'destroy', command: 'destroy', spec: smaller },
  ];
}
