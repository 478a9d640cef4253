import fc from 'fast-check';
import { expect, it } from 'vitest';
import { distributionCalled } from '../../../../src/distributions/registry';
import { asRestored, restoreOf } from '../../../../src/engine/model/restore';
import { ancestorsOf, built, observation, planFor, specFrom } from './observations';

const NETWORK = { addresses: '192.0.2.50-192.0.2.69/24', gateway: '192.0.2.1' };
const MARK = { backup: 'b', digest: 'd', identity: 'ab', startedAt: '2026-01-01T00:00:00Z' };

const cases = fc.record({
  distribution: fc.constantFrom('k3s', 'kubeadm', 'talos'),
  dhcp: fc.boolean(),
  haproxy: fc.boolean(),
  postgres: fc.boolean(),
  isResumed: fc.boolean(),
  states: fc.array(fc.constantFrom('gone', 'running', 'stopped', 'reset'), {
    minLength: 8,
    maxLength: 8,
  }),
});

function planOf({ distribution, dhcp, haproxy, postgres, isResumed, states }) {
  const spec = specFrom('k3s-minimal', {
    distribution,
    network: { ...NETWORK, dhcp },
    api: { address: '192.0.2.49', haproxy: haproxy ? { count: 2 } : undefined },
    datastore: postgres && distribution !== 'talos' ? { postgres: {} } : undefined,
  });
  const recorded = built(spec).flatMap((machine, index) => {
    const state = states[index];
    if (state === 'gone') return [];
    const stage = state === 'reset' ? 'reset' : 'planned';
    const record = { ...machine.record, restoring: isResumed ? { ...MARK, stage } : undefined };
    return { ...machine, record, running: state === 'running' };
  });
  const facts = { version: observation(spec).version, takenAt: MARK.startedAt };
  const request = {
    backup: { name: MARK.backup, digest: MARK.digest, facts },
    method: distributionCalled(distribution).restore,
    identity: MARK.identity,
    features: [],
    startedAt: new Date(),
  };
  const restore = { ...restoreOf(request, recorded), identities: [], haManaged: [] };
  const machines = recorded.map((machine) => asRestored(restore, machine));
  return { recorded, plan: planFor(spec, { ...observation(spec, machines), recorded, restore }) };
}

it('resets no node before all can be, and starts nothing of the new cluster before that', () => {
  let resetCount = 0;
  const property = fc.property(cases, (chosen) => {
    const { recorded, plan } = planOf(chosen);
    expect(plan.problems.filter(({ severity }) => severity === 'error')).toEqual([]);
    // This throws on a cycle.
    const ancestors = ancestorsOf(plan.steps);
    const idsOf = (pattern) => [...ancestors.keys()].filter((id) => pattern.test(id));
    const expectAfter = (later, earlier) => {
      for (const id of idsOf(later))
        expect([...ancestors.get(id)], id).toEqual(expect.arrayContaining(idsOf(earlier)));
    };

    const old = recorded.filter(({ record: { role, restoring } }) => {
      const isReset = restoring?.stage === 'reset' && chosen.distribution !== 'talos';
      return ['control-plane', 'worker'].includes(role) && !isReset;
    });
    expect(idsOf(/^reset-node/).sort()).toEqual(
      old.map(({ record }) => `reset-node:${record.name}`).sort(),
    );
    resetCount += old.length;
    expectAfter(/^(create|reach-node|begin-restore)/, /^read-backup/);
    expectAfter(/^create/, /^(backup$|reach-node)/);
    expectAfter(/^reset-node/, /^(backup$|begin-restore|reach-node|create)/);
    expectAfter(/^join/, /^reset-node/);
    if (chosen.distribution === 'talos') expectAfter(/^start:.*-(cp|general)-/, /^reset-node/);
    expectAfter(/^finish-restore/, /^(ready|addon)/);
    expect(plan.steps.filter(({ title }) => title.includes('from the backup'))).toHaveLength(1);
    expect(idsOf(/^(delete|remove-node|update-node)/)).toEqual([]);
  });
  fc.assert(property, { seed: 15, numRuns: 60 });
  expect(resetCount).toBeGreaterThan(100);
});
