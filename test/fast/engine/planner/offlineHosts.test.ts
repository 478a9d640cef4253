import { expect, it } from 'vitest';
import { distributionCalled } from '../../../../src/distributions/registry';
import { withHosts } from '../../../../src/engine/model/lostHosts';
import { unreachableMachines } from '../../../../src/engine/model/unreachable';
import { plan } from '../../../../src/engine/planner/apply';
import { messagesOf } from '../../../support/world';
import { built, observation, specFrom } from './observations';

const [CP1, CP3] = ['homelab-cp-1', 'homelab-cp-3'];
const WORKER = 'homelab-general-1';
const HOSTS = { controlPlane: { hosts: ['pve1', 'pve2', 'pve3'] } };

function spec(changes = {}) {
  return specFrom('k3s-minimal', { ...HOSTS, ...changes });
}

/** The cluster of that spec, with the named machines on a host that is offline and lists no names. */
function withOffline(original, names, wanted = original, edit?) {
  const all = built(original);
  const [offline, machines] = [true, false].map((is) =>
    all.filter(({ record }) => names.includes(record.name) === is),
  );
  for (const { record } of machines) edit?.(record);
  const guests = offline.map(({ ref }) => ({ ...ref, host: 'pve4', tags: [] }));
  const nodes = offline
    .filter(({ record }) => record.role !== 'balancer')
    .map(({ record: { name, address, cluster } }) => ({
      name,
      address,
      version: cluster.version,
      owner: 'homelab',
    }));
  return {
    ...observation(wanted, machines),
    nodes,
    offline: offline.map(({ record }) => record),
    unverified: guests.map((guest) => ({
      guest,
      reason: 'its host is offline',
      cause: 'host-offline',
    })),
    unreachable: unreachableMachines(wanted, { machines, guests, nodes }),
  };
}

function planOf(wanted, observed, options = {}) {
  return plan(wanted, distributionCalled(wanted.distribution), observed, options);
}

function created({ machines }) {
  return machines.filter(({ action }) => action === 'create');
}

it('counts a control plane once, though it is not on the host that its entry names', () => {
  const observed = withOffline(spec(), [CP3]);
  expect(observed.unreachable.map(({ name }) => name)).toEqual([CP3]);
  const planned = planOf(spec(), observed);
  expect([messagesOf(planned), planned.changes]).toEqual([[], []]);
});

it.each([
  ['that the control planes remember', () => {}],
  ['that no record has', (record) => delete record.services],
])("never gives away an offline balancer's address %s", (_, edit) => {
  const api = { address: '192.0.2.49', haproxy: { count: 2 } };
  const larger = spec({ api, workers: { general: { count: 3 } } });
  const observed = withOffline(spec({ api }), ['homelab-lb-2'], larger, edit);
  const planned = planOf(larger, observed);
  expect(created(planned).map(({ name }) => name)).toEqual(['homelab-general-3']);
  expect(created(planned)[0].address).not.toBe(observed.offline[0].address);
  expect(planned.changes.filter(({ target }) => target.includes('-lb-'))).toEqual([]);
});

it('does not remove the worker that works, and keep the one that is offline', () => {
  const smaller = spec({ workers: { general: { count: 1 } } });
  expect(messagesOf(planOf(smaller, withOffline(spec(), [WORKER], smaller)))).toEqual([
    expect.stringContaining('would remove the working machine homelab-general-2'),
  ]);
});

it('leaves no offline worker two minor versions behind', () => {
  const at = (version) => spec({ version });
  const observed = withOffline(at('v1.33.4+k3s1'), [WORKER], at('v1.34.3+k3s1'));
  expect(messagesOf(planOf(at('v1.34.3+k3s1'), observed))).toEqual([]);
  observed.nodes[0].version = 'v1.32.9+k3s1';
  expect(messagesOf(planOf(at('v1.34.3+k3s1'), observed))).toEqual([
    expect.stringContaining(`${WORKER} runs v1.32.9+k3s1 on an offline host`),
  ]);
});

it('restarts no control plane in a limited run while etcd is a member short', () => {
  const larger = spec({ controlPlane: { ...HOSTS.controlPlane, memory: '6GiB' } });
  const machines = built(spec()).filter(({ record }) => record.name !== CP3);
  const observed = observation(larger, machines);
  expect(messagesOf(planOf(larger, observed, { only: [CP1] }))).toEqual([
    expect.stringContaining('would lose quorum'),
  ]);
  expect(messagesOf(planOf(larger, observed, { only: ['cp'] }))).toEqual([]);
});

it('does not recreate a lost machine under its old name, though it was being replaced', () => {
  const all = built(spec());
  const { name, pool, vmid, mac, address } = all.find(
    ({ record }) => record.name === WORKER,
  ).record;
  const machines = all.filter(({ record }) => record.name !== WORKER);
  machines[0].record.replacing = [{ name, pool, vmid, mac, address }];
  const lostHosts = withHosts(undefined, [
    { host: 'pve4', vmids: [vmid], machines: [{ name, pool, mac, address }] },
  ]);
  const observed = { ...observation(spec(), machines), lostHosts };
  observed.resources.guests.push({ vmid, host: 'pve4', tags: [] });
  const planned = planOf(spec(), observed);
  expect(created(planned)).toMatchObject([{ name: 'homelab-general-3' }]);
  expect(created(planned)[0].address).not.toBe(address);
  expect(planned.steps.map(({ key }) => key)).toContainEqual({
    kind: 'finish-replacement',
    target: WORKER,
  });
});
