import { isCardKey, isCdrom, isCloudInitDrive, isDriveKey } from '../../model/devices';
import { parseCard, parseDrive } from '../../model/devices';
import { parseProperties } from '../../model/values';
import type { Call } from '../route';

export interface Target {
  vmid: number;
  /** The pool that a new guest is to join. */
  pool?: string;
}

const privilegesByKey: [keys: RegExp, ...privileges: string[]][] = [
  [/^(cores|cpu|cpulimit|cpuunits|numa\d*|smp|sockets|vcpus)$/, 'VM.Config.CPU'],
  [/^(memory|balloon|shares|allow-ksm)$/, 'VM.Config.Memory'],
  [/^(acpi|hotplug|kvm|machine|scsihw|smbios1|tablet|vga|watchdog)$/, 'VM.Config.HWType'],
  [/^(audio0|rng0|(serial|usb|hostpci)\d+)$/, 'VM.Config.HWType'],
  [/^(agent|autostart|bios|description|keyboard|localtime|name|onboot)$/, 'VM.Config.Options'],
  [/^(ostype|protection|reboot|startdate|startup|tdf|template|migrate_\w+)$/, 'VM.Config.Options'],
  [/^freeze$/, 'VM.PowerMgmt'],
  [/^(boot|bootdisk|vmstatestorage|(unused|virtiofs)\d+)$/, 'VM.Config.Disk'],
  [/^net\d+$/, 'VM.Config.Network'],
  [
    /^(ci(custom|password|type|user|upgrade)|nameserver|searchdomain|sshkeys|ipconfig\d+)$/,
    'VM.Config.Cloudinit',
    'VM.Config.Network',
  ],
];

export function requireBridge({ caller }: Call, value: string): void {
  const { bridge, tag } = parseCard(value).options;
  if (bridge) caller.require(`/sdn/zones/localnetwork/${bridge}${tag ? `/${tag}` : ''}`, 'SDN.Use');
}

export function requireDevice({ caller }: Call, key: string, value: string): void {
  const family = /^(serial|usb|hostpci)\d+$/.exec(key)?.[1];
  if (!family || value === 'socket' || value === 'spice') return;
  const { mapping } = parseProperties(value, 'host');
  if (!mapping) {
    const devices = family === 'hostpci' ? 'non-mapped' : 'real';
    throw new Error(`only root can set '${key}' config for ${devices} devices`);
  }
  caller.require(`/mapping/${family === 'usb' ? 'usb' : 'pci'}/${mapping}`, 'Mapping.Use');
}

/** Drives and tags have checks of their own. */
export function requireKeyPrivileges(call: Call, target: Target, key: string, value: string): void {
  const { caller } = call;
  if (caller.isRoot || isDriveKey(key) || key === 'tags') return;
  const [, ...privileges] = privilegesByKey.find(([keys]) => keys.test(key)) ?? [];
  if (privileges.length === 0) throw new Error(`only root can set '${key}' config`);
  requireDevice(call, key, value);
  caller.requireOnGuest(target, ...privileges);
  if (key === 'startup') caller.require('/', 'Sys.Modify');
  if (key.startsWith('virtiofs'))
    caller.require(`/mapping/dir/${parseProperties(value, 'dirid').dirid}`, 'Mapping.Use');
  if (isCardKey(key)) requireBridge(call, value);
}

/** Checked when a drive is changed, but not when a VM is created with the drive. */
export function requireDrivePrivileges({ caller }: Call, vmid: number, value: string): void {
  const drive = parseDrive(value);
  if (isCloudInitDrive(drive)) caller.require(`/vms/${vmid}`, 'VM.Config.Cloudinit');
  const isMedia = isCdrom(drive) || isCloudInitDrive(drive);
  caller.require(`/vms/${vmid}`, isMedia ? 'VM.Config.CDROM' : 'VM.Config.Disk');
}
