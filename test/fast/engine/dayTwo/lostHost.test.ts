// @module-tag e2e
import { describe, expect, it } from 'vitest';
import { applyWith } from '../../../../src/operations/apply';
import { findClusters } from '../../../../src/operations/clusters';
import { confirmationOf } from '../../../../src/operations/confirmation';
import { destroyWithout } from '../../../../src/operations/destroy';
import { listResources } from '../../../../src/proxmox/cluster';
import { IS_THOROUGH } from '../../../support/mishaps';
import { smallOkd } from '../../../support/okd';
import { SWEEP_TIMEOUT, sweepKills } from '../../../support/sweep';
import { messagesOf, startWorld } from '../../../support/world';
import { cluster, expectSettled, inProxmox, kubernetesOf, workers } from './helpers';
import { planOf as planIn } from './maintenanceHelpers';

const SPREAD = {
  controlPlane: { hosts: ['pve1', 'pve2', 'pve3'] },
  workers: { general: { hosts: ['pve3'] } },
};
const giveUp = applyWith({ lostHosts: ['pve3'] });
const [CP1, CP2, CP3, CP4] = [1, 2, 3, 4].map((number) => `homelab-cp-${number}`);
const [WORKER, NEW_WORKER] = ['homelab-general-1', 'homelab-general-2'];

async function built(spec) {
  const world = await startWorld();
  await world.apply(spec);
  return { world, spec, planOf: (operation, wanted = spec) => planIn(world, operation, wanted) };
}

async function withDeadHost(spec) {
  const prepared = await built(spec);
  await prepared.world.proxmox.setHostOnline('pve3', false);
  return prepared;
}

function rows({ changes }) {
  return changes.map(({ action, target }) => `${action} ${target}`);
}

function members(world) {
  const kubernetes = kubernetesOf(world, CP1);
  const nodes = kubernetes.list('Node').map(({ metadata }) => metadata.name);
  return { etcd: [...kubernetes.etcdMembers.keys()].sort(), nodes };
}

const REBUILT = { etcd: [CP1, CP2, CP4], nodes: [CP1, CP2, CP4, NEW_WORKER] };

async function bringBack(world, ...names) {
  await world.proxmox.setHostOnline('pve3', true);
  for (const name of names) await inProxmox(world, name).power('start');
  await Promise.all(names.map((name) => world.guests.guest(name).system.booted));
}

describe.each(['k3s', 'kubeadm', 'talos'])('%s', (distribution) => {
  it(
    'rebuilds elsewhere, keeps the old guests out when they return, and then deletes them',
    { tags: distribution === 'k3s' ? [] : ['slow'] },
    async () => {
      const { world, spec, planOf } = await withDeadHost(cluster(distribution, SPREAD));
      const old = [CP3, WORKER].map(world.record);

      const plan = await planOf(giveUp);
      expect(confirmationOf(giveUp, plan)).toMatchObject({
        question: 'name',
        name: 'pve3',
        unnamedDeletions: [],
      });
      await world.run(plan);
      expect(members(world)).toEqual(REBUILT);
      const identities = [...old, ...[CP4, NEW_WORKER].map(world.record)].flatMap(
        ({ address, mac }) => [address, mac],
      );
      expect(new Set(identities).size).toBe(identities.length);
      await expectSettled(world, spec);
      expect(await planOf(giveUp)).toMatchObject({ changes: [], steps: [] });

      // The routes that keep a k3s server out must outlast a reboot.
      for (const name of distribution === 'k3s' ? [CP1] : []) {
        await inProxmox(world, name).power('stop');
        await world.apply(spec);
      }
      await bringBack(world, CP3, WORKER);
      expect(members(world)).toEqual(REBUILT);
      expect((await world.status(spec)).notes.join()).toContain(
        `${CP3} and ${WORKER} were given up`,
      );

      const cleanup = await world.plan(spec);
      expect(rows(cleanup)).toEqual(
        expect.arrayContaining([`update ${CP3}`, `delete ${CP3}`, `delete ${WORKER}`]),
      );
      expect(confirmationOf(giveUp, cleanup)).toMatchObject({
        name: 'homelab',
        unnamedDeletions: [CP3, WORKER],
      });
      await world.run(cleanup);
      expect([world.guest(CP3), world.guest(WORKER)]).toEqual([undefined, undefined]);
      expect(kubernetesOf(world, CP1).list('ValidatingAdmissionPolicy')).toEqual([]);
      await expectSettled(world, spec);
    },
  );
});

it('goes on without an offline host where quorum allows, and refuses the rest', async () => {
  const { world, spec, planOf } = await withDeadHost(cluster('k3s', SPREAD));
  const plan = await world.plan(spec);
  expect(plan).toMatchObject({ changes: [], steps: [] });
  expect(messagesOf(plan, 'warning')).toEqual([
    expect.stringMatching(/cp-3 and homelab-general-1 are neither checked.*--lost-host pve3/),
  ]);

  const refusal = async (changes) =>
    messagesOf(await world.plan(cluster('k3s', { ...SPREAD, ...changes }))).join();
  const controlPlane = (settings) => ({ controlPlane: { ...SPREAD.controlPlane, ...settings } });
  expect(await refusal(controlPlane({ memory: '6GiB' }))).toContain('would lose quorum');
  expect(
    await refusal(controlPlane({ hosts: ['pve1', 'pve2', 'pve3', 'pve1', 'pve2'] })),
  ).toContain(`which needs ${CP3} to be running`);
  expect(await refusal({ k3s: { config: { 'node-label': ['a=b'] } } })).toContain(`needs ${CP3}`);

  const larger = cluster('k3s', { ...SPREAD, workers: { general: { hosts: ['pve3', 'pve1'] } } });
  await world.apply(larger);
  expect(world.record(NEW_WORKER).address).not.toBe(world.record(WORKER).address);
  expect(members(world)).toEqual({
    etcd: [CP1, CP2, CP3],
    nodes: [CP1, CP2, CP3, WORKER, NEW_WORKER],
  });

  await world.proxmox.setHostOnline('pve3', true);
  expect(messagesOf(await planOf(giveUp, larger))).toEqual([
    expect.stringContaining('pve3 is online'),
  ]);
  await world.apply(larger);
  await expectSettled(world, larger);
});

it('refuses what it cannot give up, and changes nothing', async () => {
  const pinned = {
    general: { machines: [{ host: 'pve3', name: 'files', address: '192.0.2.60' }] },
  };
  const { world, planOf } = await withDeadHost(
    cluster('k3s', { controlPlane: { hosts: ['pve1'] }, workers: pinned }),
  );
  const writes = world.writes().length;
  expect(messagesOf(await planOf(giveUp))).toEqual([
    expect.stringContaining('the name files belongs to a machine on the lost host pve3'),
    expect.stringContaining('the address 192.0.2.60 belongs'),
  ]);
  expect(messagesOf(await planOf(applyWith({ lostHosts: ['pve9'] })))).toEqual([
    expect.stringContaining("The cluster's offline hosts are pve3"),
  ]);
  expect(world.writes()).toHaveLength(writes);
});

it("does not give up etcd's majority, and destroys the rest of such a cluster", async () => {
  const { world, spec, planOf } = await withDeadHost(
    cluster('k3s', { controlPlane: { hosts: ['pve1', 'pve3', 'pve3'] } }),
  );
  expect(messagesOf(await planOf(giveUp))).toEqual([
    expect.stringContaining('With only 1 of 3 control-plane nodes, etcd has no quorum'),
  ]);
  expect(messagesOf(await world.planDestroy(spec)).join()).toContain('--lost-host pve3');

  const destroy = destroyWithout(['pve3']);
  const plan = await planOf(destroy);
  expect(confirmationOf(destroy, plan).name).toBe('homelab pve3');
  expect(plan.notes.join()).toContain(
    `/etc/pve/nodes/pve3/qemu-server/${world.guest(CP3).vmid}.conf`,
  );
  await world.run(plan);
  expect(world.guest(CP1)).toBeUndefined();
  await world.proxmox.setHostOnline('pve3', true);
  await world.destroy(spec);
  expect([world.guest(CP2), world.guest(CP3)]).toEqual([undefined, undefined]);
});

it(
  'works after pvecm delnode, for a balancer too, and forgets the host once its configs are gone',
  { tags: ['slow'] },
  async () => {
    const api = { address: '192.0.2.49', haproxy: { hosts: ['pve1', 'pve3'] } };
    const { world, spec, planOf } = await built(
      cluster('k3s', { api, controlPlane: SPREAD.controlPlane }),
    );
    const old = [CP3, 'homelab-lb-2'].map(world.record);
    await world.proxmox.removeHost('pve3');
    expect(await world.plan(spec)).toMatchObject({ changes: [], steps: [] });
    await world.run(await planOf(giveUp));
    await expectSettled(world, spec);
    const config = await world.read('homelab-lb-1', '/etc/keepalived/keepalived.conf');
    expect(config).toContain(world.record('homelab-lb-3').address);
    expect(config).not.toContain(old[1].address);

    // The new machine takes a VMID of the lost host before the record has let go of it.
    for (const { vmid } of old) await world.proxmox.removeGuestConfig(vmid);
    const larger = cluster('k3s', { api, controlPlane: SPREAD.controlPlane, ...workers(1) });
    await world.apply(larger);
    expect(old.map(({ vmid }) => vmid)).toContain(world.record(WORKER).vmid);
    expect(world.record(CP1).lostHosts.hosts).toEqual([]);
    await expectSettled(world, larger);
  },
);

it('only stops a returned guest that is protected, and asks before it deletes local volumes', async () => {
  const { world, spec, planOf } = await withDeadHost(
    cluster('k3s', { controlPlane: { hosts: ['pve1'] }, workers: SPREAD.workers }),
  );
  world.guests.addLocalVolume(WORKER, { name: 'orders', namespace: 'shop', size: '5Gi' });
  await world.run(await planOf(giveUp));
  const shown = () =>
    world.withSession(async (session) => {
      const clusters = await findClusters(session, await listResources(session.client));
      const { machines } = clusters.find(({ name }) => name === 'homelab');
      return machines.map(({ record }) => record?.name);
    });
  expect(await shown()).toEqual([CP1, NEW_WORKER]);
  await bringBack(world, WORKER);
  expect(await shown()).toEqual([CP1, NEW_WORKER]);
  expect((await world.plan(spec)).dataLoss).toMatchObject([{ machine: WORKER, kind: 'volume' }]);

  await inProxmox(world, WORKER).edit({ protection: 1 });
  await world.apply(spec);
  expect(world.guest(WORKER).config.onboot).toBe('0');
  expect(world.guests.guest(WORKER).system?.isRunning).toBeFalsy();
  const plan = await world.plan(spec);
  expect(plan.changes).toEqual([]);
  expect(messagesOf(plan, 'warning')).toEqual([
    expect.stringContaining('keeps the guest because it is protected'),
  ]);
});

it(
  'rebuilds a worker of OKD, and refuses to give up its control plane',
  { tags: ['slow'], timeout: 300_000 },
  async () => {
    const pools = { controlPlane: { hosts: ['pve1', 'pve1', 'pve2'] }, workers: SPREAD.workers };
    const { world, spec, planOf } = await withDeadHost(smallOkd(pools));
    await world.run(await planOf(giveUp));
    expect(await world.nodeNames(spec)).toEqual([
      'okd-cp-1',
      'okd-cp-2',
      'okd-cp-3',
      'okd-general-2',
    ]);
    expect((await world.plan(spec)).changes).toEqual([]);

    await world.proxmox.setHostOnline('pve3', true);
    await world.proxmox.setHostOnline('pve2', false);
    expect(messagesOf(await planOf(applyWith({ lostHosts: ['pve2'] }))).join()).toContain(
      'cannot join the cluster',
    );
  },
);

it.each(IS_THOROUGH ? ['k3s', 'kubeadm', 'talos'] : ['k3s'])(
  'gives up a host when it is killed and run again: %s',
  (distribution) =>
    sweepKills({
      prepare: () => withDeadHost(cluster(distribution, SPREAD)),
      operation: giveUp,
      async expectDone({ world, spec }) {
        expect(members(world)).toEqual(REBUILT);
        await expectSettled(world, spec);
      },
    }),
  SWEEP_TIMEOUT,
);
