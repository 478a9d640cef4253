/** @module-tag slow */
import { createHash } from 'node:crypto';
import { describe, expect, it } from 'vitest';
import { planCluster } from '../../../src/operations/apply';
import { waitForTask } from '../../../src/proxmox/tasks';
import { internet } from '../../../src/simulator/internet';
import { quietActivity } from '../../../src/support/activity';
import { example, messagesOf, smallCluster, startWorld } from '../../support/world';
import { applyUntil } from '../engine/dayTwo/helpers';

const [CP1, WORKER] = ['homelab-cp-1', 'homelab-general-1'];
const addresses = '192.0.2.50-192.0.2.59/24';

/** This computer cannot ask which releases exist. The guests' own internet is as ever. */
const withoutLists = {
  lookUp: (url) => (/Packages$|channels$/.test(url) ? undefined : internet.lookUp(url)),
};

function failureOf(world, spec) {
  return world.apply(spec).then(
    () => expect.unreachable('the apply succeeded'),
    (error) => error.failures[0].error,
  );
}

async function expectBuilt(world, spec) {
  await world.apply(spec);
  expect((await world.status(spec)).state).toBe('ready');
  expect(await world.plan(spec)).toMatchObject({ problems: [], changes: [] });
}

function kubeletOf(world, name) {
  return world.guests.guest(name).membership.cluster.kubelet(name).nodeInfo.kubeletVersion;
}

describe('a version that does not exist', () => {
  it.each([
    ['kubeadm', 'v1.34.33', 'no release v1.34.33. Its newest release is v1.34.3.'],
    ['k3s', 'v1.34.33', 'no release v1.34.33+k3s1. The nearest is v1.34.3+k3s1.'],
    ['k3s', 'v1.43.3', 'no release v1.43.3+k3s1.'],
    ['kubeadm', 'v1.37.0-rc.1', 'v1.37.0-rc.1 is a prerelease'],
  ])('is refused in the plan: %s %s', async (distribution, version, message) => {
    const world = await startWorld();
    const { problems } = await world.plan(smallCluster({ distribution, version }));
    expect(problems).toMatchObject([
      { path: ['version'], message: expect.stringContaining(message) },
    ]);
  });

  it("is refused as Talos's Kubernetes", async () => {
    const world = await startWorld();
    const talos = { kubernetesVersion: '1.34.33' };
    expect(messagesOf(await world.plan(smallCluster({ distribution: 'talos', talos })))).toEqual([
      'Kubernetes has no release v1.34.33. The newest release of v1.34 is v1.34.3.',
    ]);
  });

  it.each([
    ['kubeadm', 'apt cannot find version 1.34.33 of kubelet', 'v1.34.3', 'v1.34.3'],
    ['kubeadm', 'apt cannot find version 1.34.33 of kubelet', '1.34', 'v1.34.3'],
    ['k3s', 'must download does not exist', 'v1.34.3', 'v1.34.3+k3s1'],
  ])(
    'can be corrected after a first apply of %s: %s, then %s',
    async (distribution, cause, version, runs) => {
      const world = await startWorld({ internet: withoutLists });
      const error = await failureOf(world, smallCluster({ distribution, version: 'v1.34.33' }));
      expect(error.message).toContain(cause);

      await expectBuilt(world, smallCluster({ distribution, version }));
      expect([CP1, WORKER].map((name) => kubeletOf(world, name))).toEqual([runs, runs]);
    },
  );

  it('can be corrected after a first apply in containers', async () => {
    const world = await startWorld({ internet: withoutLists });
    const at = (version) =>
      example('k3s-lxc', {
        version,
        api: undefined,
        controlPlane: { count: 1 },
        workers: undefined,
      });
    await failureOf(world, at('v1.34.33'));
    await expectBuilt(world, at('v1.34.3'));
  });

  it.each(['kubeadm', 'k3s'])(
    "can be corrected as an upgrade's target: %s",
    async (distribution) => {
      const world = await startWorld({ internet: withoutLists });
      const at = (version, count) =>
        smallCluster({ distribution, version, workers: { general: { count } } });
      await world.apply(at('v1.33.7', 0));
      await failureOf(world, at('v1.34.33', 1));

      await expectBuilt(world, at('v1.34.3', 1));
      for (const name of [CP1, WORKER]) expect(kubeletOf(world, name)).toMatch(/^v1\.34\.3\b/);
    },
  );
});

it('names a mistyped package, and replaces only the machine that could not install it', async () => {
  const world = await startWorld();
  const withPackage = (name) =>
    smallCluster({ workers: { general: { count: 1, packages: [name] } } });
  const error = await failureOf(world, withPackage('nfs-comon'));
  expect(error.message).toContain('Likely cause: apt cannot find the package `nfs-comon`.');
  expect(error.hint).toMatch(/^Correct the name under `packages`\. .*apply again\.$/);
  expect(error.hint).not.toMatch(/DNS|destroy/);

  const { changes } = await world.plan(withPackage('nfs-common'));
  expect(changes.filter(({ action }) => action === 'delete')).toMatchObject([
    { target: WORKER, summary: expect.stringContaining('never joined') },
  ]);
  await expectBuilt(world, withPackage('nfs-common'));
  expect(world.guests.guest(WORKER).packages.has('nfs-common')).toBe(true);
});

it('names a gateway that does not answer, and builds once it is corrected', async () => {
  const world = await startWorld();
  const via = (gateway) =>
    smallCluster({ network: { addresses, gateway }, datastore: { postgres: {} } });
  const error = await failureOf(world, via('192.0.2.2'));
  expect(error.message).toContain('its gateway 192.0.2.2 does not respond');
  expect(error.hint).not.toMatch(/DNS|destroy/);
  await expectBuilt(world, via('192.0.2.1'));
});

it(
  'builds Talos once its gateway is corrected and its first control plane replaced',
  { tags: ['slow'] },
  async () => {
    const world = await startWorld();
    const via = (gateway) =>
      smallCluster({ distribution: 'talos', network: { addresses, gateway } });
    await applyUntil(world, via('192.0.2.2'), 'to start etcd');
    const spec = via('192.0.2.1');
    await world.run(
      await world.withSession((session) =>
        planCluster(session, spec, quietActivity(), world.folder, { replace: CP1 }),
      ),
    );
    expect((await world.status(spec)).state).toBe('ready');
  },
);

it('keeps a control plane that may have started the cluster', async () => {
  const world = await startWorld();
  const at = (changes) =>
    smallCluster({ distribution: 'kubeadm', version: 'v1.34.3', workers: undefined, ...changes });
  world.guests.failCommand({
    machine: CP1,
    command: 'kubeadm init',
    times: 'once',
    afterRunning: true,
  });
  await failureOf(world, at({}));

  const { changes } = await world.plan(at({ defaults: { packages: ['jq'] } }));
  expect(changes.map(({ action }) => action)).not.toContain('delete');
  expect(messagesOf(await world.plan(at({ version: 'v1.34.1' })))).toEqual([
    expect.stringMatching(/has not joined yet.*replace the machine/),
  ]);
});

it('does not blame a fault of the first boot that is over', async () => {
  const world = await startWorld();
  const stderr = "E: Failed to fetch x  Temporary failure resolving 'deb.debian.org'\n";
  world.guests.failCommand({ machine: CP1, command: 'apt-get', times: 'once', stderr });
  world.guests.failCommand({ machine: CP1, command: 'kubeadm init', times: 'once' });
  const error = await failureOf(
    world,
    smallCluster({ distribution: 'kubeadm', workers: undefined }),
  );
  expect(error.evidence).toContain('Temporary failure resolving');
  expect(error.message).not.toContain('Likely cause');
});

describe("kubeadm's apt archive, whose own key has expired", () => {
  const onUbuntu = () => {
    const url = 'https://cloud-images.ubuntu.com/noble/current/noble-server-cloudimg-amd64.img';
    const checksum = `sha256:${createHash('sha256').update(internet.lookUp(url).body).digest('hex')}`;
    const defaults = { image: { url, checksum } };
    return smallCluster({
      distribution: 'kubeadm',
      version: 'v1.32.11',
      workers: undefined,
      defaults,
    });
  };

  it("is checked with the newest minor version's key", async () => {
    await expectBuilt(await startWorld(), onUbuntu());
  });

  it('is named as the cause where that cannot be had', async () => {
    const world = await startWorld();
    world.guests.failCommand({ machine: CP1, command: /^curl .*stable\.txt/, times: 'always' });
    const error = await failureOf(world, onUbuntu());
    expect(error.message).toContain('Likely cause: the signing key of an apt archive has expired.');
    expect(error.hint).not.toContain('DNS');
  });
});

it('keeps a node that joined before its record said so', async () => {
  const world = await startWorld();
  const at = (changes) => smallCluster({ distribution: 'kubeadm', ...changes });
  const deletionsFor = async (changes) =>
    (await world.plan(at(changes))).changes.filter(({ action }) => action === 'delete');
  const edited = { defaults: { packages: ['jq'] } };
  world.guests.failCommand({
    machine: WORKER,
    command: 'kubeadm join',
    times: 'once',
    afterRunning: true,
  });
  await failureOf(world, at({}));
  expect(world.record(WORKER).stage).toBe('created');
  expect(await deletionsFor(edited)).toEqual([]);

  const stop = (name) => {
    const { host, vmid } = world.guest(name);
    return world.withSession(async ({ client }) =>
      waitForTask(client, await client.post(`/nodes/${host}/qemu/${vmid}/status/stop`), {}),
    );
  };
  await stop(WORKER);
  const { vmid, config } = world.guest(WORKER);
  world.proxmox.changeGuest(vmid, { net0: `${config.net0},mtu=9000` });
  expect(await deletionsFor({}), 'with an outdated MTU').toEqual([]);

  await stop(CP1);
  expect(await deletionsFor(edited), 'without Kubernetes').toEqual([]);
});

describe("what a mirror's list lacks", () => {
  const stale = (url) => {
    if (url.endsWith('/versions')) return { body: Buffer.from('["v1.12.1"]') };
    if (url.endsWith('/talos/releases/download/v1.12.6/sha256sum.txt'))
      return { body: Buffer.from('sums') };
    return url.endsWith('/official') ? { body: Buffer.from('[]') } : internet.lookUp(url);
  };

  it.each([
    ['SLIPWAY_MIRROR', {}],
    [
      'mirrors.downloads',
      {
        mirrors: { downloads: 'https://mirror.example.com' },
        talos: { extensions: ['siderolabs/zfs'] },
      },
    ],
  ])('does not refuse a Talos that exists: %s', async (_, changes) => {
    const world = await startWorld({ internet: { ...internet, lookUp: stale } });
    const spec = smallCluster({ distribution: 'talos', version: 'v1.12.6', ...changes });
    expect(messagesOf(await world.plan(spec))).toEqual([]);
  });
});
