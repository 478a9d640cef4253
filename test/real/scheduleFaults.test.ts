// The timer's script on one control plane. k3s and kine are stand-ins, and the rest is real.
import { once } from 'node:events';
import http from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { backupMethodOf } from '../../src/distributions/backups';
import { MINUTE, NotYet, waitFor } from '../../src/support/wait';
import { powerOnContainer } from './guests/container';
import { LAB_IMAGES } from './kubernetes/cluster';
import type { Lab } from './lab/lab';
import type { S3Server } from './lab/s3';
import { GATEWAY } from './lab/sandbox';
import { storyInLab } from './lab/story';
import { BACK_UP_NOW, newAgeKey, openBackup, SCRATCH, type AgeKey } from './lab/timer';

const SETTINGS = '/etc/slipway/backup.conf';
const MAKE_DUE = `touch --date='2 years ago' ${SETTINGS}`;

let lab: Lab;
let s3: S3Server;
let ageKey: AgeKey;
let id: string;
storyInLab(powerOnContainer, (started) => (lab = started));
beforeAll(async () => {
  s3 = await lab.startS3();
  ageKey = await newAgeKey();
  await useCluster();
});

function useCluster(changes: object = {}, backup: object = {}) {
  const schedule = '0 0 29 2 *';
  return lab.useExample('kubeadm-minimal', {
    name: 'a',
    distribution: 'k3s',
    version: undefined,
    workers: { general: { count: 0 } },
    backup: { encryptTo: ageKey.recipient, s3: s3.settings, schedule, keep: 2, ...backup },
    ...changes,
  });
}

const attempt = (line: string) => lab.ssh(lab.machine('a-cp-1'), line);
const outputOf = (line: string) => lab.outputOf(lab.machine('a-cp-1'), line);
const keyAt = (time: string) => `clusters/lab/a-${time}-${id}.tar.gz.age`;

async function backUp() {
  return /^Uploaded (\S+)/m.exec(await outputOf(`sleep 1; ${BACK_UP_NOW}`))[1];
}

/** The run fails with these words, changes nothing in the bucket, and leaves no file. */
async function expectFailure(line: string, words: string | RegExp) {
  const before = await s3.list();
  const { exitCode, stderr } = await attempt(line);
  expect(stderr).toMatch(words);
  expect(exitCode).not.toBe(0);
  expect(await s3.list()).toEqual(before);
  expect((await attempt(`test -e ${SCRATCH}`)).exitCode).toBe(1);
}

/** Puts a shell line after each `k3s etcd-snapshot save`, until the test ends. */
async function afterSnapshot(line: string) {
  const wrapper = `#!/bin/sh\n/usr/local/bin/k3s "$@" || exit\n[ "$2" = save ] || exit 0\n${line}`;
  await outputOf(`echo '${wrapper}' | install /dev/stdin /usr/local/sbin/k3s`);
  onTestFinished(async () => void (await outputOf('rm /usr/local/sbin/k3s')));
}

test('apply refuses a key that the bucket does not take, and then installs the timer', async () => {
  lab.env.LAB_S3_SECRET_KEY = 'not "the" $ecret\\';
  const { exitCode, stdout, stderr } = await lab.attemptSlipway('apply', '--yes');
  expect(stderr).toContain('answered 403 SignatureDoesNotMatch');
  expect(stdout + stderr).not.toContain(s3.env.LAB_S3_ACCESS_KEY);
  expect(exitCode).toBe(1);

  Object.assign(lab.env, s3.env);
  await lab.slipway('apply', '--yes');
  expect(await outputOf('systemctl is-active slipway-backup.timer')).toBe('active');
  expect(await outputOf(`stat --format=%a ${SETTINGS}`)).toBe('600');
  expect(await outputOf('systemd-analyze verify slipway-backup.timer 2>&1')).toBe('');
  expect(await s3.list()).toEqual([]);
  expect(JSON.parse(await lab.slipway('status', '--json')).backup.state).toBe('on-time');
});

test("k3s's archive has its version, and the id of its token", async () => {
  const key = await backUp();
  const { facts, keys } = await openBackup(lab, s3, key, ageKey);
  const { version, features } = lab.machine('a-cp-1').record.cluster;
  expect(facts).toMatchObject({ version, holds: 'etcd', settings: { features } });
  id = (await backupMethodOf('k3s').identityOf(keys)).slice(0, 8);
  expect(await s3.list()).toEqual([keyAt(facts.takenAt.replace(/[-:]|\.000/g, ''))]);
});

test("pruning goes through every page, and spares what is not this cluster's", async () => {
  const time = '20200101T000000Z';
  const foreign = [
    `clusters/lab/a-b-${time}-${id}.tar.gz.age`,
    `clusters/lab/a-${time}-00000000.tar.gz.age`,
    `clusters/lab/a-${time}-${id}-before-restore.tar.gz.age`,
    `clusters/lab/a-${time}-${id}.tar.gz`,
    `${keyAt(time)}.copy`,
    `clusters/lab/a-old/a-${time}-${id}.tar.gz.age`,
    `clusters/a-${time}-${id}.tar.gz.age`,
  ];
  for (const key of foreign) await s3.write(key, 'foreign');
  await s3.write('clusters/lab/a-1-[1000-2010]', 'on the first page');
  const spared = await s3.list();
  await s3.write(keyAt('2021010[1-3]T000000Z'), 'old');

  const key = await backUp();
  expect(spared.length).toBeGreaterThan(1000);
  expect((await s3.list()).sort()).toEqual([...spared, key].sort());
  await s3.remove('clusters/lab/a-1-[1000-2010]');
});

describe('nothing is uploaded, pruned or left behind', () => {
  test('with a damaged snapshot', async () => {
    await afterSnapshot(`truncate --size=-1 ${SCRATCH}/snapshots/*`);
    await expectFailure(BACK_UP_NOW, "does not match etcd's own checksum");
  });

  test('with too little room', async () => {
    const inSmallFolder = `mount -t tmpfs -o size=6m tmpfs /var/lib/slipway
      ${BACK_UP_NOW} || { ls -A /var/lib/slipway | sed s/^/left:/ >&2; echo end >&2; exit 1; }`;
    const words = /two fifths of the free space in \/var\/lib\/slipway\.\nend/;
    await expectFailure(`unshare --mount sh -ec '${inSmallFolder}'`, words);
  });

  test("with an etcd that k3s's snapshot would fill the disk with", async () => {
    const folder = '/var/lib/rancher/k3s/server/db/etcd/member/snap';
    await outputOf(`mkdir -p ${folder}; truncate --size=8T ${folder}/db`);
    await expectFailure(BACK_UP_NOW, 'too large for a snapshot');
    await outputOf(`rm ${folder}/db`);
  });

  test('with keys that no restore accepts', async () => {
    await outputOf('truncate --size=33M /etc/rancher/large');
    await expectFailure(BACK_UP_NOW, 'Move large files out of /etc/rancher');
    await outputOf('rm /etc/rancher/large');
  });

  test('with an etcd that has no quorum', async () => {
    const server = `from http.server import *
class Unhealthy(BaseHTTPRequestHandler):
  def do_GET(self): self.send_error(503)
HTTPServer(("127.0.0.1", 2381), Unhealthy).serve_forever()`;
    await outputOf(`systemd-run --unit=etcd-health python3 -c '${server}'
      timeout 30 sh -c 'until curl -s http://127.0.0.1:2381; do sleep 0.2; done'`);
    onTestFinished(async () => void (await outputOf('systemctl stop etcd-health')));
    await expectFailure(BACK_UP_NOW, 'has no quorum');
  });

  test('when the bucket gives other bytes back, through a proxy', async () => {
    const { hostname: host, port } = new URL(s3.settings.endpoint);
    const proxy = http.createServer(async (request, response) => {
      const { method, headers } = request;
      const path = request.url.replace(/^http:\/\/[^/]+/, '');
      const [reply] = await once(
        request.pipe(http.request({ host, port, path, method, headers })),
        'response',
      );
      const body = await buffer(reply);
      if (method === 'GET' && path.endsWith('.age')) body[100] ^= 1;
      response.writeHead(reply.statusCode).end(body);
    });
    await once(proxy.listen(0, GATEWAY), 'listening');
    onTestFinished(() => void proxy.close());
    const url = `http://${GATEWAY}:${(proxy.address() as AddressInfo).port}`;
    const settings = `{ cat ${SETTINGS}; echo "CURL_CONFIG+='"; echo "proxy = ${url}'"; } >/root/proxied`;
    await expectFailure(`${settings}; ${BACK_UP_NOW} /root/proxied`, 'and was deleted');
  });

  test('on a machine that is not a member', async () => {
    const token = '/var/lib/rancher/k3s/server/token';
    const before = await s3.list();
    const due = `/usr/local/sbin/slipway-backup due 2>&1`;
    expect(await outputOf(`mv ${token} /root; ${due}; mv /root/token ${token}`)).toBe('');
    expect(await s3.list()).toEqual(before);
  });

  test('when the bucket stops in the middle of a run', async () => {
    const before = await s3.list();
    await afterSnapshot('touch /run/saved; until test -e /run/go; do sleep 0.2; done');
    const running = attempt(BACK_UP_NOW);
    await outputOf('timeout 60 sh -c "until test -e /run/saved; do sleep 0.2; done"');
    await s3.stop();
    await outputOf('touch /run/go');
    expect((await running).stderr).toMatch(/Cannot upload .* cannot be reached/);
    await s3.start();
    expect((await s3.list()).filter((key) => !key.endsWith('.lease'))).toEqual(before);
  });
});

test('a run waits while another has the lease, and systemd cleans up after a kill', async () => {
  await useCluster({}, { schedule: '0 0 1 1 *' });
  await lab.slipway('apply', '--yes');
  for (const key of await s3.list()) await s3.remove(key);
  await afterSnapshot('sleep 600');
  const lease = `clusters/lab/a-${id}.lease`;
  await s3.write(lease, `${Math.floor(Date.now() / 1000) - 45} a-cp-2\n`);
  const started = Date.now();
  await outputOf(`${MAKE_DUE}; systemctl start --no-block slipway-backup`);

  await waitFor({ what: 'a snapshot', timeoutMs: MINUTE }, async () => {
    return (await attempt(`ls ${SCRATCH}/snapshots/*`)).exitCode === 0 ? undefined : new NotYet();
  });
  expect(Date.now() - started).toBeGreaterThan(13_000);
  expect(String(await s3.read(lease))).toContain('a-cp-1');
  await outputOf(`systemctl kill --kill-whom=main --signal=KILL slipway-backup
    timeout 60 sh -c 'until systemctl is-failed slipway-backup; do sleep 0.2; done'`);
  expect((await attempt(`test -e ${SCRATCH}`)).exitCode).toBe(1);
});

test('a missed run is made up for once, though a backup is dated in the future', async () => {
  await s3.write(keyAt('20990101T000000Z'), 'from a wrong clock');
  await outputOf('systemctl start slipway-backup; sleep 1; systemctl start slipway-backup');
  expect(await s3.list()).toEqual([expect.stringMatching(/Z-.*\.age$/), keyAt('20990101T000000Z')]);
});

test('apply takes the timer and the keys away', async () => {
  await useCluster({}, { schedule: undefined });
  await lab.slipway('apply', '--yes');
  const find = "find /etc /usr/local -name '*slipway-backup*' -o -name 'backup.conf*'";
  expect(await outputOf(find)).toBe('');
  expect(await outputOf('systemctl list-timers')).not.toContain('slipway-backup');
});

test.each([
  ['k3s', {}],
  [
    'kubeadm',
    {
      version: 'v1.34.3',
      // kine's stand-in runs psql.
      defaults: { packages: ['postgresql-client-17'] },
      kubeadm: { clusterConfiguration: { dns: LAB_IMAGES.clusterConfiguration.dns } },
    },
  ],
])("on %s, a dump over kine's connection restores in PostgreSQL", async (distribution, changes) => {
  await lab.slipway('destroy', '--yes');
  const network = { cni: 'none' };
  await useCluster({ distribution, network, datastore: { postgres: {} }, ...changes });
  await lab.slipway('apply', '--yes');
  const onDatabase = (line) => lab.outputOf(lab.machine('a-db-1'), `cd /; ${line}`);
  const sql = (text) => onDatabase(`runuser -u postgres -- psql -qtA kine -c "${text}"`);
  await sql("SET ROLE kine; CREATE TABLE notes AS SELECT 'before' AS note");

  const backup = await openBackup(lab, s3, await backUp(), ageKey);
  expect(backup.facts).toMatchObject({ distribution, holds: 'postgres' });
  const staged = await backup.stage(undefined);
  const dump = await buffer(staged.open()).finally(() => staged.close());
  await sql("UPDATE notes SET note = 'after'");
  await onDatabase(`runuser -u postgres -- dropdb --force kine
    echo ${dump.toString('base64')} | base64 -d |
    runuser -u postgres -- pg_restore --create --exit-on-error --dbname=postgres`);
  expect(await sql('SELECT note FROM notes')).toBe('before');
});
