import { once } from 'node:events';
import { connect } from 'node:net';
import { Duplex } from 'node:stream';
import { createServer } from 'node:tls';
import { describe, expect, it, onTestFinished } from 'vitest';
import { ClusterBusyError } from '../../../src/engine/lock/lock';
import { coveringRanges, decodeRange, encodeRange } from '../../../src/engine/lock/ranges';
import { answeringHolders } from '../../../src/engine/observe/addresses';
import { StalePlanError } from '../../../src/engine/run/snapshot';
import { writeRecord } from '../../../src/machines/record';
import { previewCluster } from '../../../src/operations/preview/preview';
import { createAuthority } from '../../../src/simulator/certificates';
import { blockOf } from '../../../src/spec/addresses';
import { tasksToEnd } from '../../support/mishaps';
import { example, messagesOf, smallCluster, startWorld } from '../../support/world';

const CP = 'homelab-cp-1';
const API = { address: '192.0.2.49' };

function single(changes = {}) {
  return smallCluster({ workers: undefined, ...changes });
}

function range(first, last = first, more = {}) {
  return {
    network: { addresses: `192.0.2.${first}-192.0.2.${last}/24`, gateway: '192.0.2.1', ...more },
  };
}

function pool(...addresses) {
  return { addons: { metallb: { addresses } } };
}

function preview(world, spec) {
  return world.withSession((session) => previewCluster(session.client, spec));
}

/** The plan and the editor must agree. */
async function errorsOf(world, spec) {
  const errors = messagesOf(await world.plan(spec));
  expect(messagesOf(await preview(world, spec))).toEqual(errors);
  return errors;
}

function editRecord(world, name, changes) {
  const { vmid, config } = world.guest(name);
  const description = writeRecord({ ...world.record(name), ...changes }, config.description);
  world.proxmox.changeGuest(vmid, { description });
}

describe('an address that is in use', () => {
  it.each([
    [range(221, 229), /^192.0.2.221, the address for homelab-cp-1, .* the Proxmox host pve1\./],
    [{ api: { address: '192.0.2.222' } }, /the address for the API, .* the Proxmox host pve2\./],
    [pool('192.0.2.220-192.0.2.230'), /pve1 \(192.0.2.221\), .*pve2 .* and .*pve3 \(192.0.2.223\)/],
    [pool('192.0.2.20/32'), /MetalLB pool 192.0.2.20\/32 is in use by guest \d+ /],
    [{ ...range(50, 59, { dns: ['192.0.2.99'] }), api: { address: '192.0.2.99' } }, /a DNS server/],
    [{ ...range(50, 59, { dns: ['192.0.2.99'] }), ...pool('192.0.2.96/29') }, /a DNS server/],
    [range(1, 1, { gateway: '192.0.2.254' }), /is in use by the gateway of pve1/],
  ])('is refused in the plan and in the editor: %j', async (changes, message) => {
    expect(await errorsOf(await startWorld(), single(changes))).toEqual([
      expect.stringMatching(message),
    ]);
  });

  it('is found on any interface of a host, and among its DNS servers', async () => {
    const world = await startWorld();
    const host = world.proxmox.state.host('pve2');
    host.interfaces.vmbr1 = { cidr: '192.0.2.50/24' };
    host.nameservers = ['192.0.2.51'];
    expect(await errorsOf(world, smallCluster())).toEqual([
      expect.stringMatching(/^192.0.2.50, .* the Proxmox host pve2\./),
      expect.stringMatching(/^192.0.2.51, .* a DNS server of pve2\./),
    ]);
  });

  it("may be an external load balancer's", async () => {
    const spec = single({ api: { address: '192.0.2.221', external: true } });
    expect(await errorsOf(await startWorld(), spec)).toEqual([]);
  });

  it(
    'is refused when a running cluster claims it, though no machine is created',
    { tags: ['e2e'] },
    async () => {
      const world = await startWorld();
      await world.apply(smallCluster());
      expect(await errorsOf(world, smallCluster({ api: { address: '192.0.2.20' } }))).toEqual([
        expect.stringMatching(/^192.0.2.20, the address for the API, is in use by guest /),
      ]);
      expect(
        await errorsOf(world, smallCluster({ ...range(51, 59), ...pool('192.0.2.50/32') })),
      ).toEqual([expect.stringContaining(`is in use by ${CP}`)]);
    },
  );

  it(
    'is found by its Talos API when the login cannot see the guest',
    { tags: ['e2e'] },
    async () => {
      const world = await startWorld();
      const small = { api: undefined, addons: undefined, volumes: undefined, workers: undefined };
      const talos = { ...small, controlPlane: { count: 1 }, ...range(50, 59) };
      await world.apply(example('talos-csi', talos));
      world.proxmox.state.pools.set('team', { storages: new Set() });
      world.env.PROXMOX_VE_API_TOKEN = world.proxmox.tokenWith(
        ...['/pool/team', '/storage', '/sdn', '/nodes'].map((path) => ({
          path,
          role: 'Administrator',
        })),
      );
      const plan = await world.plan(example('talos-csi', { ...talos, proxmox: { pool: 'team' } }));
      expect(messagesOf(plan)).toEqual([
        expect.stringMatching(
          /^192.0.2.50, .* is in use by a machine that responds on .* Talos API/,
        ),
      ]);
    },
  );

  it(
    'is found by its Kubernetes API, and not by a proxy that accepts any connection',
    { tags: ['e2e'] },
    async () => {
      const authority = await createAuthority('CN=Example CA');
      const api = createServer(await authority.issueServer('CN=api', [])).listen(0, '127.0.0.1');
      onTestFinished(() => void api.close());
      await once(api, 'listening');
      const dialer = {
        dial: async (address, port) =>
          address === '192.0.2.5' && port === 6443
            ? connect(api.address().port, '127.0.0.1')
            : new Duplex({ read() {}, write: (_chunk, _encoding, done) => done() }),
      };
      expect(await answeringHolders(dialer, ['192.0.2.5', '192.0.2.6'], undefined)).toMatchObject([
        { block: '192.0.2.5', holder: expect.stringContaining('Kubernetes API') },
      ]);
    },
  );

  it(
    'counts a guest as running when the list of guests lags or has no status',
    { tags: ['e2e'] },
    async () => {
      const world = await startWorld();
      const spec = single({ api: API });
      const refusal = [expect.stringContaining('is in use by guest 700 (dns)')];
      const { host } = world.proxmox.addGuest({ vmid: 700, name: 'dns', ...API, running: false });
      const thaw = world.proxmox.freezeResourceList();
      await world.withSession(({ client }) => client.post(`/nodes/${host}/qemu/700/status/start`));
      await tasksToEnd(world);
      expect(await errorsOf(world, spec)).toEqual(refusal);

      thaw();
      world.proxmox.hangStatusDaemon(host);
      expect(await errorsOf(world, spec)).toEqual(refusal);
    },
  );

  it('is not taken for free where guests could not be read', async () => {
    const world = await startWorld();
    await world.proxmox.setHostOnline('pve3', false);
    expect(messagesOf(await world.plan(single()), 'warning')).toEqual([
      expect.stringMatching(/^The addresses of \d+ guests? \(.*\) could not be read/),
    ]);
    expect(await errorsOf(world, single(range(223)))).toEqual([
      expect.stringContaining('host pve3'),
    ]);
  });
});

describe("a cluster's MetalLB pool", () => {
  const ours = pool('192.0.2.100-192.0.2.109');
  const other = (changes) => single({ name: 'other', ...range(70, 79), ...changes });

  it('counts against other clusters, and never against its own', { tags: ['e2e'] }, async () => {
    const world = await startWorld();
    await world.apply(single(ours));
    for (const changes of [
      range(105),
      { api: { address: '192.0.2.100' } },
      pool('192.0.2.108/30'),
    ]) {
      expect(await errorsOf(world, other(changes))).toEqual([
        expect.stringContaining('the MetalLB pool of the cluster homelab'),
      ]);
    }

    const moved = single(pool('192.0.2.105-192.0.2.119'));
    expect((await world.plan(moved)).problems).toEqual([]);
    await world.apply(moved);
    expect(await errorsOf(world, other(range(100)))).toEqual([]);
    expect(await errorsOf(world, other(range(119)))).toHaveLength(1);
  });

  it('can be widened while the cluster serves DNS from it', { tags: ['e2e'] }, async () => {
    const world = await startWorld();
    await world.apply(single(ours));
    const widened = (dns) =>
      single({ ...pool('192.0.2.100-192.0.2.119'), ...range(50, 59, { dns: [dns] }) });
    expect(await errorsOf(world, widened('192.0.2.100'))).toEqual([]);
    expect(await errorsOf(world, widened('192.0.2.110'))).toEqual([
      expect.stringContaining('pool 192.0.2.100-192.0.2.119 is in use by a DNS server'),
    ]);
    editRecord(world, CP, { addressPools: undefined });
    expect(await errorsOf(world, widened('192.0.2.100'))).toEqual([]);
  });

  it(
    'plans no change when an older record lacks it, and is recorded by the next change',
    { tags: ['e2e'] },
    async () => {
      const world = await startWorld();
      await world.apply(single(ours));
      editRecord(world, CP, { addressPools: undefined });
      expect(await world.plan(single(ours))).toMatchObject({
        problems: [],
        changes: [],
        steps: [],
      });
      expect(await errorsOf(world, other(ours))).toEqual([
        expect.stringContaining('cluster homelab'),
      ]);
      expect(messagesOf(await world.plan(other(pool('192.0.2.108/30'))), 'warning')).toEqual([
        expect.stringContaining(
          'homelab has MetalLB pools that Slipway records only when that cluster is next changed',
        ),
      ]);

      await world.apply(single({ ...ours, defaults: { tags: ['lab'] } }));
      expect(world.record(CP).addressPools).toEqual(ours.addons.metallb.addresses);
    },
  );
});

describe('an API address that never came into use', () => {
  const KUBE_VIP = '/apis/apps/v1/namespaces/kube-system/daemonsets/kube-vip';

  async function failToGain(world, spec) {
    const stop = new AbortController();
    const onEvent = ({ type, step }) =>
      type === 'started' && step.id === 'endpoint' && stop.abort();
    await expect(world.apply(spec, { signal: stop.signal, onEvent })).rejects.toThrow();
    await world.withApi(spec, (api) => api.get(KUBE_VIP));
  }

  it.each([single, smallCluster])(
    'is released when the edit is reverted',
    { tags: ['e2e'] },
    async (cluster) => {
      const world = await startWorld();
      const other = single({ name: 'other', ...range(70, 79), api: API });
      await world.apply(cluster());
      await failToGain(world, cluster({ api: API }));
      expect(await errorsOf(world, other)).toEqual([expect.stringContaining('cluster homelab')]);

      await world.apply(cluster());
      await expect(world.withApi(cluster(), (api) => api.get(KUBE_VIP))).rejects.toMatchObject({
        status: 404,
      });
      expect(await errorsOf(world, other)).toEqual([]);
      expect(await world.plan(cluster())).toMatchObject({ problems: [], changes: [], steps: [] });
    },
  );

  it(
    'is checked again when it is corrected, and is final once the API has answered',
    { tags: ['e2e'] },
    async () => {
      const world = await startWorld();
      await world.apply(single());
      await failToGain(world, single({ api: API }));
      expect(await errorsOf(world, single({ api: { address: '192.0.2.221' } }))).toEqual([
        expect.stringContaining('the Proxmox host pve1'),
      ]);

      await world.apply(single({ api: API }));
      expect(await world.plan(single({ api: API }))).toMatchObject({ changes: [], steps: [] });
      expect(messagesOf(await world.plan(single()))).toEqual([
        expect.stringContaining('Impossible'),
      ]);
    },
  );
});

describe('two clusters that are planned before either is built', () => {
  const planBoth = (world, changes) =>
    Promise.all([single(), single({ name: 'other', ...changes })].map(world.plan));

  it('with one range, applied at once: exactly one is built', { tags: ['e2e'] }, async () => {
    const world = await startWorld();
    // A run that ended while the other still waited its turn would make this the case below.
    const untilOtherEnds = { key: { kind: 'api' }, run: () => Promise.race(runs).catch(() => {}) };
    const runs = (await planBoth(world)).map((plan) =>
      world.run({ ...plan, steps: [...plan.steps, { ...untilOtherEnds, title: 'Hold the lock' }] }),
    );
    const results = await Promise.allSettled(runs);
    expect(results.flatMap(({ reason }) => reason ?? [])).toEqual([expect.any(ClusterBusyError)]);
    expect([CP, 'other-cp-1'].filter(world.guest)).toHaveLength(1);
    expect(world.locks()).toEqual([]);
  });

  it('with one range, applied in turn: the second is refused', async () => {
    const world = await startWorld();
    const [first, second] = await planBoth(world);
    await world.run(first);
    const refusal = await world.run(second).catch((error) => error);
    expect(refusal).toBeInstanceOf(StalePlanError);
    expect(refusal.evidence).toMatch(/192.0.2.50, the address for other-cp-1, .*homelab-cp-1/);
    expect(world.guest('other-cp-1')).toBeUndefined();
  });

  it(
    'with ranges of their own and the same VMIDs, applied at once: both are built',
    { tags: ['e2e'] },
    async () => {
      const world = await startWorld();
      const plans = await planBoth(world, range(70, 79));
      expect(plans[0].machines[0].vmid).toBe(plans[1].machines[0].vmid);
      await Promise.all(plans.map((plan) => world.run(plan)));
      expect([CP, 'other-cp-1'].map((name) => world.record(name).stage)).toEqual([
        'ready',
        'ready',
      ]);
    },
  );
});

it("covers scattered addresses with the few ranges that fit a lock's name", () => {
  const blocks = [10, 11, 13, 40, 80, 82, 200].map((last) => `192.0.2.${last}`);
  const ranges = coveringRanges([...blocks, '192.0.2.200/30'])
    .map(encodeRange)
    .map(decodeRange);
  expect(ranges).toEqual(
    ['192.0.2.10-192.0.2.13', '192.0.2.40', '192.0.2.80-192.0.2.82', '192.0.2.200/30'].map(blockOf),
  );
});
