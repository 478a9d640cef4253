import { expect, test } from 'vitest';
import { rawProxmox } from '../../support/rawProxmox';

const vms = '/nodes/pve1/qemu';
const refusal = (tag) => `Permission check failed (/, Sys.Modify for modifying tag '${tag}')`;

async function restricted(access, options) {
  const { simulator, granted, api: privileged } = await rawProxmox(options);
  Object.assign(simulator.state.tagAccess, access);
  return { simulator, privileged, api: granted({ role: 'PVEVMAdmin' }) };
}

test('on PVE 9, restricted tags fail every create that has any, but not a later change', async () => {
  const { api, privileged } = await restricted({ userAllow: 'list', allowList: ['k8s'] });
  expect(await api.task('POST', vms, { vmid: 500, tags: 'k8s' })).toMatch(
    /^unable to create VM 500 - 403 Permission check failed .* tag 'HASH\(0x\w+\)'\)$/,
  );
  expect(await api.task('POST', vms, { vmid: 500 })).toBe('OK');
  expect(await api.task('POST', `${vms}/500/config`, { tags: 'k8s' })).toBe('OK');
  expect(await api.task('POST', `${vms}/500/config`, { tags: 'k8s;x' })).toBe(
    `403 ${refusal('x')}`,
  );
  expect(await privileged.task('POST', vms, { vmid: 501, tags: 'x' })).toBe('OK');
  expect(await api.get('/cluster/options')).toEqual({ 'allowed-tags': ['k8s'] });
});

test('PVE 8 does not check the tags of a new VM', async () => {
  const { api } = await restricted({ userAllow: 'none' }, { pve: 8 });
  expect(await api.task('POST', vms, { vmid: 500, tags: 'k8s' })).toBe('OK');
});

test.for([`${vms}/100`, '/nodes/pve1/lxc/103'])(
  'a registered tag of %s can be kept, but not removed',
  async (guest) => {
    const { api, simulator } = await restricted({ userAllow: 'existing', registered: ['prod'] });
    simulator.changeGuest(Number(guest.slice(-3)), { tags: 'prod' });
    simulator.changeGuest(101, { tags: 'seen' });
    const write = async (params) => (await api.call('PUT', `${guest}/config`, params)).reason;
    expect(await write({ tags: 'prod;seen' })).toBe('OK');
    expect(await write({ tags: 'prod;new' })).toBe(refusal('new'));
    expect(await write({ delete: 'tags' })).toBe(refusal('prod'));
  },
);
