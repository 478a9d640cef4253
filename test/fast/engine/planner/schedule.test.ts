import fc from 'fast-check';
import { expect, it } from 'vitest';
import { stepId } from '../../../../src/engine/model/stepKey';
import { startSteps, stopSteps } from '../../../../src/engine/schedule/power';
import { DISTRIBUTIONS, edits, scenario } from './edits';
import { ancestorsOf, built, observation, planFor, specFrom } from './observations';

function expectOrder(steps, ...ids) {
  const ancestors = ancestorsOf(steps);
  ids.slice(1).forEach((id, index) => expect([...ancestors.get(id)]).toContain(ids[index]));
}

function k3s(controlPlanes, changes = {}) {
  return specFrom('k3s-minimal', {
    version: 'v1.35.1+k3s1',
    api: { address: '192.0.2.49' },
    controlPlane: { count: controlPlanes },
    workers: { general: { count: 1 } },
    ...changes,
  });
}

function stepsFor(spec, machines) {
  const { steps, problems } = planFor(spec, observation(spec, machines));
  expect(problems.filter(({ severity }) => severity === 'error')).toEqual([]);
  return steps;
}

it('creates and boots the machines of a new cluster side by side', () => {
  const steps = stepsFor(k3s(3), []);
  const ancestors = ancestorsOf(steps);
  const others = [...ancestors.get('boot:homelab-cp-3')].filter((id) =>
    /-(cp-[12]|general-1)$/.test(id),
  );
  expect(others).toEqual([]);
  expectOrder(steps, 'join:homelab-cp-1', 'endpoint', 'join:homelab-cp-2', 'join:homelab-cp-3');
  expect(ancestors.get('join:homelab-general-1')).not.toContain('join:homelab-cp-2');
});

it('backs up and upgrades the leader before a control plane joins, and the others after', () => {
  const steps = stepsFor(k3s(4, { version: 'v1.36.4+k3s1' }), built(k3s(3)));
  expectOrder(
    steps,
    'backup',
    'update-node:homelab-cp-1',
    'join:homelab-cp-4',
    'ready:homelab-cp-4',
    'update-node:homelab-cp-2',
    'update-node:homelab-cp-3',
    'update-node:homelab-general-1',
  );
});

it('gives every control plane new settings before another joins', () => {
  const spec = k3s(4, { api: { address: '192.0.2.49', hostname: 'api.example.com' } });
  expectOrder(stepsFor(spec, built(k3s(3))), 'update-node:homelab-cp-3', 'join:homelab-cp-4');
});

it('gives up a replaced machine only once its successor can be created', () => {
  const machines = built(k3s(3));
  const replaced = machines.find(({ record }) => record.name === 'homelab-cp-2');
  replaced.isReplaced = true;
  const steps = stepsFor(k3s(3), machines);
  const image = stepId(steps.find(({ key }) => key.kind === 'image').key);
  const { vmid } = replaced.ref;
  expectOrder(
    steps,
    image,
    `remove-node:${vmid}`,
    `record-replacement:${vmid}`,
    `delete:${vmid}`,
    'create:homelab-cp-2',
  );
});

it('checks the configs before it records new addresses, when talosctl has yet to be downloaded', () => {
  const talos = (changes) => k3s(1, { distribution: 'talos', version: 'v1.13.9', ...changes });
  const spec = talos({
    workers: { general: { count: 2 } },
    addons: { metallb: { addresses: ['192.0.2.200/30'] } },
  });
  const observed = observation(spec, built(talos()));
  observed.addons.downloads = [{ need: { name: 'talosctl' }, summary: 'talosctl' }];
  expectOrder(
    planFor(spec, observed).steps,
    'tool:talosctl',
    'check-configs',
    'record-addresses:homelab-cp-1',
    'create:homelab-general-2',
  );
});

it('restarts a partly created control plane only once all the new ones are ready', () => {
  const talos = (count, changes) =>
    k3s(count, { distribution: 'talos', version: 'v1.13.9', ...changes });
  const machines = built(talos(3));
  machines.find(({ record }) => record.name === 'homelab-cp-3').record.stage = 'created';
  const api = { address: '192.0.2.49', hostname: 'api.example.com' };
  const steps = stepsFor(talos(5, { api, defaults: { disk: 200 } }), machines);
  for (const name of ['homelab-cp-3', 'homelab-cp-4', 'homelab-cp-5'])
    expectOrder(steps, 'update-node:homelab-cp-2', `ready:${name}`, 'update-node:homelab-cp-3');
});

it('stops workers first, and starts them once the API answers', () => {
  const machines = built(k3s(1));
  expectOrder(stopSteps(machines, []), 'stop:homelab-general-1', 'stop:homelab-cp-1');
  const stopped = machines.map((machine) => ({ ...machine, running: false }));
  expectOrder(
    startSteps(stopped, { asksApi: true }),
    'start:homelab-cp-1',
    'api',
    'start:homelab-general-1',
  );
});

const TAKE_DOWN = ['update-node', 'remove-node', 'remove-if-unhealthy', 'rejoin'];
const AFTER_BACKUP = [
  ...['remove-lost-nodes', 'remove-if-unhealthy', 'remove-node', 'record-replacement', 'delete'],
  ...['update-node', 'upgrade'],
];

it.each(DISTRIBUTIONS)('keeps %s safe through any mix of edits and troubles', (distribution) => {
  const seen = { pairs: 0, deletions: 0, backups: 0 };
  const property = fc.property(edits, (edit) => {
    const { spec, observed } = scenario(distribution, edit);
    const { steps, changes } = planFor(spec, observed);
    // This throws on a cycle.
    const ancestors = ancestorsOf(steps);
    const joined = observed.machines.filter(({ record }) => record.stage !== 'created');
    const inRole = (...roles) => joined.filter(({ record }) => roles.includes(record.role));

    const controlPlanes = observed.machines
      .filter(({ record }) => record.role === 'control-plane')
      .map(({ record }) => record.name);
    const outages = steps.filter(
      ({ key, machine }) => TAKE_DOWN.includes(key.kind) && controlPlanes.includes(machine),
    );
    for (const [index, one] of outages.entries()) {
      for (const other of outages.slice(0, index)) {
        const [a, b] = [stepId(one.key), stepId(other.key)];
        const takeTurns = one.queue?.width === 1 && one.queue.name === other.queue?.name;
        expect(
          takeTurns || ancestors.get(a).has(b) || ancestors.get(b).has(a),
          `${a} and ${b}`,
        ).toBe(true);
        seen.pairs++;
      }
    }
    const joins = steps.filter(({ key }) => key.kind === 'join' && key.target.includes('-cp-'));
    for (const update of outages.filter(({ key }) => key.kind === 'update-node')) {
      for (const join of joins) {
        const [a, b] = [stepId(update.key), stepId(join.key)];
        expect(ancestors.get(a).has(b) || ancestors.get(b).has(a), `${a} and ${b}`).toBe(true);
      }
    }
    for (const { ref } of inRole('control-plane', 'worker')) {
      const beforeDeleting = ancestors.get(`delete:${ref.vmid}`);
      if (!beforeDeleting) continue;
      expect(beforeDeleting).toContain(`remove-node:${ref.vmid}`);
      seen.deletions++;
    }
    const departing = inRole('control-plane').filter(({ ref }) =>
      ancestors.has(`delete:${ref.vmid}`),
    );
    const isFirstTry = departing.length > 0 && !departing.some(({ record }) => record.leaving);
    const lines = changes.filter(({ target }) => target === 'backup');
    expect(lines.length).toBe(Number(ancestors.has('backup')));
    if (!isFirstTry) {
      if (!edit.upgrades) expect(lines).toEqual([]);
      return;
    }
    expect(lines).toHaveLength(1);
    for (const { key } of steps.filter(({ key }) => AFTER_BACKUP.includes(key.kind)))
      expect(ancestors.get(stepId(key)), stepId(key)).toContain('backup');
    // A broken cluster would never finish these.
    expect([...ancestors.get('backup')].filter((id) => /^(ready|join|endpoint)/.test(id))).toEqual(
      [],
    );
    seen.backups++;
  });
  fc.assert(property, { seed: 13, numRuns: 120 });
  expect(seen.pairs).toBeGreaterThan(10);
  expect(seen.deletions).toBeGreaterThan(10);
  if (distribution !== 'okd') expect(seen.backups).toBeGreaterThan(5);
});
