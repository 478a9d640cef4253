// A simulated Proxmox and a user's computer, for tests that drive the engine.
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { parse, stringify } from 'yaml';
import { readOwnership } from '../../src/distributions/ownership';
import { parseSpec } from '../../src/distributions/parseSpec';
import { distributionCalled } from '../../src/distributions/registry';
import { GuestLinks } from '../../src/engine/connections/guestLinks';
import { listNodes } from '../../src/kubernetes/nodes';
import { Session } from '../../src/machines/access/session';
import { settingsFrom } from '../../src/machines/access/settings';
import { planCluster } from '../../src/operations/apply';
import { planDestroy } from '../../src/operations/destroy';
import { runPlan } from '../../src/operations/run';
import { clusterStatus } from '../../src/operations/status/status';
import { Clock } from '../../src/simulator/clock';
import { createScriptedGuests } from '../../src/simulator/guests/scripted/backend';
import { internet } from '../../src/simulator/internet';
import { startSimulator } from '../../src/simulator/simulator';
import { identityOf } from '../../src/spec/identity';
import { quietActivity } from '../../src/support/activity';

export function examplePath(name) {
  return join('examples', `${name}.slipway.yaml`);
}

/** An example with some of its top-level keys replaced. Undefined removes a key. */
export function exampleText(name, changes = {}) {
  return stringify({ ...parse(readFileSync(examplePath(name), 'utf8')), ...changes });
}

export function example(name, changes = {}) {
  const { spec, problems } = parseSpec(exampleText(name, changes));
  expect(problems.filter((problem) => problem.severity === 'error')).toEqual([]);
  return spec;
}

/** One k3s server and one worker: the quickest cluster that has a join. */
export function smallCluster(changes = {}) {
  const small = { api: undefined, controlPlane: { count: 1 }, workers: { general: { count: 1 } } };
  return example('k3s-minimal', { ...small, ...changes });
}

export function messagesOf(plan, severity = 'error') {
  return plan.problems
    .filter((problem) => problem.severity === severity)
    .map(({ message }) => message);
}

export function scratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'slipway-test-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

function isForLock({ path, params }) {
  return `${path} ${params.filename}`.includes('slipway-lock_');
}

export async function startWorld(options = {}) {
  const folder = scratchFolder();
  const clock = new Clock(options.timeScale ?? 0);
  const guests = createScriptedGuests({ clock, internet });
  const proxmox = await startSimulator({ timeScale: 0, backend: guests, ...options });
  let closing;
  /** A test that starts dozens of worlds closes each one, because an open world uses the CPU. */
  const close = () => (closing ??= proxmox.close().then(() => clock.close()));
  onTestFinished(async () => {
    await close();
    expect(proxmox.violations, 'requests outside the published schema').toEqual([]);
  });
  const env = {
    ...proxmox.env,
    SLIPWAY_HOME: join(folder, 'home'),
    KUBECONFIG: join(folder, 'kubeconfig'),
    TALOSCONFIG: join(folder, 'talosconfig'),
  };
  const events = [];

  /** Each call gets its own session, as each CLI command does. */
  async function withSession(work) {
    const session = new Session(settingsFrom(env));
    try {
      return await work(session);
    } finally {
      await session.close();
    }
  }

  function withLinks(work) {
    return withSession((session) => {
      const links = new GuestLinks(session);
      return work(links).finally(() => links.close());
    });
  }

  function run(plan, { signal, onEvent, deleteData } = {}) {
    expect(messagesOf(plan)).toEqual([]);
    const record = (event) => {
      events.push(event);
      onEvent?.(event);
    };
    return withSession((session) =>
      runPlan(session, plan, { specFolder: folder, signal, onEvent: record, deleteData }),
    );
  }

  const world = {
    proxmox,
    guests,
    env,
    folder,
    events,
    close,
    withSession,
    run,
    plan: (spec, options) =>
      withSession((session) => planCluster(session, spec, quietActivity(), folder, options)),
    planDestroy: (spec) => withSession((session) => planDestroy(session, spec, quietActivity())),
    status: (spec) =>
      withSession((session) => clusterStatus(session, identityOf(spec), quietActivity())),
    apply: async (spec, runOptions) => run(await world.plan(spec), runOptions),
    destroy: async (spec) => run(await world.planDestroy(spec)),
    guest: (name) =>
      [...proxmox.state.guests.values()].find(
        (guest) => (guest.config.name ?? guest.config.hostname) === name,
      ),
    record: (name) =>
      readOwnership(world.guest(name).vmid, world.guest(name).config.description).record,
    onGuest: (machine, work) =>
      withLinks((links) => work(links.shell(world.record(machine), quietActivity()))),
    read: (machine, path) => world.onGuest(machine, (shell) => shell.readFile(path)),
    withApi: (spec, work) =>
      withLinks(async (links) => {
        const controlPlane = world.record(`${spec.name}-cp-1`);
        const access = await links.access(
          distributionCalled(spec.distribution),
          controlPlane,
          quietActivity(),
        );
        return work(links.api(access));
      }),
    nodeNames: async (spec) => (await world.withApi(spec, listNodes)).map((node) => node.name),
    onHost: (host, work) => withLinks((links) => work(links.hostShell(host, quietActivity()))),
    /** All write requests except those that take and release the lock. */
    writes: () =>
      proxmox.requests.filter((request) => request.method !== 'GET' && !isForLock(request)),
    locks: () => world.volumes('iso').filter((volume) => volume.volid.includes('slipway-lock_')),
    volumes: (content) => proxmox.state.volumes.filter((volume) => volume.content === content),
    bootIsos: () => world.volumes('iso').filter((volume) => volume.volid.includes('slipway_')),
    /** Every guest and disk, to compare before and after. */
    snapshot: () =>
      structuredClone({
        guests: [...proxmox.state.guests.values()],
        disks: [...world.volumes('images'), ...world.volumes('rootdir')],
      }),
  };
  return world;
}

/** Applies, expects an empty plan, destroys, and expects Proxmox to be as it was before. */
export async function expectWholeLife(world, spec, machineCount, whileRunning) {
  const before = world.snapshot();
  await world.apply(spec);

  const status = await world.status(spec);
  expect(status.state).toBe('ready');
  expect(status.machines).toHaveLength(machineCount);
  expect(await world.plan(spec)).toMatchObject({ problems: [], changes: [], steps: [] });
  expect(world.bootIsos()).toEqual([]);
  await whileRunning?.();

  await world.destroy(spec);
  expect(world.snapshot()).toEqual(before);
  expect(world.locks()).toEqual([]);
  expect((await world.status(spec)).state).toBe('absent');
}
