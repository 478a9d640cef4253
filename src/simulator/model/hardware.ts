import type { Cdrom, GuestHardware, NetworkCard } from '../guests/backend';
import type { Datacenter } from './datacenter';
import { drivesOf, isCardKey, isCdrom, parseCard, parseDrive } from './devices';
import { bootDiskOf, cpuCountOf, nameOf, type Guest } from './guest';
import { requireFittingMtu } from './network';
import { parseProperties } from './values';

export function cardsOf({ config }: Guest): NetworkCard[] {
  const keys = Object.keys(config).filter(isCardKey).sort();
  return keys.map((key) => {
    const { mac = '', options } = parseCard(config[key] ?? '');
    const card = { mac, bridge: options.bridge ?? '' };
    return options.tag ? { ...card, vlan: Number(options.tag) } : card;
  });
}

export function cdromsOf(datacenter: Datacenter, guest: Guest): Cdrom[] {
  return drivesOf(guest.config).flatMap(([slot, drive]) => {
    const bytes = isCdrom(drive) && datacenter.findVolume(guest.host, drive.file)?.bytes;
    return bytes ? [{ slot, bytes }] : [];
  });
}

function firmwareFilesOf(datacenter: Datacenter, { host, config }: Guest): Record<string, string> {
  const items = [...(config.args ?? '').matchAll(/-fw_cfg name=([^,]+),file=(\S+)/g)];
  const files = items.map(([, name = '', path = '']) => {
    const content = datacenter.host(host).readFile?.(path);
    if (content === undefined) throw new Error(`start failed: kvm: can't load ${path}`);
    return [name, content] as const;
  });
  return Object.fromEntries(files);
}

export function hardwareOf(datacenter: Datacenter, guest: Guest): GuestHardware {
  const bootDisk = datacenter.findVolume(guest.host, parseDrive(bootDiskOf(guest) ?? '').file);
  const { architecture, modules } = datacenter.host(guest.host);
  return {
    vmid: guest.vmid,
    kind: guest.kind,
    name: nameOf(guest),
    host: guest.host,
    config: { ...guest.config },
    cards: cardsOf(guest),
    cdroms: cdromsOf(datacenter, guest),
    firmwareFiles: firmwareFilesOf(datacenter, guest),
    diskSource: bootDisk?.source,
    preinstalledAddress: guest.preinstalledAddress,
    architecture,
    ...(guest.kind === 'lxc' && {
      authorizedKeys: guest.authorizedKeys,
      rawKeys: guest.rawKeys ?? [],
      hostModules: modules,
    }),
  };
}

function requireVolumes(datacenter: Datacenter, { host, config }: Guest): void {
  for (const [, { file }] of drivesOf(config)) {
    if (file === 'none' || file === 'cdrom') continue;
    const storage = datacenter.storageOf(host, file);
    storage.activate(host);
    const volume = storage.find(host, file);
    if (!volume) throw new Error(`volume '${file}' does not exist`);
    if (storage.content.includes(volume.content)) continue;
    throw new Error(`storage '${storage.id}' does not support content-type '${volume.content}'`);
  }
}

function requireMappedDevices(datacenter: Datacenter, { host, config }: Guest): void {
  for (const [key, value] of Object.entries(config)) {
    const { mapping } = key.startsWith('hostpci') ? parseProperties(value, 'host') : {};
    if (mapping && !datacenter.pciMappings.get(mapping)?.hosts.includes(host)) {
      throw new Error(`PCI device mapping not found for '${mapping}'`);
    }
  }
}

function requireFitForArm({ vmid, kind, config }: Guest): void {
  if (kind === 'lxc') {
    if (config.arch !== 'arm64') throw new Error(`startup for container '${vmid}' failed`);
    return;
  }
  const { cputype = 'host' } = parseProperties(config.cpu, 'cputype');
  if (!/^(host|max|cortex-.+|neoverse-.+)$/.test(cputype)) {
    throw new Error(`start failed: unable to find CPU model '${cputype}'`);
  }
  if (drivesOf(config).some(([slot]) => slot.startsWith('ide'))) {
    throw new Error('aarch64 cannot use IDE devices');
  }
}

/** Checks for the errors that Proxmox accepts in a config and detects only when a guest starts. */
export function requireStartable(datacenter: Datacenter, guest: Guest): void {
  const host = datacenter.host(guest.host);
  requireVolumes(datacenter, guest);
  requireMappedDevices(datacenter, guest);
  if (host.architecture === 'arm64' && !guest.preinstalledAddress) requireFitForArm(guest);
  if (guest.kind === 'qemu' && cpuCountOf(guest) > host.cpus) {
    throw new Error(`MAX ${host.cpus} vcpus allowed per VM on this node`);
  }
  const missing = cardsOf(guest).find(({ bridge }) => bridge && !host.bridges.includes(bridge));
  if (missing) throw new Error(`bridge '${missing.bridge}' does not exist`);
  requireFittingMtu(host, guest);
}
