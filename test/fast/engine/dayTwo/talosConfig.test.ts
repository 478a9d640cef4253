import { expect, it } from 'vitest';
import { stringify } from 'yaml';
import { changesBootSettings } from '../../../../src/distributions/talos/bootSettings';
import { apply } from '../../../../src/operations/apply';
import { SWEEP_TIMEOUT, sweepKills } from '../../../support/sweep';
import { startWorld } from '../../../support/world';
import { addPod, cluster, expectSettled, kubernetesOf, workers } from './helpers';

const [CP, WORKER] = ['homelab-cp-1', 'homelab-general-1'];
const NETWORK = { addresses: '192.0.2.50-192.0.2.69/24', gateway: '192.0.2.1' };
const FILES = {
  machine: { files: [{ path: '/var/note', op: 'create', content: 'x\n'.repeat(30) }] },
};
const API_SERVER = { cluster: { apiServer: { extraArgs: { v: '2' } } } };

const bootIdOf = (world, name) => world.guests.guest(name).system.bootId;

it(
  'reboots a Talos node only for a change that needs it, and drains it first',
  { tags: ['slow'] },
  async () => {
    const world = await startWorld();
    await world.apply(cluster('talos', workers(1)));
    const kubernetes = kubernetesOf(world, CP);
    addPod(kubernetes, 'web', WORKER);
    const placeOfPod = () => kubernetes.get('Pod', 'web', 'default').spec.nodeName;
    const before = [CP, WORKER].map((name) => bootIdOf(world, name));

    const edited = (patches) =>
      cluster('talos', {
        ...workers(1, { extraDisks: [{ size: '8GiB' }] }),
        network: { ...NETWORK, dns: ['192.0.2.9'] },
        mirrors: {
          registries: { 'docker.io': 'http://192.0.2.5:5000' },
          aptProxy: 'http://192.0.2.5',
        },
        talos: { patches: { controlPlane: [API_SERVER], ...patches } },
      });
    const plan = await world.plan(edited({}));
    expect(plan.problems).toEqual([]);
    expect(plan.changes[0].summary).toContain('drained and rebooted only if');
    const versions = [];
    await world.run(plan, {
      onEvent({ type, step }) {
        if (type !== 'done' || step.id !== `update-node:${CP}`) return;
        const pod = kubernetes.get('Pod', `kube-apiserver-${CP}`, 'kube-system');
        versions.push(pod.metadata.annotations['talos.dev/config-version']);
      },
    });
    expect(versions, 'the API server has its new settings before the next node').toEqual(['2']);
    expect([CP, WORKER].map((name) => bootIdOf(world, name))).toEqual(before);
    expect(placeOfPod()).toBe(WORKER);
    expect(world.guests.guest(WORKER).system.links[0].nameservers).toEqual(['192.0.2.9']);
    expect(world.guests.guest(WORKER).talosConfig.text).toContain('192.0.2.5:5000');
    expect(world.guest(WORKER).config.scsi10).toContain('size=8G');

    const withFiles = edited({ workers: [FILES] });
    await world.apply(withFiles);
    expect(bootIdOf(world, CP)).toBe(before[0]);
    expect(bootIdOf(world, WORKER)).not.toBe(before[1]);
    expect(placeOfPod()).toBe(CP);
    await expectSettled(world, withFiles);
    expect((await world.plan(withFiles)).problems).toEqual([]);
  },
);

const modules = (...names) => ({
  machine: { kernel: { modules: names.map((name) => ({ name })) } },
});

it.each([
  [[modules('a', 'b')], false],
  [[modules('a'), { kind: 'ResolverConfig' }], false],
  [[modules()], true],
  [[{ ...modules('a'), cluster: { etcd: { extraArgs: { x: '1' } } } }], true],
  [[modules('a'), { kind: 'EnvironmentConfig', variables: { https_proxy: 'x' } }], true],
  [[modules('a'), { kind: 'TrustedRootsConfig', certificates: 'x' }], true],
])('knows whether %j waits for a boot, though Talos accepts it', (documents, waits) => {
  const wanted = documents.map((document) => stringify(document)).join('---\n');
  expect(changesBootSettings(stringify(modules('a')), wanted)).toBe(waits);
});

it(
  'reboots Talos 1.14 for a proxy, when it is killed after any write',
  { tags: ['slow'], timeout: SWEEP_TIMEOUT },
  () => {
    const base = { version: '1.14', controlPlane: { count: 3 } };
    const names = [1, 2, 3].map((number) => `homelab-cp-${number}`);
    return sweepKills({
      async prepare() {
        const world = await startWorld();
        await world.apply(cluster('talos', base));
        const spec = cluster('talos', { ...base, mirrors: { httpProxy: 'http://192.0.2.5:3128' } });
        return { world, spec, before: names.map((name) => bootIdOf(world, name)) };
      },
      operation: apply,
      async expectDone({ world, spec, before }) {
        await expectSettled(world, spec);
        for (const name of names) {
          expect(before).not.toContain(bootIdOf(world, name));
          expect(world.guests.guest(name).talosConfig.text).toContain('192.0.2.5:3128');
        }
      },
    });
  },
);
