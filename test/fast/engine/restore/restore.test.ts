// @module-tag e2e
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { confirmationOf } from '../../../../src/operations/confirmation';
import { restore } from '../../../../src/operations/restore';
import { messagesOf, startWorld } from '../../../support/world';
import { cluster, inProxmox, kubernetesOf, runTraced, workers } from '../dayTwo/helpers';
import {
  backedUp,
  CP1,
  CP2,
  CP3,
  expectRestored,
  planRestore,
  SMALL,
  THREE,
  WORKER,
  written,
} from './helpers';

const POSTGRES = { datastore: { postgres: {} } };
const SLOW = { tags: ['slow'], timeout: 300_000 };

describe.each([
  ['k3s', 'k3s', {}, {}],
  ['kubeadm', 'kubeadm', {}, SLOW],
  ['Talos', 'talos', {}, SLOW],
  ['k3s with PostgreSQL', 'k3s', POSTGRES, SLOW],
  ['kubeadm with PostgreSQL', 'kubeadm', POSTGRES, SLOW],
])('%s', (_, distribution, datastore, options) => {
  it('rolls a running cluster back, and can undo that', options, async () => {
    const made = await backedUp(distribution, { ...SMALL, ...datastore });
    const { world, spec } = made;
    const vmids = [CP1, WORKER].map((name) => world.guest(name).vmid);
    const writes = world.writes().length;
    const plan = await planRestore(made);
    expect(world.writes()).toHaveLength(writes);
    expect(confirmationOf(restore({}), plan)).toMatchObject({
      question: 'name',
      name: 'homelab',
      dataLoss: undefined,
      unnamedDeletions: [],
    });

    const trace = await runTraced(world, plan);
    await expectRestored(made);
    expect([CP1, WORKER].map((name) => world.guest(name).vmid)).toEqual(vmids);
    expect(trace.indexOf('-backup')).toBeLessThan(trace.indexOf(`+reset-node:${CP1}`));
    expect(trace.indexOf(`-reset-node:${WORKER}`)).toBeLessThan(trace.indexOf(`+join:${CP1}`));

    const folder = join(world.env.SLIPWAY_HOME, 'backups');
    const saved = readdirSync(folder).find((name) => name.includes('before-restore'));
    await world.run(await planRestore({ world, spec, file: saved }));
    expect(written(world)).toEqual(['kept', 'later']);
  });

  it(
    'rebuilds on another Proxmox and computer, without the Nodes that are gone',
    options,
    async () => {
      const made = await backedUp(distribution, { ...workers(2), ...datastore });
      const spec = cluster(distribution, { ...SMALL, ...datastore });
      const elsewhere = { ...made, spec, world: await startWorld() };
      await elsewhere.world.run(await planRestore(elsewhere));
      await expectRestored(elsewhere);
    },
  );

  it('recovers from the loss of two of three control planes', SLOW, async () => {
    const made = await backedUp(distribution, { ...THREE, ...datastore });
    const { world } = made;
    for (const name of [CP1, CP2]) await inProxmox(world, name).delete();
    await world.run(await planRestore(made), { deleteData: true });
    await expectRestored(made);
    if (datastore !== POSTGRES)
      expect([...kubernetesOf(world, CP1).etcdMembers.keys()].sort()).toEqual([CP1, CP2, CP3]);
  });

  it('brings the workers back when every control plane is lost', SLOW, async () => {
    const made = await backedUp(distribution, { ...SMALL, ...datastore });
    const { world, spec } = made;
    await inProxmox(world, CP1).delete();
    if (datastore === POSTGRES) await inProxmox(world, 'homelab-db-1').delete();
    expect(messagesOf(await world.plan(spec)).join()).toContain('slipway restore');
    await world.run(await planRestore(made));
    await expectRestored(made);
  });
});

it.each(['k3s', 'kubeadm', 'talos'])(
  'gives up a host with two of three control planes: %s',
  SLOW,
  async (distribution) => {
    const pools = {
      controlPlane: { hosts: ['pve1', 'pve3', 'pve3'] },
      workers: { general: { hosts: ['pve1'] } },
    };
    const made = await backedUp(distribution, pools);
    const { world } = made;
    await world.proxmox.setHostOnline('pve3', false);
    expect(messagesOf(await planRestore(made)).join()).toContain('--lost-host pve3');

    const plan = await planRestore(made, { lostHosts: ['pve3'] });
    expect(confirmationOf(restore({}), plan).name).toBe('homelab pve3');
    await world.run(plan, { deleteData: true });
    await expectRestored(made);
  },
);

it('takes over from another computer, and starts the machines that are stopped', SLOW, async () => {
  const made = await backedUp('kubeadm');
  const { world } = made;
  world.env.SLIPWAY_HOME = join(world.folder, 'other');
  await world.run(await planRestore(made));
  await expectRestored(made);

  await inProxmox(world, CP1).power('stop');
  await world.run(await planRestore(made));
  await expectRestored(made);
  expect(existsSync(join(world.folder, 'other', 'backups'))).toBe(true);
});

it('restores containers', SLOW, async () => {
  const made = await backedUp('k3s', { ...SMALL, defaults: { type: 'lxc' } });
  await made.world.run(await planRestore(made));
  await expectRestored(made);
});

it('restores machines that get their addresses from DHCP', SLOW, async () => {
  const network = { dhcp: true };
  const made = await backedUp('k3s', { ...SMALL, network, api: undefined });
  await inProxmox(made.world, WORKER).delete();
  await made.world.run(await planRestore(made));
  await expectRestored(made);
});

it("erases a Talos control plane's local volumes only with consent", SLOW, async () => {
  const made = await backedUp('talos');
  const { world } = made;
  world.guests.addLocalVolume(CP1, { name: 'orders', namespace: 'shop', size: '5Gi' });
  world.guests.addLocalVolume(WORKER, { name: 'kept', namespace: 'shop', size: '5Gi' });
  const plan = await planRestore(made);
  expect(plan.dataLoss).toMatchObject([{ machine: CP1, kind: 'volume' }]);
  await expect(world.run(plan)).rejects.toThrow('Nothing was changed');

  await inProxmox(world, CP1).power('stop');
  expect((await planRestore(made)).dataLoss).toMatchObject([
    { machine: CP1, summary: expect.stringContaining('could not list them through Kubernetes') },
  ]);
});
