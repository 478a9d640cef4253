/** Where a guest's settings in Proxmox differ from those that its record should have. */
import { formatProperties, parseProperties } from '../../proxmox/properties';
import { formatBytes, MIB } from '../../support/format';
import { drivesOf, systemDisk, type Drive } from '../drives';
import type { GuestConfig } from '../owned';
import type { MachineRecord } from '../record';
import type { Parameters } from '../vm/hardware';

export interface Difference {
  /** Such as "memory from 4 GiB to 8 GiB". */
  words: string;
  params: Parameters;
  privilege: string;
  needsRestart: boolean;
}

const MAC = /^([0-9a-f]{2}:){5}[0-9a-f]{2}$/i;

export function memoryMiBOf(config: GuestConfig): number {
  return Number(parseProperties(config.memory ?? '512', 'current').current);
}

/** Of the first network card, in upper case. */
export function macOf(config: GuestConfig): string | undefined {
  const values = Object.values(parseProperties(config.net0 ?? ''));
  return values.find((value) => MAC.test(value ?? ''))?.toUpperCase();
}

export function rootDiskOf(config: GuestConfig): Drive | undefined {
  return drivesOf(config).find(({ slot }) => slot === 'rootfs') ?? systemDisk(config);
}

function cpus(config: GuestConfig, { settings }: MachineRecord): Difference[] {
  const isVm = settings.type === 'vm';
  // A container without the setting may use every CPU of its host.
  const cores = config.cores ?? (isVm ? '1' : undefined);
  const has = cores && Number(cores) * Number(config.sockets ?? 1);
  if (has === settings.cpu) return [];
  const words = `CPUs from ${has ?? 'all'} to ${settings.cpu}`;
  const params = { cores: settings.cpu, sockets: config.sockets && 1 };
  return [{ words, params, privilege: 'VM.Config.CPU', needsRestart: isVm }];
}

/** Flags that were added in Proxmox stay. */
function cpuType(config: GuestConfig, { settings }: MachineRecord): Difference[] {
  const has = parseProperties(config.cpu ?? '', 'cputype');
  const wanted = parseProperties(settings.cpuType, 'cputype');
  if (settings.type !== 'vm' || has.cputype === wanted.cputype) return [];
  const words = `the CPU type from ${has.cputype ?? 'the default'} to ${settings.cpuType}`;
  const params = { cpu: formatProperties({ ...has, ...wanted }, 'cputype') };
  return [{ words, params, privilege: 'VM.Config.CPU', needsRestart: true }];
}

function memory(config: GuestConfig, { settings }: MachineRecord): Difference[] {
  const [has, wanted] = [memoryMiBOf(config), settings.memoryMiB];
  if (has === wanted) return [];
  const words = `memory from ${formatBytes(has * MIB)} to ${formatBytes(wanted * MIB)}`;
  // Proxmox refuses a balloon whose least size is above the memory.
  const params = { memory: wanted, balloon: Number(config.balloon) > wanted ? wanted : undefined };
  return [{ words, params, privilege: 'VM.Config.Memory', needsRestart: settings.type === 'vm' }];
}

function name(config: GuestConfig, record: MachineRecord): Difference[] {
  const isVm = record.settings.type === 'vm';
  const key = isVm ? 'name' : 'hostname';
  if (config[key] === record.name) return [];
  const words = `its name in Proxmox back to ${record.name}`;
  const privilege = isVm ? 'VM.Config.Options' : 'VM.Config.Network';
  return [{ words, params: { [key]: record.name }, privilege, needsRestart: false }];
}

/** The card's other settings, such as its firewall and rate limit, are the user's. */
function card(config: GuestConfig, { settings, mac }: MachineRecord): Difference[] {
  const has = parseProperties(config.net0 ?? '');
  // A VM's card has its MAC under the name of its model.
  const macKey = Object.keys(has).find((key) => MAC.test(has[key] ?? ''));
  if (!macKey && settings.type !== 'vm') return [];
  const wanted = { [macKey ?? 'virtio']: mac, bridge: settings.bridge, tag: settings.vlan };
  const isSame = Object.entries(wanted).every(
    ([key, value]) => has[key]?.toLowerCase() === value?.toString().toLowerCase(),
  );
  if (isSame) return [];
  const vlan = settings.vlan === undefined ? '' : `, VLAN ${settings.vlan}`;
  const words = `its network card back to ${mac} on ${settings.bridge}${vlan}`;
  const params = { net0: formatProperties({ ...has, ...wanted }) };
  return [{ words, params, privilege: 'VM.Config.Network', needsRestart: false }];
}

export function differencesOf(config: GuestConfig, wanted: MachineRecord): Difference[] {
  return [cpus, cpuType, memory, name, card].flatMap((compare) => compare(config, wanted));
}
