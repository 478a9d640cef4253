/** The Proxmox VM options that `vm` passes on. Only root may set an option that is not listed. */
import type { RawConfig } from './model';

/** Values are in the format that Proxmox stores. */
export type VmOptions = Record<string, string>;

export interface VmOption {
  /** Which `VM.Config.*` privilege the option requires. */
  area: 'CPU' | 'Memory' | 'HWType' | 'Options' | 'Disk';
  /** When a change reaches a running VM: immediately, if `hotplug` allows, or at the next start. */
  applies: 'live' | 'hotplug' | 'reboot';
  kind: 'flag' | 'number' | 'text';
  description: string;
  /** For numbered options such as `usb0`: the indexes that a spec may use. */
  indexes?: [first: number, last: number];
}

type Row = [VmOption['area'], VmOption['applies'], VmOption['kind'], string, VmOption['indexes']?];

const ROWS: Record<string, Row> = {
  acpi: ['HWType', 'reboot', 'flag', 'Whether the VM has ACPI, which a clean shutdown needs.'],
  'allow-ksm': ['Memory', 'reboot', 'flag', 'Whether KSM may merge its pages. Proxmox VE 9 only.'],
  audio0: ['HWType', 'reboot', 'text', 'An audio device, such as `device=intel-hda`.'],
  balloon: ['Memory', 'hotplug', 'number', 'Its minimum memory in MiB. 0 disables ballooning.'],
  cpulimit: ['CPU', 'live', 'number', 'The maximum number of host CPUs that it may use.'],
  cpuunits: ['CPU', 'live', 'number', 'Its share of CPU time, relative to other guests.'],
  hotplug: ['HWType', 'hotplug', 'text', 'What can be hot-plugged, such as `disk,network,usb`.'],
  keyboard: ['Options', 'reboot', 'text', "The keyboard layout of Proxmox's console."],
  kvm: ['HWType', 'reboot', 'flag', 'Whether it uses hardware virtualisation.'],
  localtime: ['Options', 'reboot', 'flag', 'Whether its clock runs in local time.'],
  machine: ['HWType', 'reboot', 'text', 'The machine type, such as `q35`.'],
  migrate_downtime: [
    'Options',
    'live',
    'number',
    'The maximum downtime of a migration, in seconds.',
  ],
  migrate_speed: ['Options', 'live', 'number', 'The maximum speed of a migration, in MB/s.'],
  numa: ['CPU', 'reboot', 'flag', 'Whether NUMA is enabled.'],
  'numa#': ['CPU', 'reboot', 'text', 'A NUMA node, such as `cpus=0-3,memory=4096`.', [0, 7]],
  rng0: ['HWType', 'reboot', 'text', 'A random number generator, such as `source=/dev/urandom`.'],
  'serial#': ['HWType', 'reboot', 'text', 'Another serial port: `socket`.', [1, 3]],
  shares: ['Memory', 'live', 'number', 'Its share of memory in automatic ballooning.'],
  startdate: ['Options', 'reboot', 'text', 'The date at which its clock starts.'],
  startup: [
    'Options',
    'live',
    'text',
    'Its start order when the host boots, such as `order=2,up=30`.',
  ],
  tablet: ['HWType', 'hotplug', 'flag', 'Whether it has a USB tablet for the mouse.'],
  tdf: ['Options', 'reboot', 'flag', 'Whether time drift is corrected.'],
  'usb#': ['HWType', 'hotplug', 'text', 'A USB device, as `mapping=NAME`.', [0, 13]],
  vcpus: ['CPU', 'hotplug', 'number', 'How many of its CPUs are plugged in.'],
  vga: ['HWType', 'reboot', 'text', 'The display, such as `virtio` or `serial0`.'],
  'virtiofs#': ['Disk', 'reboot', 'text', 'A shared host folder, as `dirid=MAPPING`.', [0, 9]],
  vmstatestorage: ['Disk', 'live', 'text', 'The storage for the memory state of its snapshots.'],
  watchdog: ['HWType', 'reboot', 'text', 'A watchdog, such as `model=i6300esb,action=reset`.'],
};

/** Keyed by name. A `#` in a name is a placeholder for an index. */
export const VM_OPTIONS: ReadonlyMap<string, VmOption> = new Map(
  Object.entries(ROWS).map(([name, [area, applies, kind, description, indexes]]) => [
    name,
    { area, applies, kind, description, indexes },
  ]),
);

export function vmOptionCalled(key: string): VmOption | undefined {
  const [, family, index] = /^([a-z]+)(0|[1-9]\d?)$/.exec(key) ?? [];
  const numbered = VM_OPTIONS.get(`${family}#`);
  if (!numbered?.indexes) return key.includes('#') ? undefined : VM_OPTIONS.get(key);
  const [first, last] = numbered.indexes;
  return Number(index) >= first && Number(index) <= last ? numbered : undefined;
}

export function optionText(value: unknown): string | undefined {
  if (typeof value === 'boolean') return value ? '1' : '0';
  if (typeof value === 'number') return String(value);
  return typeof value === 'string' ? value.trim().replace(/\s*([,=])\s*/g, '$1') : undefined;
}

/** `null` unsets an option that `defaults` or the pool has set. */
export function layVmOptions(base: VmOptions, written: RawConfig): VmOptions {
  const entries = Object.entries({ ...base, ...written }).flatMap(([key, value]) => {
    const text = optionText(value);
    return text === undefined ? [] : [[key, text] as const];
  });
  return Object.fromEntries(entries);
}
