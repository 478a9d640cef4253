import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { parse } from 'yaml';
import { generatedFiles } from '../../../src/operations/preview/generatedFiles';
import { discoverNow } from '../../../src/operations/preview/quickObservation';
import { offersFor } from '../../../src/operations/preview/offers';
import { previewCluster } from '../../../src/operations/preview/preview';
import { forgetReads, recentReads } from '../../../src/operations/preview/recentReads';
import { listResources } from '../../../src/proxmox/cluster';
import { rolesOf } from '../../../src/simulator/access/roles';
import { example, smallCluster, startWorld } from '../../support/world';

const preview = (world, spec) => world.withSession(({ client }) => previewCluster(client, spec));

describe('a preview', () => {
  it(
    'has the problems and changes of the plan, before and after provisioning',
    { tags: ['e2e'] },
    async () => {
      const world = await startWorld();
      const expectSame = async (spec) => {
        const { problems, changes } = await world.plan(spec);
        const previewed = await preview(world, spec);
        expect(previewed).toMatchObject({ problems, changes, unchecked: [] });
        return previewed;
      };
      expect(
        (await expectSame(smallCluster({ defaults: { storage: 'ceph' } }))).problems,
      ).not.toEqual([]);
      expect((await expectSame(smallCluster())).exists).toBe(false);
      await world.apply(smallCluster());
      expect(await expectSame(smallCluster())).toMatchObject({ exists: true, changes: [] });
      expect((await expectSame(smallCluster({ defaults: { tags: ['a'] } }))).changes).toHaveLength(
        2,
      );
    },
  );

  it('only reads the API, whatever the spec names and whatever is locked', async () => {
    const world = await startWorld();
    world.proxmox.addGuest({ vmid: 700, name: 'VM 700', config: { lock: 'clone' } });
    const addons = { manifests: ['https://127.0.0.1:1/a.yaml', 'missing.yaml'] };
    const spec = example('k3s-lxc', { version: 'v1.34', addons });
    await world.withSession(async (session) => {
      const dial = vi.spyOn(session.guestDialer, 'dial');
      const { problems, unchecked } = await previewCluster(session.client, spec);
      expect(problems.map(({ message }) => message)).toEqual([
        expect.stringContaining('privileged'),
      ]);
      expect(unchecked).toEqual([
        'charts and manifests',
        'the hosts of new containers',
        'guests that are being created',
      ]);
      expect(dial).not.toHaveBeenCalled();
    });
    expect(world.writes()).toEqual([]);
  });

  it('takes an installed manifest neither for current nor for removed', async () => {
    const world = await startWorld();
    writeFileSync(
      join(world.folder, 'a.yaml'),
      'apiVersion: v1\nkind: Namespace\nmetadata: { name: a }\n',
    );
    const spec = smallCluster({ addons: { manifests: ['a.yaml'] } });
    await world.apply(spec);
    expect(await preview(world, spec)).toMatchObject({
      changes: [],
      unchecked: ['charts and manifests'],
    });
    expect((await preview(world, smallCluster())).changes).toHaveLength(1);
  });

  it('mentions content that provisioning would enable', async () => {
    const { problems, notices } = await preview(
      await startWorld({ pve: 8, stock: true }),
      smallCluster(),
    );
    expect(problems).toEqual([]);
    expect(notices).toMatchObject([{ missingContent: { storage: 'local', content: ['import'] } }]);
  });

  it('puts a missing privilege on the key that names its object', async () => {
    const world = await startWorld();
    const privileges = rolesOf(9).Provisioner.filter((name) => name !== 'Datastore.AllocateSpace');
    world.env.PROXMOX_VE_API_TOKEN = world.proxmox.tokenWith({ privileges });
    const { problems } = await preview(world, smallCluster({ defaults: { storage: 'shared' } }));
    expect(problems).toMatchObject([{ path: ['defaults', 'storage'] }]);
  });
});

describe('recent reads', () => {
  function later(seconds) {
    vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + seconds * 1000 });
    onTestFinished(() => void vi.useRealTimers());
  }

  it('spare Proxmox for a few seconds, or until they are forgotten', async () => {
    const world = await startWorld();
    later(0);
    await world.withSession(async ({ client }) => {
      const requestsFor = async () => {
        const before = world.proxmox.requests.length;
        await previewCluster(recentReads(client), smallCluster());
        return world.proxmox.requests.length - before;
      };
      const first = await requestsFor();
      expect(await requestsFor()).toBe(0);
      vi.setSystemTime(Date.now() + 10_000);
      expect(await requestsFor()).toSatisfy((count) => count > 0 && count < first);
      forgetReads(client);
      expect(await requestsFor()).toBe(first);
    });
  });

  it('do not repeat a refused login', async () => {
    const world = await startWorld();
    world.env.PROXMOX_VE_API_TOKEN = world.env.PROXMOX_VE_API_TOKEN.replace(/.$/, 'x');
    await world.withSession(async ({ client }) => {
      const get = vi.spyOn(client, 'get');
      await expect(listResources(recentReads(client))).rejects.toMatchObject({ status: 401 });
      later(3600);
      await expect(listResources(recentReads(client))).rejects.toMatchObject({ status: 401 });
      expect(get).toHaveBeenCalledOnce();
    });
  });
});

it('offers what suits the hosts, and says where only some have it', async () => {
  const world = await startWorld();
  world.proxmox.state.host('pve2').bridges.push('vnet10');
  world.proxmox.state.pciMappings.set('gpu', { description: 'A card', hosts: ['pve3'] });
  const offers = (kind, more = {}) =>
    world.withSession(async ({ client }) => {
      const found = await offersFor(client, { kind, hosts: [], types: ['vm'], vmids: [], ...more });
      return Object.fromEntries(found.map(({ value, detail }) => [value, detail]));
    });
  expect((await offers('host')).pve3).toMatch(/^[\d.]+ GiB of memory free, 24 CPUs$/);
  expect(Object.keys(await offers('diskStorage'))).toEqual(['local-lvm', 'local-zfs', 'shared']);
  expect(Object.keys(await offers('fileStorage'))).toEqual(['local', 'shared']);
  expect(await offers('bridge')).toEqual({ vmbr0: '', vmbr1: '', vnet10: 'only on pve2' });
  expect(await offers('bridge', { hosts: ['pve1', 'pve2'] })).not.toHaveProperty('vnet10');
  expect(await offers('pci', { hosts: ['pve1'] })).toEqual({ igpu: 'Integrated graphics' });
  expect(await offers('template')).toEqual({ 'ubuntu-24.04-cloud': '9000 on pve1' });
  expect(Object.keys(await offers('vmid', { vmids: [8998] }))).toEqual([
    '8999',
    '9001',
    '9002',
    '9003',
    '9004',
  ]);
});

describe('generated files', () => {
  const filesOf = (spec, machine, existing = []) =>
    Object.fromEntries(
      generatedFiles(spec, existing, machine).map(({ path, content }) => [
        path.split('/').at(-1),
        content,
      ]),
    );

  it('are what the machines really get, but for the secrets', { tags: ['e2e'] }, async () => {
    const world = await startWorld();
    const spec = example('k3s-haproxy', {
      controlPlane: { count: 1 },
      workers: { a: { count: 1 } },
    });
    await world.apply(spec);
    const { machines } = await world.withSession(({ client }) =>
      discoverNow(client, spec, undefined),
    );
    let compared = 0;
    for (const name of ['prod-cp-1', 'prod-a-1', 'prod-lb-1']) {
      for (const { path, content } of generatedFiles(spec, machines, name)) {
        if (!path.startsWith('/')) continue;
        expect(content).toBe(
          (await world.read(name, path)).replace(/^token: .*/m, 'token: <secret>'),
        );
        compared++;
      }
    }
    expect(compared).toBe(7);
  });

  it.each([
    ['kubeadm-kine', 'kube-ctrl-1', 'kubeadm.yaml', 'kind: InitConfiguration'],
    ['kubeadm-kine', 'kube-wrk-1', 'kubeadm.yaml', 'token: <secret>'],
    ['kubeadm-kine', 'kine-db-1', 'pg_hba.conf', '192.0.2.113/32'],
    ['k3s-minimal', 'homelab-cp-2', 'network-config', '192.0.2.51/24'],
    ['k3s-lxc', 'tiny-cp-1', 'slipway-lxc.service', 'kubelet'],
  ])('of %s give %s its %s', (name, machine, file, text) => {
    expect(filesOf(example(name), machine)[file]).toContain(text);
  });

  it('mask secrets that are named, and those that were typed into raw settings', () => {
    const spec = smallCluster({
      ssh: { password: { file: 'missing' } },
      datastore: { url: { env: 'NOT_SET' } },
      k3s: { config: { 'etcd-s3-secret-key': 'hunter2', 'kube-secrets-file': '/t' } },
      defaults: {
        cloudInit: {
          chpasswd: { list: ['a:hunter2'] },
          runcmd: ['get ftp://a:hunter2@b https://hunter2@b https://b/c?sig=hunter2'],
        },
      },
    });
    const files = filesOf(spec, 'homelab-cp-1');
    expect(JSON.stringify(files)).not.toMatch(/hunter2|PRIVATE KEY/);
    expect(parse(files['user-data']).users[0].hashed_passwd).toBe('<secret>');
    expect(parse(files['config.yaml'])).toMatchObject({
      'datastore-endpoint': '<secret>',
      'kube-secrets-file': '/t',
    });
  });

  it('mark what only a download or DHCP can tell', () => {
    const spec = example('kubeadm-minimal', { version: 'v1.34', network: { dhcp: true } });
    const config = filesOf(spec, 'plain-cp-1')['kubeadm.yaml'];
    expect(config).toContain('kubernetesVersion: v1.34.<newest>');
    expect(config).toContain('advertiseAddress: <address of plain-cp-1>');
  });
});
