// @module-tag e2e
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, expect, it } from 'vitest';
import { startS3 } from '../../support/s3';
import { messagesOf, startWorld } from '../../support/world';
import { cluster, expectOrder, expectSettled, runTraced, workers } from './dayTwo/helpers';
import { backedUp, planRestore } from './restore/helpers';

const [CP1, CP2, CP3] = [1, 2, 3].map((number) => `homelab-cp-${number}`);
const SETTINGS = '/etc/slipway/backup.conf';
const TIMER = '/etc/systemd/system/slipway-backup.timer';
const RECIPIENT = 'age1ql3z7hjy54pw3hyww5ayyfg7zqgvc7w3j2elw8zmrj2kg5sfn9aqmcac8p';

// Only this computer reaches it, as for the backup before a control plane is replaced.
let s3;
beforeEach(async () => {
  s3 = await startS3();
});

function scheduled(backup = {}, changes = {}, distribution = 'k3s') {
  const daily = { encryptTo: RECIPIENT, schedule: '0 3 * * *', s3: s3.settings };
  return cluster(distribution, { backup: { ...daily, ...backup }, ...changes });
}

async function built(spec) {
  const world = await startWorld();
  Object.assign(world.env, s3.env);
  await world.apply(spec);
  return world;
}

function stepsOf({ steps }) {
  return steps.map(({ key }) => [key.kind, key.target].filter(Boolean).join(':'));
}

function runsTimer(world, name) {
  return world.guests.guest(name).system.systemd.isActive('slipway-backup.timer');
}

function filesOfTimer(world, name) {
  const paths = [SETTINGS, `${SETTINGS}.new`, TIMER, '/usr/local/sbin/slipway-backup'];
  return paths.filter((path) => world.guests.guest(name).files.exists(path));
}

it('gives a new control plane the timer once it is ready, and shows the keys nowhere else', async () => {
  const world = await startWorld();
  Object.assign(world.env, s3.env);
  const spec = scheduled({ keep: 7 }, workers(1));
  const plan = await world.plan(spec);
  expect(plan.changes).toContainEqual({
    action: 'create',
    target: 'backup/schedule',
    summary: `A timer on ${CP1}: back up at "0 3 * * *" (UTC) to ${s3.settings.endpoint}/${s3.settings.bucket}/clusters, and keep the newest 7`,
  });
  const isos = [];
  const trace = await runTraced(world, plan, () => isos.push(...world.bootIsos()));

  expectOrder(trace, 'bucket-keys', `create:${CP1}`, `ready:${CP1}`, `backup-timer:${CP1}`);
  expect(runsTimer(world, CP1)).toBe(true);
  expect(filesOfTimer(world, 'homelab-general-1')).toEqual([]);
  expect(await world.read(CP1, TIMER)).toContain('OnCalendar=*-*-* 03:00:00 UTC');
  const { files, commands } = world.guests.guest(CP1);
  expect(files.readText(SETTINGS)).toContain(`${s3.env.S3_ACCESS_KEY}:${s3.env.S3_SECRET_KEY}`);
  expect(files.stat(SETTINGS).mode).toBe(0o600);

  const media = [...new Set(isos)].map(({ bytes }) => bytes.toString('latin1'));
  expect(media.join()).toContain('#cloud-config');
  const elsewhere = JSON.stringify([plan, world.events, world.writes(), commands, media]);
  for (const key of Object.values(s3.env)) expect(elsewhere).not.toContain(key);
  await expectSettled(world, spec);
});

it(
  'adds, edits and removes the timer of a running cluster, and touches nothing else',
  { tags: ['e2e'] },
  async () => {
    const unscheduled = scheduled({ schedule: undefined });
    const world = await built(cluster('k3s'));
    expect(await world.plan(unscheduled)).toMatchObject({ changes: [], steps: [] });

    for (const spec of [scheduled(), scheduled({ schedule: '0 0 1 * sun' })]) {
      const plan = await world.plan(spec);
      expect(stepsOf(plan)).toEqual(['bucket-keys', `backup-timer:${CP1}`]);
      await world.run(plan);
      expect(await world.plan(spec)).toMatchObject({ changes: [], steps: [] });
    }
    expect((await world.read(CP1, TIMER)).match(/^OnCalendar=.*/gm)).toEqual([
      'OnCalendar=*-*-01 00:00:00 UTC',
      'OnCalendar=Sun *-*-* 00:00:00 UTC',
    ]);

    Object.assign(world.env, { S3_ACCESS_KEY: '', S3_SECRET_KEY: '' });
    const removal = await world.plan(unscheduled);
    expect(stepsOf(removal)).toEqual([`backup-timer:${CP1}`]);
    await world.run(removal);
    expect(runsTimer(world, CP1)).toBe(false);
    expect(filesOfTimer(world, CP1)).toEqual([]);
    expect(world.record(CP1).backupTimer).toBeUndefined();
    expect(await world.plan(unscheduled)).toMatchObject({ changes: [], steps: [] });
  },
);

it(
  'notices a new secret, and keeps the old one if the bucket refuses that',
  { tags: ['slow'] },
  async () => {
    const spec = scheduled();
    const world = await built(spec);
    Object.assign(world.env, { S3_SECRET_KEY: '' });
    expect(await world.plan(spec)).toMatchObject({
      changes: [],
      problems: [{ code: 'not-checked' }],
    });

    Object.assign(world.env, { S3_SECRET_KEY: 'second-secret' });
    const stderr = 'Cannot list backups: the server answered 403 SignatureDoesNotMatch.';
    world.guests.failCommand({
      machine: CP1,
      command: /^slipway-backup check/,
      times: 'once',
      stderr,
    });
    await expect(world.apply(spec)).rejects.toThrow(`${CP1} cannot back up`);
    expect(JSON.stringify(world.events)).toContain('SignatureDoesNotMatch');
    expect(await world.read(CP1, SETTINGS)).toContain(s3.env.S3_SECRET_KEY);
    expect(filesOfTimer(world, CP1)).not.toContain(`${SETTINGS}.new`);

    await world.apply(spec);
    expect(await world.read(CP1, SETTINGS)).toContain('second-secret');
    expect((await world.plan(spec)).changes).toEqual([]);
  },
);

it('changes nothing without the keys, or with two lines for one', async () => {
  const world = await startWorld();
  await expect(world.apply(scheduled())).rejects.toThrow('S3_ACCESS_KEY, which is not set');

  Object.assign(world.env, s3.env);
  writeFileSync(join(world.folder, 'secret'), '[default]\r\nkey = value\r\n');
  const spec = scheduled({ s3: { ...s3.settings, secretKey: { file: 'secret' } } });
  await expect(world.apply(spec)).rejects.toThrow('has more than one line');
  expect(world.writes()).toEqual([]);
});

it('gives added and replaced control planes their own turns', { tags: ['slow'] }, async () => {
  const changes = { datastore: { postgres: {} }, mirrors: { httpProxy: 'http://192.0.2.9:3128' } };
  const world = await built(scheduled({}, changes, 'kubeadm'));
  const spec = scheduled({}, { ...changes, controlPlane: { count: 3 } }, 'kubeadm');
  await world.apply(spec);
  await world.run(await world.plan(spec, { replace: CP2 }));

  for (const [rank, name] of [CP1, CP2, CP3].entries()) {
    expect(runsTimer(world, name)).toBe(true);
    const settings = await world.read(name, SETTINGS);
    expect(settings).toContain(`RANK=${rank}\n`);
    expect(settings).toContain('proxy = "http://192.0.2.9:3128"');
  }
  await expectSettled(world, spec);

  const edited = { ...spec, backup: { ...spec.backup, keep: 3 } };
  const limited = await world.plan(edited, { only: [CP3] });
  expect(messagesOf(limited)).toEqual([]);
  expect(stepsOf(limited)).toEqual(['bucket-keys', `backup-timer:${CP3}`]);
});

it('removes a timer that a failed run left half installed', { tags: ['slow'] }, async () => {
  const world = await built(cluster('k3s'));
  world.guests.failCommand({
    machine: CP1,
    command: /^systemctl restart slipway-backup/,
    times: 'once',
  });
  await expect(world.apply(scheduled())).rejects.toThrow('systemctl restart');
  expect(filesOfTimer(world, CP1)).toContain(SETTINGS);

  await world.apply(cluster('k3s'));
  expect(filesOfTimer(world, CP1)).toEqual([]);
});

it('comes through a restore, in place and onto new machines', { tags: ['slow'] }, async () => {
  const { world, file } = await backedUp('k3s', {});
  Object.assign(world.env, s3.env);
  await world.apply(scheduled());
  const spec = scheduled({ keep: 3 });

  // It is off meanwhile, and a bucket that is down does not keep the restore from ending.
  const seen = [];
  const onEvent = ({ type, step }) => {
    if (type === 'started' && step.id === `join:${CP1}`) seen.push(filesOfTimer(world, CP1));
  };
  world.guests.failCommand({ machine: CP1, command: /^slipway-backup check/, times: 'once' });
  await world.run(await planRestore({ world, spec, file }), { onEvent });
  expect(seen).toEqual([[]]);
  expect(JSON.stringify(world.events)).toContain('no scheduled backups until the next apply');
  expect(stepsOf(await world.plan(spec))).toEqual(['bucket-keys', `backup-timer:${CP1}`]);

  await world.destroy(spec);
  const trace = await runTraced(world, await planRestore({ world, spec, file }));
  expectOrder(trace, `backup-timer:${CP1}`, 'finish-restore');
  expect(runsTimer(world, CP1)).toBe(true);
  await expectSettled(world, spec);
});
