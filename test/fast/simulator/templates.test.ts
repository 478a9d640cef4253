import { expect, test } from 'vitest';
import { rawProxmox } from '../../support/rawProxmox';

const template = '/nodes/pve1/qemu/9000';
const debian = 'debian-13-standard_13.1-2_amd64.tar.zst';
const container = { vmid: 500, ostemplate: `local:vztmpl/${debian}`, rootfs: 'local-zfs:8' };

test('a clone keeps the settings of its template, but not its identity', async () => {
  const { api, simulator, backend } = await rawProxmox();
  const request = { newid: 500, name: 'copy', description: 'ours' };
  expect(await api.task('POST', `${template}/clone`, request)).toBe('OK');
  const [original, copy] = [
    await api.get(`${template}/config`),
    await api.get('/nodes/pve1/qemu/500/config'),
  ];
  expect(copy).toMatchObject({
    name: 'copy',
    description: 'ours',
    tags: 'template',
    ciuser: 'ubuntu',
    ide2: 'local-lvm:vm-500-cloudinit,media=cdrom,size=4M',
    scsi0: 'local-lvm:vm-500-disk-0,size=4G',
    net0: expect.stringMatching(/^virtio=BC:24:11(:\w\w){3},bridge=vmbr0$/),
  });
  for (const key of ['net0', 'smbios1', 'vmgenid', 'template'])
    expect(copy[key]).not.toBe(original[key]);

  await api.data('PUT', '/nodes/pve1/qemu/500/config', {
    delete: 'ide2,ciuser',
    scsi10: 'local-zfs:100',
  });
  await api.task('POST', '/nodes/pve1/qemu/500/status/start');
  expect(backend.calls).toMatchObject([['start', { diskSource: 'ubuntu-24.04-cloud' }]]);
  expect(
    simulator.state.volumes.filter(({ vmid }) => vmid === 500).map(({ volid }) => volid),
  ).toEqual(['local-lvm:vm-500-disk-0', 'local-zfs:vm-500-disk-0']);
  expect(simulator.violations).toEqual([]);
});

test.for([
  [{ target: 'pve2' }, "can't clone VM to node 'pve2' (VM uses local storage)"],
  [
    { target: 'pve2', full: 1, storage: 'local-zfs' },
    "can't clone to non-shared storage 'local-zfs'",
  ],
  [{ storage: 'local-lvm' }, "parameter 'storage' not allowed for linked clones"],
  [{ newid: 100 }, 'unable to create VM 100: config file already exists'],
])('refuses to clone with %o', async ([params, reason]) => {
  const { api } = await rawProxmox();
  expect((await api.call('POST', `${template}/clone`, { newid: 500, ...params })).reason).toBe(
    reason,
  );
});

test('a linked clone reaches another host only from shared storage, and holds its template', async () => {
  const { api, simulator } = await rawProxmox();
  for (const [vmid, storage] of [
    [9001, 'shared'],
    [9002, 'local-zfs'],
  ]) {
    simulator.addGuest({ vmid, name: 'base', storage, config: { template: '1' } });
  }
  await api.task('POST', '/nodes/pve1/qemu/9001/clone', { newid: 501, target: 'pve2' });
  expect((await api.get('/nodes/pve2/qemu/501/config')).scsi0).toBe(
    'shared:9001/base-9001-disk-0.qcow2/501/vm-501-disk-0.qcow2,size=32G',
  );
  expect(await api.task('DELETE', '/nodes/pve1/qemu/9001')).toContain('still in use');

  const toPve2 = (vmid) => api.task('POST', `/nodes/pve1/qemu/${vmid}/migrate`, { target: 'pve2' });
  await api.task('POST', '/nodes/pve1/qemu/9002/clone', { newid: 502 });
  await api.task('POST', `${template}/clone`, { newid: 503, full: 1, storage: 'local-zfs' });
  expect([await toPve2(502), await toPve2(503)]).toEqual(['migration aborted', 'OK']);
});

test(
  'a clone shows only its lock at first, and leaves nothing when it fails',
  { tags: ['e2e'] },
  async () => {
    const { api, simulator } = await rawProxmox();
    const release = await simulator.holdStorageLock('pve1', 'local-lvm');
    const upid = await api.data('POST', `${template}/clone`, { newid: 500, name: 'copy', full: 1 });
    expect(simulator.state.guests.get(500).config).toEqual({ lock: 'clone' });
    expect(await api.finish(upid)).toMatch(/^clone failed: can't lock file/);
    release();

    const storage = simulator.state.storage('local-lvm');
    storage.capacityBytes = storage.usedBytes('pve1');
    expect(await api.task('POST', `${template}/clone`, { newid: 500, full: 1 })).toContain(
      'No space',
    );
    expect(simulator.state.guests.has(500)).toBe(false);
    expect(simulator.state.volumes.filter(({ vmid }) => vmid === 500)).toEqual([]);
  },
);

async function withContainerTemplate(options) {
  const proxmox = await rawProxmox(options);
  const appliances = await proxmox.api.get('/nodes/pve1/aplinfo');
  const { template } = appliances.find((one) => one.package === 'debian-13-standard');
  const download = () =>
    proxmox.api.task('POST', '/nodes/pve1/aplinfo', { storage: 'local', template });
  expect([await download(), await download()]).toEqual(['OK', 'OK']);
  return proxmox;
}

test('makes a container from a downloaded template, and starts it with its keys', async () => {
  const { api, backend, simulator } = await withContainerTemplate();
  const settings = {
    ...container,
    features: 'nesting=1',
    description: 'ours',
    mp0: 'local-lvm:4,backup=1,mp=/data',
    net0: 'ip=dhcp,bridge=vmbr0,name=eth0,hwaddr=BC:24:11:00:00:01',
    'ssh-public-keys': 'ssh-ed25519 AAAAC3 me',
  };
  expect(await api.task('POST', '/nodes/pve1/lxc', settings)).toBe('OK');
  expect(await api.task('PUT', '/nodes/pve1/lxc/500/resize', { disk: 'mp0', size: '6G' })).toBe(
    'OK',
  );
  expect(await api.get('/nodes/pve1/lxc/500/config')).toMatchObject({
    unprivileged: 1,
    swap: 512,
    ostype: 'debian',
    description: 'ours\n',
    rootfs: 'local-zfs:subvol-500-disk-0,size=8G',
    mp0: 'local-lvm:vm-500-disk-0,mp=/data,backup=1,size=6G',
    net0: 'name=eth0,bridge=vmbr0,hwaddr=BC:24:11:00:00:01,ip=dhcp,type=veth',
  });

  await api.task('POST', '/nodes/pve1/lxc/500/status/start');
  expect(backend.calls).toMatchObject([
    [
      'start',
      { authorizedKeys: 'ssh-ed25519 AAAAC3 me', diskSource: expect.stringContaining(debian) },
    ],
  ]);
  const addresses = [{ address: '192.0.2.150', prefix: 24 }];
  backend.containerInterfaces = async () => [{ name: 'eth0', mac: 'BC:24:11:00:00:01', addresses }];
  expect((await api.get('/nodes/pve1/lxc/500/interfaces'))[1]).toMatchObject({
    hwaddr: 'bc:24:11:00:00:01',
    inet: '192.0.2.150/24',
  });
  expect(simulator.violations).toEqual([]);
});

test.for([
  [8, 200, 'OK'],
  [9, 403, 'WARNINGS: 1'],
])('on PVE %i, a privileged container without Sys.Modify gives %i', async ([pve, status, exit]) => {
  const { api, granted } = await withContainerTemplate({ pve });
  const privileged = { ...container, unprivileged: 0 };
  const byAdmin = await granted({ role: 'PVEAdmin' }).call('POST', '/nodes/pve1/lxc', {
    ...privileged,
    vmid: 501,
  });
  expect(byAdmin.status).toBe(status);
  expect(
    (await api.call('POST', '/nodes/pve1/lxc', { ...privileged, features: 'nesting=1' })).reason,
  ).toContain('feature flags for privileged container');
  expect(await api.task('POST', '/nodes/pve1/lxc', privileged)).toBe(exit);
  expect(await api.task('POST', '/nodes/pve1/lxc/500/status/start')).toBe(exit);
});

test('a container needs its template on its own host, and a storage for containers', async () => {
  const { api, simulator } = await withContainerTemplate();
  expect(await api.task('POST', '/nodes/pve2/lxc', container)).toContain('does not exist');
  const { vmid, ostemplate } = container;
  expect((await api.call('POST', '/nodes/pve1/lxc', { vmid, ostemplate })).errors).toEqual({
    storage: "storage 'local' does not support container directories",
  });
  expect(simulator.state.guests.has(500)).toBe(false);
});

test('an ARM host starts only what an ARM processor can run', async () => {
  const { api, backend } = await rawProxmox({ armHosts: 1 });
  const machineOf = async (host) =>
    (await api.get(`/nodes/${host}/status`))['current-kernel'].machine;
  expect([await machineOf('pve2'), await machineOf('pve3')]).toEqual(['x86_64', 'aarch64']);
  const vm = '/nodes/pve3/qemu/500';
  const settings = { vmid: 500, bios: 'ovmf', efidisk0: 'local-lvm:1', cpu: 'x86-64-v2-AES' };
  await api.task('POST', '/nodes/pve3/qemu', settings);
  expect(await api.task('POST', `${vm}/status/start`)).toContain('unable to find CPU model');
  await api.data('PUT', `${vm}/config`, { cpu: 'host' });
  expect(await api.task('POST', `${vm}/status/start`)).toBe('OK');
  expect(backend.calls).toMatchObject([
    ['start', { architecture: 'arm64', config: { efidisk0: 'local-lvm:vm-500-disk-0,size=64M' } }],
  ]);
});
