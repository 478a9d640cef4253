import { expect, it } from 'vitest';
import { parseJoinSecret } from '../../../src/distributions/kubeadm/external';
import { quietActivity } from '../../../src/support/activity';
import { writeFiles } from '../../support/addons';
import { powerOff } from '../../support/takeover';
import { example, messagesOf, smallCluster, startWorld } from '../../support/world';

const joining = {
  name: 'extra',
  network: { addresses: '192.0.2.150-192.0.2.159/24', gateway: '192.0.2.1' },
  controlPlane: undefined,
  workers: { more: { count: 1, labels: { tier: 'extra' } } },
};

function joinTo(address) {
  return { ...joining, join: { server: `https://${address}:6443`, token: { env: 'JOIN_TOKEN' } } };
}

async function expectJoins(world, first, second) {
  await world.apply(second);
  expect((await world.plan(second)).changes).toEqual([]);
  expect(await world.nodeNames(first)).toContain('extra-more-1');
  expect(await world.status(second)).toMatchObject({
    state: 'ready',
    notes: [expect.stringContaining('no credentials')],
  });
  await world.destroy(second);
  expect((await world.status(first)).state).toBe('ready');
}

it('adds a worker to a k3s cluster that another spec created', { tags: ['e2e'] }, async () => {
  const world = await startWorld();
  await world.apply(smallCluster());
  world.env.JOIN_TOKEN = await world.read('homelab-cp-1', '/var/lib/rancher/k3s/server/token');
  await expectJoins(world, smallCluster(), smallCluster(joinTo('192.0.2.50')));
});

it(
  'adds a worker to a kubeadm cluster, from the command that kubeadm prints',
  { tags: ['e2e'] },
  async () => {
    const world = await startWorld();
    const first = example('kubeadm-minimal');
    await world.apply(first);
    world.env.JOIN_TOKEN = await world.onGuest('plain-cp-1', (shell) =>
      shell.run(['kubeadm', 'token', 'create', '--print-join-command']),
    );
    await expectJoins(world, first, example('kubeadm-minimal', joinTo('192.0.2.70')));
  },
);

it("refuses add-ons for a cluster that is not Slipway's", async () => {
  const spec = smallCluster({ ...joinTo('192.0.2.50'), addons: { manifests: ['a.yaml'] } });
  const world = await startWorld();
  writeFiles(world.folder, {
    'a.yaml': 'apiVersion: v1\nkind: Namespace\nmetadata: { name: a }\n',
  });
  expect(messagesOf(await world.plan(spec))).toEqual([
    expect.stringContaining('`addons` would configure the cluster in `join`'),
  ]);
});

it.each([
  ['nothing useful', 'worker', 'does not contain a kubeadm bootstrap token'],
  ['abcdef.0123456789abcdef', 'control-plane', 'no certificate key'],
])('explains why "%s" cannot join a %s', (secret, role, words) => {
  expect(() => parseJoinSecret(secret, role, quietActivity())).toThrow(words);
});

it('refuses a label that a kubelet may not give itself', async () => {
  const labels = { 'node-role.kubernetes.io/worker': 'yes', 'topology.kubernetes.io/zone': 'a' };
  const spec = smallCluster({ ...joinTo('192.0.2.50'), workers: { more: { count: 1, labels } } });
  expect(messagesOf(await (await startWorld()).plan(spec))).toEqual([
    expect.stringContaining('label node-role.kubernetes.io/worker'),
  ]);
});

it(
  'does not destroy a running control plane while the other cluster cannot be asked',
  { tags: ['e2e'] },
  async () => {
    const world = await startWorld();
    await world.apply(smallCluster());
    world.env.JOIN_TOKEN = await world.read('homelab-cp-1', '/var/lib/rancher/k3s/server/token');
    const spec = smallCluster({
      ...joinTo('192.0.2.50'),
      controlPlane: { count: 1 },
      workers: undefined,
    });
    await world.apply(spec);
    await powerOff(world, 'homelab-cp-1');
    expect(messagesOf(await world.planDestroy(spec))).toEqual([
      expect.stringContaining('lose quorum'),
    ]);
  },
);

it('refuses kubeadm settings that only a new cluster would read', async () => {
  const kubeadm = { kubeletConfiguration: { maxPods: 200 } };
  const plan = await (
    await startWorld()
  ).plan(example('kubeadm-minimal', { ...joinTo('192.0.2.70'), kubeadm }));
  expect(messagesOf(plan)).toEqual([
    expect.stringContaining('`kubeadm.kubeletConfiguration` has no effect'),
  ]);
});
