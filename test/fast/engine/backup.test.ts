// @module-tag e2e
import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { extract } from 'tar';
import { expect, it } from 'vitest';
import { backUpCluster } from '../../../src/engine/backup/backup';
import { identityOf } from '../../../src/spec/identity';
import { quietActivity } from '../../../src/support/activity';
import { example, scratchFolder, smallCluster, startWorld } from '../../support/world';

const ALONE = { api: undefined, controlPlane: { count: 1 }, workers: undefined };

async function built(spec) {
  const world = await startWorld();
  await world.apply(spec);
  return world;
}

function backUp(world, spec, options?, activity = quietActivity()) {
  return world.withSession((session) =>
    backUpCluster(session, identityOf(spec), activity, options),
  );
}

function unpack(file) {
  const cwd = scratchFolder();
  extract({ file, cwd, sync: true });
  const names = readdirSync(cwd).sort();
  if (names.includes('keys.tar')) extract({ file: join(cwd, 'keys.tar'), cwd, sync: true });
  return { names, read: (name) => readFileSync(join(cwd, name), 'utf8') };
}

it.each([
  ['k3s-minimal', '/var/lib/rancher/k3s/server/token'],
  ['kubeadm-minimal', '/etc/kubernetes/pki/ca.crt'],
])('saves the etcd of %s with %s, in one private file', async (name, key) => {
  const spec = example(name, ALONE);
  const machine = `${spec.name}-cp-1`;
  const world = await built(spec);
  const writesBefore = world.writes().length;
  const backup = await backUp(world, spec);

  const { size, mode } = statSync(backup.file);
  expect(backup).toMatchObject({ holds: 'etcd', machine, sizeBytes: size });
  if (process.platform !== 'win32') expect(mode & 0o777).toBe(0o600);
  expect(readdirSync(join(world.env.SLIPWAY_HOME, 'backups'))).toHaveLength(1);
  const { names, read } = unpack(backup.file);
  expect(names).toEqual(['backup.json', 'etcd.db', 'keys.tar']);
  expect(read('etcd.db')).toContain(machine);
  expect(read(key)).toBe(await world.read(machine, key));
  expect(JSON.parse(read('backup.json'))).toMatchObject({ cluster: spec.name, machine });
  expect(world.guests.guest(machine).files.exists('/var/lib/slipway/backup')).toBe(false);
  expect(world.writes()).toHaveLength(writesBefore);
  expect((await backUp(world, spec)).file).not.toBe(backup.file);
});

it("saves Talos's etcd with its secrets", async () => {
  const spec = example('talos-csi', { ...ALONE, addons: undefined, volumes: undefined });
  const { names, read } = unpack((await backUp(await built(spec), spec)).file);
  expect(names).toEqual(['backup.json', 'etcd.db', 'secrets.yaml']);
  expect(read('secrets.yaml')).toContain('certs:');
});

it('dumps the database machine', async () => {
  const spec = smallCluster({ ...ALONE, datastore: { postgres: {} } });
  const backup = await backUp(await built(spec), spec);
  const { names, read } = unpack(backup.file);
  expect(backup.holds).toBe('postgres');
  expect(names).toEqual(['backup.json', 'keys.tar', 'postgres.dump']);
  expect(read('postgres.dump')).toMatch(/^PGDMP.*homelab-cp-1/);
});

it("saves only the keys beside the user's own database, and says so", async () => {
  const world = await startWorld();
  world.env.DATABASE_URL = 'postgres://me:secret@192.0.2.9:5432/k3s';
  world.guests.addDatabase(world.env.DATABASE_URL);
  const spec = smallCluster({ ...ALONE, datastore: { url: { env: 'DATABASE_URL' } } });
  await world.apply(spec);
  const warnings = [];
  const activity = { ...quietActivity(), warn: (text) => warnings.push(text) };
  expect((await backUp(world, spec, {}, activity)).holds).toBe('keys');
  expect(warnings).toEqual([expect.stringContaining('contains only the keys')]);
});

it('asks the next control plane, and writes nothing when none gives a whole snapshot', async () => {
  const spec = example('k3s-minimal', { workers: undefined });
  const world = await built(spec);
  const command = /^cat .*snapshots/;
  const garble = (machine) =>
    world.guests.failCommand({ machine, command, times: 'always', exitCode: 0 });
  garble('homelab-cp-1');
  expect((await backUp(world, spec)).machine).toBe('homelab-cp-2');

  garble('homelab-cp-2');
  world.guests.failCommand({ machine: 'homelab-cp-3', command, times: 'always', stderr: 'I/O' });
  const file = join(scratchFolder(), 'mine.tar.gz');
  const error = await backUp(world, spec, { file }).catch((thrown) => thrown);
  expect(error.evidence).toMatch(/cp-1: .*checksum.*cp-2: .*checksum.*cp-3: .*I\/O/s);
  expect(readdirSync(dirname(file))).toEqual([]);

  writeFileSync(file, 'mine');
  await expect(backUp(world, spec, { file })).rejects.toThrow('already exists');
  await expect(backUp(world, spec, { file: join(file, 'x') })).rejects.toThrow('Cannot write');
  expect(readFileSync(file, 'utf8')).toBe('mine');
});

it("leaves out kubeadm's copies of etcd, and misses no etcd whose manifest is moved away", async () => {
  const spec = example('kubeadm-minimal', ALONE);
  const world = await built(spec);
  const { files } = world.guests.guest(`${spec.name}-cp-1`);
  files.put('/etc/kubernetes/tmp/kubeadm-backup-etcd/db', Buffer.alloc(33 * 2 ** 20));
  files.remove('/etc/kubernetes/manifests/etcd.yaml');
  const backup = await backUp(world, spec);
  expect(backup.holds).toBe('etcd');
  expect(() => unpack(backup.file).read('etc/kubernetes/tmp')).toThrow('ENOENT');

  files.put('/etc/kubernetes/audit.log', Buffer.alloc(33 * 2 ** 20));
  const error = await backUp(world, spec).catch((thrown) => thrown);
  expect(error.evidence).toMatch(/more than 32 MiB.*Move large files/s);
});

it('passes over a member of etcd that is cut off from the others', async () => {
  const spec = example('k3s-minimal', { distribution: 'kubeadm', workers: undefined });
  const world = await built(spec);
  world.guests.failCommand({ machine: `${spec.name}-cp-1`, command: /kv\/range/, times: 'always' });
  const { machine, mayBeStale } = await backUp(world, spec);
  expect([machine, mayBeStale]).toEqual([`${spec.name}-cp-2`, undefined]);
});

it('refuses a cluster that does not exist', async () => {
  await expect(backUp(await startWorld(), smallCluster())).rejects.toThrow(
    'cannot see any machine',
  );
});
