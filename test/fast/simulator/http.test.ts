import { once } from 'node:events';
import { Agent } from 'node:https';
import { connect } from 'node:tls';
import { expect, test } from 'vitest';
import { rawProxmox } from '../../support/rawProxmox';

const config = '/nodes/pve1/qemu/100/config';

test('serves only its leaf certificate, whose fingerprint /nodes lists', async () => {
  const { simulator, api } = await rawProxmox();
  const { hostname: host, port } = new URL(simulator.env.PROXMOX_VE_ENDPOINT);
  const socket = connect({ host, port: Number(port), rejectUnauthorized: false });
  await once(socket, 'secureConnect');
  expect(socket.authorizationError).toBe('UNABLE_TO_VERIFY_LEAF_SIGNATURE');
  expect(socket.getPeerCertificate().fingerprint256).toBe(simulator.env.PROXMOX_VE_FINGERPRINT);
  socket.destroy();

  const nodes = await api.get('/nodes');
  expect(nodes.find((row) => row.node === 'pve1').ssl_fingerprint).toBe(
    simulator.env.PROXMOX_VE_FINGERPRINT,
  );
  expect(new Set(nodes.map((row) => row.ssl_fingerprint)).size).toBe(3);
});

test('puts errors in the status line', async () => {
  const { api } = await rawProxmox();
  expect(await api.call('GET', '/nodes/pve2/qemu/100/config')).toMatchObject({
    status: 500,
    reason: "Configuration file 'nodes/pve2/qemu-server/100.conf' does not exist",
    data: null,
  });
  expect((await api.call('GET', '/nodes/pve1/storage/nope/content')).reason).toBe(
    "storage 'nope' does not exist",
  );
  expect((await api.call('GET', '/nodes/pve9/status')).reason).toMatch(/^hostname lookup 'pve9'/);
  expect((await api.call('GET', '/nothing')).status).toBe(501);
  expect((await api.call('GET', '/version/')).status).toBe(200);
});

test('refuses the framings that pveproxy refuses', async () => {
  const { api } = await rawProxmox();
  const statusOf = async (...args) => (await api.raw(...args)).status;
  const chunked = { 'Transfer-Encoding': 'chunked' };
  expect(await statusOf('PUT', config, { body: 'cores=2', headers: chunked })).toBe(501);
  expect(await statusOf('DELETE', '/nodes/pve1/qemu/100', { body: 'purge=1' })).toBe(501);
  expect(await statusOf('PUT', config, { body: `description=${'x'.repeat(512 * 1024)}` })).toBe(
    501,
  );
  expect(
    await statusOf('PUT', config, { body: 'a', headers: { 'Content-Type': 'text/plain' } }),
  ).toBe(506);
});

test('reads forms as Proxmox does, and JSON too', async () => {
  const { api } = await rawProxmox();
  await api.raw('PUT', config, { body: 'description=a+b%C3%A9=lost;name=split' });
  expect(await api.get(config)).toMatchObject({ description: 'a bé', name: 'split' });

  const headers = { 'Content-Type': 'application/json' };
  await api.raw('PUT', config, { body: JSON.stringify({ onboot: false, cores: 3 }), headers });
  expect(await api.get(config)).toMatchObject({ onboot: 0, cores: 3 });
  expect((await api.raw('PUT', config, { body: '{', headers })).status).toBe(500);
});

test('closes a connection after an error, and after 100 requests', async () => {
  const { api } = await rawProxmox();
  const agent = new Agent({ keepAlive: true });
  const connectionAfter = async (path) =>
    (await api.raw('GET', path, { agent })).headers.connection;
  expect(await connectionAfter('/nothing')).toBe('close');
  const answers = [];
  for (let count = 0; count < 100; count += 1) answers.push(await connectionAfter('/version'));
  expect(answers.indexOf('close')).toBe(99);
  agent.destroy();
});

test('faults occur before or after the change, and the log shows them', async () => {
  const { simulator, api } = await rawProxmox();
  const nameNow = () => simulator.state.guests.get(100).config.name;
  const arm = (effect, more) =>
    simulator.addFault({ method: 'PUT', path: config, effect, ...more });

  arm({ kind: 'status', status: 595, when: 'before' });
  expect(await api.call('PUT', config, { name: 'one' })).toMatchObject({ status: 595, text: '' });
  expect(nameNow()).toBe('home-assistant');

  arm({ kind: 'status', status: 596, when: 'after' });
  expect((await api.call('PUT', config, { name: 'two' })).status).toBe(596);
  expect(nameNow()).toBe('two');

  const fault = arm({ kind: 'drop-reply' }, { skip: 1 });
  await api.data('PUT', config, { name: 'three' });
  await expect(api.call('PUT', config, { name: 'four' })).rejects.toThrow('socket hang up');
  expect([nameNow(), fault.hits]).toEqual(['four', 1]);

  expect(simulator.requests.map(({ params, status }) => [params.name, status])).toEqual([
    ['one', 595],
    ['two', 596],
    ['three', 200],
    ['four', 0],
  ]);
});
