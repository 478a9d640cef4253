import { describe, expect, it } from 'vitest';
import { mergeGuestKubeconfig } from '../../../src/operations/kubeconfig/guest';
import { tailCloudInit } from '../../../src/operations/logs/tail';
import { withRawKeys } from '../../../src/machines/container/config';
import { quietActivity } from '../../../src/support/activity';
import {
  example,
  expectWholeLife,
  messagesOf,
  smallCluster,
  startWorld,
} from '../../support/world';

const onPve1 = { defaults: { type: 'lxc' }, controlPlane: { hosts: ['pve1'] }, workers: undefined };

function hasFileOf(world, cluster) {
  return world.onHost('pve1', (shell) =>
    shell.exists(`/etc/modules-load.d/slipway-${cluster}.conf`),
  );
}

it.each([8, 9])(
  'builds the LXC example on Proxmox VE %i, and lists what it does to the hosts',
  { tags: ['e2e'] },
  async (pve) => {
    const world = await startWorld({ pve });
    const spec = example('k3s-lxc');
    const plan = await world.plan(spec);
    expect(messagesOf(plan, 'warning')).toEqual([
      expect.stringContaining('not isolated from their host'),
    ]);
    expect(
      plan.changes.filter(({ target }) => target === 'host/pve1').map(({ summary }) => summary),
    ).toEqual([
      expect.stringContaining('/etc/modules-load.d/slipway-tiny.conf'),
      expect.stringContaining('/etc/sysctl.d/90-slipway-tiny.conf'),
    ]);
    await expectWholeLife(world, spec, 5, async () =>
      expect(await hasFileOf(world, 'tiny')).toBe(true),
    );
    expect(await hasFileOf(world, 'tiny')).toBe(false);
  },
);

it(
  'mixes containers with VMs, and keeps a load balancer unprivileged',
  { tags: ['e2e'] },
  async () => {
    const world = await startWorld();
    const spec = smallCluster({
      api: { address: '192.0.2.49', haproxy: { count: 1, type: 'lxc' } },
      workers: { light: { count: 1, type: 'lxc', extraDisks: [{ size: '5GiB', mount: '/data' }] } },
    });
    await expectWholeLife(world, spec, 3, () => {
      expect(world.guest('homelab-lb-1').config).toMatchObject({
        unprivileged: '1',
        features: 'nesting=1',
      });
      expect(world.guest('homelab-light-1').config.mp0).toContain('mp=/data');
    });
  },
);

it("keeps one cluster's files on a host when another is destroyed", { tags: ['e2e'] }, async () => {
  const world = await startWorld();
  const network = { addresses: '192.0.2.150-192.0.2.159/24', gateway: '192.0.2.1' };
  await world.apply(smallCluster(onPve1));
  await world.apply(smallCluster({ ...onPve1, name: 'second', network }));
  await world.destroy(smallCluster(onPve1));
  expect([await hasFileOf(world, 'homelab'), await hasFileOf(world, 'second')]).toEqual([
    false,
    true,
  ]);
});

it('refuses containers before any change when there is no SSH to the hosts', async () => {
  const world = await startWorld();
  world.env.SLIPWAY_KNOWN_HOSTS = `${world.folder}/empty`;
  expect(messagesOf(await world.plan(smallCluster(onPve1)))).toEqual([
    expect.stringContaining('Containers need root SSH'),
  ]);
  expect(world.writes()).toEqual([]);
});

it(
  "tails a container's preparation, and fetches the kubeconfig from it",
  { tags: ['e2e'] },
  async () => {
    const world = await startWorld();
    const onContainer = (work) =>
      world.withSession((session) =>
        work(session, { vmid: world.guest('homelab-cp-1').vmid, host: 'pve1', type: 'lxc' }),
      );
    const tail = () =>
      onContainer((session, ref) => tailCloudInit(session, ref, { onLine() {}, onRoute() {} }));

    const broken = smallCluster({ ...onPve1, defaults: { type: 'lxc', packages: ['no-such'] } });
    await expect(world.apply(broken)).rejects.toThrow('"Boot and install" failed');
    const failure = await tail();
    expect(failure.outcome).toBe('failed');
    expect(failure.cause.join()).toContain('Unable to locate package no-such');

    await world.apply(smallCluster(onPve1));
    expect((await tail()).outcome).toBe('done');
    const merged = await onContainer((session, ref) =>
      mergeGuestKubeconfig(session, ref, { name: 'homelab' }, quietActivity()),
    );
    expect(merged).toMatchObject({
      context: 'homelab',
      server: 'https://192.0.2.50:6443',
      problem: undefined,
    });
  },
);

describe("a container's config file", () => {
  const snapshot = '[before]\nlxc.cap.drop:\nmemory: 512\n';

  it('gets the raw keys above its snapshots, once', () => {
    const edited = withRawKeys(
      `#note\nmemory: 2048\nlxc.apparmor.profile = unconfined\n\n${snapshot}`,
    );
    expect(edited).toBe(
      '#note\nmemory: 2048\nlxc.apparmor.profile = unconfined\nlxc.cgroup2.devices.allow: a\n' +
        `lxc.cap.drop:\nlxc.mount.auto: proc:rw sys:rw\n\n${snapshot}`,
    );
    expect(withRawKeys(edited)).toBe(edited);
  });

  it('is left as it is after Proxmox has rewritten it', () => {
    const rewritten = withRawKeys('memory: 2048\n').replace('lxc.cap.drop:', 'lxc.cap.drop: ');
    expect(withRawKeys(rewritten)).toBe(rewritten);
  });
});
