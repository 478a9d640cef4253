// Ways in which tools of this kind have failed their users. Most have tests beside their feature.
import { expect, it } from 'vitest';
import { parseSpec } from '../../../src/distributions/parseSpec';
import { internet } from '../../../src/simulator/internet';
import { exampleText, messagesOf, smallCluster, startWorld } from '../../support/world';

const alone = (changes = {}) => smallCluster({ workers: undefined, ...changes });

function mostAtOnce(events, kinds) {
  let running = 0;
  const counts = events
    .filter(({ step }) => kinds.includes(step.key.kind))
    .map(({ type }) => (running += { started: 1, done: -1 }[type] ?? 0));
  return Math.max(...counts);
}

it.each([
  ['local-lvm', 8],
  ['local-zfs', 2],
  ['shared', 2],
])(
  'creates disks on %s %i at a time, and one again after a lock timeout',
  { tags: ['e2e'] },
  async (storage, most) => {
    const world = await startWorld();
    const disksBefore = world.volumes('images').length;
    const message = `cfs-lock 'storage-${storage}' error: got lock request timeout`;
    const fault = world.proxmox.addFault({
      path: /\/qemu$/,
      skip: 2,
      effect: { kind: 'fail-task', message },
    });
    const hosts = ['pve1'];
    await world.apply(
      smallCluster({
        defaults: { storage, memory: '2GiB' },
        controlPlane: { count: 1, hosts },
        workers: { general: { count: most, hosts } },
      }),
    );

    expect([fault.hits, mostAtOnce(world.events, ['create'])]).toEqual([1, most]);
    expect(world.volumes('images')).toHaveLength(disksBefore + most + 1);
  },
);

it(
  'works on two disks at a time while it deletes one on that storage',
  { tags: ['e2e'] },
  async () => {
    const world = await startWorld({ stock: true });
    await world.apply(smallCluster());
    const before = world.events.length;
    await world.apply(smallCluster({ workers: { other: { count: 3 } } }));
    expect(mostAtOnce(world.events.slice(before), ['create', 'delete'])).toBe(2);
  },
);

it("does not resize a disk that has its image's size", async () => {
  const lookUp = (url) => {
    const file = internet.lookUp(url);
    return file && { ...file, virtualSizeBytes: 10 * 1024 ** 3 };
  };
  const world = await startWorld({ internet: { lookUp } });
  await world.apply(alone({ defaults: { disk: '10GiB' } }));
  expect(world.guest('homelab-cp-1').config.scsi0).toContain('size=10G');
  expect(world.writes().filter(({ path }) => path.endsWith('/resize'))).toEqual([]);
});

it('refuses `args`, which no token may send, in the spec itself', () => {
  const { problems } = parseSpec(exampleText('k3s-minimal', { defaults: { args: '-cpu host' } }));
  expect(problems).toMatchObject([{ severity: 'error', message: expect.stringContaining('args') }]);
});

it('fails at once, naming the privilege, when the guest agent is refused during the wait', async () => {
  const world = await startWorld();
  const message =
    'Permission check failed (/vms/107, VM.GuestAgent.Audit|VM.GuestAgent.Unrestricted)';
  const fault = world.proxmox.addFault({
    path: /network-get-interfaces$/,
    times: Infinity,
    effect: { kind: 'status', status: 403, when: 'before', message },
  });
  const plan = await world.plan(alone({ network: { dhcp: true } }));
  const hitsBefore = fault.hits;
  await expect(world.run(plan)).rejects.toThrow('VM.GuestAgent.Audit');
  expect(fault.hits - hitsBefore).toBe(1);
});

it('takes warnings from cloud-init, with its exit status of 2, for no failure', async () => {
  const world = await startWorld();
  const fault = { command: 'cloud-init status', times: 'always', afterRunning: true, exitCode: 2 };
  world.guests.failCommand({ machine: 'homelab-cp-1', ...fault });
  await world.apply(alone());
  expect(world.guests.guest('homelab-cp-1').commands).toContainEqual(
    expect.stringMatching(/^cloud-init status/),
  );
  expect(world.events.filter(({ type }) => type === 'warning')).toEqual([]);
});

it(
  'compares tags as sets, tells of a service without pods, and is not fooled by a blind token',
  { tags: ['e2e'] },
  async () => {
    const world = await startWorld();
    const spec = alone({ defaults: { tags: ['Prod', 'k8s'] } });
    await world.apply(spec);
    const { vmid, config } = world.guest('homelab-cp-1');
    for (const tags of ['k8s;prod;slipway;slipway-homelab', 'slipway-homelab;Prod;slipway;k8s']) {
      config.tags = tags;
      expect((await world.plan(spec)).changes).toEqual([]);
    }

    world.guests.guest('homelab-cp-1').membership.cluster.put({
      apiVersion: 'v1',
      kind: 'Service',
      metadata: { name: 'web', namespace: 'default' },
      spec: { type: 'LoadBalancer', selector: { app: 'typo' } },
    });
    expect((await world.status(spec)).notes).toEqual([
      expect.stringMatching(/default\/web has .*no ready pod/),
    ]);

    world.env.PROXMOX_VE_API_TOKEN = world.proxmox.addToken('root@pam!blind');
    for (const plan of [await world.plan(spec), await world.planDestroy(spec)]) {
      expect(messagesOf(plan)).toContainEqual(expect.stringContaining('privilege separation'));
      expect(plan.changes).toEqual([]);
    }
    expect(world.proxmox.state.guests.has(vmid)).toBe(true);
  },
);
