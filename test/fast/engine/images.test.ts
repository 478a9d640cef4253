/** @module-tag slow */
import { createHash } from 'node:crypto';
import { describe, expect, it } from 'vitest';
import { okdImage } from '../../../src/distributions/okd/image';
import { talosImage } from '../../../src/distributions/talos/image';
import { internet } from '../../../src/simulator/internet';
import {
  example,
  expectWholeLife,
  messagesOf,
  smallCluster,
  startWorld,
} from '../../support/world';

const UBUNTU = 'https://cloud-images.ubuntu.com/noble/current/noble-server-cloudimg-amd64.img';
const checksum = `sha256:${createHash('sha256').update(internet.lookUp(UBUNTU).body).digest('hex')}`;

describe('templates', () => {
  function fromTemplate(template, changes = {}) {
    const pools = { controlPlane: { hosts: ['pve1'] }, workers: { general: { hosts: ['pve2'] } } };
    return smallCluster({ ...pools, defaults: { image: { template }, ...changes } });
  }

  function addTemplate(world, vmid, settings = {}) {
    const config = {
      template: '1',
      ciuser: 'ubuntu',
      sockets: '2',
      balloon: '8192',
      protection: '1',
      tags: 'gold',
    };
    return world.proxmox.addGuest({
      vmid,
      name: 'ubuntu-gold',
      diskGiB: 10,
      storage: 'local-lvm',
      config,
      ...settings,
    });
  }

  const kindsOf = (plan) =>
    plan.changes.flatMap(({ summary }) => /a (\w+) clone/.exec(summary)?.[1] ?? []);

  it('links a clone beside its template, and moves a full one to a host that cannot reach it', async () => {
    const world = await startWorld();
    addTemplate(world, 9100);
    const spec = fromTemplate(9100);
    expect(kindsOf(await world.plan(spec))).toEqual(['linked', 'full']);
    await expectWholeLife(world, spec, 2, async () => {
      const { host, config } = world.guest('homelab-general-1');
      expect(host).toBe('pve2');
      expect(config.tags).toBe('slipway;slipway-homelab');
      expect(
        Object.keys(config).filter((key) => /^(ci|sockets|balloon|protection)/.test(key)),
      ).toEqual([]);
      const ids = await Promise.all(
        ['homelab-cp-1', 'homelab-general-1'].map((name) => world.read(name, '/etc/machine-id')),
      );
      expect(ids[0]).not.toBe(ids[1]);
    });
  });

  it("boots clones from their disk, whichever of Proxmox's two orders wins", async () => {
    const world = await startWorld();
    addTemplate(world, 9100).config.boot = 'order=net0';
    await world.apply(fromTemplate(9100));
    for (const name of ['homelab-cp-1', 'homelab-general-1'])
      expect(world.guest(name).config.boot).toMatch(/^order=scsi0\b/);
  });

  it('links only if every disk can be, and refuses a device that a token cannot clone', async () => {
    const world = await startWorld();
    const { config } = addTemplate(world, 9100);
    config.efidisk0 = 'local-zfs:base-9100-disk-1,size=1M';
    expect(kindsOf(await world.plan(fromTemplate(9100)))).toEqual(['full', 'full']);
    config.usb0 = 'host=1a86:55d4';
    expect(messagesOf(await world.plan(fromTemplate(9100)))[0]).toContain('host device as usb0');
  });

  it('moves a clone to a ZFS storage by way of ZFS', async () => {
    const world = await startWorld();
    addTemplate(world, 9100);
    await world.apply(fromTemplate(9100, { storage: 'local-zfs' }));
    expect(world.guest('homelab-general-1')).toMatchObject({
      host: 'pve2',
      config: { scsi0: expect.stringMatching(/^local-zfs:/) },
    });
  });

  it('links clones on every host from shared storage', async () => {
    const world = await startWorld();
    addTemplate(world, 9100, { storage: 'shared' });
    expect(kindsOf(await world.plan(fromTemplate('ubuntu-gold')))).toEqual(['linked', 'linked']);
    await expectWholeLife(world, fromTemplate('ubuntu-gold'), 2);
    expect(world.writes().filter(({ path }) => path.endsWith('/migrate'))).toEqual([]);
  });

  it("uses each host's own copy of a template", async () => {
    const world = await startWorld();
    addTemplate(world, 9100);
    addTemplate(world, 9101, { host: 'pve2' });
    expect(kindsOf(await world.plan(fromTemplate('ubuntu-gold')))).toEqual(['linked', 'linked']);
  });

  it('finishes a clone that a failed run left beside its template', async () => {
    const world = await startWorld();
    addTemplate(world, 9100);
    world.proxmox.addFault({
      path: /\/migrate$/,
      effect: { kind: 'fail-task', message: 'link down' },
    });
    await expect(world.apply(fromTemplate(9100))).rejects.toThrow('link down');
    await world.apply(fromTemplate(9100));
    expect(world.guest('homelab-general-1').host).toBe('pve2');
    expect((await world.plan(fromTemplate(9100))).changes).toEqual([]);
  });

  it.each([
    ['ubuntu', {}, 'Use ubuntu-24.04-cloud or ubuntu-gold'],
    [9100, { disk: '9GiB' }, 'at least 10GiB'],
  ])('refuses the template %s with %j', async (template, changes, words) => {
    const world = await startWorld();
    addTemplate(world, 9100);
    expect(messagesOf(await world.plan(fromTemplate(template, changes)))[0]).toContain(words);
  });
});

describe('an image by URL', () => {
  it('builds kubeadm on Ubuntu', async () => {
    const spec = example('kubeadm-minimal', { defaults: { image: { url: UBUNTU, checksum } } });
    await expectWholeLife(await startWorld(), spec, 2);
  });

  it('has Proxmox fetch it from `mirrors.downloads`', async () => {
    const world = await startWorld();
    const downloads = world.env.SLIPWAY_MIRROR;
    await world.apply(smallCluster({ mirrors: { downloads }, workers: undefined }));
    const { params } = world.writes().find(({ path }) => path.endsWith('/download-url'));
    expect(params.url).toContain(`${downloads}/cloud.debian.org/`);
  });

  it('creates nothing from a download with another checksum', async () => {
    const world = await startWorld();
    const image = { url: UBUNTU, checksum: `sha256:${'0'.repeat(64)}` };
    await expect(world.apply(smallCluster({ defaults: { image } }))).rejects.toThrow(
      'checksum mismatch',
    );
    expect(world.guest('homelab-cp-1')).toBeUndefined();
  });

  it('states the least disk for an image that is larger than the spec asks', async () => {
    const huge = {
      lookUp: (url) => ({ ...internet.lookUp(url), virtualSizeBytes: 40 * 1024 ** 3 }),
    };
    const world = await startWorld({ internet: huge });
    const error = await world
      .apply(smallCluster({ defaults: { image: { url: UBUNTU, checksum } } }))
      .catch((thrown) => thrown);
    expect(error.hint).toContain('at least 40GiB');
    expect([world.guest('homelab-cp-1'), world.bootIsos()]).toEqual([undefined, []]);
  });
});

describe('architectures', () => {
  const mixed = () =>
    smallCluster({
      controlPlane: { count: 1 },
      workers: { intel: { count: 3 }, arm: { count: 1, arch: 'arm64' } },
    });

  it('puts each machine on a host of its kind, with its own image and firmware', async () => {
    const world = await startWorld({ armHosts: 1 });
    await expectWholeLife(world, mixed(), 5, () => {
      const onArm = [...world.proxmox.state.guests.values()].filter(
        ({ host, config }) => host === 'pve3' && config.name?.startsWith('homelab'),
      );
      expect(onArm.map(({ config }) => config)).toMatchObject([
        { name: 'homelab-arm-1', bios: 'ovmf', cpu: 'host' },
      ]);
    });
  });

  it('gives an ARM machine a device without PCI Express, which needs a chipset that it lacks', async () => {
    const world = await startWorld({ armHosts: 1 });
    await world.apply(
      smallCluster({ workers: { arm: { count: 1, arch: 'arm64', pci: ['igpu'] } } }),
    );
    expect(world.guest('homelab-arm-1').config.hostpci0).toBe('mapping=igpu');
  });

  it('refuses arm64 where there is no such host', async () => {
    expect(messagesOf(await (await startWorld()).plan(mixed()))[0]).toContain(
      'not known to be an arm64 host',
    );
  });
});

describe('a stored image', () => {
  const IMAGE = 'debian-13-generic-amd64.qcow2';
  const withWorkers = (count) =>
    smallCluster({
      controlPlane: { hosts: ['pve1'] },
      workers: count ? { general: { hosts: Array(count).fill('pve1') } } : undefined,
    });
  const fileChanges = (plan) =>
    plan.changes.filter(({ target }) => /^image\/|:import\//.test(target));
  const warningsOf = (world) =>
    world.events.filter(({ type }) => type === 'warning').map(({ text }) => text);

  /** A cluster from the first build, whose publisher has since released a second. */
  async function afterNewBuild() {
    const publisher = { build: '', isDown: false };
    const lookUp = (url) => {
      if (!url.includes('cloud.debian.org')) return internet.lookUp(url);
      if (publisher.isDown) return undefined;
      const first = internet.lookUp(url.replace('SHA512SUMS', IMAGE));
      const body = Buffer.concat([first.body, Buffer.from(publisher.build)]);
      if (url.endsWith(IMAGE)) return { ...first, body };
      return {
        body: Buffer.from(`${createHash('sha512').update(body).digest('hex')}  ${IMAGE}\n`),
      };
    };
    const world = await startWorld({ internet: { ...internet, lookUp } });
    await world.apply(withWorkers(0));
    const stored = () => world.volumes('import').map(({ volid }) => volid);
    const put = (name, content = 'import') =>
      world.proxmox.state.storage('local').put('pve1', `${content}/${name}`, {
        content,
        format: 'qcow2',
        sizeBytes: 1,
        usedBytes: 1,
      }).volid;
    publisher.build = 'second';
    return { world, publisher, stored, put, old: stored().at(-1) };
  }

  it('gives way to a newer build when a machine is created, and only our unused files go', async () => {
    const { world, stored, put, old } = await afterNewBuild();
    const ofRelease = put('slipway-debian-13-generic-amd64-0123456789ab.qcow2');
    const kept = [
      put(IMAGE),
      put('slipway-debian-13-generic-amd64-upstream-mine.qcow2'),
      put('slipway-debian-13-generic-amd64-from-0123456789abcdef-0123456789ab.qcow2'),
      put('slipway-debian-13-generic-amd64-upstream-0123456789ab.qcow2'),
    ];
    world.proxmox.addGuest({ vmid: 900, name: 'user', config: { args: `-drive ${kept[3]}` } });
    expect((await world.plan(withWorkers(0))).changes).toEqual([]);

    const network = { addresses: '192.0.2.70-192.0.2.79/24', gateway: '192.0.2.1' };
    const other = smallCluster({
      name: 'other',
      network,
      controlPlane: { hosts: ['pve1'] },
      workers: undefined,
    });
    const waiting = await world.plan(other);
    const plan = await world.plan(withWorkers(1));
    expect(fileChanges(plan)).toMatchObject([
      { summary: 'Download a newer build of Debian 13 to local on pve1' },
      { action: 'delete', target: old },
      { action: 'delete', target: ofRelease },
    ]);
    await world.run(plan);
    const [fresh, ...more] = stored().filter((volid) => !kept.includes(volid));
    expect([stored().length, more, fresh === old]).toEqual([5, [], false]);
    const imported = () =>
      world.writes().findLast(({ path }) => path.endsWith('/qemu')).params.scsi0;
    expect(imported()).toContain(fresh);

    // This plan was made while the old build was still there.
    await world.run(waiting);
    expect(imported()).toContain(fresh);
    expect(warningsOf(world).filter((text) => text.includes('import/'))).toEqual([]);
  });

  it('serves while its publisher is out of reach, and stays while another run may use it', async () => {
    const { world, publisher, stored, put, old } = await afterNewBuild();
    publisher.isDown = true;
    expect(await world.plan(withWorkers(1)).then(fileChanges)).toEqual([]);

    publisher.isDown = false;
    const plan = await world.plan(withWorkers(1));
    const host = world.proxmox.state.host('pve1');
    const nameservers = host.nameservers.splice(0);
    await world.run(plan);
    expect(stored()).toEqual([old]);
    expect(warningsOf(world).join()).toContain('so Slipway uses the stored build');

    host.nameservers.push(...nameservers);
    const until = Math.floor(Date.now() / 1000) + 300;
    put(`slipway-lock_other_ann_laptop_0123456789ab_1_01234567_1_${until}.iso`, 'iso');
    await world.apply(withWorkers(2));
    expect(stored()).toEqual([old, expect.any(String)]);
    expect(warningsOf(world).at(-1)).toContain('another run may be using it');
  });

  it.each([
    ['talos-csi', talosImage, 'v1.13.10', 'v1.13.9', 'v1.14.0'],
    ['okd', okdImage, '5.0.0-okd-scos.6', '4.22.0-okd-scos.10', '5.0.0-okd-scos.7'],
  ])(
    'of %s supersedes earlier releases that nothing runs',
    (name, imageOf, ours, earlier, later) => {
      const image = (version) => imageOf({ spec: example(name), version }, 'amd64');
      const volid = (version) => `local:import/slipway-${image(version).id}.qcow2`;
      const { supersedes } = image(ours);
      const all = [earlier, ours, later].map(volid);
      expect(all.filter((one) => supersedes(one, []))).toEqual([volid(earlier)]);
      expect(all.filter((one) => supersedes(one, [earlier]) || supersedes(one, undefined))).toEqual(
        [],
      );
      expect(supersedes(volid(ours).replace('-upstream', ''), [ours])).toBe(true);
    },
  );
});
