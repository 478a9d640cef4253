import type { Datacenter, Host } from '../model/datacenter';
import { memoryBytesOf } from '../model/guest';
import { hostDiskBytes } from '../model/load';
import { epochSeconds, GiB } from '../model/values';
import { addForeignGuest } from './foreignGuests';
import { crowdMember, residents, template } from './residents';

export interface Layout {
  stock: boolean;
  hosts: number;
  armHosts: number;
  guests: number;
}

export const firstHost = 'pve1';

const stockHardware = { cpus: 16, memoryBytes: 64 * GiB };
const demoHardware = [
  { cpus: 32, memoryBytes: 256 * GiB },
  { cpus: 32, memoryBytes: 256 * GiB },
  { cpus: 24, memoryBytes: 192 * GiB },
];

function hostAt(index: number, stock: boolean, isArm: boolean): Host {
  return {
    ...((!stock && demoHardware[index % demoHardware.length]) || stockHardware),
    name: `pve${index + 1}`,
    // Only 32 hosts fit in the guests' network above the addresses that the examples use.
    address: index < 32 ? `192.0.2.${221 + index}` : `203.0.113.${index}`,
    online: true,
    bridges: stock ? ['vmbr0'] : ['vmbr0', 'vmbr1'],
    interfaces: {},
    nameservers: ['192.0.2.1'],
    bootedAt: epochSeconds() - (stock ? 900 : 86_400 * 21 + index * 300),
    fingerprint: '',
    architecture: isArm ? 'arm64' : 'amd64',
    modules: new Set(),
  };
}

function addInstallerStorages(datacenter: Datacenter): void {
  datacenter.addStorage({
    id: 'local',
    type: 'dir',
    content: ['iso', 'vztmpl', 'backup', ...(datacenter.pve === 9 ? ['import'] : [])],
    capacityBytes: hostDiskBytes,
    options: { path: '/var/lib/vz' },
  });
  datacenter.addStorage({
    id: 'local-lvm',
    type: 'lvmthin',
    content: ['rootdir', 'images'],
    capacityBytes: 1710 * GiB,
    options: { vgname: 'pve', thinpool: 'data' },
  });
}

function furnish(datacenter: Datacenter, hostFor: (index: number) => string): void {
  datacenter.addStorage({
    id: 'local-zfs',
    type: 'zfspool',
    content: ['images', 'rootdir'],
    capacityBytes: 1540 * GiB,
    options: { pool: 'tank/data', sparse: '1' },
  });
  datacenter.addStorage({
    id: 'shared',
    type: 'nfs',
    content: ['images', 'rootdir', 'iso', 'vztmpl', 'backup', 'import'],
    capacityBytes: 7400 * GiB,
    options: { server: '192.0.2.21', export: '/tank/pve', path: '/mnt/pve/shared' },
  });
  const hosts = [...datacenter.hosts.keys()];
  datacenter.pciMappings.set('igpu', { description: 'Integrated graphics', hosts });
  for (const [index, guest] of residents.entries()) {
    addForeignGuest(datacenter, { ...guest, host: hostFor(index) });
  }
  addForeignGuest(datacenter, template);
}

/** Adds hardware in proportion to the extra guests, so that every example still fits. */
function addCrowd(datacenter: Datacenter, count: number, hostFor: (index: number) => string): void {
  for (let index = 0; index < count; index += 1) {
    const guest = addForeignGuest(datacenter, { ...crowdMember(index), host: hostFor(index) });
    datacenter.host(guest.host).memoryBytes += memoryBytesOf(guest);
  }
  const perHost = Math.floor(count / datacenter.hosts.size);
  for (const host of datacenter.hosts.values()) host.cpus += 2 * Math.floor(perHost / 8);
  datacenter.storage('local-lvm').capacityBytes += perHost * 8 * GiB;
}

export function buildLayout(datacenter: Datacenter, layout: Layout): void {
  const { stock, hosts, armHosts, guests } = layout;
  for (let index = 0; index < hosts; index += 1) {
    const host = hostAt(index, stock, index >= hosts - armHosts);
    datacenter.hosts.set(host.name, host);
  }
  const hostFor = (index: number): string => `pve${(index % hosts) + 1}`;
  addInstallerStorages(datacenter);
  if (!stock) furnish(datacenter, hostFor);
  addCrowd(datacenter, guests, hostFor);
}
