import { createHash } from 'node:crypto';
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { expect, it } from 'vitest';
import { NoBackupSourceError, saveBackup } from '../../../../src/engine/backup/save';
import { backUp } from '../../../../src/operations/backup';
import { clusterStatus } from '../../../../src/operations/status/status';
import { identityOf } from '../../../../src/spec/identity';
import { quietActivity } from '../../../../src/support/activity';
import { ageKey, checkWith, dataOf, fileWith } from '../../../support/archives';
import { runCli, startCli } from '../../../support/cli';
import { startS3 } from '../../../support/s3';
import { example, exampleText, startWorld } from '../../../support/world';

const ALONE = { api: undefined, controlPlane: { count: 1 }, workers: undefined };

/** The cluster is built without `backup`, so that only this computer writes to the bucket. */
async function site(settings = {}, name = 'k3s-minimal', changes = {}) {
  const [world, s3, key] = [await startWorld(), await startS3(), await ageKey()];
  Object.assign(world.env, s3.env);
  await world.apply(example(name, { ...ALONE, ...changes }));
  const backup = { encryptTo: [key.recipient], s3: s3.settings, ...settings };
  const spec = example(name, { ...ALONE, ...changes, backup });
  const text = exampleText(name, { ...ALONE, ...changes, backup });
  const target = { spec, specFolder: world.folder };
  const folder = join(world.env.SLIPWAY_HOME, 'backups');
  const warnings = [];
  const activity = { ...quietActivity(), warn: (warning) => warnings.push(warning) };
  return {
    ...{ world, s3, key, spec, folder, warnings, specFile: fileWith(text, 'a.slipway.yaml') },
    backUp: (file?) => world.withSession((it) => backUp(it, { ...target, file }, activity)),
    inStep: (label?) => world.withSession((it) => saveBackup(it, { ...target, label }, activity)),
    status: () =>
      world.withSession((it) =>
        clusterStatus(it, identityOf(spec), activity, { backups: { specFile: target } }),
      ),
    check: (source) => checkWith(world.env, { spec, source, identityFile: key.file }),
    k3sId: async () =>
      (await world.read('homelab-cp-1', '/var/lib/rancher/k3s/server/token')).slice(3, 11),
    plant(names) {
      mkdirSync(folder, { recursive: true });
      for (const planted of names) {
        s3.objects.set(`clusters/${planted}`, Buffer.from('old'));
        writeFileSync(join(folder, planted), 'old');
      }
    },
    stored: () => ({
      local: readdirSync(folder).sort(),
      bucket: [...s3.objects.keys()].map((each) => each.replace('clusters/', '')).sort(),
    }),
  };
}

it('encrypts, uploads, reads back, and only then prunes its own older backups', async () => {
  const { s3, backUp, check, plant, stored, k3sId, folder } = await site({ keep: 2 });
  const id = await k3sId();
  const old = [
    `homelab-20200101T000000Z-${id}.tar.gz`,
    `homelab-20200102T000000Z-${id}.tar.gz.age`,
  ];
  const kept = [
    `homelab-20200103T000000Z-${id}.tar.gz.age`,
    `homelab-20190101T000000Z-${id}-before-restore.tar.gz.age`,
    'homelab-20190101T000000Z-00000000.tar.gz.age',
    'homelab-20190101T000000Z.tar.gz',
    `homelab-b-20190101T000000Z-${id}.tar.gz.age`,
    `homelab-20190101T000000Z-${id}.tar.gz.age.mine`,
  ];
  plant([...old, ...kept]);
  const saved = await backUp();

  const name = basename(saved.file);
  expect(name).toMatch(new RegExp(`^homelab-\\d{8}T\\d{6}Z-${id}\\.tar\\.gz\\.age$`));
  expect(saved).toMatchObject({ encrypted: true, uploadedTo: `s3://backups/clusters/${name}` });
  expect(saved.pruned).toHaveLength(4);
  const left = [...kept, name].sort();
  expect(stored()).toEqual({ local: left, bucket: left });
  const onObjects = s3.calls.filter(({ key }) => key).map(({ method }) => method);
  expect(onObjects).toEqual(['PUT', 'GET', 'DELETE', 'DELETE']);
  expect(readFileSync(saved.file).toString('latin1', 0, 21)).toBe('age-encryption.org/v1');

  rmSync(folder, { recursive: true });
  const latest = await check('latest');
  expect(latest).toMatchObject({ name, digest: saved.sha256 });
  expect(latest.facts.settings).toMatchObject({ podCidr: '10.42.0.0/16' });
  expect((await dataOf(latest)).toString()).toContain('homelab-cp-1');
});

it('prunes nothing when the upload fails, and lets a step go on', { tags: ['e2e'] }, async () => {
  const { world, s3, backUp, inStep, plant, stored, k3sId, warnings } = await site({ keep: 1 });
  const old = `homelab-20200101T000000Z-${await k3sId()}.tar.gz.age`;
  plant([old]);
  const failure = (code, text) => ({
    code,
    message: expect.stringMatching(`^The backup is in .*backups.*nothing was pruned.*${text}`),
  });

  s3.intercept = ({ method }) => (method === 'GET' ? { status: 200, body: 'other' } : undefined);
  await expect(backUp()).rejects.toMatchObject(
    failure('bucket-refused', 'differ from what was uploaded'),
  );
  world.env.S3_SECRET_KEY = 'wrong';
  await expect(backUp()).rejects.toMatchObject(failure('bucket-refused', 'SignatureDoesNotMatch'));
  s3.close();
  await expect(backUp()).rejects.toMatchObject(failure('unreachable', 'connection was refused'));
  expect(await inStep()).toMatchObject({ encrypted: true, pruned: [] });
  expect(warnings).toEqual([expect.stringContaining('its upload failed')]);

  expect(stored().bucket).toEqual([old]);
  expect(stored().local).toHaveLength(5);
});

it('keeps a labelled backup and a named file on this computer, and prunes for neither', async () => {
  const { world, s3, backUp, inStep, check, plant, stored, k3sId } = await site({ keep: 1 });
  const id = await k3sId();
  plant([`homelab-20200101T000000Z-${id}.tar.gz.age`]);
  const labelled = await inStep('before-restore');
  expect(labelled.file).toMatch(new RegExp(`Z-${id}-before-restore\\.tar\\.gz\\.age$`));
  expect((await check(basename(labelled.file))).digest).toBe(labelled.sha256);
  expect(await backUp(join(world.folder, 'mine'))).toMatchObject({ encrypted: true, pruned: [] });
  expect(s3.calls).toEqual([]);
  expect(stored().local).toHaveLength(2);
});

it('keeps the new backup beside one from the future, and warns of one that stays', async () => {
  const { s3, backUp, plant, stored, k3sId, warnings } = await site({ keep: 1 });
  const future = `homelab-29990101T000000Z-${await k3sId()}.tar.gz.age`;
  plant([future]);
  s3.intercept = ({ method }) =>
    method === 'DELETE' ? s3.refusal(403, 'AccessDenied') : undefined;
  const name = basename((await backUp()).file);
  expect(stored()).toEqual({ local: [name], bucket: [name, future] });
  expect(warnings).toEqual([
    expect.stringMatching(/pruning the older backups failed.*AccessDenied/),
  ]);
});

it(
  'prunes nothing without keep, and tells a silent cluster from a failure here',
  { tags: ['e2e'] },
  async () => {
    const { world, backUp, plant, stored, folder } = await site({}, 'kubeadm-minimal');
    const authority = await world.read('plain-cp-1', '/etc/kubernetes/pki/ca.crt');
    const id = createHash('sha256').update(authority).digest('hex').slice(0, 8);
    plant([`plain-20200101T000000Z-${id}.tar.gz.age`]);
    expect((await backUp()).file).toContain(`Z-${id}.tar`);
    expect(stored().bucket).toHaveLength(2);

    rmSync(folder, { recursive: true });
    writeFileSync(folder, '');
    const local = await backUp().catch((error) => error);
    expect(local.message).toContain('Cannot write a backup in');
    expect(local).not.toBeInstanceOf(NoBackupSourceError);
    rmSync(folder);
    world.guests.failCommand({ machine: 'plain-cp-1', command: /snapshot/, times: 'always' });
    await expect(backUp()).rejects.toBeInstanceOf(NoBackupSourceError);
    expect(readdirSync(folder)).toEqual([]);
  },
);

it.each(['k3s-minimal', 'kubeadm-minimal', 'talos-csi'])(
  'warns, and prunes nothing, when no member of etcd has a quorum in %s',
  { tags: ['slow'] },
  async (name) => {
    const changes = { addons: undefined, volumes: undefined };
    const { world, spec, backUp, stored, warnings } = await site({ keep: 1 }, name, changes);
    await backUp();
    const { membership } = world.guests.guest(`${spec.name}-cp-1`);
    membership.cluster.etcdMembers.set('lost', () => false);
    expect(await backUp()).toMatchObject({ holds: 'etcd', pruned: [] });
    expect(stored().bucket).toHaveLength(2);
    expect(warnings).toEqual([expect.stringContaining('has no quorum')]);
  },
);

it(
  'warns of a missed schedule, which no backup of an earlier cluster hides',
  { tags: ['e2e'] },
  async () => {
    const { s3, backUp, status, plant } = await site({ schedule: '0 * * * *' });
    const now = new Date().toISOString().replace(/[-:]|\.\d+/g, '');
    plant([`homelab-${now}-00000000.tar.gz.age`]);
    expect(await status()).toMatchObject({
      state: 'ready',
      backup: { state: 'missed', newest: undefined },
      notes: [expect.stringContaining('is not in the bucket')],
    });

    const name = basename((await backUp()).file);
    const newest = { name, place: 'bucket' };
    expect(await status()).toMatchObject({ backup: { state: 'on-time', newest }, notes: [] });
    s3.close();
    expect(await status()).toMatchObject({
      state: 'ready',
      backup: { state: 'unknown', newest: { name, place: 'local' } },
      notes: [expect.stringMatching(/is unknown.*connection was refused/s)],
    });
  },
);

it('gives a status while the bucket is silent', { tags: ['slow'] }, async () => {
  const { s3, status } = await site();
  s3.intercept = () => new Promise(() => {});
  expect(await status()).toMatchObject({
    backup: { state: 'unknown' },
    notes: [expect.stringContaining('did not respond within 5 s')],
  });
});

it('pipes, uploads, lists and shows the age from the command line', { tags: ['e2e'] }, async () => {
  const { world, s3, specFile, check } = await site();
  const piped = await buffer(startCli(['backup', specFile, '-o', '-'], world.env).stdout);
  expect(piped.toString('latin1', 0, 21)).toBe('age-encryption.org/v1');
  expect((await check(fileWith(piped))).facts.holds).toBe('etcd');
  expect(s3.calls).toEqual([]);

  const saved = (await runCli(['backup', specFile, '--json'], world.env)).json();
  expect(saved).toMatchObject({ holds: 'etcd', machine: 'homelab-cp-1', encrypted: true });
  const withoutProxmox = { ...s3.env, SLIPWAY_HOME: world.env.SLIPWAY_HOME };
  const [list, status] = await Promise.all([
    runCli(['backup', specFile, '--list', '--json'], withoutProxmox),
    runCli(['status', specFile], world.env),
  ]);
  expect(list.json().backups).toMatchObject([
    { place: 'local', location: saved.file, sizeBytes: saved.sizeBytes },
    { place: 'bucket', location: saved.uploadedTo, sizeBytes: saved.sizeBytes },
  ]);
  expect(status.stdout).toMatch(/^Newest backup: .*minutes? old, in the bucket$/m);
});

it('fails from the command line when the bucket is unreachable', { tags: ['slow'] }, async () => {
  const { world, s3, specFile } = await site();
  s3.close();
  expect(await runCli(['backup', specFile], world.env)).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('The backup is in'),
  });
  expect(await runCli(['backup', specFile, '--list'], world.env)).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(/\.age .* this computer/),
    stderr: expect.stringContaining('Cannot list the bucket'),
  });
});

it("names a Talos backup for its record's secrets", { tags: ['slow'] }, async () => {
  const changes = { addons: undefined, volumes: undefined };
  const { world, backUp, check } = await site({}, 'talos-csi', changes);
  const { secretsId, kubeletVersion } = world.record('talos-cp-1');
  const { file } = await backUp();
  expect(file).toContain(`Z-${secretsId.slice(0, 8)}.tar.gz.age`);
  expect(kubeletVersion).toBeDefined();
  expect((await check(file)).facts.kubernetesVersion).toBe(kubeletVersion);
});

it('encrypts the backup before an upgrade', { tags: ['slow'] }, async () => {
  const [world, key] = [await startWorld(), await ageKey()];
  const backup = { encryptTo: [key.recipient] };
  const at = (version) => example('k3s-minimal', { ...ALONE, backup, version });
  await world.apply(at('v1.34.3+k3s1'));
  await world.apply(at('v1.35'));
  const request = { spec: at('v1.35'), source: 'latest' };
  await expect(checkWith(world.env, request)).rejects.toMatchObject({ code: 'identity-needed' });
  const { facts } = await checkWith(world.env, { ...request, identityFile: key.file });
  expect(facts.version).toBe('v1.34.3+k3s1');
});
