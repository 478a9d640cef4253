/** @module-tag slow */
import { expect, it } from 'vitest';
import { parseSpec } from '../../../../src/distributions/parseSpec';
import { apply } from '../../../../src/operations/apply';
import { confirmationOf } from '../../../../src/operations/confirmation';
import { replace, replaceOutdated } from '../../../../src/operations/replace';
import { maxUnavailable } from '../../../../src/spec/rollout';
import { IS_THOROUGH } from '../../../support/mishaps';
import { smallOkd } from '../../../support/okd';
import { SWEEP_TIMEOUT, sweepKills } from '../../../support/sweep';
import { exampleText, messagesOf, startWorld } from '../../../support/world';
import {
  addBudget,
  addPod,
  cluster,
  expectOrder,
  expectSettled,
  kubernetesOf,
  nodesOf,
  runTraced,
  workers,
} from './helpers';
import { planOf as planIn } from './maintenanceHelpers';

const worker = (number) => `homelab-general-${number}`;
const [CP1, CP2, CP3] = [1, 2, 3].map((number) => `homelab-cp-${number}`);
const inPairs = { rollout: { maxUnavailable: 2 } };

async function built(spec) {
  const world = await startWorld();
  await world.apply(spec);
  return { world, spec, planOf: (operation, wanted = spec) => planIn(world, operation, wanted) };
}

function targets({ changes }) {
  return [...new Set(changes.map(({ target }) => target))];
}

function hostKeys(world, names) {
  return names.map((name) => world.record(name).ssh.hostKey);
}

it.each([
  [undefined, 1],
  [3, 3],
  ['25%', 2],
  ['25 %', 2],
  ['1%', 1],
  ['100%', 10],
])('takes maxUnavailable: %s for %i of 10 workers', (written, expected) => {
  const spec = cluster('k3s', { ...workers(10), rollout: { maxUnavailable: written } });
  expect(maxUnavailable(spec)).toBe(expected);
});

it.each([0, '0%', '101%', -1, 1.5, 'half'])('refuses maxUnavailable: %s', (written) => {
  const { problems } = parseSpec(
    exampleText('k3s-minimal', { rollout: { maxUnavailable: written } }),
  );
  expect(problems.map(({ message }) => message)).toEqual([
    expect.stringContaining('or a percentage from 1% to 100%'),
  ]);
});

it('restarts workers in batches, holds to a disruption budget, and begins no batch after a failure', async () => {
  const { world } = await built(cluster('k3s', workers(4)));
  const larger = cluster('k3s', { ...workers(4, { memory: '5GiB' }), ...inPairs });
  const kubernetes = kubernetesOf(world, CP1);
  const bare = addPod(kubernetes, 'bare', worker(2), null);
  await expect(world.apply(larger)).rejects.toThrow('was not drained');
  expect([1, 2, 3, 4].map((number) => world.guest(worker(number)).config.memory)).toEqual([
    '5120',
    '4096',
    '4096',
    '4096',
  ]);

  kubernetes.delete(bare);
  addPod(kubernetes, 'shop', worker(3));
  const budget = addBudget(kubernetes, 'shop');
  let hasWaited = false;
  const trace = await runTraced(world, await world.plan(larger), (event) => {
    if (event.type !== 'done' || event.step.machine !== worker(2)) return;
    hasWaited = kubernetes.get('Pod', 'shop', 'default') !== undefined;
    kubernetes.delete(budget);
  });
  expect(hasWaited).toBe(true);
  expectOrder(trace, `update-node:${worker(3)}`, `update-node:${worker(4)}`);
  expect(trace.indexOf(`+update-node:${worker(3)}`)).toBeLessThan(
    trace.indexOf(`-update-node:${worker(2)}`),
  );
  await expectSettled(world, larger);
});

it('changes only the machines and pools that are named, and leaves the rest for later', async () => {
  const pools = (general, data, settings) => ({
    workers: { general: { count: general, ...settings }, data: { count: data } },
  });
  const { world } = await built(cluster('kubeadm', pools(2, 2)));
  const addons = { metallb: { addresses: ['192.0.2.200-192.0.2.210'] } };
  const edited = cluster('kubeadm', { ...pools(3, 1, { memory: '5GiB' }), addons });
  expect(messagesOf(await world.plan(edited, { only: ['genral'] }))).toEqual([
    expect.stringContaining('Did you mean "general"?'),
  ]);

  const one = await world.plan(edited, { only: [worker(2)] });
  expect(targets(one)).toEqual([worker(2)]);
  await world.run(one);
  const pool = await world.plan(edited, { only: ['general'] });
  expect(messagesOf(pool)).toEqual([]);
  expect(targets(pool).filter((target) => !target.startsWith('image/'))).toEqual([
    worker(3),
    worker(1),
  ]);
  await world.run(pool);
  expect(await world.nodeNames(edited)).toContain('homelab-data-2');
  expect(targets(await world.plan(edited))).toEqual(
    expect.arrayContaining(['addon/metallb', 'homelab-data-2']),
  );
  await world.apply(edited);
  await expectSettled(world, edited);
});

it('upgrades one control plane first with --only, and never a worker before them', async () => {
  const at = (version) =>
    cluster('kubeadm', { version, controlPlane: { count: 3 }, ...workers(1) });
  const { world } = await built(at('v1.33.4'));
  const newer = at('v1.34.3');
  const refusal = async () => messagesOf(await world.plan(newer, { only: ['general'] })).join();
  expect(await refusal()).toContain(`Add ${CP1}, ${CP2} and ${CP3} to --only`);
  await world.run(await world.plan(newer, { only: [CP2] }));
  expect((await nodesOf(world, newer)).map(({ version }) => version)).toEqual([
    'v1.33.4',
    'v1.34.3',
    'v1.33.4',
    'v1.33.4',
  ]);
  expect(await refusal()).toContain(`Add ${CP1} and ${CP3} to --only`);
  await world.run(await world.plan(newer, { only: ['controlPlane'] }));
  await world.run(await world.plan(newer, { only: ['general'] }));
  await expectSettled(world, newer);
});

it('replaces a pool in batches, with no more workers away than the spec allows', async () => {
  const names = [1, 2, 3].map(worker);
  const { world, spec, planOf } = await built(cluster('k3s', { ...workers(3), ...inPairs }));
  const before = hostKeys(world, [CP1, ...names]);
  const operation = replace('general');
  const plan = await planOf(operation);
  expect(confirmationOf(operation, plan)).toMatchObject({ question: 'name', unnamedDeletions: [] });
  expect(
    plan.changes.filter(({ action }) => action === 'delete').map(({ target }) => target),
  ).toEqual(names);
  const kubernetes = kubernetesOf(world, CP1);
  let fewest = Infinity;
  const inService = () =>
    kubernetes
      .readyKubelets()
      .filter(({ name }) => !kubernetes.get('Node', name).spec.unschedulable);
  await world.run(plan, { onEvent: () => (fewest = Math.min(fewest, inService().length)) });
  expect(fewest).toBe(2);
  expect(hostKeys(world, [CP1, ...names]).map((key) => before.includes(key))).toEqual([
    true,
    false,
    false,
    false,
  ]);
  await expectSettled(world, spec);
});

it.each([
  ['Talos', () => cluster('talos', { controlPlane: { count: 3 } }), 'cp', 3],
  ['OKD', () => smallOkd(workers(2)), 'general', 2],
])(
  'replaces a pool of %s',
  { tags: ['slow'], timeout: 300_000 },
  async (_, specOf, pool, count) => {
    const { world, spec, planOf } = await built(specOf());
    const creations = () =>
      world.writes().filter(({ method, path }) => method === 'POST' && path.endsWith('/qemu'))
        .length;
    const before = creations();
    await world.run(await planOf(replace(pool)));
    expect(creations() - before).toBe(count);
    expect((await world.plan(spec)).changes).toEqual([]);
    expect((await world.status(spec)).state).toBe('ready');
  },
);

it('replaces the outdated machines, and names those that it cannot', async () => {
  const { world, planOf } = await built(cluster('k3s', workers(2)));
  expect(await planOf(replaceOutdated)).toMatchObject({
    changes: [],
    notes: ['No machine is outdated.'],
  });
  const edited = cluster('k3s', { ...workers(2), defaults: { cloudInit: { timezone: 'UTC' } } });
  const plan = await planOf(replaceOutdated, edited);
  expect(messagesOf(plan, 'warning').join()).toContain(
    `${CP1} is outdated, but will not be replaced because it is the only control-plane node`,
  );
  expect(messagesOf(plan, 'warning').join()).not.toContain('pool general');
  await world.run(plan);
  expect((await planOf(replaceOutdated, edited)).changes).toEqual([]);
  expect(messagesOf(await planOf(apply, edited), 'warning')).toEqual([
    expect.stringContaining('pool cp'),
  ]);
});

it.each(IS_THOROUGH ? ['k3s', 'kubeadm'] : ['k3s'])(
  'replaces each control plane once when it is killed and run again: %s',
  { tags: ['slow'], timeout: SWEEP_TIMEOUT },
  (distribution) =>
    sweepKills({
      async prepare() {
        const prepared = await built(cluster(distribution, { controlPlane: { count: 3 } }));
        return { ...prepared, before: hostKeys(prepared.world, [CP1, CP2, CP3]) };
      },
      operation: replace('cp'),
      async expectDone({ world, spec, before }) {
        expect(hostKeys(world, [CP1, CP2, CP3]).filter((key) => before.includes(key))).toEqual([]);
        expect([...kubernetesOf(world, CP1).etcdMembers.keys()].sort()).toEqual([CP1, CP2, CP3]);
        // A kill after the last step leaves nothing to tell the second run from a new command.
        const created = world
          .writes()
          .filter(({ method, path }) => method === 'POST' && path.endsWith('/qemu'));
        expect(created.length).toBeOneOf([6, 9]);
        await expectSettled(world, spec);
      },
    }),
);
