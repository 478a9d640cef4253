import * as z from 'zod';
import { MAX_MACHINES } from '../limits';
import { annotate, choice, flag, integer, optional, raw, Refusal } from './builders';
import { required, text, textJson, value } from './builders';
import { fileUrl } from './locations';
import * as names from './names';
import { mac, machineAddress } from './networkValues';
import { checksum, diskSize, memorySize, taint } from './values';
import { vmOptions } from './vmOptions';

const STORED_IMAGE =
  /^[A-Za-z][\w.-]*:(import\/[\w.+=-]+\.(qcow2|raw|vmdk)|vztmpl\/[\w.+=~-]+\.tar(\.(gz|xz|zst|bz2))?)$/;

const storedImage = value(
  'a volume such as local:import/debian.qcow2',
  textJson(STORED_IMAGE),
  (written) => {
    if (/:\w+\/slipway-/.test(written)) {
      return new Refusal('Slipway deletes its own slipway-* files in time. Use another name.');
    }
    if (written.length <= 255 && STORED_IMAGE.test(written)) return written;
    return new Refusal(
      'A VM needs a .qcow2, .raw or .vmdk file of the content type import, and a container an archive of the type vztmpl.',
    );
  },
);

const image = z.strictObject({
  url: optional(fileUrl, 'A Debian or Ubuntu cloud image for Proxmox to download.'),
  checksum: optional(checksum, 'The checksum of the file at `url`. Required with `url`.'),
  template: optional(
    text('the name or VMID of a template', /^[A-Za-z0-9][\w.-]*$/),
    'A Proxmox template to clone, in place of `url`.',
  ),
  file: optional(
    storedImage,
    'A disk image or a container template that is already on a storage, in place of `url`. Slipway never changes or deletes it.',
  ),
});

const extraDisk = z.strictObject({
  size: required(diskSize, 'The size of the disk. A bare number is GiB.'),
  storage: optional(names.storage, "Where the disk is kept. Left out, the machine's storage."),
  mount: optional(names.mountPoint, 'Where to mount it. Left out, the disk stays unformatted.'),
});

const settings = {
  type: optional(choice(['vm', 'lxc']), 'A virtual machine or a container.', 'vm'),
  cpu: optional(integer(1, 512), 'CPU cores.'),
  cpuType: optional(
    names.cpuType,
    'The CPU that a VM sees. Left out, `x86-64-v2-AES`, or `host` for OKD and on arm64.',
  ),
  arch: optional(
    choice(['amd64', 'arm64'], { x86_64: 'amd64', aarch64: 'arm64' }),
    'The architecture, which selects hosts and images.',
    'amd64',
  ),
  memory: optional(memorySize, 'Memory. A bare number is MiB.'),
  disk: optional(diskSize, 'The size of the system disk. A bare number is GiB.'),
  storage: optional(
    names.storage,
    'Where disks are kept. Left out, it is chosen from what the host has, and the plan shows it.',
  ),
  extraDisks: optional(
    z.array(extraDisk),
    'More disks, which are deleted with the machine. A running machine gets those that are added at the end.',
  ),
  pci: optional(z.array(names.pciMapping), 'PCI devices to pass through to a VM.'),
  network: optional(
    names.shortName(32),
    "The entry of `networks` that has the first NIC and the node's address. Left out, the spec's own `network`.",
  ),
  nics: optional(
    z.array(names.shortName(32)),
    'Entries of `networks`, each for one more NIC. A running machine gets those that are added.',
  ),
  firmware: optional(
    choice(['bios', 'uefi'], { seabios: 'bios', ovmf: 'uefi', efi: 'uefi' }),
    'How a VM boots. `uefi` adds an EFI disk, with Secure Boot off. Left out, BIOS on amd64, UEFI on arm64, or what the template has.',
  ),
  vm: optional(
    vmOptions,
    'More options of a VM as Proxmox names them, such as `numa`, `machine` or `usb0`.',
  ),
  image: optional(
    image,
    "What the machine is made from: `url` with `checksum`, `template`, or `file`. Left out, Debian 13, or the distribution's own image.",
  ),
  packages: optional(
    z.array(names.packageName),
    'Packages to install, also on running machines. One that leaves the list stays installed.',
  ),
  cloudInit: optional(
    raw({ wordsAreBooleans: true, fileModes: 'text' }),
    "Extra cloud-config for the first boot. Lists such as `users`, `runcmd` and `write_files` are added to Slipway's own.",
  ),
  startOnBoot: optional(flag, 'Whether the machine starts when its host does.', true),
  labels: optional(
    z.record(names.labelKey, required(names.labelValue, 'The value of the label.')),
    'Labels of the Kubernetes node.',
  ),
  taints: optional(z.array(taint), 'Taints of the Kubernetes node, as `key=value:Effect`.'),
  tags: optional(z.array(names.tag), "Proxmox tags, beside Slipway's own."),
};

export const machineSettings = annotate(z.strictObject(settings), { heading: 'Machine settings' });

export const machine = annotate(
  z.strictObject({
    name: optional(names.machineName, 'Its name. Left out, `<cluster>-<pool>-<number>`.'),
    host: optional(names.hostName, 'The Proxmox host to make it on.'),
    address: optional(
      machineAddress,
      'Its address. The prefix may be left out when `network.addresses` gives it.',
    ),
    mac: optional(mac, 'Its MAC address. Left out, it is derived from cluster and machine name.'),
    vmid: optional(names.vmid, 'Its VMID. Left out, a free one.'),
    ...settings,
  }),
  { heading: 'Machine' },
);

export const pool = annotate(
  z.strictObject({
    count: optional(
      integer(0, MAX_MACHINES),
      'How many machines. They go to distinct hosts first, then by free memory.',
    ),
    hosts: optional(
      z.array(names.hostName),
      'One machine on each host listed. A host may repeat. With `count`, the hosts that so many machines are spread over.',
    ),
    machines: optional(z.array(machine), 'The machines, one by one.'),
    ...settings,
  }),
  { heading: 'Pool' },
);
