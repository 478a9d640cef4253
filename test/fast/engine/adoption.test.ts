// Containers that Slipway did not create.
// @module-tag e2e
import { describe, expect, it } from 'vitest';
import { withoutRawKeys, withRawKeys } from '../../../src/machines/container/config';
import { deleteMachine } from '../../../src/machines/power';
import { adopt } from '../../../src/operations/adopt';
import { adoptableContainers } from '../../../src/operations/adoption/plan';
import { apply, applyWith } from '../../../src/operations/apply';
import { confirmationOf } from '../../../src/operations/confirmation';
import { destroy } from '../../../src/operations/destroy';
import { describeDetail, describeOutages, summarizePlan } from '../../../src/operations/planText';
import { replace, replaceOutdated } from '../../../src/operations/replace';
import { restore } from '../../../src/operations/restore';
import { quietActivity } from '../../../src/support/activity';
import { IS_THOROUGH, runCommand, seeded, SEED } from '../../support/mishaps';
import { killAfterWrite } from '../../support/sweep';
import { messagesOf, smallCluster, startWorld } from '../../support/world';
import { inProxmox } from './dayTwo/helpers';
import { planOf } from './dayTwo/maintenanceHelpers';
import { takeBackup } from './restore/helpers';

const VMID = 300;
const NODE = 'homelab-general-1';
const OWN_KEY =
  'ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIGb2XQ5vRk0m3tYx7wq1uJ9cN4sP8eL6hZ0aVdK2fTnB ada\n';
const OWN_FILES = {
  '/root/.ssh/authorized_keys': OWN_KEY,
  '/srv/films': 'kept',
};
const adoption = adopt(NODE, VMID);

function specWith(pool, changes = {}) {
  const workers = pool && { general: { count: 1, type: 'lxc', ...pool } };
  return smallCluster({ controlPlane: { hosts: ['pve1'] }, workers, ...changes });
}

const without = specWith(undefined);
const spec = specWith({});
const container = (world) => world.proxmox.state.guests.get(VMID);
const inside = (world, ...command) =>
  world.onHost(container(world).host, (host) =>
    host.attempt(['pct', 'exec', `${VMID}`, '--', ...command]),
  );
const filesOf = (world) => world.guests.guest(container(world).config.hostname).files;

async function stateOf(world) {
  const { config, rawKeys, pending, startedAt } = container(world);
  const paths = [...Object.keys(OWN_FILES), '/etc/shadow', '/etc/hosts', '/etc/hostname'];
  const folders = ['/usr/local/bin', '/etc/systemd/system', '/etc/rancher/k3s', '/var/lib/slipway'];
  const inGuest = [
    (await inside(world, 'cat', ...paths)).stdout,
    (await inside(world, 'ls', ...folders)).stdout,
  ];
  return structuredClone({ config, rawKeys, pending, isRunning: Boolean(startedAt), inGuest });
}

async function withContainer({ applied = without, config = {}, ...settings } = {}) {
  const world = await startWorld();
  if (applied) await world.apply(applied);
  world.proxmox.addGuest({
    ...{ vmid: VMID, name: 'media', kind: 'lxc', host: 'pve2', address: '192.0.2.58' },
    ...{ cpus: 1, memoryMiB: 1024, diskGiB: 64, ...settings },
    config: { unprivileged: null, description: 'Films\n', tags: 'media', ...config },
  });
  container(world).rawKeys = [['lxc.cgroup2.devices.allow', 'a']];
  await inside(world, 'true');
  for (const [path, content] of Object.entries(OWN_FILES)) filesOf(world).put(path, content);
  return { world, before: await stateOf(world) };
}

const run = (world, operation, wanted) => runCommand(world, { operation, spec: wanted });

async function adopted(wanted = spec, settings = {}) {
  const prepared = await withContainer(settings);
  await run(prepared.world, adoption, wanted);
  return prepared;
}

async function expectNode(world, wanted = spec) {
  expect(await world.plan(wanted)).toMatchObject({ problems: [], changes: [], steps: [] });
  expect(await world.nodeNames(wanted)).toContain(container(world).config.hostname);
}

it('shows each change, joins the container, and gives it back as it was', async () => {
  const password = { ssh: { password: { env: 'PASSWORD' } } };
  const { world, before } = await withContainer({ config: { protection: '1' } });
  world.env.PASSWORD = 'another';
  const wanted = specWith({ tags: ['media', 'k8s'] }, password);
  await world.apply(specWith(undefined, password));
  expect(
    await world.withSession((session) => adoptableContainers(session, wanted, quietActivity())),
  ).toEqual({
    containers: expect.arrayContaining([{ name: 'media', vmid: VMID, host: 'pve2' }]),
    machines: [NODE],
  });

  const plan = await planOf(world, adoption, wanted);
  expect(confirmationOf(adoption, plan)).toMatchObject({ question: 'name', name: 'media' });
  expect(plan.changes.flatMap(({ details = [] }) => details.map(describeDetail))).toEqual([
    'hostname: media -> homelab-general-1',
    'cores: 1 -> 2',
    'memory: 1024 -> 4096',
    'onboot: 0 -> 1',
    'nameserver: (none) -> 192.0.2.1',
    'tags: media -> k8s;media;slipway;slipway-homelab',
    'lxc.apparmor.profile: (none) -> unconfined',
    'lxc.cap.drop: (none) -> ""',
    'lxc.mount.auto: (none) -> proc:rw sys:rw',
  ]);
  expect(describeOutages(plan)).toEqual([`To be rebooted: ${NODE}`]);
  expect(await stateOf(world)).toEqual(before);
  await world.run(plan);
  await expectNode(world, wanted);
  expect(world.record(NODE)).toMatchObject({ vmid: VMID, address: '192.0.2.58' });
  expect((await planOf(world, adoption, wanted)).changes).toEqual([]);

  const removal = await world.plan(specWith(undefined, password));
  expect(summarizePlan(removal)).toBe('give back 1 container');
  await world.run(removal);
  expect(await stateOf(world)).toEqual(before);
  expect(await world.nodeNames(spec)).toEqual(['homelab-cp-1']);
  expect(await world.onHost('pve2', (host) => host.run(['ls', '/etc/modules-load.d']))).toBe('');
});

it('starts a cluster on it, and keeps what its owner added when that is destroyed', async () => {
  const withEntry = (entry) =>
    specWith(undefined, { controlPlane: { type: 'lxc', machines: [entry] } });
  const alone = withEntry({ address: '192.0.2.30' });
  const { world, before } = await withContainer({ applied: null, address: '192.0.2.30' });
  expect(messagesOf(await planOf(world, adopt('homelab-cp-1', VMID), withEntry({})))).toEqual([
    expect.stringContaining('Set `address: 192.0.2.30`'),
  ]);
  await run(world, adopt('homelab-cp-1', VMID), alone);
  await world.apply(alone);
  await expectNode(world, alone);

  const { description, tags } = container(world).config;
  const mp0 = 'local-lvm:vm-300-disk-1,mp=/data,size=5G';
  world.proxmox.changeGuest(VMID, { description: `${description}Later\n`, tags: `${tags};x`, mp0 });
  const volume = '/var/lib/rancher/k3s/storage/orders/data';
  filesOf(world).put(volume, 'rows');
  world.guests.addLocalVolume('homelab-cp-1', { name: 'orders', namespace: 'shop', size: '5Gi' });
  const plan = await world.planDestroy(alone);
  expect(plan.dataLoss).toEqual([]);
  expect(plan.changes[0].summary).toContain('shop/orders, but their files are kept');
  await world.run(plan);

  const config = { ...before.config, description: 'Films\n\nLater\n', tags: 'media;x', mp0 };
  expect(await stateOf(world)).toEqual({ ...before, config });
  expect(filesOf(world).list('/var/lib/rancher/k3s')).toEqual(['/var/lib/rancher/k3s/storage']);
  expect(filesOf(world).readText(volume)).toBe('rows');
});

describe('a write that lands while Slipway edits the config file', () => {
  /** Changes the container after Slipway has read its config file, and before it writes it. */
  function changeBeforeWrite(world, change) {
    const test = (line) => {
      if (!line.startsWith('flock')) return false;
      stop();
      world.proxmox.changeGuest(VMID, change);
      return false;
    };
    const { faults } = world.proxmox.machine('pve2');
    const stop = faults.add({ machine: 'pve2', command: { test }, times: 'once' });
  }

  it('is kept, both when the container joins and when it is given back', async () => {
    const { world, before } = await withContainer();
    changeBeforeWrite(world, { swap: '128' });
    await run(world, adoption, spec);
    await expectNode(world);
    expect(container(world).config.swap).toBe('128');
    expect(container(world).rawKeys).toContainEqual(['lxc.apparmor.profile', 'unconfined']);

    changeBeforeWrite(world, { swap: '256' });
    await world.apply(without);
    expect(await stateOf(world)).toEqual({ ...before, config: { ...before.config, swap: '256' } });
  });

  it('stops the edit if it removes the record', async () => {
    const { world, before } = await withContainer();
    changeBeforeWrite(world, { description: 'Mine again\n' });
    await expect(run(world, adoption, spec)).rejects.toThrow('so Slipway left it alone');
    expect(container(world).rawKeys).toEqual(before.rawKeys);
  });
});

it('reports a failed write of the config file, and does not repeat it', async () => {
  const { world } = await withContainer();
  const fault = { machine: 'pve2', command: 'flock', times: 'once', exitCode: 1 };
  world.proxmox.machine('pve2').faults.add(fault);
  await expect(run(world, adoption, spec)).rejects.toThrow('failed on pve2 with exit status 1');
});

it('refuses what does not fit, before any change', async () => {
  const { world, before } = await withContainer();
  const writes = world.writes().length;
  const refusal = async (wanted = spec, operation = adoption) =>
    messagesOf(await planOf(world, operation, wanted)).join('\n');
  const net0 = (from, to) => ({ net0: before.config.net0.replace(from, to) });
  for (const [config, message] of [
    [{ unprivileged: '1' }, 'is unprivileged'],
    [{ lock: 'backup' }, 'is locked (backup)'],
    [{ description: 'x'.repeat(5000) }, 'too little space'],
    [net0('192.0.2.58/24', 'dhcp'), 'has ip=dhcp in net0'],
    [net0('192.0.2.58', '198.51.100.30'), 'has ip=198.51.100.30/24 in net0'],
    [net0('192.0.2.58', '192.0.2.50'), 'is in use by guest'],
    [net0('vmbr0', 'vmbr0,tag=7'), 'has tag=7 in net0, but homelab-general-1 needs no tag'],
    [{ template: '1' }, 'is a template'],
  ]) {
    world.proxmox.changeGuest(VMID, config);
    world.proxmox.refreshResourceList();
    expect(await refusal()).toContain(message);
    container(world).config = { ...before.config };
  }
  world.proxmox.refreshResourceList();
  for (const [path, content, message] of [
    ['/etc/os-release', 'ID=alpine\n', 'runs alpine'],
    ['/etc/kubernetes', '', 'already has Kubernetes'],
    ['/usr/local/bin/kubectl', 'mine', 'would overwrite: /usr/local/bin/kubectl'],
    ['/etc/ssh/sshd_config', 'PermitRootLogin no\n', 'does not let root log in'],
  ]) {
    const former = filesOf(world).readOptional(path);
    filesOf(world).put(path, content);
    expect(await refusal()).toContain(message);
    if (former) filesOf(world).put(path, former);
    else filesOf(world).remove(path);
  }
  container(world).pending = { features: 'nesting=1' };
  expect(await refusal()).toContain('pending changes to features');
  container(world).pending = {};
  world.proxmox.state.haResources.set(`ct:${VMID}`, { state: 'started' });
  expect(await refusal()).toContain('is managed by Proxmox HA');
  world.proxmox.state.haResources.clear();
  expect(await refusal(specWith({ type: 'vm' }))).toContain('Set `type: lxc`');
  expect(await refusal(specWith({ disk: '100GiB' }))).toContain('has a disk of 64 GiB');
  expect(await refusal(spec, adopt('other', VMID))).toContain(`or use ${NODE}`);
  expect(await refusal(spec, adopt('homelab-cp-1', VMID))).toContain('still exists');
  world.env.SLIPWAY_KNOWN_HOSTS = `${world.folder}/empty`;
  expect(await refusal()).toContain('need root SSH');
  expect(world.writes()).toHaveLength(writes);
});

it(
  'refuses links that it would replace, and a container that is off',
  { tags: ['slow'] },
  async () => {
    const { world } = await withContainer();
    const refusal = async () => messagesOf(await planOf(world, adoption, spec)).join();
    const files = filesOf(world);
    files.makeFolders('/srv/empty');
    for (const [path, target] of [
      ['/root/.ssh/authorized_keys', '/srv/films'],
      ['/etc/apt/sources.list', '/srv/films'],
      ['/var/lib/kubelet', '/srv/empty'],
      ['/var/lib/rancher', '/srv/empty'],
    ]) {
      files.remove(path);
      files.link(target, path);
      expect.soft(await refusal()).toContain(`has a symbolic link at ${path},`);
      files.remove(path);
    }
    files.put('/etc/cni/net.d/87-podman.conflist', '{}');
    expect(await refusal()).toContain('would overwrite: /etc/cni/net.d');
    await inProxmox(world, 'media').power('stop');
    expect(await refusal()).toContain('is not running');
  },
);

it('keeps what its owner installed or moved while it was a node', { tags: ['slow'] }, async () => {
  const { world } = await adopted();
  const files = filesOf(world);
  const kept = [
    ...['/etc/cni/net.d/87-podman.conflist', '/opt/cni/bin/bridge', '/usr/local/bin/ctr'],
    ...['/var/lib/cni/networks/podman/10.88.0.2', '/srv/data/photos'],
  ];
  const removed = ['/etc/cni/net.d/05-cilium.conflist', '/var/lib/cni/networks/cbr0/10.42.1.2'];
  files.remove('/usr/local/bin/ctr');
  for (const path of [...kept, ...removed]) files.put(path, 'x');
  files.remove('/var/lib/rancher/k3s');
  files.makeFolders('/var/lib/rancher');
  files.link('/srv/data', '/var/lib/rancher/k3s');
  const { net0 } = container(world).config;
  world.proxmox.changeGuest(VMID, { net0: `${net0},link_down=1` });

  const plan = await world.planDestroy(spec);
  const details = plan.changes.flatMap(({ details = [] }) => details.map(describeDetail));
  expect.soft(details).toContain(`net0: ${net0},link_down=1 -> ${net0}`);
  await world.run(plan);
  const paths = [...kept, ...removed, '/var/lib/rancher/k3s', '/usr/local/bin/kubectl'];
  expect(paths.filter((path) => filesOf(world).exists(path))).toEqual([
    ...kept,
    '/var/lib/rancher/k3s',
  ]);
});

it(
  "is not taken for Slipway's own when both copies of its record are damaged",
  { tags: ['slow'] },
  async () => {
    const { world } = await adopted();
    const withMac = specWith({ count: undefined, machines: [{ mac: world.record(NODE).mac }] });
    world.proxmox.changeGuest(VMID, { description: 'Films\n' });
    filesOf(world).put('/var/lib/slipway/adopted', '');
    await expect(planOf(world, adoption, withMac)).rejects.toThrow('was adopted, but');
  },
);

it('keeps a resolv.conf that Proxmox is told to ignore', { tags: ['slow'] }, async () => {
  const { world } = await adopted();
  filesOf(world).put('/etc/.pve-ignore.resolv.conf', '');
  filesOf(world).put('/etc/resolv.conf', 'nameserver 192.0.2.1\noptions edns0\n');
  const network = { addresses: '192.0.2.50-192.0.2.59/24', gateway: '192.0.2.1' };
  await world.apply(specWith({}, { network: { ...network, domain: 'example.com' } }));
  expect(filesOf(world).readText('/etc/resolv.conf')).toBe('nameserver 192.0.2.1\noptions edns0\n');
});

it('gets a NIC and a disk later, and keeps only the disk', { tags: ['slow'] }, async () => {
  const networks = { storage: { bridge: 'vmbr1', addresses: '198.51.100.10-198.51.100.29/24' } };
  const extraDisks = [{ size: '8GiB', mount: '/data' }];
  const { world, before } = await adopted();
  const grown = specWith({ nics: ['storage'], extraDisks }, { networks });
  await world.apply(grown);
  await expectNode(world, grown);
  const { net1, mp0 } = container(world).config;
  expect([net1, mp0]).toEqual([
    expect.stringContaining('ip=198.51.100.10/24'),
    expect.stringContaining('mp=/data'),
  ]);

  const outdated = await planOf(world, replaceOutdated, specWith({ extraDisks }));
  expect(messagesOf(outdated, 'warning').join()).toContain('Slipway did not create that container');
  expect(outdated.steps).toEqual([]);

  await runCommand(world, { operation: destroy, spec: grown, deleteData: true });
  expect(await stateOf(world)).toEqual({ ...before, config: { ...before.config, mp0 } });
});

it('is deleted by nothing', async () => {
  const { world, before } = await adopted();
  const record = world.record(NODE);
  const guest = { ref: { vmid: VMID, host: 'pve2', type: 'lxc' }, record };
  const stale = { ...guest, record: { ...record, adopted: undefined } };
  await expect(
    world.withSession(({ client }) => deleteMachine(client, stale, quietActivity())),
  ).rejects.toThrow('did not create the container 300');
  for (const name of [NODE, 'general'])
    expect(messagesOf(await planOf(world, replace(name), spec)).join()).toContain(
      'cannot be replaced',
    );
  // The first release reads only `vm` and `lxc` there.
  expect(container(world).config.description).toContain('"type":"adopted-lxc"');

  const { SLIPWAY_KNOWN_HOSTS } = world.env;
  world.env.SLIPWAY_KNOWN_HOSTS = `${world.folder}/empty`;
  expect(messagesOf(await world.planDestroy(spec)).join()).toContain('needs root SSH to pve2');
  world.env.SLIPWAY_KNOWN_HOSTS = SLIPWAY_KNOWN_HOSTS;

  world.proxmox.changeGuest(VMID, { description: 'Films\n' });
  expect(messagesOf(await planOf(world, adoption, spec)).join()).toContain(
    "Set `mac` in that machine's entry in the spec to the container's MAC",
  );
  const withMac = specWith({ count: undefined, machines: [{ mac: record.mac }] });
  await run(world, adoption, withMac);
  await world.destroy(withMac);
  expect(await stateOf(world)).toEqual(before);
});

it(
  'is prepared again when the spec is corrected before it joined',
  { tags: ['slow'] },
  async () => {
    const { world } = await withContainer();
    await expect(run(world, adoption, specWith({ packages: ['no-such'] }))).rejects.toThrow(
      '"Boot and install" failed',
    );
    await world.apply(spec);
    await expectNode(world);
  },
);

it('is cleaned without a network when its lost host comes back', { tags: ['slow'] }, async () => {
  const { world, before } = await adopted();
  await world.proxmox.setHostOnline('pve2', false);
  await run(world, applyWith({ lostHosts: ['pve2'] }), spec);
  await world.proxmox.setHostOnline('pve2', true);
  const starts = [];
  await runCommand(world, { operation: apply, spec }, (write, send) => {
    if (write.path.endsWith(`/${VMID}/status/start`)) starts.push(container(world).config.net0);
    return send();
  });
  expect(starts.map((net0) => net0.includes('link_down=1'))).toEqual([true, false]);
  expect(await stateOf(world)).toEqual(before);
  expect((await world.plan(spec)).changes).toEqual([]);
});

it('keeps its own IPv6 address in a dual-stack cluster', { tags: ['slow'] }, async () => {
  const ipv6 = { addresses: '2001:db8::50-2001:db8::59/64', gateway: '2001:db8::1' };
  const network = { addresses: '192.0.2.50-192.0.2.59/24', gateway: '192.0.2.1', ipv6 };
  const wanted = specWith({}, { network });
  const { world, before } = await withContainer({ applied: specWith(undefined, { network }) });
  expect(messagesOf(await planOf(world, adoption, wanted)).join()).toContain('has no ip6');

  const net0 = `${before.config.net0},ip6=2001:db8::30/64,gw6=2001:db8::1`;
  world.proxmox.changeGuest(VMID, { net0 });
  await run(world, adoption, wanted);
  await expectNode(world, wanted);
  expect(world.record(NODE).ipv6).toBe('2001:db8::30/64');
  await world.destroy(wanted);
  expect(await stateOf(world)).toEqual({ ...before, config: { ...before.config, net0 } });
});

it('stays adopted through a restore', { tags: ['slow'] }, async () => {
  const { world, before } = await adopted();
  await run(world, restore({ source: await takeBackup(world, spec) }), spec);
  await expectNode(world);
  await world.destroy(spec);
  expect(await stateOf(world)).toEqual(before);
});

describe('after a kill', { tags: ['slow'], timeout: 600_000 }, () => {
  const random = seeded(SEED);
  const stride = IS_THOROUGH ? 1 : 4;
  const first = 1 + Math.floor(random() * stride);

  it('the adoption is finished, or undone', async () => {
    let wasKilled = true;
    for (let write = first; wasKilled; write += stride) {
      for (const goesOn of [true, false]) {
        const { world, before } = await withContainer();
        wasKilled = await killAfterWrite(world, { operation: adoption, spec }, write, random);
        if (goesOn) {
          await run(world, adoption, spec);
          expect(world.record(NODE).stage).toBe('ready');
          // A kill at the last write leaves the lock.
          await world.apply(spec);
          await expectNode(world);
        }
        world.proxmox.refreshResourceList();
        await world.apply(without);
        expect(await stateOf(world), `write ${write}`).toEqual(before);
      }
    }
  });

  it('giving it back is finished', async () => {
    let wasKilled = true;
    for (let write = first; wasKilled; write += stride) {
      const { world, before } = await adopted();
      wasKilled = await killAfterWrite(world, { operation: destroy, spec }, write, random);
      await world.destroy(spec);
      expect(await stateOf(world), `write ${write}`).toEqual(before);
    }
  });
});

it("takes only Slipway's own raw keys out of a config, and none out of a snapshot", () => {
  const text = 'lxc.cap.drop: sys_time\n\n[before]\nlxc.cap.drop:\n';
  const added = withRawKeys(text).split('\n');
  expect(withoutRawKeys(withRawKeys(text), added)).toBe(text);
});
