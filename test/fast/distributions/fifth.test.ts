import { expect, it, onTestFinished } from 'vitest';
import * as z from 'zod';
import { descriptors } from '../../../src/distributions/descriptors';
import { k3s } from '../../../src/distributions/k3s/driver';
import { parseSpec } from '../../../src/distributions/parseSpec';
import { distributions } from '../../../src/distributions/registry';
import { checkCombinations } from '../../../src/engine/checks/combinations';
import { maskSpec } from '../../../src/operations/preview/mask';
import { size } from '../../../src/spec/defaults';
import { error } from '../../../src/spec/problems';
import { integer, optional, text } from '../../../src/spec/schema/builders';
import { exampleText, expectWholeLife, smallCluster, startWorld } from '../../support/world';

const descriptor = {
  name: 'edge',
  title: 'Edge',
  section: optional(
    z.strictObject({
      maxPods: optional(integer(1, 250), 'Pods on each node.', 30),
      password: optional(text('a word', /^\w+$/), 'A secret that was typed in.'),
    }),
    'Settings for Edge.',
  ),
  resolve: ({ maxPods = 30, password }) => ({ maxPods, password }),
  versions: k3s.versions,
  podNetwork: { podCidr: '10.50.0.0/16', serviceCidr: '10.51.0.0/16' },
  nodes: { minimum: { controlPlane: size(1, 1024, 4), worker: size(1, 512, 4) } },
  check: ({ edge }) => (edge.maxPods < 10 ? [error(['edge', 'maxPods'], 'Too few pods.')] : []),
  units: k3s.units,
};

/** The scripted guests can run k3s, so Edge is k3s with a config of its own. */
function asK3s(cluster) {
  const config = { 'kubelet-arg': [`max-pods=${cluster.spec.edge.maxPods}`] };
  return { ...cluster, spec: { ...cluster.spec, k3s: { config, agentConfig: {} } } };
}

const driver = {
  ...descriptor,
  healthPath: k3s.healthPath,
  releases: k3s.releases,
  backup: k3s.backup,
  rawSettings: ({ edge }) => edge,
  system: (cluster, machine) => k3s.system(asK3s(cluster), machine),
  preview: (cluster, ...rest) => k3s.preview(asK3s(cluster), ...rest),
  init: (cluster, ...rest) => k3s.init(asK3s(cluster), ...rest),
  join: (cluster, ...rest) => k3s.join(asK3s(cluster), ...rest),
  readAccess: k3s.readAccess,
  addons: () => [],
};

/** Test files share a worker, so the registry is put back. */
function register(registry, entry) {
  registry.push(entry);
  onTestFinished(() => void registry.splice(registry.indexOf(entry), 1));
}

function messagesFor(changes) {
  return parseSpec(exampleText('k3s-minimal', changes)).problems.map(({ message }) => message);
}

it('validates a spec by the descriptor of a fifth distribution alone', () => {
  expect(messagesFor({ distribution: 'edge' })).toEqual([expect.stringContaining('must be')]);
  register(descriptors, descriptor);

  expect(messagesFor({ distribution: 'edge' })).toEqual([]);
  expect(messagesFor({ distribution: 'edge', edge: { maxPods: 999 } })).toEqual([
    'edge.maxPods must be a whole number from 1 to 250.',
  ]);
  expect(messagesFor({ edge: { maxPods: 20 } })).toEqual([
    expect.stringContaining('The edge block only applies to edge, but the distribution is k3s'),
  ]);
  const spec = smallCluster({ distribution: 'edge', edge: { maxPods: 5, password: 'hunter2' } });
  expect(spec.network.podCidr).toBe('10.50.0.0/16');
  expect(checkCombinations(spec)).toMatchObject([{ message: 'Too few pods.' }]);
  expect(JSON.stringify(maskSpec(spec))).not.toContain('hunter2');
});

it('plans, applies and destroys a cluster of a fifth distribution', async () => {
  register(descriptors, descriptor);
  register(distributions, driver);
  const world = await startWorld();
  const spec = smallCluster({ distribution: 'edge', edge: { maxPods: 20 } });

  await expectWholeLife(world, spec, 2, async () => {
    expect(world.record('homelab-cp-1').cluster.distribution).toBe('edge');
    const config = await world.read('homelab-cp-1', '/etc/rancher/k3s/config.yaml');
    expect(config).toContain('max-pods=20');
    expect(config).toContain('10.50.0.0/16');
  });
});
