import { describe, expect, it } from 'vitest';
import { lastDueBefore } from '../../../src/spec/cron';
import { expectProblems, problemsOf, specOf } from './specs';

const KEY = 'age1ql3z7hjy54pw3hyww5ayyfg7zqgvc7w3j2elw8zmrj2kg5sfn9aqmcac8p';
const S3 = {
  endpoint: 'https://s3.example.com/',
  bucket: 'backups',
  accessKey: { env: 'S3_ID' },
  secretKey: { file: 's3.secret' },
};

function withBackup(keys: object, rest: object = {}) {
  return { backup: { encryptTo: KEY, s3: S3, ...keys }, ...rest };
}

describe('backup', () => {
  it('is there without being written', () => {
    expect(specOf('').backup).toEqual({ encryptTo: [] });
  });

  it('fills in the defaults', () => {
    expect(specOf(withBackup({ keep: 7, schedule: '@Daily' })).backup).toEqual({
      encryptTo: [KEY],
      keep: 7,
      schedule: '0 0 * * *',
      s3: { ...S3, endpoint: 'https://s3.example.com', prefix: '', region: 'us-east-1' },
    });
  });

  it('takes the slashes off a prefix', () => {
    const { s3 } = specOf(withBackup({ s3: { ...S3, prefix: '/home//lab/' } })).backup;
    expect(s3?.prefix).toBe('home/lab');
  });

  it.each([
    [{ encryptTo: KEY.replace('z7h', 'z7j') }, /checksum is wrong/],
    [{ encryptTo: [KEY, KEY.slice(0, -1)] }, /encryptTo\[1\].*checksum is wrong/],
    [{ encryptTo: `ssh-ed25519 ${'A'.repeat(68)}` }, /SSH, plugin and post-quantum/],
    [{ encryptTo: [] }, /backup.s3 needs backup.encryptTo/],
    [{ keep: 0 }, /keep must be a whole number from 1/],
    [{ s3: undefined, schedule: '@daily' }, /schedule needs backup.s3/],
    [{ s3: { ...S3, endpoint: 'https://me:pw@s3.example.com' } }, /cannot contain a user/],
    [{ s3: { ...S3, endpoint: 'https://s3.example.com?a=b' } }, /endpoint must be an http/],
    [{ s3: { ...S3, prefix: 'a/../b' } }, /No part of the path may be/],
    [{ s3: { ...S3, prefix: 'a $(b)' } }, /may contain only letters, digits/],
    [{ s3: { ...S3, secretKey: 'hunter2' } }, /secretKey must be a reference to a secret/],
    [{ schedule: '0 3 * *' }, /five fields/],
    [{ schedule: '0 0 3 * * *' }, /five fields/],
    [{ schedule: '@reboot' }, /The supported names are @hourly/],
    [{ schedule: '0 3 L * *' }, /takes only/],
    [{ schedule: '0 24 * * *' }, /hour 0-23/],
    [{ schedule: '*/0 * * * *' }, /minute 0-59/],
    [{ schedule: '0 0 30 feb *' }, /never run/],
    [{ schedule: '0 0 31 4,6 *' }, /never run/],
  ])('refuses %j', (keys, message) => {
    expectProblems(withBackup(keys), message);
  });

  it('refuses a private key without quoting it', () => {
    const secret = `AGE-SECRET-KEY-1${'Q'.repeat(58)}`;
    const problems = problemsOf(withBackup({ encryptTo: `# public key: ${KEY}\n${secret}\n` }));
    expect(problems).toEqual([expect.stringContaining('This is a private key')]);
    expect(problems.join()).not.toContain('QQQ');
  });

  it.each(['*/5 * * * *', '* * * * *', '@daily'])('asks for quotes around %s', (schedule) => {
    expectProblems(`backup:\n  schedule: ${schedule}`, /^2 error: .* in quotes/);
  });

  it('has no schedule for Talos, or for a cluster that was created elsewhere', () => {
    const daily = { schedule: '@daily' };
    expectProblems(withBackup(daily, { distribution: 'talos' }), /from cron or CI/);
    expectProblems(withBackup({}, { distribution: 'talos' }));
    const join = { server: '192.0.2.9', token: { env: 'TOKEN' } };
    expectProblems(withBackup(daily, { join }), /cannot be used with join/);
  });

  it('warns that a database of your own is not in a scheduled backup', () => {
    const datastore = { url: { env: 'URL' } };
    expectProblems(withBackup({ schedule: '@daily' }, { datastore }), /warning.*only the cluster/);
  });
});

describe('lastDueBefore', () => {
  it.each([
    ['0 3 * * *', '2026-03-10T03:00:00Z', '2026-03-09T03:00:00Z'],
    ['0 3 * * *', '2026-03-10T03:00:01Z', '2026-03-10T03:00:00Z'],
    ['*/20 8-17 * * mon-fri', '2026-03-08T12:00:00Z', '2026-03-06T17:40:00Z'],
    ['0 0 13 * fri', '2026-04-14T00:00:00Z', '2026-04-13T00:00:00Z'],
    ['0 0 13 * fri', '2026-04-12T00:00:00Z', '2026-04-10T00:00:00Z'],
    ['0 0 29 2 *', '2027-01-01T00:00:00Z', '2024-02-29T00:00:00Z'],
  ])('%s before %s is %s', (schedule, date, due) => {
    expect(lastDueBefore(schedule, new Date(date))).toEqual(new Date(due));
  });
});
