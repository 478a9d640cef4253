import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { parseSpec } from '../../../src/distributions/parseSpec';
import { Redactor } from '../../../src/support/redactor';
import { runCli } from '../../support/cli';
import { example, exampleText, messagesOf, smallCluster, startWorld } from '../../support/world';
import { planRestore, takeBackup } from './restore/helpers';

const CONFIG = '/etc/rancher/k3s/config.yaml';
const secret = (env) => ({ $secret: { env } });
const targetsOf = (plan) => plan.changes.map(({ target }) => target);
const NOTHING = { problems: [], changes: [], steps: [] };

describe('in a spec', () => {
  const errorsOf = (changes) =>
    parseSpec(exampleText('k3s-minimal', changes)).problems.map(({ message }) => message);
  const inConfig = (value) => errorsOf({ k3s: { config: { 'etcd-s3-secret-key': value } } });

  it.each([{ env: 'A' }, { file: 'a' }, { sops: 'a.yaml' }, { sops: 'a.yaml', key: 'b.c' }])(
    'takes %j',
    (reference) => expect(inConfig({ $secret: reference })).toEqual([]),
  );

  it.each(['hunter2', { key: 'hunter2' }, { env: 'A', key: 'hunter2' }, { hunter2: 'A' }])(
    'refuses %j without repeating it',
    (reference) => {
      const messages = inConfig({ $secret: reference });
      expect(messages).toEqual([expect.stringContaining('must be a reference to a secret')]);
      expect(messages[0]).not.toContain('hunter2');
    },
  );

  it('refuses `$secret` beside other keys, and as a whole config', () => {
    const wrongPlace = [expect.stringContaining('has $secret in the wrong place')];
    expect(inConfig({ ...secret('A'), other: 1 })).toEqual(wrongPlace);
    expect(errorsOf({ k3s: { config: secret('A') } })).toEqual(wrongPlace);
  });

  it('refuses a secret in a part of `cloudInit` that runs before SSH', () => {
    const withKeys = (cloudInit) => errorsOf({ defaults: { cloudInit } });
    expect(withKeys({ bootcmd: [['echo', secret('A')]] })).toEqual([
      expect.stringMatching(/^defaults.cloudInit.bootcmd cannot contain a secret.*runcmd/),
    ]);
    expect(withKeys({ password: secret('A') })).toEqual([
      expect.stringContaining('Use ssh.password'),
    ]);
  });

  it("lets a pool's secret replace that of `defaults`", () => {
    const spec = smallCluster({
      defaults: { cloudInit: { ubuntu_pro: { token: secret('A') } } },
      controlPlane: { count: 1, cloudInit: { ubuntu_pro: { token: { $secret: { file: 'b' } } } } },
    });
    expect(spec.pools[0].entries[0].settings.cloudInit).toEqual({
      ubuntu_pro: { token: { $secret: { file: 'b' } } },
    });
  });
});

it('masks a secret also when it is encoded, or quoted a line at a time', () => {
  const text = 'version: 1\ntoken: 0123456789abcdef\nfedcba9876543210"\n';
  const redactor = new Redactor();
  for (const one of ['0123', text]) redactor.conceal(one);
  const quoted = [btoa(text), JSON.stringify(text), '0123456789abcdef', 'version: 1'];
  expect(quoted.map((form) => redactor.clean(form))).toEqual(['***', '"***"', '***', 'version: 1']);
});

describe('on k3s', () => {
  const spec = smallCluster({
    ssh: { password: { env: 'CONSOLE' } },
    k3s: { config: { 'etcd-s3-secret-key': secret('BUCKET') } },
  });

  async function applied() {
    const world = await startWorld();
    Object.assign(world.env, { CONSOLE: 'console-1', BUCKET: 'bucket-1' });
    await world.apply(spec);
    return world;
  }
  const bucketKey = async (world) =>
    parse(await world.read('homelab-cp-1', CONFIG))['etcd-s3-secret-key'];

  it(
    'notices a changed secret, and changes only the machines that have it',
    { tags: ['e2e'] },
    async () => {
      const world = await applied();
      expect(await bucketKey(world)).toBe('bucket-1');
      expect(await world.plan(spec)).toMatchObject(NOTHING);

      world.env.BUCKET = 'bucket-2';
      const plan = await world.plan(spec);
      expect(targetsOf(plan)).toEqual(['homelab-cp-1']);
      expect(JSON.stringify(plan.changes)).not.toMatch(/bucket-\d/);
      await world.run(plan);
      expect(await bucketKey(world)).toBe('bucket-2');

      const shadow = () => world.read('homelab-general-1', '/etc/shadow');
      const before = await shadow();
      world.env.CONSOLE = 'console-2';
      expect(targetsOf(await world.plan(spec))).toEqual(['homelab-cp-1', 'homelab-general-1']);
      await world.apply(spec);
      expect(await shadow()).not.toBe(before);
      expect(await world.plan(spec)).toMatchObject(NOTHING);

      delete world.env.BUCKET;
      const blind = await world.plan(spec);
      expect(blind.changes).toEqual([]);
      expect(messagesOf(blind, 'warning')).toEqual([
        expect.stringMatching(/could not check whether `k3s.config.etcd-s3-secret-key`.*not set/),
      ]);
    },
  );

  it(
    'gives the old secret back when it is put back after a run that was cut off',
    { tags: ['e2e'] },
    async () => {
      const world = await applied();
      world.env.BUCKET = 'bucket-2';
      const stop = new AbortController();
      const onEvent = ({ type, step }) =>
        type === 'done' && step.id.startsWith('update-node') && stop.abort();
      await expect(world.apply(spec, { signal: stop.signal, onEvent })).rejects.toThrow(
        'Cancelled',
      );
      expect(await bucketKey(world)).toBe('bucket-2');

      world.env.BUCKET = 'bucket-1';
      await world.apply(spec);
      expect(await bucketKey(world)).toBe('bucket-1');
      expect(await world.plan(spec)).toMatchObject(NOTHING);
    },
  );

  it('stops before the first change when a secret is missing', async () => {
    const world = await startWorld();
    world.env.CONSOLE = 'console-1';
    await expect(world.apply(spec)).rejects.toThrow('BUCKET, which is not set');
    expect(world.writes()).toEqual([]);
  });

  it('salts its digests, so that equal secrets do not show', { tags: ['e2e'] }, async () => {
    const world = await startWorld();
    Object.assign(world.env, { CONSOLE: 'same', BUCKET: 'same' });
    await world.apply(spec);
    const digests = Object.values(world.record('homelab-cp-1').digests.secrets);
    expect(new Set(digests.flatMap((digest) => digest.split(':'))).size).toBe(4);
  });
});

it(
  'keeps the secrets of `cloudInit` off the boot ISO, and runs its commands once',
  { tags: ['e2e'] },
  async () => {
    const world = await startWorld();
    world.env.TOKEN = 'token-1';
    const cloudInit = {
      write_files: [
        { path: '/etc/plain', content: 'plain-text' },
        { path: '/etc/token', content: secret('TOKEN'), permissions: '0600' },
      ],
      runcmd: ['cat /etc/token >> /etc/seen'],
    };
    const spec = smallCluster({ workers: undefined, defaults: { cloudInit } });
    const stop = new AbortController();
    const onEvent = ({ type, step }) =>
      type === 'done' && step.id.startsWith('late-cloud-init') && stop.abort();
    await expect(world.apply(spec, { signal: stop.signal, onEvent })).rejects.toThrow('Cancelled');
    const iso = world.bootIsos()[0].bytes.toString();
    expect(iso).toContain('plain-text');
    expect(iso).not.toMatch(/token-1|\$secret/);

    await world.apply(spec);
    expect(await world.read('homelab-cp-1', '/etc/seen')).toBe('token-1');
    expect(await world.plan(spec)).toMatchObject(NOTHING);

    world.env.TOKEN = 'token-2';
    expect(messagesOf(await world.plan(spec), 'warning')).toEqual([
      expect.stringContaining('`cloudInit` changed'),
    ]);
  },
);

describe("the datastore's password", () => {
  it(
    'is given to a new database, and later to it and every control plane',
    { tags: ['e2e'] },
    async () => {
      const world = await startWorld();
      world.env.PASSWORD = `it's "50%" @:/é`;
      const spec = smallCluster({
        api: { address: '192.0.2.49' },
        controlPlane: { count: 2 },
        workers: undefined,
        datastore: { postgres: { password: { env: 'PASSWORD' } } },
      });
      const passwordOn = async (name) => {
        const url = parse(await world.read(name, CONFIG))['datastore-endpoint'];
        return decodeURIComponent(new URL(url).password);
      };
      await world.apply(spec);
      expect(await passwordOn('homelab-cp-2')).toBe(world.env.PASSWORD);
      expect(await world.plan(spec)).toMatchObject(NOTHING);

      world.env.PASSWORD = 'another';
      expect(messagesOf(await world.plan(spec, { only: ['homelab-db-1'] }))).toEqual([
        expect.stringContaining('must get the new value in the same run'),
      ]);
      const plan = await world.plan(spec);
      expect(targetsOf(plan)).toEqual(['homelab-db-1', 'homelab-cp-1', 'homelab-cp-2']);
      await world.run(plan);
      for (const name of ['homelab-cp-1', 'homelab-cp-2'])
        expect(await passwordOn(name)).toBe('another');
      expect((await world.status(spec)).state).toBe('ready');
      expect(await world.plan(spec)).toMatchObject(NOTHING);
    },
  );

  it(
    'takes the place of a generated one, and stays when the key is removed',
    { tags: ['e2e'] },
    async () => {
      const world = await startWorld();
      const withDatabase = (postgres) =>
        example('kubeadm-minimal', { workers: undefined, datastore: { postgres } });
      await world.apply(withDatabase({}));
      world.env.PASSWORD = 'chosen';
      await world.apply(withDatabase({ password: { env: 'PASSWORD' } }));
      expect(await world.read('plain-cp-1', '/etc/slipway/kine.env')).toContain('kine:chosen@');
      expect(await world.plan(withDatabase({}))).toMatchObject(NOTHING);
    },
  );

  it(
    'is not changed by a restore until the backup is read and the present state is saved',
    { tags: ['e2e'] },
    async () => {
      const world = await startWorld();
      world.env.PASSWORD = 'first';
      const datastore = { postgres: { password: { env: 'PASSWORD' } } };
      const spec = smallCluster({ workers: undefined, datastore });
      await world.apply(spec);
      const file = await takeBackup(world, spec);
      world.env.PASSWORD = 'second';
      world.events.length = 0;
      await world.run(await planRestore({ world, spec, file }), { deleteData: true });

      const ends = world.events.filter(({ type }) => type === 'done').map(({ step }) => step.id);
      const expected = ['read-backup', 'backup', 'update-datastore:homelab-db-1'];
      expect(ends.filter((id) => expected.includes(id))).toEqual(expected);
      expect(await world.plan(spec)).toMatchObject(NOTHING);
    },
  );

  it(
    'lets a mistyped `datastore.url` be corrected until a control plane has joined',
    { tags: ['e2e'] },
    async () => {
      const world = await startWorld();
      const url = 'postgres://me:first@192.0.2.8:5432/k8s';
      world.guests.addDatabase(url);
      world.env.DATABASE = url.replace('me:', 'typo:');
      const spec = smallCluster({ workers: undefined, datastore: { url: { env: 'DATABASE' } } });
      await expect(world.apply(spec)).rejects.toThrow('homelab-cp-1');
      world.env.DATABASE = url;
      await world.apply(spec);
      expect(await world.plan(spec)).toMatchObject(NOTHING);
    },
  );

  it(
    'may change in `datastore.url`, whose server may not change by accident',
    { tags: ['e2e'] },
    async () => {
      const world = await startWorld();
      const urlWith = (password, database) =>
        `postgres://me:${password}@192.0.2.8:5432/${database}`;
      world.env.DATABASE = urlWith('first', 'k8s');
      world.guests.addDatabase(world.env.DATABASE);
      const reading = (env) => smallCluster({ workers: undefined, datastore: { url: { env } } });
      await world.apply(reading('DATABASE'));

      world.env.DATABASE = urlWith('second', 'k8s');
      const plan = await world.plan(reading('DATABASE'));
      expect([messagesOf(plan), targetsOf(plan)]).toEqual([[], ['homelab-cp-1']]);

      world.env.DATABASE = world.env.MOVED = urlWith('first', 'staging');
      expect(messagesOf(await world.plan(reading('DATABASE')))).toEqual([
        expect.stringContaining('a different server, user or database'),
      ]);
      expect(targetsOf(await world.plan(reading('MOVED')))).toEqual(['homelab-cp-1']);
    },
  );
});

it(
  "builds Talos from the spec's secrets, and keeps no copy of them",
  { tags: ['slow'] },
  async () => {
    const world = await startWorld();
    const small = {
      controlPlane: { count: 1 },
      workers: undefined,
      addons: undefined,
      volumes: undefined,
    };
    const kept = join(world.env.SLIPWAY_HOME, 'talos');
    async function generated() {
      const spec = example('talos-csi', small);
      await world.apply(spec);
      const text = readFileSync(join(kept, readdirSync(kept)[0]), 'utf8');
      await world.destroy(spec);
      rmSync(kept, { recursive: true });
      return text;
    }
    const [own, other] = [await generated(), await generated()];
    const file = join(world.folder, 'cluster.slipway.yaml');
    const talos = { secrets: { env: 'BUNDLE' } };
    writeFileSync(file, exampleText('talos-csi', { ...small, talos }));
    const slipway = (BUNDLE, command, ...flags) =>
      runCli([command, file, ...flags], { ...world.env, BUNDLE });

    expect((await slipway('certs: {}', 'apply', '--yes')).stderr).toContain(
      "does not contain Talos's",
    );
    expect(await slipway(own, 'apply', '--yes')).toMatchObject({ status: 0 });
    expect(await slipway(own, 'status', '--check')).toMatchObject({ status: 0 });
    expect(await slipway(own, 'plan', '--exit-code')).toMatchObject({ status: 0 });
    expect(existsSync(kept)).toBe(false);

    const refused = await slipway(other, 'plan');
    expect(refused.status).toBe(1);
    expect(refused.stderr).toContain('The secrets in the spec differ');
  },
);
