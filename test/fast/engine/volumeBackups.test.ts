// @module-tag e2e
import { describe, expect, it } from 'vitest';
import { reportUncoveredVolumes } from '../../../src/operations/volumeCoverage';
import { rolesOf } from '../../../src/simulator/access/roles';
import { addLocalVolume } from '../../../src/simulator/guests/kubeApi/volumes';
import { identityOf } from '../../../src/spec/identity';
import { quietActivity } from '../../../src/support/activity';
import {
  attach,
  clusterWithVolumes,
  MEDIA,
  objectsOf,
  provision,
  setJobs,
  WORKER,
} from '../../support/csi';
import { addDisk, slipway } from '../../support/outside';
import { messagesOf, smallCluster, startWorld } from '../../support/world';

const CLASS = 'proxmox-local-lvm';
const volumeOf = (world, name) => objectsOf(world).get('PersistentVolume', name);
const optionOf = (world, name) => volumeOf(world, name).spec.csi.volumeAttributes.backup;
const classOption = (world) => objectsOf(world).get('StorageClass', CLASS).parameters.backup;

/** As the first release left it, with a volume and a claim in use. */
async function olderCluster() {
  const world = await startWorld();
  await world.apply(clusterWithVolumes({ backup: false }));
  for (const name of ['homelab-cp-1', WORKER]) {
    const { config } = world.guest(name);
    config.description = config.description.replace(',"volume-backup"', '');
    expect(world.record(name).cluster.features).toEqual(['secrets-encryption']);
  }
  const slots = [attach(world, 'media'), attach(world, provision(world, 'data'))];
  return { world, slots };
}

async function uncovered(world, spec = clusterWithVolumes()) {
  const warnings = [];
  const activity = { ...quietActivity(), warn: (text) => warnings.push(text) };
  const volumes = await world.withSession((session) =>
    reportUncoveredVolumes(session, identityOf(spec), activity),
  );
  return { volumes, warnings };
}

describe("the plugin's backup option", () => {
  it('is on in a new cluster, whose plan says that it needs a job', async () => {
    const world = await startWorld();
    const spec = clusterWithVolumes();
    const missingJob = expect.stringContaining(`includes homelab-cp-1 or ${WORKER}`);
    expect(messagesOf(await world.plan(spec), 'warning')).toContainEqual(missingJob);
    setJobs(world, { all: '1' });
    expect(messagesOf(await world.plan(spec), 'warning')).not.toContainEqual(missingJob);

    await world.apply(spec);
    expect([classOption(world), optionOf(world, 'media')]).toEqual(['true', 'true']);
    const slot = attach(world, 'media');
    attach(world, provision(world, 'data'));
    expect(await uncovered(world)).toEqual({ volumes: [], warnings: [] });
    expect((await world.plan(spec)).changes).toEqual([]);

    const { config, vmid } = world.guest(WORKER);
    config[slot] = config[slot].replace(MEDIA, `local-lvm:vm-${vmid}-disk-1`);
    const restored = expect.stringContaining(`has copies of volumes as ${slot}.`);
    expect(messagesOf(await world.plan(spec), 'warning')).toContainEqual(restored);
    expect((await uncovered(world)).warnings).toContainEqual(restored);
  });

  it("reaches an older cluster only by its key, and leaves the user's own class alone", async () => {
    const { world, slots } = await olderCluster();
    const objects = objectsOf(world);
    objects.put({ ...objects.get('StorageClass', CLASS), metadata: { name: 'scratch' } });
    const ownSlot = attach(world, provision(world, 'cache', 'scratch'));
    const [own, before, disks] = [
      volumeOf(world, 'pvc-cache'),
      volumeOf(world, 'pvc-data'),
      world.snapshot().disks,
    ];
    setJobs(world, { all: '1' });
    expect((await world.plan(clusterWithVolumes())).changes).toEqual([]);
    expect((await uncovered(world)).warnings).toEqual([
      expect.stringMatching(/the volume media\. .* backup=0\. Set `addons.proxmoxCsi.backup/),
      expect.stringMatching(/claim default\/cache\. .* backup=0\. Give its storage class/),
      expect.stringMatching(/claim default\/data\. .* backup=0\. Set `addons.proxmoxCsi.backup/),
    ]);

    const spec = clusterWithVolumes({ backup: true });
    const plan = await world.plan(spec);
    expect(plan.changes.map(({ target }) => target)).toEqual([
      'addon/csi-classes',
      'addon/csi-volumes',
    ]);
    expect(plan.changes[1].summary).toContain(
      'Recreate the PersistentVolume objects of media and pvc-data',
    );
    await world.run(plan);

    expect([classOption(world), optionOf(world, 'media')]).toEqual(['true', 'true']);
    const { csi } = before.spec;
    expect(volumeOf(world, 'pvc-data').spec).toEqual({
      ...before.spec,
      csi: { ...csi, volumeAttributes: { ...csi.volumeAttributes, backup: 'true' } },
    });
    expect(volumeOf(world, 'pvc-data').metadata.annotations).toEqual(before.metadata.annotations);
    expect(volumeOf(world, 'pvc-cache')).toEqual(own);
    expect(world.snapshot().disks).toEqual(disks);
    const { config, pending } = world.guest(WORKER);
    for (const slot of slots) expect(config[slot]).toMatch(/backup=1.*wwn=0x5056/);
    expect(config[ownSlot]).toContain('backup=0');
    expect(pending).toEqual({});
    expect((await uncovered(world)).volumes).toMatchObject([{ claim: 'default/cache' }]);
    expect((await world.plan(spec)).changes).toEqual([]);

    // Taking the key out again takes no volume out of the backups.
    await world.apply(clusterWithVolumes());
    expect([classOption(world), optionOf(world, 'media')]).toEqual(['true', 'true']);
    await world.apply(clusterWithVolumes({ backup: false }));
    expect([classOption(world), optionOf(world, 'pvc-data')]).toEqual([undefined, undefined]);
    for (const slot of slots) expect(world.guest(WORKER).config[slot]).toContain('backup=0');
  });

  it.each([
    ['stays', 'Delete'],
    ['is deleted', 'Retain'],
  ])(
    'brings back a PersistentVolume that a killed run had deleted, even with the old spec, when its claim %s',
    { tags: ['slow'] },
    async (fate, policy) => {
      const { world } = await olderCluster();
      const objects = objectsOf(world);
      const { claimRef } = volumeOf(world, 'pvc-data').spec;
      const kill = new AbortController();
      const policies = [];
      const remove = objects.delete.bind(objects);
      objects.delete = (object) => {
        remove(object);
        if (object.metadata.name !== 'pvc-data') return;
        policies.push(object.spec.persistentVolumeReclaimPolicy);
        kill.abort();
      };
      const run = world.apply(clusterWithVolumes({ backup: true }), { signal: kill.signal });
      await expect(run).rejects.toThrow();
      expect(policies).toEqual(['Retain']);
      expect(volumeOf(world, 'pvc-data')).toBeUndefined();
      if (fate === 'is deleted') remove(objects.get('PersistentVolumeClaim', 'data', 'default'));

      await world.apply(clusterWithVolumes());
      expect(volumeOf(world, 'pvc-data').spec).toMatchObject({
        claimRef,
        persistentVolumeReclaimPolicy: policy,
      });
      expect(objects.get('ConfigMap', 'slipway-recreating', 'kube-system')).toBeUndefined();
    },
  );
});

describe('the volumes that nothing covers', () => {
  it('follow the jobs, the disks and what can be read', async () => {
    const world = await startWorld();
    await world.apply(clusterWithVolumes());
    const worker = world.guest(WORKER);
    const vmid = String(worker.vmid);
    setJobs(world, { all: '1' });
    expect((await uncovered(world)).volumes).toMatchObject([
      {
        kind: 'volume',
        name: 'media',
        coverage: 'none',
        reason: expect.stringContaining('not attached to any VM'),
      },
    ]);

    attach(world, 'media');
    addLocalVolume(objectsOf(world), WORKER, { name: 'logs' });
    worker.pool = 'nodes';
    for (const [jobs, words] of [
      [[{ vmid: `1,${vmid}` }]],
      [[{ pool: 'nodes' }]],
      [[{ all: '1', exclude: '1', node: 'pve1' }]],
      [[{ all: '1', enabled: '0' }, { vmid }]],
      [[], 'No backup job includes'],
      [[{ vmid: '1' }, { pool: 'others' }], 'No backup job includes'],
      [[{ all: '1', exclude: `1,${vmid}` }], 'No backup job includes'],
      [[{ vmid, enabled: '0' }], 'is disabled'],
      [[{ all: '1', node: 'pve2' }], 'runs only on pve2'],
    ] as const) {
      setJobs(world, ...jobs);
      const gap = {
        coverage: 'none',
        machine: WORKER,
        reason: expect.stringContaining(words ?? ''),
      };
      const gaps = [
        { ...gap, kind: 'volume' },
        { ...gap, kind: 'local', claim: 'default/logs' },
      ];
      expect((await uncovered(world)).volumes, JSON.stringify(jobs)).toMatchObject(
        words ? gaps : [],
      );
    }

    setJobs(world, { all: '1' });
    const exclude = (slot) => (worker.config[slot] += ',backup=0');
    addDisk(world, WORKER);
    exclude('scsi5');
    expect((await uncovered(world)).warnings).toEqual([
      expect.stringMatching(/^Slipway cannot tell whether .* default\/logs\. It may be on scsi5 /),
    ]);
    exclude('scsi0');
    expect((await uncovered(world)).volumes).toMatchObject([{ kind: 'local', coverage: 'none' }]);

    objectsOf(world).intercept = () => ({ status: 500, contentType: 'text/plain', body: 'down' });
    const privileges = rolesOf(9).Provisioner.filter((name) => name !== 'Sys.Audit');
    world.env.PROXMOX_VE_API_TOKEN = world.proxmox.tokenWith({ privileges });
    expect((await uncovered(world)).volumes).toMatchObject([
      { name: 'media', coverage: 'unknown', remedy: expect.stringContaining('Sys.Audit') },
      { kind: 'unlisted', coverage: 'unknown', reason: expect.stringContaining('Kubernetes') },
    ]);
    world.env.PROXMOX_VE_API_TOKEN += '0';
    expect((await uncovered(world)).volumes).toMatchObject([{ kind: 'unlisted' }]);
  });

  it("include a container's mount point without backup=1", async () => {
    const world = await startWorld();
    const changes = { workers: { general: { count: 1, type: 'lxc' } } };
    const spec = smallCluster(changes);
    await world.apply(spec);
    setJobs(world, { all: '1' });
    addLocalVolume(objectsOf(world), WORKER, { name: 'logs' });
    const { config } = world.guest(WORKER);
    for (const [mountPoint, isCovered] of [
      ['local-lvm:vm-1-disk-1,mp=/var/lib/ranch', true],
      ['local-lvm:vm-1-disk-1,mp=/var/lib/rancher,backup=1', true],
      ['local-lvm:vm-1-disk-1,mp=/var/lib/rancher/', false],
      ['/tank/k3s,mp=/var/lib/rancher,backup=1', false],
    ]) {
      config.mp0 = mountPoint;
      const gap = { coverage: 'none', reason: expect.stringContaining('It is on mp0') };
      expect((await uncovered(world, spec)).volumes, String(mountPoint)).toMatchObject(
        isCovered ? [] : [gap],
      );
    }

    const { status, stdout, stderr } = await slipway(world, changes, 'backup', '--json');
    expect([status, stderr]).toEqual([0, expect.stringContaining('claim default/logs')]);
    expect(JSON.parse(stdout)).toMatchObject({
      holds: 'etcd',
      uncoveredVolumes: [{ kind: 'local', claim: 'default/logs', machine: WORKER }],
    });
  });
});
