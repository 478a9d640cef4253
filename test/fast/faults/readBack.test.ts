/** @module-tag slow */
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { planAdoption } from '../../../src/operations/adoption/plan';
import { ensureSshKey } from '../../../src/machines/access/home';
import { createSnapshot, rollBackSnapshot } from '../../../src/proxmox/snapshots';
import { quietActivity } from '../../../src/support/activity';
import { migrate, slipway } from '../../support/outside';
import { example, messagesOf, smallCluster, startWorld } from '../../support/world';
import { expectSettled, inProxmox, kubernetesOf, nodesOf, workers } from '../engine/dayTwo/helpers';

const [CP, WORKER] = ['homelab-cp-1', 'homelab-general-1'];

async function built(changes = {}) {
  const world = await startWorld();
  const spec = smallCluster(changes);
  await world.apply(spec);
  return { world, spec };
}

const summariesOf = (plan) => plan.changes.map(({ summary }) => summary);
const isRunning = (world, name) => world.guest(name).startedAt !== undefined;

describe('power', () => {
  it('starts a cluster that the resource list still shows as running', async () => {
    const { world } = await built();
    world.proxmox.refreshResourceList();
    world.proxmox.freezeResourceList();
    expect((await slipway(world, {}, 'stop', '--yes')).stdout).toContain('homelab is stopped.');
    const { stdout } = await slipway(world, {}, 'status');
    expect(stdout).toContain('homelab is not ready');
    expect(stdout).toContain('`slipway start`');
    expect(stdout).not.toMatch(/apply/i);

    expect((await slipway(world, {}, 'start', '--yes')).stdout).toContain('homelab is running.');
    expect([isRunning(world, CP), isRunning(world, WORKER)]).toEqual([true, true]);
  });

  it('deletes a machine where it is, if it was migrated after the plan', async () => {
    const { world, spec } = await built();
    const plan = await world.planDestroy(spec);
    await migrate(world, WORKER, world.guest(WORKER).host === 'pve3' ? 'pve2' : 'pve3');
    await world.run(plan);
    expect(world.guest(WORKER)).toBeUndefined();
  });

  it('says only one thing about a guest on an offline host', async () => {
    const placed = { controlPlane: { hosts: ['pve1'] }, workers: { general: { hosts: ['pve3'] } } };
    const { world, spec } = await built(placed);
    await world.proxmox.setHostOnline('pve3', false);
    const { problems } = await world.planDestroy(spec);
    expect(problems.map(({ message }) => message)).toEqual([
      expect.stringContaining('Bring pve3 back'),
    ]);
    expect((await slipway(world, placed, 'stop', '--yes')).stdout).toContain('only partly stopped');
  });
});

describe('status', () => {
  it('has a row for each missing machine, and warns when the quorum has no margin', async () => {
    const world = await startWorld();
    const spec = example('k3s-minimal');
    await world.apply(spec);
    const gone = ['homelab-cp-2', WORKER, 'homelab-general-2'];
    for (const name of gone) await inProxmox(world, name).delete();
    const { state, machines, notes } = await world.status(spec);
    expect(state).toBe('not-ready');
    const missing = machines.filter(({ status }) => status === 'missing');
    expect(missing.map(({ name }) => name).sort()).toEqual(gone);
    expect(notes).toContain(
      'etcd has 2 of 3 control-plane nodes, so it will lose quorum if one more fails.',
    );
  });

  it('is unknown, with the reason, when no SSH key fits', async () => {
    const { world, spec } = await built();
    rmSync(join(world.env.SLIPWAY_HOME, 'id_ed25519'));
    await ensureSshKey(world.env.SLIPWAY_HOME);
    const effect = { kind: 'status', status: 403, when: 'before' };
    world.proxmox.addFault({ path: /agent\/file-read$/, times: Infinity, effect });
    const status = await world.status(spec);
    expect(status.state).toBe('unknown');
    expect(status.notes.join()).toMatch(/key/);
    const { stdout, stderr } = await slipway(world, {}, 'apply', '--yes', '--no-merge');
    expect(stderr).toContain('This computer has no SSH key that can log in to');
    expect(stdout).not.toContain('matches the spec');
  });

  it('is unknown, not absent, for a login that cannot see guests', async () => {
    const { world, spec } = await built();
    world.env.PROXMOX_VE_API_TOKEN = world.proxmox.tokenWith();
    expect((await world.status(spec)).state).toBe('unknown');
  });

  it('is not ready when nothing answers at the address of the API', async () => {
    const { world, spec } = await built({ api: { address: '192.0.2.49', haproxy: { count: 1 } } });
    world.guests.guest('homelab-lb-1').system.systemd.stop('haproxy.service');
    expect(await world.status(spec)).toMatchObject({
      state: 'not-ready',
      notes: [expect.stringContaining('does not respond at https://192.0.2.49:6443')],
    });
  });

  it('warns of a boot ISO that stayed', async () => {
    const { world, spec } = await built();
    const iso = { content: 'iso', format: 'iso', sizeBytes: 1, usedBytes: 1 };
    const name = 'iso/slipway_homelab_homelab-cp-1_0123456789ab.iso';
    world.proxmox.state.storage('local').put('pve1', name, iso);
    expect((await world.status(spec)).notes).toEqual([expect.stringContaining(`local:${name}`)]);
  });

  it('mentions a missing CNI only while nodes are NotReady', async () => {
    const network = { addresses: '192.0.2.50-192.0.2.59/24', gateway: '192.0.2.1', cni: 'none' };
    const world = await startWorld();
    const bare = await slipway(world, { network }, 'apply', '--yes');
    expect([bare.status, bare.stdout]).toEqual([
      0,
      expect.stringMatching(/matches the spec.\n.*NotReady/),
    ]);

    const chart = { repo: 'https://helm.cilium.io', chart: 'cilium', namespace: 'kube-system' };
    const withCni = await slipway(
      world,
      { network, addons: { charts: { cilium: chart } } },
      'apply',
      '--yes',
    );
    expect(withCni.stdout).toContain('homelab matches the spec.');
    expect(withCni.stdout).not.toContain('NotReady');
  });
});

describe('a plan', () => {
  it.each(['k3s', 'kubeadm', 'talos'])(
    'has a %s worker rejoin after its Node was deleted',
    async (distribution) => {
      const { world, spec } = await built({
        distribution,
        ...workers(1, { labels: { tier: 'data' } }),
      });
      await world.guests.deleteNode(WORKER);
      expect((await world.status(spec)).state).toBe('not-ready');
      const plan = await world.plan(spec);
      expect(summariesOf(plan)).toContainEqual(expect.stringContaining('has no Node for it'));
      await world.run(plan);
      await expectSettled(world, spec);
      expect((await nodesOf(world, spec)).find(({ name }) => name === WORKER).labels.tier).toBe(
        'data',
      );
    },
  );

  it('refuses to pass over a control plane without a Node, which can be replaced', async () => {
    const world = await startWorld();
    const spec = example('k3s-minimal', { workers: undefined });
    await world.apply(spec);
    await world.guests.deleteNode(CP);
    expect(messagesOf(await world.plan(spec))).toEqual([
      expect.stringContaining(`no Node for the control-plane machine ${CP}`),
    ]);
    await world.run(await world.plan(spec, { replace: CP }));
    await expectSettled(world, spec);
  });

  it('has the only control plane register again', async () => {
    const { world, spec } = await built({ distribution: 'kubeadm' });
    await world.guests.deleteNode(CP);
    await world.apply(spec);
    await expectSettled(world, spec);
    const { labels } = (await nodesOf(world, spec)).find(({ name }) => name === CP);
    expect(labels).toHaveProperty(['node-role.kubernetes.io/control-plane']);
  });

  it.each([
    ['ahead of the control plane', 'v1.35.0+k3s1', 'v1.36.0+k3s1'],
    ['two minor versions behind', 'v1.36.0+k3s1', 'v1.34.3+k3s1'],
  ])('names a worker that is %s, and lets it be replaced', async (_, version, reported) => {
    const { world } = await built({ version });
    kubernetesOf(world, CP).kubelet(WORKER).nodeInfo.kubeletVersion = reported;
    const spec = smallCluster();
    expect(messagesOf(await world.plan(spec))).toEqual([
      `${WORKER} runs ${reported}, and cannot go from that version to ${version}. Replace that machine.`,
    ]);
    await world.run(await world.plan(spec, { replace: WORKER }));
    await expectSettled(world, spec);
  });

  it('clears out the Node of a deleted worker that left the spec', async () => {
    const { world } = await built();
    await inProxmox(world, WORKER).delete();
    const spec = smallCluster({ workers: undefined });
    await world.apply(spec);
    await expectSettled(world, spec);
  });

  it.each([
    ['k3s', 'v1.34.3+k3s1', 'v1.35.0+k3s1'],
    ['talos', 'v1.12.6', 'v1.13.9'],
  ])('upgrades a %s node again after a rollback', async (distribution, older, newer) => {
    const { world } = await built({ distribution, version: older });
    const { vmid, host } = world.guest(WORKER);
    const ref = { vmid, host, type: 'qemu' };
    await world.withSession(({ client }) => createSnapshot(client, ref, { name: 'before' }));
    const spec = smallCluster({ distribution, version: newer });
    await world.apply(spec);
    await world.withSession(({ client }) =>
      rollBackSnapshot(client, ref, { name: 'before', start: true }),
    );
    await expect.poll(async () => (await world.status(spec)).state).toBe('ready');
    if (distribution === 'k3s') {
      const { stdout } = await slipway(world, { version: newer }, 'status');
      expect(stdout).toMatch(/VERSION\n.*v1.35.0\+k3s1\n.*v1.34.3\+k3s1/);
    }

    const plan = await world.plan(spec);
    expect(summariesOf(plan)).toEqual([
      expect.stringContaining(`upgrade from ${older} to ${newer}`),
    ]);
    await world.run(plan);
    await expectSettled(world, spec);
  });

  it('restarts for a pending change, and takes one back without a restart', async () => {
    const { world, spec } = await built();
    await inProxmox(world, WORKER).edit({ memory: 8192 });
    expect(world.guest(WORKER).pending).toEqual({ memory: '8192' });
    const larger = smallCluster(workers(1, { memory: '8GiB' }));
    const [restart] = (await world.plan(larger)).changes;
    expect(restart).toMatchObject({
      effect: 'restart',
      summary: expect.stringContaining('4 GiB to 8 GiB'),
    });

    const undo = await world.plan(spec);
    expect(undo.changes.map(({ effect }) => effect)).toEqual(['live']);
    await world.run(undo);
    await expectSettled(world, spec);

    await inProxmox(world, WORKER).edit({ memory: 8192 });
    await world.apply(larger);
    expect(world.guest(WORKER)).toMatchObject({ config: { memory: '8192' }, pending: {} });
    await expectSettled(world, larger);
  });

  it('finds the node that takes none of our keys before an upgrade', async () => {
    const { world } = await built({ version: 'v1.34.3+k3s1' });
    await world.onGuest(WORKER, (shell) => shell.run(['rm', '/home/slipway/.ssh/authorized_keys']));
    const plan = await world.plan(smallCluster({ version: 'v1.35.0+k3s1' }));
    expect(plan.changes[0]).toMatchObject({
      target: WORKER,
      summary: expect.stringContaining('SSH key'),
    });
    expect(plan.steps[0].key).toEqual({ kind: 'install-key', target: WORKER });
  });

  it('names the first-boot settings that changed', async () => {
    const { world } = await built();
    const edited = smallCluster(
      workers(1, { packages: ['nfs-common'], cloudInit: { timezone: 'UTC' } }),
    );
    expect(messagesOf(await world.plan(edited), 'warning')).toEqual([
      expect.stringMatching(/^New machines only: `cloudInit` changed for the pool general/),
    ]);
  });

  it("does not wait for someone else's guest that is locked for creation", async () => {
    const world = await startWorld();
    for (const [vmid, lock] of [
      [700, 'create'],
      [701, 'clone'],
    ])
      world.proxmox.addGuest({ vmid, name: `VM ${vmid}`, running: false, config: { lock } });
    const spec = smallCluster();
    await world.apply(spec);
    await expectSettled(world, spec);
  });
});

describe('overwritten notes', () => {
  it('are named by every command, until the machine is adopted', async () => {
    const { world } = await built();
    const { vmid } = world.guest(WORKER);
    world.proxmox.changeGuest(vmid, { description: 'Do not reboot on weekdays' });
    for (const command of ['stop', 'apply', 'destroy']) {
      const { status, stderr } = await slipway(world, {}, command, '--yes');
      expect([status, stderr]).toEqual([
        1,
        expect.stringContaining(`adopt SPEC ${WORKER} ${vmid}`),
      ]);
    }
    const { stdout } = await slipway(world, {}, 'status');
    expect(stdout).toContain('homelab is in an unknown state');
    expect(stdout).toContain(`Guest ${vmid} (${WORKER})`);

    expect((await slipway(world, {}, 'adopt', WORKER, String(vmid), '--yes')).status).toBe(0);
    expect(world.guest(WORKER).config.description).toContain('Do not reboot on weekdays');
    await expectSettled(world, smallCluster());
  });

  it('do not keep the rest of a stopped cluster from starting', async () => {
    const { world } = await built();
    await slipway(world, {}, 'stop', '--yes');
    world.proxmox.changeGuest(world.guest(WORKER).vmid, { description: null });
    expect((await slipway(world, {}, 'start', '--yes')).stdout).toContain('only partly running');
    expect([isRunning(world, CP), isRunning(world, WORKER)]).toEqual([true, false]);
  });

  it('are rebuilt for a machine that the spec has just given up', async () => {
    const { world } = await built(workers(2));
    const { vmid } = world.guest(WORKER);
    const { address } = world.record(WORKER);
    world.proxmox.changeGuest(vmid, { description: null });
    expect((await slipway(world, {}, 'adopt', WORKER, String(vmid), '--yes')).status).toBe(0);
    expect(world.record(WORKER).address).toBe(address);
  });

  it.each([
    ['the only control plane', {}, CP],
    ['a container', workers(1, { type: 'lxc' }), WORKER],
    ['a Talos node', { distribution: 'talos' }, WORKER],
  ])('are rebuilt for %s', async (_, changes, name) => {
    const { world, spec } = await built(changes);
    const { vmid, config } = world.guest(name);
    const { ssh, address, cluster, secretsId } = world.record(name);
    world.proxmox.changeGuest(vmid, { description: config.description.slice(0, 200) });
    await world.run(
      await world.withSession((session) =>
        planAdoption({ session, spec, specFolder: world.folder }, name, vmid, quietActivity()),
      ),
    );
    const adopted = world.record(name);
    expect([adopted.ssh, adopted.address, adopted.cluster, adopted.secretsId]).toEqual([
      ssh,
      address,
      cluster,
      secretsId,
    ]);
    await world.apply(spec);
    await expectSettled(world, spec);
  });
});
