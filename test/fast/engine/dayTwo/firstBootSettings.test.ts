/** @module-tag slow */
import { expect, it } from 'vitest';
import { apply } from '../../../../src/operations/apply';
import { writeRecord } from '../../../../src/machines/record';
import { replaceOutdated } from '../../../../src/operations/replace';
import { quietActivity } from '../../../../src/support/activity';
import { okdLifecycle } from '../../../../src/distributions/okd/lifecycle';
import { diffFirstBootSettings } from '../../../../src/engine/diff/firstBootSettings';
import { assignTo } from '../../../../src/engine/model/assignment';
import { built as builtFrom } from '../planner/observations';
import { isPasswordOf } from '../../../../src/simulator/guests/scripted/users';
import { SWEEP_TIMEOUT, sweepKills } from '../../../support/sweep';
import { messagesOf, startWorld } from '../../../support/world';
import {
  API,
  cluster,
  expectOrder,
  expectSettled,
  inProxmox,
  kubernetesOf,
  runTraced,
  workers,
} from './helpers';

const [CP, WORKER] = ['homelab-cp-1', 'homelab-general-1'];
const NETWORK = { addresses: '192.0.2.50-192.0.2.69/24', gateway: '192.0.2.1' };
const DNS = { network: { ...NETWORK, dns: ['192.0.2.9'], domain: 'example.com' } };
const PASSWORD = { ssh: { password: { env: 'CONSOLE_PASSWORD' } } };
const PROXY = 'http://192.0.2.5:3128';
const REGISTRIES = { 'docker.io': 'http://192.0.2.5:5000' };
const DATA = { size: '8GiB', mount: '/data' };

const effectsOf = (plan) => plan.changes.map(({ target, effect }) => `${effect} ${target}`);
const fileOf = (world, name, path) => world.guests.guest(name).files.readOptional(path);

async function built(spec) {
  const world = await startWorld();
  world.env.CONSOLE_PASSWORD = 'a long password';
  await world.apply(spec);
  return world;
}

async function expectDone(world, spec) {
  await expectSettled(world, spec);
  expect((await world.plan(spec)).problems).toEqual([]);
}

function hasPassword(world, name) {
  const { files } = world.guests.guest(name);
  return isPasswordOf(files, world.record(name).ssh.user, 'a long password');
}

/** Rewrites the records as the first release left them. */
function asReleased(world, ...names) {
  for (const name of names) {
    const record = world.record(name);
    const digests = { ...record.digests, firstBootSettings: undefined };
    const description = writeRecord({ ...record, digests, hardware: undefined });
    world.proxmox.changeGuest(record.vmid, { description });
  }
}

it('gives VMs and containers of every role their settings live, and takes them back', async () => {
  const pools = (settings) => ({
    api: { ...API, haproxy: { count: 1, type: 'lxc', ...settings } },
    datastore: { postgres: settings },
    controlPlane: { count: 1, ...settings },
    ...workers(1, { type: 'lxc', ...settings }),
  });
  const world = await built(cluster('k3s', pools({})));
  const names = (await world.status(cluster('k3s', pools({})))).machines.map(({ name }) => name);
  expect(names).toHaveLength(4);
  const bootIds = () => names.map((name) => world.guests.guest(name).system.bootId);
  const before = bootIds();
  const metadata = { name: 'coredns', namespace: 'kube-system' };
  const kubernetes = kubernetesOf(world, CP);
  kubernetes.put({ apiVersion: 'apps/v1', kind: 'Deployment', metadata, spec: {} });

  const added = pools({ packages: ['jq'], extraDisks: [DATA] });
  const mirrors = { aptProxy: PROXY };
  const edited = cluster('k3s', { ...added, ...DNS, ...PASSWORD, mirrors });
  const plan = await world.plan(edited);
  expect(plan.problems).toEqual([]);
  expect(effectsOf(plan).sort()).toEqual(
    [...names.map((name) => `live ${name}`), 'restart coredns'].sort(),
  );
  expectOrder(
    await runTraced(world, plan),
    `add-disks:${CP}`,
    `update-system:${CP}`,
    'restart-dns',
  );

  for (const name of names) {
    expect(world.guests.guest(name).packages.has('jq'), name).toBe(true);
    expect(hasPassword(world, name), name).toBe(true);
    expect(fileOf(world, name, '/proc/mounts')).toContain(' /data ext4');
    expect(fileOf(world, name, '/etc/apt/apt.conf.d/90slipway-proxy')).toContain(PROXY);
  }
  expect(world.record(CP).hardware).toEqual({ scsi0: 0, net0: 0, scsi10: 8 });
  expect(fileOf(world, WORKER, '/etc/resolv.conf')).toContain(
    'search example.com\nnameserver 192.0.2.9\n#',
  );
  expect(world.guest(WORKER).pending).toEqual({
    nameserver: '192.0.2.9',
    searchdomain: 'example.com',
  });
  const link = { nameservers: ['192.0.2.9'], searchDomains: ['example.com'] };
  expect(world.guests.guest(CP).system.links).toMatchObject([link]);
  const { annotations } = kubernetes.get('Deployment', 'coredns', 'kube-system').spec.template
    .metadata;
  expect(annotations).toHaveProperty(['kubectl.kubernetes.io/restartedAt']);
  expect(bootIds()).toEqual(before);
  await expectDone(world, edited);
  expect((await world.planDestroy(edited)).dataLoss).toEqual([]);

  await inProxmox(world, CP).power('stop');
  await world.apply(edited);
  expect(world.guests.guest(CP).system.links).toMatchObject([link]);
  expect(fileOf(world, CP, '/proc/mounts')).toContain(' /data ext4');

  const back = cluster('k3s', pools({ extraDisks: [DATA] }));
  await world.apply(back);
  for (const name of names) {
    expect(world.guests.guest(name).packages.has('jq'), name).toBe(true);
    expect(hasPassword(world, name), name).toBe(false);
    expect(fileOf(world, name, '/etc/apt/apt.conf.d/90slipway-proxy')).toBeUndefined();
  }
  expect(fileOf(world, WORKER, '/etc/resolv.conf')).toContain('---\nnameserver 192.0.2.1\n#');
  expect(world.guests.guest(CP).system.links).toMatchObject([{ searchDomains: [] }]);
  await expectDone(world, back);
});

it("restarts k3s one node at a time for mirrors, undoes a failed try, and keeps the user's file", async () => {
  const FILE = '/etc/rancher/k3s/registries.yaml';
  const DROP_IN = '/etc/systemd/system/k3s-agent.service.d/slipway-proxy.conf';
  const plain = cluster('k3s', workers(1));
  const world = await built(plain);
  const mirrored = cluster('k3s', {
    ...workers(1),
    mirrors: { registries: REGISTRIES, httpProxy: PROXY },
  });
  const plan = await world.plan(mirrored);
  expect(effectsOf(plan)).toEqual([`restart ${CP}`, `restart ${WORKER}`]);
  const fault = { machine: WORKER, command: 'systemctl start', times: 'always' };
  const lift = world.guests.failCommand(fault);
  await expect(world.run(plan)).rejects.toThrow(WORKER);
  lift();
  expect(fileOf(world, WORKER, FILE)).toContain(REGISTRIES['docker.io']);
  expect(fileOf(world, WORKER, DROP_IN)).toContain(PROXY);

  await world.apply(plain);
  expect([CP, WORKER].map((name) => fileOf(world, name, FILE))).toEqual([undefined, undefined]);
  expect(fileOf(world, WORKER, DROP_IN)).toBeUndefined();
  await expectDone(world, plain);

  const own = 'configs:\n  example.com: { auth: { username: me } }\n';
  world.guests.guest(CP).files.put(FILE, own);
  await expect(world.apply(mirrored)).rejects.toThrow('Slipway did not write');
  await world.apply(plain);
  expect(fileOf(world, CP, FILE)).toBe(own);
  await expectDone(world, plain);
});

it("changes kubeadm's registries and archive live, and restarts only containerd for a proxy", async () => {
  const hosts = (name) => `/etc/containerd/certs.d/${name}/hosts.toml`;
  const world = await built(cluster('kubeadm', { mirrors: { registries: REGISTRIES } }));
  const guest = world.guests.guest(CP);
  guest.files.put(hosts('example.com'), 'server = "https://example.com"\n');
  const mirrors = {
    registries: { 'quay.io': 'http://192.0.2.5:5001' },
    downloads: world.env.SLIPWAY_MIRROR,
  };
  const plan = await world.plan(cluster('kubeadm', { mirrors }));
  expect(effectsOf(plan)).toEqual([`live ${CP}`]);
  await world.run(plan);
  expect(fileOf(world, CP, hosts('docker.io'))).toBeUndefined();
  expect(fileOf(world, CP, hosts('quay.io'))).toContain(':5001');
  expect(fileOf(world, CP, hosts('example.com'))).toContain('server');
  expect(fileOf(world, CP, '/etc/apt/sources.list.d/kubernetes.list')).toContain(mirrors.downloads);

  const proxied = cluster('kubeadm', { mirrors: { ...mirrors, httpProxy: PROXY } });
  const earlier = guest.commands.length;
  await world.apply(proxied);
  // The plan reads the certificates, whose paths name the kubelet.
  const commands = guest.commands
    .slice(earlier)
    .filter((line) => !line.includes('grep -sHZ'))
    .join('\n');
  expect(commands).toContain('systemctl stop containerd');
  expect(commands).not.toMatch(/kubeadm|kubelet/);
  await expectDone(world, proxied);
});

it('never takes a disk away, hides files, or touches a disk of the user', async () => {
  const withDisks = (...extraDisks) => cluster('k3s', { defaults: { extraDisks } });
  const world = await built(withDisks(DATA));
  async function expectLeft(spec, words) {
    const plan = await world.plan(spec);
    expect(plan.steps).toEqual([]);
    expect(plan.problems).toMatchObject([
      { code: 'new-machines-only', message: expect.stringContaining(words) },
    ]);
  }
  await expectLeft(withDisks(), 'end of the list');
  await expectLeft(withDisks({ ...DATA, size: '16GiB' }), 'end of the list');
  await expectLeft(withDisks({ size: '8GiB' }, DATA), 'end of the list');
  await expectLeft(withDisks(DATA, { size: '4GiB', mount: '/etc/rancher' }), 'would hide');
  const nowhere = await world.plan(withDisks(DATA, { size: '4GiB', storage: 'nowhere' }));
  expect(messagesOf(nowhere)).toEqual([expect.stringContaining('no storage "nowhere"')]);

  const more = withDisks(DATA, { size: '4GiB', mount: '/more' });
  const plan = await world.plan(more);
  await inProxmox(world, CP).edit({ scsi11: 'local-lvm:4' });
  await expect(world.run(plan)).rejects.toThrow('Slipway did not change that disk');
  await expectLeft(more, 'scsi11 holds another disk');
  expect(world.guests.guest(CP).fileSystems.size).toBe(1);
  expect((await world.planDestroy(more)).dataLoss).toHaveLength(1);

  await inProxmox(world, CP).edit({ delete: 'scsi11', hotplug: 'network' });
  await inProxmox(world, CP).power('reboot');
  await expect(world.apply(more)).rejects.toThrow('did not hot-plug it');
  await expectLeft(withDisks(DATA), 'An earlier apply added a disk as scsi11');
  await inProxmox(world, CP).power('stop');
  await world.apply(more);
  expect(fileOf(world, CP, '/proc/mounts')).toContain(' /more ext4');
  await expectDone(world, more);
});

it('plans nothing once a package that cannot be installed is taken out again', async () => {
  const world = await built(cluster('k3s'));
  const wrong = cluster('k3s', { defaults: { packages: ['no-such-package'] } });
  await expect(world.apply(wrong)).rejects.toThrow(CP);
  expect(effectsOf(await world.plan(wrong))).toEqual([`live ${CP}`]);
  await expectDone(world, cluster('k3s'));
});

it('tells from a record of the release what was added', async () => {
  const spec = (defaults, changes) => cluster('k3s', { defaults, ...changes });
  const world = await built(spec({ packages: ['htop'] }, DNS));
  asReleased(world, CP);
  const added = { packages: ['jq', 'htop'], extraDisks: [DATA] };
  const withCloudInit = { ...added, cloudInit: { timezone: 'UTC' } };
  const plan = await world.plan(spec(withCloudInit, DNS));
  expect(effectsOf(plan)).toEqual([`live ${CP}`]);
  const warnings = [expect.stringMatching(/^New machines only: `cloudInit` changed/)];
  expect(messagesOf(plan, 'warning')).toEqual(warnings);
  await world.run(plan);
  expect(world.record(CP).hardware).toEqual({ scsi0: 0, net0: 0, scsi10: 8 });
  expect(messagesOf(await world.plan(spec(withCloudInit, DNS)), 'warning')).toEqual(warnings);
  await expectDone(world, spec(added, DNS));
});

it('reads from a machine of the release what was changed, and says when it cannot tell', async () => {
  const edited = (changes) =>
    cluster('k3s', {
      network: { ...NETWORK, dns: ['192.0.2.8'] },
      mirrors: { registries: { 'docker.io': 'http://192.0.2.6:5000' } },
      defaults: { packages: ['jq'], ...changes },
    });
  const mirrors = { registries: REGISTRIES, aptProxy: PROXY };
  const world = await built(cluster('k3s', { ...DNS, mirrors, defaults: { packages: ['htop'] } }));
  asReleased(world, CP);
  expect((await world.plan(edited({}))).problems).toEqual([]);
  const replacement = await world.withSession((session) =>
    replaceOutdated.plan({ session, spec: edited({}), specFolder: world.folder }, quietActivity()),
  );
  expect(replacement.replaced).toEqual([]);
  expect(replacement.problems).toEqual([]);
  await world.apply(edited({}));
  expect(fileOf(world, CP, '/etc/rancher/k3s/registries.yaml')).toContain('192.0.2.6');
  await expectDone(world, edited({}));

  const other = await built(edited({ packages: [], cloudInit: { timezone: 'UTC' } }));
  asReleased(other, CP);
  // Its registries may be the user's own, since the record cannot tell.
  const blind = await other.plan(cluster('k3s', { defaults: { packages: ['jq'] } }));
  expect(blind.changes.map(({ summary }) => summary).join()).not.toContain('registries');
  await other.apply(edited({ extraDisks: [DATA] }));
  expect(other.guests.guest(CP).packages.has('jq')).toBe(true);
  expect(fileOf(other, CP, '/proc/mounts')).toContain(' /data ext4');
  const after = await other.plan(edited({ extraDisks: [DATA] }));
  expect(after.steps).toEqual([]);
  expect(messagesOf(after, 'warning')).toEqual([
    expect.stringContaining('too old to show whether `cloudInit`'),
  ]);
});

it(
  'ends with every setting in place when it is killed after any write',
  { tags: ['slow'], timeout: SWEEP_TIMEOUT },
  () => {
    const controlPlane = { count: 3 };
    const names = [1, 2, 3].map((number) => `homelab-cp-${number}`);
    const defaults = { packages: ['jq'], extraDisks: [DATA] };
    const edits = { ...DNS, defaults, mirrors: { registries: REGISTRIES } };
    return sweepKills({
      prepare: async () => ({
        world: await built(cluster('k3s', { controlPlane })),
        spec: cluster('k3s', { controlPlane, ...edits }),
      }),
      operation: apply,
      async expectDone({ world, spec }) {
        await expectDone(world, spec);
        for (const name of names) {
          const { vmid } = world.guest(name);
          expect(world.volumes('images').filter((volume) => volume.vmid === vmid)).toHaveLength(2);
          expect(fileOf(world, name, '/proc/mounts')).toContain(' /data ext4');
          expect(fileOf(world, name, '/etc/rancher/k3s/registries.yaml')).toContain(':5000');
          expect(world.guests.guest(name).packages.has('jq')).toBe(true);
          expect(world.guests.guest(name).system.links[0].nameservers).toEqual(['192.0.2.9']);
        }
      },
    });
  },
);

it('tells why the nodes of a distribution that manages itself take nothing in place', () => {
  const spec = cluster('k3s');
  const edited = cluster('k3s', { ...DNS, defaults: { extraDisks: [{ size: '8GiB' }] } });
  const [existing] = builtFrom(spec);
  const [{ record }] = builtFrom(edited);
  const [machine] = assignTo(edited, [existing]).machines;
  const found = diffFirstBootSettings(edited, { machine, existing, record }, okdLifecycle);
  expect(found.inPlace).toEqual([]);
  expect(found.forNewMachines.map(({ summary }) => summary)).toEqual([
    expect.stringMatching(/^`extraDisks` changed.*Machine Config Operator/),
    expect.stringMatching(/^`network.dns` and `network.domain` changed.*Machine Config Operator/),
  ]);
});
