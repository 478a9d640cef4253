import { beforeEach, describe, expect, test } from 'vitest';
import { haproxyConfig, keepalivedConfig } from '../../../../src/services/balancer';
import { apiClient } from './kubernetes';
import { createLab, eventually } from './lab';

const [floating, server] = ['192.0.2.9', '192.0.2.200'];
const api = { address: floating, port: 6443, healthPath: '/ping' };
const controlPlanes = [
  { name: 'dead', address: '192.0.2.199' },
  { name: 'alive', address: server },
];
const haproxy = haproxyConfig({ api, controlPlanes });
let lab, versionThroughBalancer;

async function startBalancer(number, siblings, config = haproxy) {
  const machine = await lab.boot(number);
  const backends = { api, self: machine, siblings: siblings.map((address) => ({ address })) };
  await machine.run('apt-get update; apt-get install -y haproxy keepalived');
  machine.guest.files.write('/etc/haproxy/haproxy.cfg', config);
  machine.guest.files.write('/etc/keepalived/keepalived.conf', keepalivedConfig(backends));
  await machine.run('systemctl reload-or-restart haproxy keepalived');
  return { ...machine, holds: async () => (await machine.run('ip a')).includes(`${floating}/32`) };
}

beforeEach(async () => {
  lab = createLab();
  const hardware = { name: 'k3s', preinstalledAddress: server, cdroms: [] };
  const kubeconfig = await (await lab.boot(20, { hardware })).run('cat /etc/rancher/k3s/k3s.yaml');
  const client = apiClient(lab.backend, kubeconfig, floating, { checkServerIdentity: () => {} });
  versionThroughBalancer = async () => (await client.call('GET', '/version')).status;
});

describe('keepalived', () => {
  test('moves the address when HAProxy or its machine stops', async () => {
    const first = await startBalancer(10, ['192.0.2.11']);
    const second = await startBalancer(11, ['192.0.2.10']);
    expect([await first.holds(), await second.holds()]).toEqual([true, false]);
    await first.run('systemctl stop haproxy');
    expect([await first.holds(), await second.holds()]).toEqual([false, true]);
    expect([await versionThroughBalancer(), await versionThroughBalancer()]).toEqual([200, 200]);

    await lab.backend.stop(11, 'power-off');
    await expect(versionThroughBalancer()).rejects.toThrow('EHOSTUNREACH');
    await second.reboot();
    await eventually(versionThroughBalancer).toBe(200);
  });

  test('makes two masters of balancers that do not name each other', async () => {
    const first = await startBalancer(10, ['192.0.2.12']);
    const second = await startBalancer(11, ['192.0.2.12']);
    expect([await first.holds(), await second.holds()]).toEqual([true, true]);
  });
});

describe('HAProxy', () => {
  test.each([
    ['in HTTP mode', 'mode tcp', 'mode http'],
    ['with a check that k3s wants a login for', '/ping', '/readyz'],
    ['with a check in plain HTTP', ' check-ssl', ''],
    ['to a dead server that it does not check', 'default-server check ', 'default-server '],
  ])('forwards nothing %s', async (_cause, from, to) => {
    const { attempt } = await startBalancer(10, [], haproxy.replace(from, to));
    expect((await attempt(`curl -k https://${floating}:6443/ping`)).exitCode).toBe(7);
  });

  test.each([
    ['Missing LF', haproxy.trimEnd()],
    ["'balanse roundrobin' is invalid", haproxy.replace('balance', 'balanse')],
    ['unable to find required default_backend', `${haproxy}frontend a\n default_backend b\n`],
  ])('refuses a config, and keeps the one that it has: %s', async (message, config) => {
    const { guest, attempt } = await startBalancer(10, []);
    guest.files.write('/etc/haproxy/haproxy.cfg', config);
    expect((await attempt('haproxy -c -f /etc/haproxy/haproxy.cfg')).stderr).toContain(message);
    expect((await attempt('systemctl reload haproxy')).exitCode).toBe(1);
    expect(await versionThroughBalancer()).toBe(200);
  });
});

test("the user's own balancer forwards to the live backends of its list", async () => {
  const { attempt } = await lab.boot(10);
  const ping = () => attempt(`curl -k https://${floating}:6443/ping`);
  const backends = ['192.0.2.199'];
  const remove = lab.backend.addBalancer({ address: floating, backends });
  expect((await ping()).exitCode).toBe(7);
  backends.push(server);
  expect((await ping()).stdout).toBe('pong');
  expect(await versionThroughBalancer()).toBe(200);
  remove();
  await expect(versionThroughBalancer()).rejects.toThrow('EHOSTUNREACH');
});
