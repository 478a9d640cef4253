// Slipway's archives against Debian's age and tar, a real S3 server and a real full disk.
// The cluster that is backed up is the simulator's.
import { mkdirSync, readFileSync, readdirSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { backUp, listBackups } from '../../src/operations/backup';
import { quietActivity } from '../../src/support/activity';
import {
  archiveWith,
  checkWith,
  dataOf,
  entriesWith,
  fileWith,
  SNAPSHOT,
} from '../support/archives';
import { scratchFolder, smallCluster, startWorld } from '../support/world';
import { run } from './lab/programs';
import { S3Server } from './lab/s3';

const ALONE = { workers: undefined };

async function keygen() {
  const file = join(scratchFolder(), 'key.txt');
  await run(['age-keygen', '-o', file]);
  return { file, recipient: (await run(['age-keygen', '-y', file])).trim() };
}

async function clusterWith(backup) {
  const world = await startWorld();
  await world.apply(smallCluster(ALONE));
  const target = { spec: smallCluster({ ...ALONE, backup }), specFolder: world.folder };
  const save = (file?) =>
    world.withSession((it) => backUp(it, { ...target, file }, quietActivity()));
  return { world, target, save };
}

it("writes what Debian's age opens with each key, and GNU tar unpacks", async () => {
  const keys = [await keygen(), await keygen()];
  const { world, save } = await clusterWith({ encryptTo: keys.map((key) => key.recipient) });
  const { file } = await save();
  const token = '/var/lib/rancher/k3s/server/token';
  for (const key of keys) {
    const cwd = scratchFolder();
    await run(['age', '--decrypt', '-i', key.file, '-o', 'plain.tar.gz', file], { cwd });
    const names = await run(['tar', '-xvzf', 'plain.tar.gz'], { cwd });
    expect(names.trim().split('\n')).toEqual(['backup.json', 'keys.tar', 'etcd.db']);
    expect(await run(['tar', '-xOf', 'keys.tar', token.slice(1)], { cwd })).toBe(
      await world.read('homelab-cp-1', token),
    );
  }
});

it.each([
  ['gnu', []],
  ['posix', ['--armor']],
])("reads what GNU tar in %s format and Debian's age %j wrote", async (format, flags) => {
  const [key, other] = [await keygen(), await keygen()];
  const [plain, source] = ['plain', 'encrypted'].map((name) => join(scratchFolder(), name));
  await run(['tar', '-czf', plain, `--format=${format}`, '-C', entriesWith().cwd, '.']);
  await run(['age', ...flags, '-r', key.recipient, '-o', source, plain]);

  const env = { SLIPWAY_HOME: scratchFolder() };
  const check = (identityFile) => checkWith(env, { spec: smallCluster(), source, identityFile });
  expect((await dataOf(await check(key.file))).equals(SNAPSHOT)).toBe(true);
  await expect(check(other.file)).rejects.toMatchObject({ code: 'wrong-identity' });
});

it('says that the disk is full, and leaves nothing on it', async () => {
  const small = join(scratchFolder(), 'small');
  mkdirSync(small);
  await run(['mount', '-t', 'tmpfs', '-o', 'size=32k', 'none', small]);
  onTestFinished(() => run(['umount', small]).then(() => {}));

  const request = { spec: smallCluster(), source: fileWith(archiveWith()) };
  const checked = await checkWith({ SLIPWAY_HOME: small }, request);
  await expect(checked.stage(undefined)).rejects.toMatchObject({ code: 'disk-full' });
  const { save } = await clusterWith(undefined);
  await expect(save(join(small, 'saved'))).rejects.toMatchObject({ code: 'disk-full' });
  expect(readdirSync(small)).toEqual([]);
});

it('uploads to SeaweedFS, lists, prunes, finds the latest, and is refused with a wrong key', async () => {
  const [s3, key] = [new S3Server(), await keygen()];
  onTestFinished(() => s3.stop());
  const backup = { encryptTo: [key.recipient], keep: 2, s3: s3.settings };
  const [{ world, target, save }] = await Promise.all([clusterWith(backup), s3.start()]);
  const { env } = world;
  Object.assign(env, s3.env);
  const keyOf = (name) => `${s3.settings.prefix}/${name}`;
  // With these, the listing has a second page, and the cluster's own backups are on it.
  await s3.write(keyOf('homelab-1[000-999]'), 'other');
  const earlier = 'homelab-20200101T000000Z-00000000.tar.gz.age';
  await s3.write(keyOf(earlier), 'of an earlier cluster');

  const saved = [await save(), await save(), await save()];
  const [, second, third] = saved.map(({ file }) => basename(file));
  expect(saved[2].pruned).toEqual([saved[0].uploadedTo, saved[0].file]);
  const keys = await s3.list();
  expect(keys.slice(1000)).toEqual([earlier, second, third].map(keyOf));
  expect(await s3.read(keyOf(third))).toEqual(readFileSync(saved[2].file));

  rmSync(join(env.SLIPWAY_HOME, 'backups'), { recursive: true });
  const { backups } = await listBackups({ env, home: env.SLIPWAY_HOME }, target, quietActivity());
  expect(backups.map(({ name }) => name)).toEqual([third, second, earlier]);
  const latest = await checkWith(env, { ...target, source: 'latest', identityFile: key.file });
  expect(latest).toMatchObject({ name: third, digest: saved[2].sha256 });
  expect((await dataOf(latest)).toString()).toContain('homelab-cp-1');

  Object.assign(env, { LAB_S3_SECRET_KEY: 'wrong' });
  await expect(save()).rejects.toMatchObject({
    code: 'bucket-refused',
    hint: expect.stringContaining('backup.s3.secretKey'),
  });
  expect(await s3.list()).toEqual(keys);
});
