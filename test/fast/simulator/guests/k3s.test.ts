import { beforeEach, describe, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { flannelObjects } from '../../../../src/addons/flannel';
import { kubeVipObjects } from '../../../../src/addons/kubeVip';
import { apiClient } from './kubernetes';
import { createLab } from './lab';

const binary = 'https://github.com/k3s-io/k3s/releases/download/v1.34.3%2Bk3s1/k3s';
const floating = '192.0.2.9';
let lab, first, token, kubeconfig, api;

async function startK3s(number, mode, config, options = {}) {
  const machine = await lab.boot(number, options);
  const unit = `ExecStart=/usr/local/bin/k3s ${mode}\nRestart=always\nWantedBy=multi-user.target\n`;
  machine.guest.files.put('/etc/systemd/system/k3s.service', unit);
  machine.guest.files.put('/etc/rancher/k3s/config.yaml', stringify(config));
  await machine.run(`curl -fL -o k3s ${binary}; install k3s /usr/local/bin
    echo '192.0.2.10 api.lab unlisted.lab' >> /etc/hosts
    systemctl enable k3s; systemctl start --no-block k3s`);
  return machine;
}

const journal = (machine) =>
  expect.poll(() => machine.run('journalctl -u k3s'), { timeout: 20_000 });

async function joinAs(mode, number, config = {}) {
  const ours = { server: 'https://api.lab:6443', token, 'tls-san': [floating] };
  const machine = await startK3s(number, mode, { ...ours, ...config });
  await journal(machine).toContain('is up and running');
  return machine;
}

beforeEach(async () => {
  lab = createLab();
  first = await startK3s(10, 'server', { 'cluster-init': true, 'tls-san': ['api.lab', floating] });
  await journal(first).toContain('is up and running');
  token = (await first.run('cat /var/lib/rancher/k3s/server/token')).trim();
  kubeconfig = await first.run('cat /etc/rancher/k3s/k3s.yaml');
  api = apiClient(lab.backend, kubeconfig, first.address);
});

test('tells the user of `kubectl create` what works instead', async () => {
  const headers = { 'content-type': 'application/vnd.kubernetes.protobuf' };
  expect(await api.call('POST', '/api/v1/namespaces', headers, 'k8s')).toMatchObject({
    status: 415,
    body: { message: expect.stringContaining('kubectl apply --validate=false -f FILE') },
  });
});

describe('a node', () => {
  test('joins, goes silent when it is off, and comes back', async () => {
    const agent = await joinAs('agent', 11);
    expect(await api.readiness()).toEqual(['node10 True', 'node11 True']);
    await lab.backend.stop(11, 'power-off');
    expect(await api.readiness()).toEqual(['node10 True', 'node11 Unknown']);
    await agent.reboot();
    await journal(agent).toContain('is up and running');
    expect(await api.readiness()).toEqual(['node10 True', 'node11 True']);
  });

  test.each([
    ['not authorized', 'agent', { token: 'guess' }],
    ['CA hash does not match', 'server', { token: 'K10abc::server:guess' }],
    ['no such host', 'agent', { server: 'https://other.lab:6443' }],
    ['not unlisted.lab', 'agent', { server: 'https://unlisted.lab:6443' }],
    ['no route to host', 'agent', {}, { vlan: 20 }],
    ['Node password rejected', 'agent', { 'node-name': 'node10' }],
    ["not found in the host's network", 'agent', { 'node-ip': '192.0.2.77' }],
    ['specified with --node-labels', 'agent', { 'node-label': 'node-role.kubernetes.io/gpu=' }],
    ['mismatch between servers: cluster-cidr', 'server', { 'cluster-cidr': '10.9.0.0/16' }],
  ])('is turned away: %s', async (message, mode, config, options = {}) => {
    const ours = { server: 'https://api.lab:6443', token };
    const machine = await startK3s(11, mode, { ...ours, ...config }, options);
    await journal(machine).toContain(message);
    expect(await machine.run('systemctl show -p ActiveState k3s')).toBe('ActiveState=activating\n');
    expect(await api.readiness()).toEqual(['node10 True']);
  });
});

test('the floating address needs kube-vip, moves, and goes with the quorum', async () => {
  const viaFloating = apiClient(lab.backend, kubeconfig, floating);
  await joinAs('server', 11);
  const third = await joinAs('server', 12);
  await expect(viaFloating.readiness()).rejects.toThrow('EHOSTUNREACH');
  await api.applyAll(kubeVipObjects(floating, 6443));
  await lab.backend.stop(10, 'power-off');
  expect(await viaFloating.readiness()).toEqual(['node10 Unknown', 'node11 True', 'node12 True']);

  await lab.backend.stop(11, 'power-off');
  await expect(viaFloating.readiness()).rejects.toThrow('EHOSTUNREACH');
  const direct = apiClient(lab.backend, kubeconfig, third.address);
  expect((await direct.call('GET', '/readyz')).status).toBe(500);
});

describe('the API', () => {
  test('wants a client certificate for all but /ping', async () => {
    const anonymous = apiClient(lab.backend, kubeconfig, first.address, { cert: '', key: '' });
    expect((await anonymous.call('GET', '/readyz')).status).toBe(401);
    expect((await anonymous.call('GET', '/ping')).body).toBe('pong');
    expect((await api.call('GET', '/version')).body.gitVersion).toBe('v1.34.3+k3s1');
  });

  test("checks a node's labels, and shows its roles to kubectl", async () => {
    const headers = { 'content-type': 'application/merge-patch+json' };
    const label = (labels) =>
      api.call('PATCH', '/api/v1/nodes/node10', headers, { metadata: { labels } });
    expect((await label({ zone: 'two words' })).status).toBe(422);
    await label({ 'node-role.kubernetes.io/etcd': null, 'node-role.kubernetes.io/gpu': '' });
    const { body } = await api.call('GET', '/api/v1/nodes', {
      accept: 'application/json;as=Table',
    });
    expect(body.rows[0].cells.slice(0, 3)).toEqual(['node10', 'Ready', 'control-plane,gpu']);
  });

  test('applies only valid objects, in namespaces that exist', async () => {
    const [namespace, ...others] = flannelObjects('10.244.0.0/16');
    const daemonSet = others.at(-1);
    expect((await api.apply(daemonSet)).body.message).toBe('namespaces "kube-flannel" not found');
    expect((await api.apply(namespace)).status).toBe(201);
    expect((await api.apply(namespace)).status).toBe(200);
    const spec = { ...daemonSet.spec, selector: { matchLabels: { other: 'pods' } } };
    expect((await api.apply({ ...daemonSet, spec })).body.message).toContain('does not match');
    expect((await api.apply({ ...namespace, kind: 'Widget' })).status).toBe(404);
  });
});
