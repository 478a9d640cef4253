import type { Problem, RawConfig, SpecPath } from '../model';
import { closest, didYouMean, error, formatPath } from '../problems';
import { optionText, VM_OPTIONS, vmOptionCalled, type VmOption } from '../vmOptions';
import type { CheckContext } from './context';
import { writtenSettings } from './machines';
import { REMOVE, reservedKey, use } from './rawConfigs';

const MANAGED: [RegExp, string][] = [
  [/^(cores|sockets|smp)$/, use('cpu')],
  [/^cpu$/, use('cpuType')],
  [/^memory$/, use('memory')],
  [/^(bios|efidisk0)$/, use('firmware')],
  [/^arch$/, use('arch')],
  [/^name$/, use("the machine's name")],
  [/^onboot$/, use('startOnBoot')],
  [/^tags$/, use('tags')],
  [/^protection$/, use('protect')],
  [/^pool$/, use('proxmox.pool')],
  [/^(net|ipconfig)\d+$|^(nameserver|searchdomain)$/, use("the spec's top-level network")],
  [/^hostpci\d+$/, use('pci')],
  [/^(scsi|virtio|sata|ide|unused)\d+$/, use('disk or extraDisks')],
  [/^(ci[a-z]+|sshkeys)$/, use('ssh or cloudInit')],
  [/^description$/, "Write your notes in Proxmox, next to Slipway's record."],
  [/^tpmstate0$/, 'Add a TPM to the machine in Proxmox.'],
  [/^(agent|boot|bootdisk|cdrom|ostype|scsihw|serial0|smbios1)$/, REMOVE],
  [/^(autostart|freeze|reboot|template)$/, REMOVE],
];

const ROOT_ONLY =
  /^(affinity|amd-sev|args|hookscript|(keep)?hugepages|intel-tdx|ivshmem|lock|parallel\d|spice_enhancements|vmgenid)$/;
const BY_ROOT = 'Set it as root in Proxmox. Slipway will not change it.';

const VALUES: Record<VmOption['kind'], [RegExp, string]> = {
  flag: [/^[01]$/, 'true or false'],
  number: [/^\d{1,9}(\.\d+)?$/, 'a number without a unit'],
  text: [/^[\w.:;=,/+-]{1,255}$/, 'text as Proxmox writes it, such as "key=value,key=value"'],
};

function refuseKey(path: SpecPath, key: string): Problem {
  const [, fix] = MANAGED.find(([keys]) => keys.test(key)) ?? [];
  if (fix) return reservedKey(path, fix);
  const name = formatPath(path);
  if (ROOT_ONLY.test(key))
    return { ...error(path, `${name} cannot be set with an API token. ${BY_ROOT}`), onKey: true };
  const known = [...VM_OPTIONS].map(([one, { indexes }]) => one.replace('#', `${indexes?.[0]}`));
  const near = closest(key, known);
  const advice = near ? didYouMean(near) : 'The spec reference lists the options.';
  return {
    ...error(path, `${name} is not a VM option that Slipway can set. ${advice}`, near),
    onKey: true,
  };
}

function faultOf(key: string, value: unknown, { kind }: VmOption): string | undefined {
  const text = optionText(value) ?? '';
  const [pattern, expected] = VALUES[kind];
  if (!pattern.test(text)) return `must be ${expected}.`;
  if (key.startsWith('usb') && !/(^|,)(mapping=[^,]+|(host=)?spice)(,|$)/.test(text))
    return 'needs a resource mapping, because only root may pass a device through by its ID. Add the device under Datacenter > Resource Mappings, and write "mapping=NAME".';
  if (key.startsWith('serial') && text !== 'socket')
    return `must be "socket", because an API token cannot pass a host's serial port through to a VM. ${BY_ROOT}`;
  return undefined;
}

function* checkOptions(written: RawConfig, parent: SpecPath): Generator<Problem> {
  for (const [key, value] of Object.entries(written)) {
    const path = [...parent, key];
    const option = vmOptionCalled(key);
    const fault = option && value !== null && faultOf(key, value, option);
    if (!option) yield refuseKey(path, key);
    else if (fault) yield error(path, `${formatPath(path)} ${fault}`);
  }
}

export function* checkVmOptions(context: CheckContext): Generator<Problem> {
  for (const [parent, { vm = {} }] of writtenSettings(context))
    yield* checkOptions(vm, [...parent, 'vm']);
}
