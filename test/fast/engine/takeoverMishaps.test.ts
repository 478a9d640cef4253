// What a failed run, or a deleted machine, must not cost the cluster that was joined.
import { describe, expect, it } from 'vitest';
import { checkForeignAddons } from '../../../src/addons/foreign';
import { KUBE_VIP } from '../../../src/addons/kubeVip';
import { writeRecord } from '../../../src/machines/record';
import { drainHost } from '../../../src/operations/host/drain';
import { patch } from '../../../src/operations/patch';
import { destroyGuest } from '../../../src/proxmox/guests';
import { runCommand } from '../../support/mishaps';
import { CP, joinedCluster, OLD_CP, OLD_WORKER, powerOff, WORKER } from '../../support/takeover';
import { messagesOf } from '../../support/world';
import { planOf } from './dayTwo/maintenanceHelpers';
import { planRestore, takeBackup, write, written } from './restore/helpers';

const containing = (words) => expect.stringContaining(words);
const slow = { tags: ['slow'] };

function editRecord(world, name, changes) {
  const { config } = world.guest(name);
  config.description = writeRecord({ ...world.record(name), ...changes }, config.description);
}

async function deleteInProxmox(world, name) {
  await powerOff(world, name);
  const { vmid, host, kind } = world.guest(name);
  await world.withSession(({ client }) => destroyGuest(client, { vmid, host, type: kind }));
}

it('does not take an old node for a lost control plane of the same name', slow, async () => {
  const { world, joined, etcdMembers, own } = await joinedCluster('kubeadm');
  // As after a first apply that named a second control plane so, and failed to create it.
  editRecord(world, CP, { peers: [CP, OLD_WORKER] });
  await world.apply(joined());
  expect(await world.nodeNames(own())).toContain(OLD_WORKER);
  expect(etcdMembers(CP)).toEqual([CP, OLD_CP]);
  expect(await world.plan(joined())).toMatchObject({ problems: [], changes: [] });
});

describe.each(['k3s', 'kubeadm'])('%s', (distribution) => {
  it('keeps a control plane whose join was cut short', slow, async () => {
    const { world, joined } = await joinedCluster(distribution);
    editRecord(world, CP, { stage: 'created' });
    if (distribution === 'k3s') {
      expect(messagesOf(await world.planDestroy(joined()))).toEqual([]);
      // The simulator keeps etcd's data in no file.
      world.guests.guest(CP).files.put('/var/lib/rancher/k3s/server/db/etcd/member/snap/db', '');
    }
    const refusal = [containing(`${CP} may already be an etcd member`)];
    expect(messagesOf(await world.planDestroy(joined()))).toEqual(refusal);
    expect(messagesOf(await world.plan(joined({ controlPlane: undefined })))).toEqual(refusal);
    await powerOff(world, CP);
    expect(messagesOf(await world.planDestroy(joined()))).toEqual([]);
  });

  it('restores a backup from under `join` onto new machines', slow, async () => {
    const { world, own, joined } = await joinedCluster(distribution);
    write(world, 'kept', CP);
    const file = await takeBackup(world, joined());
    for (const name of [OLD_CP, OLD_WORKER, CP, WORKER]) await powerOff(world, name);
    await world.destroy(joined());
    await world.run(await planRestore({ world, spec: own(), file }));
    expect(written(world, CP)).toEqual(['kept']);
    expect((await world.status(own())).state).toBe('ready');
    expect(await world.plan(own())).toMatchObject({ problems: [], changes: [] });
  });

  it('takes a deleted control plane out of etcd with the others', slow, async () => {
    const three = { controlPlane: { count: 3 }, workers: undefined };
    const { world, old, joined, etcdMembers } = await joinedCluster(distribution, three);
    await deleteInProxmox(world, 'new-cp-3');
    await world.destroy(joined(three));
    expect(etcdMembers(OLD_CP)).toEqual([OLD_CP]);
    expect(await world.nodeNames(old)).toEqual([OLD_CP, OLD_WORKER]);
  });
});

it('does not stop one of two members of etcd to drain its host', slow, async () => {
  const { world, joined } = await joinedCluster('k3s');
  const drain = drainHost(world.guest(CP).host, { migrate: false });
  expect(messagesOf(await planOf(world, drain, joined()))).toEqual([containing('must stop')]);
});

it('does not patch one of two members of etcd, which may need a reboot', slow, async () => {
  const changes = { controlPlane: { count: 1, packages: ['apparmor'] } };
  const { world, joined } = await joinedCluster('k3s', changes);
  world.guests.publishPackage('apparmor', '2.0-1');
  const plan = await planOf(world, patch(), joined(changes));
  expect(messagesOf(plan)).toEqual([containing('lose quorum')]);
});

it('checks the cluster again when it resumes a takeover', slow, async () => {
  const { world, own, retire } = await joinedCluster('k3s');
  await retire(OLD_WORKER, OLD_CP);
  const killOnceBegun = async (write, send) =>
    world.record(CP).takingOver ? write.kill() : send();
  await expect(
    runCommand(world, { command: 'apply', spec: own() }, killOnceBegun),
  ).rejects.toThrow();
  const otherSubnet = own({ network: { podCidr: '10.32.0.0/16' } });
  expect(messagesOf(await world.plan(otherSubnet))).toEqual([containing('cluster-cidr')]);
  // Only a server's config tells that the cluster encrypts its Secrets.
  await powerOff(world, CP);
  expect(messagesOf(await world.plan(own()))).toEqual([containing(`Start ${CP}`)]);
});

it.each([
  ['kube-vip-ds', 'kube-vip-ds', 'ghcr.io/kube-vip/kube-vip:v1.0.0', 1],
  ['vip', 'vip', 'mirror.example/kube-vip-iptables@sha256:0', 1],
  ['kube-vip', 'other', 'ghcr.io/kube-vip/kube-vip:v1.0.0', 1],
  ['kube-vip', 'kube-vip', 'ghcr.io/kube-vip/kube-vip:v1.0.0', 0],
  ['cloud', 'cloud', 'ghcr.io/kube-vip/kube-vip-cloud-provider:v1', 0],
])('judges the DaemonSet %s that selects %s', async (name, label, image, refusals) => {
  const spec = {
    selector: { matchLabels: { 'app.kubernetes.io/name': label } },
    template: { spec: { containers: [{ image }] } },
  };
  const items = [{ metadata: { name, namespace: 'kube-system' }, spec }];
  const api = { get: async () => ({ items }) };
  const problems = await checkForeignAddons(api as never, [{ name: KUBE_VIP }] as never, undefined);
  expect(problems).toHaveLength(refusals);
});
