/** @module-tag slow */
import { describe, expect, it } from 'vitest';
import { listNodes, setCordon } from '../../../src/kubernetes/nodes';
import { drainHost } from '../../../src/operations/host/drain';
import { restoreHost } from '../../../src/operations/host/restore';
import { start } from '../../../src/operations/start';
import { stop } from '../../../src/operations/stop';
import { createSnapshot } from '../../../src/proxmox/snapshots';
import { quietActivity } from '../../../src/support/activity';
import { IS_THOROUGH } from '../../support/mishaps';
import { SWEEP_TIMEOUT, sweepKills } from '../../support/sweep';
import { example, messagesOf, smallCluster, startWorld } from '../../support/world';

const HOSTS = ['pve1', 'pve2', 'pve3'];
const DRAIN = drainHost('pve1');
const RESTORE = restoreHost('pve1');

async function built(spec, world) {
  world ??= await startWorld();
  await world.apply(spec);
  const plan = (operation) =>
    world.withSession((session) =>
      operation.plan({ session, spec, specFolder: world.folder }, quietActivity()),
    );
  const ours = () =>
    [...world.proxmox.state.guests.values()]
      .filter(({ config }) => config.tags?.includes(`slipway-${spec.name}`))
      .map(({ config }) => config.name ?? config.hostname)
      .sort();
  return {
    world,
    spec,
    plan,
    async perform(operation) {
      const planned = await plan(operation);
      await world.run(planned);
      return planned;
    },
    /** All that a restore must put back. */
    async state() {
      const nodes = await world.withApi(spec, listNodes);
      const { machines } = await world.status(spec);
      const guests = ours().map((name) => [world.guest(name).config.onboot, world.record(name)]);
      return {
        machines,
        guests,
        nodes: nodes.map(({ name, isCordoned, labels }) => [name, isCordoned, labels]),
      };
    },
    async runningOn(host) {
      const { machines } = await world.status(spec);
      return machines.filter((one) => one.host === host && one.status === 'running');
    },
  };
}

const summaries = (plan) =>
  plan.changes.map(({ target, summary }) => `${target}: ${summary.replace(/^.*? on \w+: /, '')}`);

/** Three control planes, and on pve1 a worker that moves and one that cannot. */
function mixed(changes = {}) {
  const workers = { general: { hosts: ['pve1'] }, gpu: { hosts: ['pve1'], pci: ['igpu'] } };
  return example('k3s-minimal', { controlPlane: { hosts: HOSTS }, workers, ...changes });
}

describe('a drained host', () => {
  it('loses its machines, stays that way under other commands, and gets them back', async () => {
    const { world, spec, plan, perform, state, runningOn } = await built(
      mixed({ addons: { proxmoxCsi: {} } }),
    );
    const before = await state();
    const foreign = () =>
      world.snapshot().guests.filter(({ config }) => !config.tags?.includes('slipway'));
    const others = foreign();

    const drained = await perform(DRAIN);
    expect(summaries(drained)).toEqual([
      expect.stringMatching(/^homelab-cp-1: migrate it to pve[23]$/),
      expect.stringMatching(/^homelab-general-1: migrate it to pve[23]$/),
      'homelab-gpu-1: drain it and shut it down, because it has hostpci0 passed through from its host',
    ]);
    expect(messagesOf(drained, 'warning')).toEqual([
      expect.stringContaining('2 of 3 control planes will be on'),
    ]);
    expect(DRAIN.outcome(drained).report.join(' ')).toContain('pve1 still runs');
    expect([await runningOn('pve1'), foreign()]).toEqual([[], others]);
    expect(world.guest('homelab-gpu-1').config.onboot).toBe('0');
    const nodes = Object.fromEntries(
      (await world.withApi(spec, listNodes)).map((node) => [node.name, node]),
    );
    expect(nodes['homelab-gpu-1'].isCordoned).toBe(true);
    expect(nodes['homelab-general-1'].labels['topology.kubernetes.io/zone']).toBe(
      world.guest('homelab-general-1').host,
    );
    expect((await world.status(spec)).notes).toEqual([
      expect.stringMatching(/^pve1 is drained: .*homelab-gpu-1 is stopped/),
    ]);

    expect((await plan(DRAIN)).changes).toEqual([]);
    expect(await plan(start)).toMatchObject({
      changes: [],
      skipped: [expect.stringContaining('pve1 is drained')],
    });
    const applied = await world.plan(spec);
    expect(messagesOf(applied)).toEqual([]);
    expect(messagesOf(applied, 'warning').join()).toContain('homelab-gpu-1 is skipped');
    expect(summaries(applied).filter((line) => !line.startsWith('addon/csi-topology'))).toEqual([]);
    const grown = mixed({
      workers: { general: { hosts: ['pve1', 'pve1'] }, gpu: { hosts: ['pve1'], pci: ['igpu'] } },
    });
    expect(messagesOf(await world.plan(grown))[0]).toContain(
      'pve1 cannot accept a new machine. It is drained',
    );

    await perform(RESTORE);
    expect(await state()).toEqual(before);
    expect((await world.plan(spec)).changes).toEqual([]);
    expect((await plan(RESTORE)).changes).toEqual([]);
  });

  it('never costs the quorum, and leaves what the user cordoned or stopped as it was', async () => {
    const { world, spec, plan, perform } = await built(
      mixed({ workers: { general: { hosts: ['pve1'] } } }),
    );
    await world.withApi(spec, (api) => setCordon(api, 'homelab-general-1', true));
    await perform(drainHost('pve1', { migrate: false }));
    expect(messagesOf(await plan(drainHost('pve2', { migrate: false })))).toEqual([
      expect.stringContaining(
        'would lose its quorum, with 1 of 3 control planes left while homelab-cp-1 is down',
      ),
    ]);
    const upgraded = mixed({
      workers: { general: { hosts: ['pve1'] } },
      k3s: { config: { disable: ['traefik'] } },
    });
    expect(messagesOf(await world.plan(upgraded))[0]).toContain(
      '`slipway host restore` for pve1 first',
    );
    expect(summaries(await plan(drainHost('pve2')))).toEqual(['homelab-cp-2: migrate it to pve3']);
    await perform(RESTORE);
    const cordoned = (await world.withApi(spec, listNodes)).filter((node) => node.isCordoned);
    expect(cordoned.map(({ name }) => name)).toEqual(['homelab-general-1']);

    await perform(stop);
    await perform(DRAIN);
    expect((await perform(start)).changes).toHaveLength(2);
    expect(summaries(await perform(RESTORE)).join()).toContain('leave it stopped');
    expect(summaries(await plan(start))).toEqual([
      'homelab-cp-1: start it',
      'homelab-general-1: start it',
    ]);
  });

  it('tells in the plan why a machine cannot move, and reports a failed HA migration at once', async () => {
    const { world, plan, perform } = await built(
      smallCluster({
        controlPlane: { hosts: ['pve3'] },
        workers: { general: { hosts: ['pve1'] } },
      }),
    );
    const { state } = world.proxmox;
    const { vmid, config } = world.guest('homelab-general-1');
    const planned = async () => summaries(await plan(DRAIN)).join();
    expect(messagesOf(await plan(drainHost('pve9')))).toEqual([
      'There is no host "pve9". Use pve1, pve2 or pve3.',
    ]);
    expect(messagesOf(await plan(drainHost('pve3', { migrate: false })))[0]).toContain(
      'would lose its API',
    );

    const volume = { content: 'images', format: 'raw', sizeBytes: 1024, usedBytes: 0, vmid: 9999 };
    config.scsi5 = state.storage('local-lvm').put('pve1', 'vm-9999-pvc-1', volume).volid;
    expect(await planned()).toContain(
      'the local volume local-lvm:vm-9999-pvc-1, which it does not own',
    );
    delete config.scsi5;
    state.replicationJobs.set(`${vmid}-0`, { target: 'pve3' });
    expect(await planned()).toContain('migrate it to pve3');
    const { memoryBytes } = state.host('pve3');
    state.host('pve3').memoryBytes = 1024 ** 3;
    expect(await planned()).toMatch(
      /pve2 has no replica of the VM, and pve3 has only .* of memory free/,
    );
    state.host('pve3').memoryBytes = memoryBytes;

    state.haResources.set(`vm:${vmid}`, {});
    const doomed = await plan(DRAIN);
    config.scsi5 = 'local-lvm:vm-9999-pvc-1';
    await expect(world.run(doomed)).rejects.toMatchObject({
      message: expect.stringContaining('homelab-general-1 was not migrated to pve3'),
      evidence: expect.stringContaining('owned by other VM'),
    });
    delete config.scsi5;
    await perform(DRAIN);
    expect(world.guest('homelab-general-1').host).toBe('pve3');

    state.replicationJobs.clear();
    await world.withSession(({ client }) =>
      createSnapshot(client, { host: 'pve3', type: 'qemu', vmid }, { name: 'before' }),
    );
    const stuck = await plan(RESTORE);
    expect(stuck.skipped).toEqual([
      'homelab-general-1 stays on pve3, because it has snapshots on local storage.',
    ]);
    expect(RESTORE.outcome(stuck).isSuccess).toBe(false);
    const followed = smallCluster({
      controlPlane: { hosts: ['pve3'] },
      workers: { general: { hosts: ['pve3'] } },
    });
    await world.apply(followed);
    expect(world.guest('homelab-general-1').vmid).toBe(vmid);
    expect((await world.status(followed)).notes).toEqual([]);
  });

  it('keeps the database and the last load balancer', async () => {
    const api = { address: '192.0.2.12', haproxy: { hosts: ['pve1', 'pve2'] } };
    const datastore = { postgres: { hosts: ['pve3'] } };
    const spec = example('kubeadm-minimal', {
      api,
      datastore,
      controlPlane: { hosts: ['pve1', 'pve3'] },
      workers: undefined,
    });
    const { plan, perform, state } = await built(spec);
    const refusal = async (host) =>
      messagesOf(await plan(drainHost(host, { migrate: false }))).join();
    const before = await state();
    expect(await refusal('pve3')).toContain('would lose its database');
    await perform(drainHost('pve1', { migrate: false }));
    expect(await refusal('pve2')).toContain('would lose its last load balancer');
    await perform(RESTORE);
    expect(await state()).toEqual(before);
  });

  it('restarts a container on a host that it prepares, and takes its files off again', async () => {
    const pools = { controlPlane: { hosts: ['pve1', 'pve3', 'pve3'] }, workers: undefined };
    const { world, perform, state } = await built(
      example('k3s-lxc', { ...pools, addons: undefined }),
    );
    world.proxmox.state.host('pve3').memoryBytes = 1024 ** 3;
    const isPrepared = () =>
      world.onHost('pve2', (shell) => shell.exists('/etc/modules-load.d/slipway-tiny.conf'));
    const before = await state();
    expect(summaries(await perform(DRAIN)).at(-1)).toContain('migrate it to pve2 with a restart');
    expect([await isPrepared(), (await state()).nodes]).toEqual([true, before.nodes]);
    await perform(RESTORE);
    expect([await isPrepared(), await state()]).toEqual([false, before]);
  });

  it.each([
    ['talos-csi', { volumes: undefined, addons: undefined }],
    ['okd', {}],
  ])('works for %s, by migrating and by stopping', { tags: ['slow'] }, async (name, changes) => {
    const machines = [{ host: 'pve1', pci: ['igpu'] }, { host: 'pve2' }, { host: 'pve3' }];
    const workers = { general: { hosts: ['pve1'] } };
    const { perform, state, runningOn } = await built(
      example(name, { ...changes, controlPlane: { machines }, workers }),
    );
    const before = await state();
    expect(summaries(await perform(DRAIN)).join()).toMatch(/general-1: migrate it.*cp-1: drain it/);
    expect(await runningOn('pve1')).toEqual([]);
    await perform(RESTORE);
    expect(await state()).toEqual(before);
  });
});

describe.each([
  ['drain', DRAIN],
  ['restore', RESTORE],
])('a %s', (name, operation) => {
  const containers = { controlPlane: { hosts: HOSTS }, workers: { general: { hosts: ['pve1'] } } };
  const specs = [
    ['VMs', mixed],
    ...(IS_THOROUGH ? [['containers', () => example('k3s-lxc', containers)]] : []),
  ];

  it.each(specs)(
    'of %s ends right after a kill',
    { tags: ['slow'], timeout: SWEEP_TIMEOUT },
    (_, specOf) =>
      sweepKills({
        operation,
        async prepare() {
          const cluster = await built(specOf());
          const before = await cluster.state();
          if (name === 'restore') await cluster.perform(DRAIN);
          return { ...cluster, before };
        },
        async expectDone({ plan, perform, runningOn, state, before }) {
          expect((await plan(operation)).changes).toEqual([]);
          if (name === 'drain') {
            expect(await runningOn('pve1')).toEqual([]);
            await perform(RESTORE);
          }
          expect(await state()).toEqual(before);
        },
      }),
  );
});
