import { expect } from 'vitest';
import { listNodes } from '../../../../src/kubernetes/nodes';
import { changePower, destroyGuest, updateConfig } from '../../../../src/proxmox/guests';
import { example } from '../../../support/world';

export const API = { address: '192.0.2.49' };

/** The minimal example as another distribution, with these pools and no workers unless named. */
export function cluster(distribution, changes = {}) {
  const base = { distribution, api: API, controlPlane: { count: 1 }, workers: undefined };
  return example('k3s-minimal', { ...base, ...changes });
}

export function workers(count, settings = {}) {
  return { workers: { general: { count, ...settings } } };
}

/** What a user does in Proxmox's own interface. */
export function inProxmox(world, name) {
  const { vmid, host, kind } = world.guest(name);
  const ref = { vmid, host, type: kind };
  const power = (action) => world.withSession(({ client }) => changePower(client, ref, action));
  return {
    power,
    edit: (params) => world.withSession(({ client }) => updateConfig(client, ref, params)),
    delete: () =>
      power('stop').then(() => world.withSession(({ client }) => destroyGuest(client, ref))),
  };
}

/** The simulated cluster's own state, as one of its machines has it. */
export function kubernetesOf(world, name) {
  return world.guests.guest(name).membership.cluster;
}

export function addPod(kubernetes, name, nodeName, owner = 'ReplicaSet') {
  const ownerReferences = owner ? [{ kind: owner, name: 'shop', controller: true }] : [];
  const metadata = { name, namespace: 'default', labels: { app: name }, ownerReferences };
  return kubernetes.put({
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { ...metadata, uid: name },
    spec: { nodeName },
  });
}

export function addBudget(kubernetes, app) {
  return kubernetes.put({
    apiVersion: 'policy/v1',
    kind: 'PodDisruptionBudget',
    metadata: { name: `keep-${app}`, namespace: 'default' },
    spec: { minAvailable: 1, selector: { matchLabels: { app } } },
  });
}

export function nodesOf(world, spec) {
  return world.withApi(spec, listNodes);
}

/** Runs the plan, and returns its steps' starts and ends in order, such as `+join:homelab-cp-1`. */
export async function runTraced(world, plan, onEvent) {
  const trace = [];
  await world.run(plan, {
    onEvent(event) {
      const sign = { started: '+', done: '-' }[event.type];
      if (sign) trace.push(sign + event.step.id);
      onEvent?.(event);
    },
  });
  return trace;
}

export function expectOrder(trace, ...ids) {
  const marks = ids.flatMap((id) => [`+${id}`, `-${id}`]);
  expect(trace.filter((mark) => marks.includes(mark))).toEqual(marks);
}

/** Applies until a step shows this status, and cancels there. Returns the status. */
export async function applyUntil(world, spec, words) {
  const stop = new AbortController();
  let shown;
  const onEvent = (event) => {
    if (event.type !== 'status' || !event.text.includes(words)) return;
    shown = event.text;
    stop.abort();
  };
  await expect(world.apply(spec, { signal: stop.signal, onEvent })).rejects.toThrow('Cancelled');
  return shown;
}

export async function expectSettled(world, spec) {
  expect(await world.plan(spec)).toMatchObject({ changes: [], steps: [] });
  const status = await world.status(spec);
  expect(status.state).toBe('ready');
  const names = status.machines.filter(({ node }) => node !== 'none').map(({ name }) => name);
  const nodes = kubernetesOf(world, names[0]).list('Node');
  expect(nodes.map(({ metadata }) => metadata.name).sort()).toEqual(names.sort());
  expect(nodes.filter((node) => node.spec.unschedulable)).toEqual([]);
  expect(world.bootIsos()).toEqual([]);
}
