/** @module-tag slow */
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { refusalOf } from '../../../src/distributions/talos/generate';
import { checkCombinations } from '../../../src/engine/checks/combinations';
import { planCluster } from '../../../src/operations/apply';
import { quietActivity } from '../../../src/support/activity';
import { ToolError } from '../../../src/tools/program';
import { Toolbox } from '../../../src/tools/toolbox';
import { smallOkd } from '../../support/okd';
import { messagesOf, smallCluster, startWorld } from '../../support/world';
import { expectOrder, runTraced } from '../engine/dayTwo/helpers';

// Each call of talosctl starts a process, which is slow on a busy computer.
vi.setConfig({ testTimeout: 300_000 });

const smallTalos = (changes = {}) =>
  smallCluster({ distribution: 'talos', version: 'v1.12.6', ...changes });
const patched = (patches) => smallTalos({ talos: { patches } });
const errorsOf = ({ problems }) => problems.filter(({ severity }) => severity === 'error');

const FINE = { machine: { sysctls: { 'vm.swappiness': '1' } } };
const MISTYPED = { machine: { sysctl: { 'vm.swappiness': '1' } } };

function planReplacing(world, spec, replace) {
  return world.withSession((session) =>
    planCluster(session, spec, quietActivity(), world.folder, { replace }),
  );
}

function spyOn(object, method) {
  const spy = vi.spyOn(object, method);
  onTestFinished(() => spy.mockRestore());
  return spy;
}

describe('a patch that talosctl refuses', () => {
  it('is named in the plan of a new cluster, which keeps no secrets', async () => {
    const world = await startWorld();
    const plan = await world.plan(patched({ all: [FINE, MISTYPED], workers: [FINE] }));
    expect(errorsOf(plan)).toMatchObject([
      { path: ['talos', 'patches', 'all', 1], message: expect.stringContaining('sysctl') },
    ]);
    expect(errorsOf(await world.plan(patched({ all: [FINE] })))).toEqual([]);
    expect(existsSync(join(world.env.SLIPWAY_HOME, 'talos'))).toBe(false);
  });

  it('refuses a replacement and a reconfiguration, while an unchanged plan checks nothing', async () => {
    const world = await startWorld();
    await world.apply(smallTalos());
    const spec = patched({ workers: [MISTYPED] });
    const plans = [await planReplacing(world, spec, 'homelab-general-1'), await world.plan(spec)];
    for (const plan of plans) {
      expect(errorsOf(plan)).toMatchObject([{ path: ['talos', 'patches', 'workers', 0] }]);
      expect(plan.steps).toEqual([]);
    }

    const run = spyOn(Toolbox.prototype, 'run');
    expect((await world.plan(smallTalos())).changes).toEqual([]);
    expect(run.mock.calls.filter(([, args]) => args.includes('validate'))).toEqual([]);
  });

  it('ends the run before any change, on a computer that had to download talosctl', async () => {
    const world = await startWorld();
    const find = spyOn(Toolbox.prototype, 'find').mockResolvedValue(undefined);
    const plan = await world.plan(patched({ workers: [MISTYPED] }));
    find.mockRestore();
    expect(plan.changes.map(({ target }) => target)).toContain('tool/talosctl');
    spyOn(Toolbox.prototype, 'download').mockResolvedValue('');
    await expect(world.run(plan)).rejects.toThrow('Correct talos.patches.workers[0]');
    expect(world.writes()).toEqual([]);
  });

  it('is reported without the values of its unknown keys', () => {
    const yaml = 'machine:\n    registires:\n        password: hunter2\n        - hunter3\n';
    for (const evidence of [`error: unknown keys found during decoding:\n${yaml}`, yaml.slice(9)]) {
      const words = refusalOf(new ToolError('failed', { evidence }));
      expect(words).toContain('registires: password:');
      expect(words).not.toContain('hunter');
    }
  });
});

it('drains no node while the Image Factory cannot be asked for its successor', async () => {
  const world = await startWorld();
  await world.apply(smallTalos());
  const plan = await planReplacing(world, smallTalos(), 'homelab-general-1');
  const before = world.snapshot();
  world.env.SLIPWAY_MIRROR = 'http://127.0.0.1:1';
  await expect(world.run(plan)).rejects.toThrow('127.0.0.1:1');
  expect(world.snapshot()).toEqual(before);
  expect(await world.nodeNames(smallTalos())).toContain('homelab-general-1');
});

it("lets a control plane's patch delete a key that workers lack", async () => {
  const world = await startWorld();
  const patch = { cluster: { apiServer: { admissionControl: { $patch: 'delete' } } } };
  await world.apply(patched({ controlPlane: [patch] }));
  const { apiServer } = world.guests.guest('homelab-cp-1').talosConfig.cluster;
  expect(Object.keys(apiServer)).toEqual(['certSANs', 'auditPolicy']);
  expect(messagesOf(await world.plan(patched({ all: [patch] })))).toEqual([
    expect.stringMatching(/homelab-general-1.*lookup failed/),
  ]);
});

describe('a patch that contradicts Slipway', () => {
  const hostnameConfig = { apiVersion: 'v1alpha1', kind: 'HostnameConfig' };
  const nameservers = { machine: { network: { nameservers: ['192.0.2.2'] } } };

  it.each([
    [{ machine: { network: { hostname: 'other' } } }, 'machine.network.hostname'],
    [{ machine: { features: { stableHostname: true } } }, 'machine.features.stableHostname'],
    [
      { machine: { kubelet: { extraArgs: { 'hostname-override': 'other' } } } },
      'machine.kubelet.extraArgs.hostname-override',
    ],
    [
      { machine: { kubelet: { skipNodeRegistration: true } } },
      'machine.kubelet.skipNodeRegistration',
    ],
    [{ ...hostnameConfig, hostname: 'other' }, 'hostname'],
    [{ ...hostnameConfig, $patch: 'delete' }, '$patch'],
    [nameservers, 'machine.network.nameservers'],
  ])('is refused on its line: %j', (patch, key) => {
    expect(checkCombinations(patched({ all: [FINE, patch] }))).toMatchObject([
      { severity: 'error', path: ['talos', 'patches', 'all', 1, ...key.split('.')] },
    ]);
  });

  it('may set name servers once it has deleted the ResolverConfig', () => {
    const deletion = { apiVersion: 'v1alpha1', kind: 'ResolverConfig', $patch: 'delete' };
    expect(checkCombinations(patched({ all: [deletion, nameservers] }))).toEqual([]);
  });
});

it('refuses a Talos release that does not exist', async () => {
  const plan = await (await startWorld()).plan(smallTalos({ version: 'v1.12.66' }));
  expect(errorsOf(plan)).toMatchObject([
    { path: ['version'], message: expect.stringContaining('no release v1.12.66') },
  ]);
});

it("drains an OKD worker only once its successor's config has been fetched", async () => {
  const world = await startWorld();
  const spec = smallOkd({ workers: { general: { count: 1 } } });
  await world.apply(spec);
  const { vmid } = world.guest('okd-general-1');
  const trace = await runTraced(world, await planReplacing(world, spec, 'okd-general-1'));
  expectOrder(trace, 'generate-config:okd-general-1', `remove-node:${vmid}`, 'join:okd-general-1');
});

describe('a Kubernetes version', () => {
  it.each([
    ['v1.12.6', 30, 35],
    ['v1.13', 31, 36],
    ['v1.14.2', 32, 37],
    [undefined, 30, 37],
  ])('is checked offline against Talos %s', (version, oldest, newest) => {
    const pathsFor = (minor) =>
      checkCombinations(smallTalos({ version, talos: { kubernetesVersion: `1.${minor}` } })).map(
        ({ path }) => path.join('.'),
      );
    const refused = ['talos.kubernetesVersion'];
    expect([oldest - 1, oldest, newest, newest + 1].map(pathsFor)).toEqual([
      refused,
      [],
      [],
      refused,
    ]);
  });

  it("is checked in a patch's image", () => {
    const patch = { machine: { kubelet: { image: 'ghcr.io/siderolabs/kubelet:v1.36.1' } } };
    expect(checkCombinations(patched({ workers: [patch] }))).toMatchObject([
      { path: ['talos', 'patches', 'workers', 0, 'machine', 'kubelet', 'image'] },
    ]);
  });

  it('is checked in the plan against the default Talos', async () => {
    const spec = smallTalos({ version: undefined, talos: { kubernetesVersion: '1.37' } });
    expect(messagesOf(await (await startWorld()).plan(spec))).toEqual([
      expect.stringContaining('Talos v1.13 supports Kubernetes v1.31 to v1.36, not v1.37'),
    ]);
  });

  it('that a cluster runs keeps it from a Talos that does not support it', async () => {
    const world = await startWorld();
    await world.apply(smallTalos({ workers: undefined, talos: { kubernetesVersion: 'v1.30.4' } }));
    const plan = await world.plan(smallTalos({ workers: undefined, version: 'v1.13.9' }));
    expect(errorsOf(plan)).toMatchObject([
      { path: ['version'], message: expect.stringContaining('Upgrade Kubernetes first') },
    ]);
  });
});

it('refuses an extension that does not exist, before any node is drained for it', async () => {
  const world = await startWorld();
  await world.apply(smallCluster({ distribution: 'talos' }));
  const talos = { extensions: ['siderolabs/i915', 'siderolabs/iscsi-tols'] };
  const { problems } = await world.plan(smallCluster({ distribution: 'talos', talos }));
  expect(problems).toMatchObject([{ severity: 'error', path: ['talos', 'extensions', 1] }]);
});
