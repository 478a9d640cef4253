import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { judgeBackups } from '../../../../src/engine/backup/freshness';
import { parseName } from '../../../../src/engine/backup/names';
import { listBackups } from '../../../../src/operations/backup';
import { describeNewestBackup } from '../../../../src/operations/status/backupText';
import { startSimulator } from '../../../../src/simulator/simulator';
import { quietActivity } from '../../../../src/support/activity';
import { describeError } from '../../../../src/support/errors';
import { ageKey, archiveWith, checkWith } from '../../../support/archives';
import { startS3 } from '../../../support/s3';
import { scratchFolder, smallCluster } from '../../../support/world';

async function stores(changes = {}, prefix?) {
  const [s3, key, home] = [await startS3(prefix), await ageKey(), scratchFolder()];
  const env = { ...s3.env, SLIPWAY_HOME: home };
  const backup = { encryptTo: [key.recipient], s3: { ...s3.settings, ...changes } };
  const spec = smallCluster({ backup });
  mkdirSync(join(home, 'backups'));
  return {
    s3,
    env,
    keepHere: (name, bytes = archiveWith()) => writeFileSync(join(home, 'backups', name), bytes),
    list: () => listBackups({ env, home }, { spec, specFolder: home }, quietActivity()),
    check: (source) => checkWith(env, { spec, source }),
  };
}

const day = (number, rest = '-0123abcd.tar.gz') => `homelab-2026010${number}T030000Z${rest}`;

it.each(['clusters', ''])('lists both places, newest first, under "%s"', async (prefix) => {
  const { s3, keepHere, list } = await stores({}, prefix);
  const others = ['homelab-b-20260109T030000Z.tar.gz', 'homelab-<&>.lease', `homelab-/${day(9)}`];
  for (const name of [day(1), day(3), day(4), day(6), ...others]) {
    s3.objects.set(prefix ? `${prefix}/${name}` : name, Buffer.from('12345'));
  }
  s3.objects.set(`${prefix}2/${day(9)}`, Buffer.from(''));
  const here = [day(2, '-2.tar.gz'), day(5, '-0123abcd-before-restore.tar.gz.age')];
  for (const name of [...here, day(7, '.tar.gz.part-1'), 'homelab-20269999T000000Z.tar.gz'])
    keepHere(name);

  const { backups, bucketError } = await list();
  expect(bucketError).toBeUndefined();
  expect(backups.map(({ name }) => name)).toEqual([
    day(6),
    here[1],
    day(4),
    day(3),
    here[0],
    day(1),
  ]);
  expect(backups[0]).toMatchObject({ place: 'bucket', sizeBytes: 5, id: '0123abcd' });
  expect(backups[1]).toMatchObject({ place: 'local', label: 'before-restore', encrypted: true });
});

it('takes the newest unlabelled backup for latest, and never guesses without the bucket', async () => {
  const { s3, keepHere, check } = await stores();
  s3.objects.set(`clusters/${day(2)}`, archiveWith());
  keepHere(day(1));
  keepHere(day(4, '-0123abcd-before-restore.tar.gz'));
  expect((await check('latest')).name).toBe(day(2));
  keepHere(day(3, '.tar.gz'));
  expect((await check('latest')).name).toBe(day(3, '.tar.gz'));
  expect((await check(day(2))).name).toBe(day(2));
  await expect(check(day(8))).rejects.toMatchObject({ code: 'no-such-backup' });

  s3.close();
  await expect(check('latest')).rejects.toMatchObject({ code: 'unreachable' });
  await expect(check(day(2))).rejects.toMatchObject({ code: 'unreachable' });
  expect((await check(day(1))).name).toBe(day(1));
});

it('blames the connection, not the archive, when a download breaks off', async () => {
  const bytes = await (await ageKey()).encrypt(archiveWith());
  const server = createServer((_, response) => {
    response.writeHead(200, { 'content-length': bytes.length });
    response.write(bytes.subarray(0, 30), () => response.destroy());
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const { check } = await stores({ endpoint: `http://127.0.0.1:${server.address().port}` });
  await expect(check(day(1))).rejects.toMatchObject({ code: 'unreachable' });
});

it.each([
  ['backup.s3.secretKey', {}, { S3_SECRET_KEY: 'wrong' }],
  ['backup.s3.accessKey', {}, { S3_ACCESS_KEY: 'wrong' }],
  ['S3_ACCESS_KEY, which is not set', {}, { S3_ACCESS_KEY: '' }],
  ['backup.s3.region', { region: 'eu-west-1' }, {}],
  ['Create the bucket', { bucket: 'other' }, {}],
])('points to %s', async (text, settings, variables) => {
  const { env, keepHere, list } = await stores(settings);
  Object.assign(env, variables);
  keepHere(day(1));
  const { backups, bucketError } = await list();
  expect(describeError(bucketError)).toContain(text);
  expect(backups).toHaveLength(1);
});

it.each([
  ['<html>Log in</html>'],
  ['<ListBucketResult><IsTruncated>true</IsTruncated></ListBucketResult>'],
])('does not take %s for a whole listing', async (body) => {
  const { s3, list } = await stores();
  s3.intercept = () => ({ status: 200, body });
  expect((await list()).bucketError.message).toContain('not an S3 listing');
});

it('does not talk to a server whose certificate it cannot verify', async () => {
  const selfSigned = await startSimulator({ timeScale: 0 });
  onTestFinished(() => selfSigned.close());
  const { list } = await stores({ endpoint: new URL(selfSigned.env.PROXMOX_VE_ENDPOINT).origin });
  expect((await list()).bucketError.message).toContain('certificate');
});

it("reads the bucket's key from a file saved on Windows", async () => {
  const file = join(scratchFolder(), 'secret');
  const { s3, list } = await stores({ secretKey: { file } });
  writeFileSync(file, Buffer.from(`\uFEFF${s3.env.S3_SECRET_KEY}\r\n`, 'utf16le'));
  expect(await list()).toEqual({ backups: [] });
});

describe('a schedule of 03:00', () => {
  function judge(now, names, place = 'bucket', id = '0123abcd') {
    const backups = names.map((name) => ({ name, place, ...parseName('homelab', name) }));
    const known = { backups, isWhole: true, id, schedule: '0 3 * * *' };
    return judgeBackups(known, new Date(`2026-01-${now}:00Z`));
  }

  it.each([
    ['on-time', '02T12:00', [day(2)]],
    ['on-time', '02T03:29', [day(1)]],
    ['missed', '02T03:31', [day(1)]],
    ['missed', '02T12:00', []],
    ['missed', '02T12:00', [day(9), day(1)]],
    ['missed', '02T12:00', [day(2, '-ffffffff.tar.gz'), day(1)]],
    ['missed', '02T12:00', [day(2)], 'local'],
  ])('is %s at %s with %j', (state, now, names, place?) => {
    expect(judge(now, names, place).state).toBe(state);
  });

  it('is not missed before it has been due once', () => {
    const scheduledSince = new Date('2026-01-02T09:00:00Z');
    const known = { backups: [], isWhole: true, schedule: '0 3 * * *', scheduledSince };
    expect(judgeBackups(known, new Date('2026-01-02T12:00:00Z')).state).toBe('on-time');
    expect(judgeBackups(known, new Date('2026-01-03T12:00:00Z')).state).toBe('missed');
  });

  it('is unknown, not on time, while no control plane can say whose the backup is', () => {
    expect(judge('02T12:00', [day(2)], 'bucket', '').state).toBe('unknown');
    expect(judge('02T12:00', [day(1)], 'bucket', '').state).toBe('missed');

    const backups = [{ name: day(1), place: 'bucket', ...parseName('homelab', day(1)) }];
    const now = new Date('2026-01-02T12:00:00Z');
    const stateWith = (known) => judgeBackups({ backups, isWhole: true, ...known }, now).state;
    expect(stateWith({})).toBe('unknown');
    expect(stateWith({ schedule: '0 3 * * *', scheduledSince: now })).toBe('unknown');
    expect(stateWith({ isGone: true })).toBe('unscheduled');
  });

  it.each([
    ['02T03:00', 'under a minute'],
    ['02T04:30', '90 minutes'],
    ['03T12:59', '33 hours'],
    ['09T04:00', '7 days'],
  ])('has a backup that at %s is %s old', (now, age) => {
    const text = describeNewestBackup(judge(now, [day(2)]));
    expect(text).toBe(`Newest backup: ${age} old, in the bucket`);
  });
});
