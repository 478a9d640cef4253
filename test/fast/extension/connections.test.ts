import { resolve } from 'node:path';
import { expect, test } from 'vitest';
import { ACCESS_FIELDS } from '../../../src/extension/connections/accessFields';
import { Connections } from '../../../src/extension/connections/connections';
import { ConnectionStore } from '../../../src/extension/connections/store';
import { failureNotice } from '../../../src/extension/inventory/failures';

const TOKEN = 'me@pve!editor=0b1c2d';
const RACK = {
  name: 'rack',
  endpoint: 'https://127.0.0.2:8006',
  fingerprint: Array(32).fill('AB').join(':'),
  login: { kind: 'token', user: 'me@pve!editor' },
} as const;

function setUp(stored?: object, env = {}) {
  const state = new Map(stored && [['connections', stored]]);
  const secrets = new Map<string, string>();
  const store = new ConnectionStore(
    { get: (key) => state.get(key), update: async (key, value) => void state.set(key, value) },
    {
      get: async (key) => secrets.get(key),
      store: async (key, value) => void secrets.set(key, value),
      delete: async (key) => void secrets.delete(key),
    },
  );
  return { state, secrets, connections: new Connections(store, env) };
}

test('the stored format holds no secret, and removing takes the secret too', async () => {
  const { state, secrets, connections } = setUp();
  await connections.add(RACK, TOKEN);
  const { id } = connections.named(' Rack ');
  expect(state.get('connections')).toEqual({ format: 1, connections: [{ id, ...RACK }] });
  expect([...secrets]).toEqual([[`connections/${id}/login`, TOKEN]]);

  await connections.remove(connections.named('rack'));
  expect(connections.list()).toEqual([]);
  expect(secrets.size).toBe(0);
});

test('fields of a later release survive, and a later format is left alone', async () => {
  const later = { id: 'a', ...RACK, name: 'attic', jumpHost: 'gate' };
  const { state, connections } = setUp({ format: 1, order: ['a'], connections: [later] });
  await connections.add(RACK, TOKEN);
  expect(state.get('connections')).toMatchObject({ order: ['a'], connections: [later, RACK] });

  const newer = setUp({ format: 2 });
  await expect(newer.connections.add(RACK, TOKEN)).rejects.toThrow('A newer version of Slipway');
  expect(newer.state.get('connections')).toEqual({ format: 2 });
});

test.each(['RACK', 'Demo (simulated)', ' '])(
  'a second connection is not named "%s"',
  async (name) => {
    const { connections } = setUp();
    await connections.add(RACK, TOKEN);
    await expect(connections.add({ ...RACK, name }, TOKEN)).rejects.toThrow(
      /is already in use|Give the connection a name/,
    );
  },
);

test('the environment cannot redirect a stored connection', async () => {
  const { connections } = setUp(undefined, {
    PROXMOX_VE_ENDPOINT: 'https://127.0.0.3:1',
    PROXMOX_VE_FINGERPRINT: 'CD'.repeat(32),
  });
  await connections.add(RACK, TOKEN);
  const { settings } = await connections.session(connections.named('rack'));
  const credentials = { kind: 'token', token: TOKEN };
  const { endpoint, fingerprint } = RACK;
  expect(settings.connection).toEqual({ endpoint, fingerprint, credentials });
  connections.dispose();
});

test('a lost secret is explained, and looked for again', async () => {
  const { secrets, connections } = setUp({ format: 1, connections: [{ id: 'a', ...RACK }] });
  const rack = connections.named('rack');
  await expect(connections.session(rack)).rejects.toThrow(
    'The credentials for rack are no longer in',
  );
  secrets.set('connections/a/login', TOKEN);
  expect((await connections.session(rack)).client.user).toBe('me@pve!editor');
  connections.dispose();
});

test("another window's connection is no broken login, and its new login is taken up", async () => {
  const { state, secrets, connections } = setUp();
  const resets = [];
  connections.on('reset', (id) => resets.push(id));
  state.set('connections', { format: 1, connections: [{ id: 'a', ...RACK }] });
  const rack = connections.named('rack');
  expect(
    await connections.session(rack).catch((error) => failureNotice(error, rack)),
  ).toMatchObject({
    text: 'Added in another window. Reload this window…',
    remedy: { command: 'workbench.action.reloadWindow' },
  });

  const userAfter = async (token) => {
    secrets.set('connections/a/login', token);
    await connections.noteSecretChange('connections/a/login');
    return (await connections.session(rack)).client.user;
  };
  expect([await userAfter(TOKEN), await userAfter(TOKEN)]).toEqual([
    RACK.login.user,
    RACK.login.user,
  ]);
  expect(resets).toEqual(['a']);
  expect(await userAfter('me@pve!new=3e4f')).toBe('me@pve!new');
  connections.dispose();
});

test("the demo is not stored, and sees nothing of the user's environment", async () => {
  const { state, connections } = setUp(undefined, { SLIPWAY_JUMP_HOST: 'gate', KUBECONFIG: 'own' });
  const env = { PROXMOX_VE_ENDPOINT: RACK.endpoint, PROXMOX_VE_API_TOKEN: TOKEN, KUBECONFIG: 'k' };
  const { settings } = await connections.session(connections.addDemo(env));
  expect(settings.env).toEqual(env);
  expect(settings.route.jumpHost).toBeUndefined();
  expect(state.size).toBe(0);
  connections.dispose();
});

test("a connection's own ways in win over the environment, and a proxy's login is secret", async () => {
  const env = { SLIPWAY_JUMP_HOST: 'gate', PROXMOX_VE_SSH_USERNAME: 'ops' };
  const { state, secrets, connections } = setUp(undefined, env);
  const rack = await connections.add(RACK, TOKEN);
  const guestProxy = 'http://me:p@ss@127.0.0.1:3128';
  await connections.session(rack);
  await connections.setAccess(rack, { guestProxy, hostUser: 'admin' });
  const { settings } = await connections.session(rack);
  expect(settings).toMatchObject({
    route: { guestProxy, jumpHost: 'gate' },
    hostSsh: { user: 'admin' },
  });
  expect(state.get('connections')).toMatchObject({
    format: 1,
    connections: [{ access: { guestProxy: 'http://127.0.0.1:3128' } }],
  });

  await connections.setAccess(rack, { guestProxy: undefined });
  expect((await connections.session(rack)).settings.route.guestProxy).toBeUndefined();
  expect([...secrets.values()]).toEqual([TOKEN]);
  connections.dispose();
});

const read = async (key, text) => ACCESS_FIELDS.find((field) => field.key === key).read(text);

test.each([
  ['hostAddresses', 'pve1 = a:22; pve2=[fd00::2] pve3=c,', 'pve1=a:22,pve2=[fd00::2],pve3=c'],
  ['keyFile', `"${resolve('package.json')}"`, resolve('package.json')],
])('%s takes %s', async (key, text, stored) => {
  expect(await read(key, text)).toBe(stored);
});

test.each([
  ['hostAddresses', 'pve1', 'HOST=ADDRESS'],
  ['hostAddresses', 'pve1=a:99999', 'The address of pve1'],
  ['guestProxy', 'socks5://a', 'not an HTTP proxy'],
  ['jumpHost', 'a b', 'The jump host'],
  ['keyFile', 'id_rsa', 'an absolute path'],
  ['keyFile', resolve('id_rsa.pub'), 'the private key'],
  ['knownHostsFile', resolve('missing'), 'does not exist or is not readable'],
  ['hostUser', '-oProxyCommand', 'A user name'],
])('%s refuses %s', async (key, text, reason) => {
  await expect(read(key, text)).rejects.toThrow(reason);
});
