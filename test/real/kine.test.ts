// Real PostgreSQL and kubeadm. Stand-ins take the places of kine and kube-vip.
import { expect, test } from 'vitest';
import { powerOnContainer } from './guests/container';
import { awaitNodes, LAB_IMAGES, nodesOf } from './kubernetes/cluster';
import type { Lab } from './lab/lab';
import { storyInLab } from './lab/story';

const DATASTORE_CA = '/etc/slipway/datastore-ca.crt';
const SESSION =
  'SELECT usename, ssl FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE pid = pg_backend_pid()';

let lab: Lab;
storyInLab(powerOnContainer, (started) => (lab = started));

function kineUrlOn(name) {
  return lab.outputOf(lab.machine(name), '. /etc/slipway/kine.env; echo "$KINE_ENDPOINT"');
}

function connectFrom(name, url) {
  return lab.ssh(lab.machine(name), `psql --tuples-only --no-align '${url}' -c '${SESSION}'`);
}

async function expectRefusal(name, url, reason) {
  const { exitCode, stderr } = await connectFrom(name, url);
  expect(stderr).toMatch(reason);
  expect(exitCode).toBe(2);
}

function useSpec(postgres) {
  return lab.useExample('kubeadm-minimal', {
    network: { cni: 'none' },
    kubeadm: { clusterConfiguration: { dns: LAB_IMAGES.clusterConfiguration.dns } },
    api: { address: '192.0.2.69' },
    datastore: { postgres },
    defaults: { packages: ['postgresql-client-17'] },
    controlPlane: { count: 2 },
  });
}

test('kubeadm starts and joins control planes that have no etcd of their own', async () => {
  await useSpec({});
  await lab.slipway('apply', '--yes');

  const names = (await nodesOf(lab)).map(({ name }) => name);
  expect(names).toEqual(['plain-cp-1', 'plain-cp-2', 'plain-general-1']);
  for (const name of names.slice(0, 2)) {
    const manifests = await lab.outputOf(lab.machine(name), 'ls /etc/kubernetes/manifests');
    expect(manifests).toContain('kube-apiserver.yaml');
    expect(manifests).not.toContain('etcd');
  }
  expect(JSON.parse(await lab.slipway('plan', '--json')).changes).toEqual([]);
});

test("only root can open kine's socket, and the API server finds it again after a restart", async () => {
  const machine = lab.machine('plain-cp-2');
  const ask = 'curl -sS --max-time 10 --unix-socket /run/kine/kine.sock http://kine/version';
  expect(await lab.outputOf(machine, 'ss -Hltn src :2379')).toBe('');
  expect(await lab.outputOf(machine, ask)).toContain('etcdserver');
  expect((await lab.ssh(machine, `runuser -u nobody -- ${ask}`)).exitCode).toBe(7);

  await lab.outputOf(machine, 'systemctl stop kine; systemctl start kine');
  const ready = 'curl -fksS --retry 30 --retry-delay 1 https://127.0.0.1:6443/readyz';
  expect(await lab.outputOf(machine, ready)).toBe('ok');
});

test("PostgreSQL accepts kine's connection string from each control plane, over TLS", async () => {
  for (const name of ['plain-cp-1', 'plain-cp-2']) {
    const outcome = await connectFrom(name, await kineUrlOn(name));
    expect(outcome).toMatchObject({ exitCode: 0, stdout: 'kine|t\n' });
  }
});

test('it refuses the same string from a worker, even with the certificate', async () => {
  const certificate = await lab.outputOf(lab.machine('plain-cp-1'), `cat ${DATASTORE_CA}`);
  const worker = lab.machine('plain-general-1');
  await lab.outputOf(worker, `mkdir -p /etc/slipway; echo '${certificate}' >${DATASTORE_CA}`);

  const reason = `no pg_hba.conf entry for host "${worker.record.address}"`;
  await expectRefusal('plain-general-1', await kineUrlOn('plain-cp-1'), reason);
});

test('it refuses a control plane without TLS, or with another password', async () => {
  const url = await kineUrlOn('plain-cp-1');
  const plainText = url.replace(/\?.*/, '?sslmode=disable');
  await expectRefusal('plain-cp-1', plainText, /no pg_hba.conf entry .* no encryption/);
  await expectRefusal('plain-cp-1', url.replace('@', '0@'), 'password authentication failed');
});

// kine's stand-in keeps the cluster's objects elsewhere, so a table of our own stands for them.
test("a restore brings back the database, and puts kine's address into kubeadm's settings", async () => {
  const url = await kineUrlOn('plain-cp-1');
  const sql = (text) => lab.outputOf(lab.machine('plain-cp-1'), `psql -qtA '${url}' -c "${text}"`);
  await sql("CREATE TABLE notes AS SELECT 'before' AS note");
  const { file } = JSON.parse(await lab.slipway('backup', '--json'));
  await sql("UPDATE notes SET note = 'after'");
  const configMap = ['--namespace=kube-system', 'configmap', 'kubeadm-config'];
  const read = () => lab.kubectl(['get', ...configMap, '--output=jsonpath={.data.*}']);
  const settings = await read();
  expect(settings).toContain('unix:///run/kine/kine.sock');
  const older = settings.replace('unix:///run/kine/kine.sock', 'http://127.0.0.1:2379');
  const patch = JSON.stringify({ data: { ClusterConfiguration: older } });
  await lab.kubectl(['patch', ...configMap, `--patch=${patch}`]);

  await lab.slipway('restore', file, '--yes');
  expect(await sql('SELECT note FROM notes')).toBe('before');
  expect(await read()).toBe(settings);
  const psql = 'runuser -u postgres -- psql -qtA';
  const kept = `$(${psql} -c "SELECT datname FROM pg_database WHERE datname LIKE 'before_restore%'")`;
  const readKept = `${psql} -d "${kept}" -c 'SELECT note FROM notes'`;
  expect(await lab.outputOf(lab.machine('plain-db-1'), readKept)).toBe('after');
});

test('the database and both control planes take a password from the spec', async () => {
  const password = `it's "50%" $(a) \\ @:/é`;
  const before = await kineUrlOn('plain-cp-1');
  await lab.saveBesideSpec('password', password);
  await useSpec({ password: { file: 'password' } });
  await lab.slipway('apply', '--yes');

  for (const name of ['plain-cp-1', 'plain-cp-2']) {
    const url = await kineUrlOn(name);
    expect(decodeURIComponent(new URL(url).password)).toBe(password);
    expect(await connectFrom(name, url)).toMatchObject({ exitCode: 0, stdout: 'kine|t\n' });
  }
  await expectRefusal('plain-cp-1', before, 'password authentication failed');
  expect(JSON.parse(await lab.slipway('plan', '--json')).changes).toEqual([]);
});

test('the cluster stops and starts', async () => {
  await lab.slipway('stop', '--yes');
  await lab.slipway('start', '--yes');
  expect(await awaitNodes(lab, 'listed', () => true)).toHaveLength(3);
});
