import type { Datacenter } from '../model/datacenter';
import { writeKey, type Config, type Guest, type GuestKind } from '../model/guest';
import { epochSeconds, GiB, MiB } from '../model/values';
import { linstorNameFor } from '../model/volumes';

/** A guest that someone else created. It gets one disk and one network card. */
export interface ForeignGuest {
  vmid: number;
  name: string;
  /** Default: `qemu`. */
  kind?: GuestKind;
  /** Default: the first host. */
  host?: string;
  /** Default: true, except for a template. */
  running?: boolean;
  /** Omit the prefix length, which is always /24. If absent, the guest uses DHCP. */
  address?: string;
  cpus?: number;
  memoryMiB?: number;
  diskGiB?: number;
  storage?: string;
  pool?: string;
  /** The slot of Proxmox's own cloud-init drive, such as `ide2`. Default: no such drive. */
  cloudInitDrive?: string;
  /** Config keys that are added to the generated ones, or replace them. */
  config?: Config;
}

function macOf(vmid: number): string {
  return `BC:24:11${(0xf00000 | (vmid & 0xfffff)).toString(16).toUpperCase().replace(/../g, ':$&')}`;
}

function addDisk(datacenter: Datacenter, guest: Guest, settings: ForeignGuest): string {
  const { vmid, diskGiB = 32, config } = settings;
  const storage = datacenter.storage(settings.storage ?? 'local-lvm');
  const usualName = `${config?.template ? 'base' : 'vm'}-${vmid}-disk-0`;
  const disk = storage.type === 'drbd' ? linstorNameFor(vmid) : usualName;
  const format = storage.holdsFiles ? 'qcow2' : 'raw';
  const { volid } = storage.put(guest.host, storage.holdsFiles ? `${vmid}/${disk}.qcow2` : disk, {
    content: guest.kind === 'qemu' ? 'images' : 'rootdir',
    format,
    vmid,
    sizeBytes: diskGiB * GiB,
    usedBytes: (diskGiB * GiB) / 4,
    source: settings.name,
  });
  return `${volid},size=${diskGiB}G`;
}

function addCloudInitDrive(datacenter: Datacenter, guest: Guest, settings: ForeignGuest): string {
  const { vmid, host } = guest;
  const storage = datacenter.storage(settings.storage ?? 'local-lvm');
  const [name, format] = storage.holdsFiles
    ? [`${vmid}/vm-${vmid}-cloudinit.qcow2`, 'qcow2']
    : [`vm-${vmid}-cloudinit`, 'raw'];
  const details = { content: 'images', format, vmid, sizeBytes: 4 * MiB, usedBytes: 0 };
  return `${storage.put(host, name, details).volid},media=cdrom`;
}

function generatedConfig(kind: GuestKind, settings: ForeignGuest, disk: string): Config {
  const { vmid, name, address, cpus = 2, memoryMiB = 2048 } = settings;
  const common = { cores: String(cpus), memory: String(memoryMiB) };
  const gateway = address ? `gw=${address.replace(/\d+$/, '1')},` : '';
  const ip = address ? `ip=${address}/24` : 'ip=dhcp';
  if (kind === 'lxc') {
    const net0 = `name=eth0,bridge=vmbr0,${gateway}hwaddr=${macOf(vmid)},${ip},type=veth`;
    const system = { arch: 'amd64', ostype: 'debian', swap: '512', unprivileged: '1' };
    return { ...common, ...system, hostname: name, rootfs: disk, net0 };
  }
  return {
    ...common,
    name,
    agent: '1',
    boot: 'order=scsi0',
    cpu: 'x86-64-v2-AES',
    ipconfig0: gateway + ip,
    net0: `virtio=${macOf(vmid)},bridge=vmbr0`,
    ostype: 'l26',
    scsi0: disk,
    scsihw: 'virtio-scsi-single',
    serial0: 'socket',
  };
}

export function addForeignGuest(datacenter: Datacenter, settings: ForeignGuest): Guest {
  const { vmid, kind = 'qemu', pool, address, config = {} } = settings;
  if (datacenter.guests.has(vmid)) throw new Error(`VMID ${vmid} is taken`);
  const host = datacenter.host(settings.host ?? datacenter.apiHost).name;
  const guest: Guest = {
    vmid,
    kind,
    host,
    pool,
    config: {},
    pending: {},
    preinstalledAddress: address,
  };
  guest.config = generatedConfig(kind, settings, addDisk(datacenter, guest, settings));
  if (settings.cloudInitDrive) {
    guest.config[settings.cloudInitDrive] = addCloudInitDrive(datacenter, guest, settings);
  }
  for (const [key, value] of Object.entries(config)) writeKey(guest, key, value);
  if (settings.running ?? !config.template) {
    guest.startedAt = epochSeconds() - 3600 * (5 + ((vmid * 37) % 400));
  }
  datacenter.guests.set(vmid, guest);
  return guest;
}
