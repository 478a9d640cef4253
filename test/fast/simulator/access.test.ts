import { expect, test } from 'vitest';
import { totpCode } from '../../../src/simulator/access/totp';
import { rawProxmox } from '../../support/rawProxmox';

const config = '/nodes/pve1/qemu/100/config';
const cookieOf = ({ ticket }) => ({ Cookie: `PVEAuthCookie=${encodeURIComponent(ticket)}` });

test('refuses a missing or wrong token with an empty 401', async () => {
  const { withHeaders, withToken } = await rawProxmox();
  expect(await withHeaders({}).call('GET', '/version')).toMatchObject({
    status: 401,
    reason: 'No ticket',
    text: '',
  });
  expect((await withToken('slipway@pve!demo=wrong').call('GET', '/version')).status).toBe(401);
});

test('a ticket needs its CSRF token to write, expires, and can be renewed', async () => {
  const { simulator, withHeaders } = await rawProxmox();
  const logIn = (params) =>
    withHeaders({}).call('POST', '/access/ticket', { ...simulator.login, ...params });
  expect((await logIn({ password: 'wrong' })).status).toBe(401);
  expect((await withHeaders({}).call('POST', '/access/ticket/', simulator.login)).status).toBe(401);

  const { data: login } = await logIn();
  const reader = withHeaders(cookieOf(login));
  const writer = withHeaders({
    ...cookieOf(login),
    CSRFPreventionToken: login.CSRFPreventionToken,
  });
  expect((await reader.call('GET', config)).status).toBe(200);
  expect((await reader.call('PUT', config, { name: 'a' })).status).toBe(401);
  expect((await writer.call('PUT', config, { name: 'a' })).status).toBe(200);

  simulator.ageTickets(7000);
  const { data: renewed } = await logIn({ password: login.ticket });
  simulator.ageTickets(300);
  expect((await reader.call('GET', config)).status).toBe(401);
  expect((await logIn({ password: login.ticket })).status).toBe(401);
  expect((await withHeaders(cookieOf(renewed)).call('GET', config)).status).toBe(200);
});

test('computes the codes of RFC 6238', () => {
  const key = Buffer.from('12345678901234567890');
  expect([totpCode(key, 59), totpCode(key, 1111111109)]).toEqual(['287082', '081804']);
});

test('asks for a second factor, and locks it after eight wrong codes', async () => {
  const { simulator, withHeaders } = await rawProxmox();
  const user = simulator.addUser('ada@pve', { totp: true });
  const half = await withHeaders({}).data('POST', '/access/ticket', user);
  expect(half.NeedTFA).toBe(1);
  expect((await withHeaders(cookieOf(half)).call('GET', '/version')).status).toBe(401);

  const answer = (code) =>
    withHeaders({}).call('POST', '/access/ticket', {
      username: user.username,
      'tfa-challenge': half.ticket,
      password: `totp:${code}`,
    });
  const { data: full } = await answer(simulator.totpCode('ada@pve'));
  expect((await withHeaders(cookieOf(full)).call('GET', '/version')).status).toBe(200);
  for (let count = 0; count < 8; count += 1) expect((await answer('wrong')).status).toBe(401);
  expect((await answer(simulator.totpCode('ada@pve'))).status).toBe(401);
});

test('a separated token has the overlap with its user, and without grants sees empty lists', async () => {
  const { simulator, withToken } = await rawProxmox();
  const bare = withToken(simulator.addToken('root@pam!bare'));
  expect(await bare.get('/cluster/resources', { type: 'vm' })).toEqual([]);
  expect(await bare.get('/nodes/pve1/storage')).toEqual([]);
  expect(await bare.get('/access/permissions')).toEqual({});
  expect((await bare.get('/nodes'))[0]).not.toHaveProperty('maxmem');
  expect((await bare.call('GET', config)).reason).toBe(
    'Permission check failed (/vms/100, VM.Audit)',
  );

  simulator.addUser('ada@pve', { grants: [{ privileges: ['VM.Audit', 'VM.Clone'] }] });
  const token = simulator.addToken('ada@pve!t', { grants: [{ role: 'PVEAuditor' }] });
  expect((await withToken(token).get('/access/permissions'))['/vms']).toEqual({ 'VM.Audit': 1 });
});

test('a deeper entry replaces the inherited one, and a pool grants with flag 0', async () => {
  const { api, granted } = await rawProxmox();
  await api.data('POST', '/pools', { poolid: 'lab' });
  await api.data('PUT', '/pools', { poolid: 'lab', vms: '100' });
  const user = granted(
    { path: '/pool/lab', privileges: ['VM.Audit'] },
    { path: '/storage', role: 'PVEDatastoreUser' },
    { path: '/storage/local', privileges: ['Datastore.AllocateTemplate'] },
    { path: '/storage/shared', role: 'NoAccess' },
  );
  const permissions = await user.get('/access/permissions');
  expect(permissions['/vms/100']).toEqual({ 'VM.Audit': 0 });
  expect(permissions['/storage/local']).toEqual({ 'Datastore.AllocateTemplate': 1 });
  expect((await user.get('/nodes/pve1/storage')).map((row) => row.storage)).toEqual([
    'local-lvm',
    'local-zfs',
  ]);
  expect((await user.call('GET', config)).status).toBe(200);
  expect((await api.call('DELETE', '/pools', { poolid: 'lab' })).reason).toContain(
    'not empty (contains VM 100)',
  );
});

test('bridges are listed and usable only with an SDN privilege', async () => {
  const { granted } = await rawProxmox();
  const user = granted(
    { role: 'PVEVMAdmin' },
    { path: '/sdn/zones/localnetwork/vmbr1/20', role: 'PVESDNUser' },
  );
  const bridges = await user.get('/nodes/pve1/network', { type: 'any_bridge' });
  expect(bridges.map((row) => row.iface)).toEqual(['vmbr1']);
  const create = (net0) => user.call('POST', '/nodes/pve1/qemu', { vmid: 500, net0 });
  expect((await create('virtio,bridge=vmbr0')).reason).toContain(
    '/sdn/zones/localnetwork/vmbr0, SDN.Use',
  );
  expect((await create('virtio,bridge=vmbr1,tag=20')).status).toBe(200);
});

test.for([
  [{ args: '-s' }, "only root can set 'args' config"],
  [{ arch: 'x86_64' }, "only root can set 'arch' config"],
  [{ hostpci0: '0000:00:02.0' }, "only root can set 'hostpci0' config for non-mapped devices"],
  [{ scsi1: '/dev/sdb' }, 'Only root can pass arbitrary filesystem paths.'],
])("not even root's token may set %o", async ([params, reason]) => {
  const { simulator, withToken, withHeaders } = await rawProxmox();
  const token = simulator.addToken('root@pam!full', { privilegeSeparation: false });
  expect(await withToken(token).call('PUT', config, params)).toMatchObject({ status: 500, reason });

  const login = await withHeaders({}).data('POST', '/access/ticket', simulator.rootLogin);
  const root = withHeaders({ ...cookieOf(login), CSRFPreventionToken: login.CSRFPreventionToken });
  expect((await root.call('PUT', config, params)).status).toBe(200);
});

test.for([
  [8, 'OK'],
  [9, 'unable to create VM 500 - 403 Permission check failed (/vms/500, VM.Config.Options)'],
])('on PVE %i, tags at creation with only a pool grant give: %s', async ([pve, outcome]) => {
  const { api, granted } = await rawProxmox({ pve });
  await api.data('POST', '/pools', { poolid: 'lab' });
  const user = granted({ path: '/pool/lab', role: 'PVEVMAdmin' });
  expect(await user.task('POST', '/nodes/pve1/qemu', { vmid: 500, pool: 'lab', tags: 'a' })).toBe(
    outcome,
  );
  expect(await user.task('POST', '/nodes/pve1/qemu', { vmid: 501, pool: 'lab' })).toBe('OK');
  expect((await user.call('PUT', '/nodes/pve1/qemu/501/config', { tags: 'a' })).status).toBe(200);
});
