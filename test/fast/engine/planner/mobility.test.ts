import { expect, it } from 'vitest';
import { whyItRestarts, whyItStays } from '../../../../src/engine/diff/placement/mobility';

const STORAGES = [{ name: 'ceph', shared: true }];
const guest = (type) => ({ ref: { vmid: 120, host: 'pve1', type } });
const facts = (changes) => ({
  config: {},
  localVolumes: [],
  localDevices: [],
  companions: [],
  ...changes,
});
const local = (volid, isCdrom = false) => ({ localVolumes: [{ volid, isCdrom }] });
const because = (words) => (words ? expect.stringContaining(words) : undefined);

it.each([
  ['qemu', local('local-lvm:vm-120-disk-0'), undefined],
  ['qemu', local('local:120/vm-120-cloudinit.qcow2', true), undefined],
  ['qemu', { hasSnapshots: true }, undefined],
  ['qemu', local('local-zfs:base-9000-disk-0/vm-120-disk-0'), 'linked clone'],
  ['qemu', local('local:9000/base-9000-disk-0.qcow2/120/vm-120-disk-0.qcow2'), 'linked clone'],
  ['qemu', local('local:iso/debian.iso', true), 'local ISO'],
  ['qemu', local('/dev/disk/by-id/ata-1'), 'on its host'],
  ['qemu', { localDevices: ['usb0'] }, 'usb0'],
  ['qemu', { companions: ['vm:100'] }, 'would move vm:100'],
  ['lxc', { config: { rootfs: 'local-zfs:subvol-120-disk-0,size=8G' } }, undefined],
  ['lxc', { config: { rootfs: 'ceph:vm-120-disk-0' }, hasSnapshots: true }, undefined],
  ['lxc', { config: { mp0: '/srv/media,mp=/media,shared=1' } }, undefined],
  ['lxc', { config: { mp0: '/srv/media,mp=/media' } }, '/srv/media'],
  ['lxc', { config: { dev0: '/dev/dri/card0' } }, 'dev0'],
])('tells whether a %s guest with %j stays', (type, changes, words) => {
  expect(whyItStays(guest(type), facts(changes), STORAGES)).toEqual(because(words));
});

it.each([
  ['x86-64-v2-AES', 'Intel(R) N100', 'Intel(R) Xeon(R) E-2236', undefined],
  ['x86-64-v2-AES', 'Intel(R) N100', 'AMD Ryzen 5 5600G', 'another vendor'],
  ['host,flags=+aes', 'Intel(R) N100', 'Intel(R) N100', undefined],
  ['host', 'Intel(R) N100', 'Intel(R) Xeon(R) E-2236', 'the same CPU'],
  ['host', undefined, undefined, 'the same CPU'],
])('tells whether the CPU type %s moves live from %s to %s', (cpu, pve1, pve2, words) => {
  const models = new Map(Object.entries({ pve1, pve2 }));
  expect(whyItRestarts(guest('qemu'), facts({ config: { cpu } }), 'pve2', models)).toEqual(
    because(words),
  );
});
