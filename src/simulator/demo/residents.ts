// The demo's existing guests. Their VMIDs and addresses do not conflict with any example spec.
import type { ForeignGuest } from './foreignGuests';

export const residents: ForeignGuest[] = [
  {
    vmid: 100,
    name: 'home-assistant',
    address: '192.0.2.20',
    memoryMiB: 4096,
    config: { tags: 'home', onboot: '1' },
  },
  {
    vmid: 101,
    name: 'nas',
    address: '192.0.2.21',
    cpus: 4,
    memoryMiB: 16384,
    diskGiB: 64,
    storage: 'local-zfs',
    config: { tags: 'backup;storage', onboot: '1', protection: '1', description: 'Family photos.' },
  },
  {
    vmid: 102,
    name: 'pihole',
    kind: 'lxc',
    address: '192.0.2.22',
    cpus: 1,
    memoryMiB: 512,
    diskGiB: 8,
    config: { tags: 'dns;network', onboot: '1' },
  },
  {
    vmid: 103,
    name: 'jellyfin',
    kind: 'lxc',
    address: '192.0.2.23',
    cpus: 4,
    memoryMiB: 4096,
    diskGiB: 16,
    config: { tags: 'media' },
  },
  {
    vmid: 104,
    name: 'gitea',
    address: '192.0.2.24',
    memoryMiB: 4096,
    diskGiB: 48,
    config: { tags: 'dev', onboot: '1' },
  },
  {
    vmid: 105,
    name: 'windows-11',
    running: false,
    address: '192.0.2.25',
    cpus: 4,
    memoryMiB: 8192,
    diskGiB: 128,
    config: { tags: 'desktop', ostype: 'win11', agent: '', serial0: '' },
  },
  {
    vmid: 106,
    name: 'unifi',
    kind: 'lxc',
    running: false,
    address: '192.0.2.26',
    diskGiB: 8,
    config: { tags: 'network' },
  },
];

export const template: ForeignGuest = {
  vmid: 9000,
  name: 'ubuntu-24.04-cloud',
  diskGiB: 4,
  cloudInitDrive: 'ide2',
  config: {
    template: '1',
    tags: 'template',
    description: 'Ubuntu 24.04 cloud image.',
    ciuser: 'ubuntu',
    ciupgrade: '0',
    nameserver: '192.0.2.22',
    searchdomain: 'home.arpa',
    balloon: '1024',
    vga: 'serial0',
    smbios1: 'uuid=5170e8a4-0000-4000-8000-000000009000',
    vmgenid: '5170e8a4-0000-4000-8000-000000019000',
  },
};

const crowdRoles = ['web', 'api', 'db', 'cache', 'ci', 'queue', 'batch'];

/** One of the many guests that the `guests` option adds, on a network of their own. */
export function crowdMember(index: number): ForeignGuest {
  const role = crowdRoles[index % crowdRoles.length] ?? '';
  const subnet = Math.floor(index / 250);
  return {
    vmid: 10_000 + index,
    name: `${role}-${String(index + 1).padStart(3, '0')}`,
    kind: index % 4 === 3 ? 'lxc' : 'qemu',
    running: index % 10 !== 9,
    address: `198.${18 + Math.floor(subnet / 256)}.${subnet % 256}.${2 + (index % 250)}`,
    cpus: 1 + (index % 2),
    memoryMiB: 512 * (1 + (index % 4)),
    diskGiB: 8,
    config: { tags: [role, index % 3 === 0 ? 'staging' : 'production'].sort().join(';') },
  };
}
