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
      return new Refusal(
        'Slipway eventually deletes files named slipway-*. Use another file name.',
      );
    }
    if (written.length <= 255 && STORED_IMAGE.test(written)) return written;
    return new Refusal(
      'A VM needs a .qcow2, .raw or .vmdk file with the content type import. A container needs an archive with the content type vztmpl.',
    );
  },
);

const image = z.strictObject({
  url: optional(fileUrl, 'A Debian or Ubuntu cloud image for Proxmox to download.'),
  checksum: optional(checksum, 'The checksum of the file at `url`. Required with `url`.'),
  template: optional(
    text('the name or VMID of a template', /^[A-Za-z0-9][\w.-]*$/),
    'A Proxmox template to clone, instead of `url`.',
  ),
  file: optional(
    storedImage,
    'A disk image or a container template that is already on a storage, instead of `url`. Slipway never changes or deletes it.',
  ),
});

const extraDisk = z.strictObject({
  size: required(diskSize, 'The size of the disk. A bare number is GiB.'),
  storage: optional(names.storage, "The storage for the disk. Defaults to the machine's storage."),
  mount: optional(names.mountPoint, 'The mount point. If omitted, the disk stays unformatted.'),
});

const settings = {
  type: optional(choice(['vm', 'lxc']), 'A virtual machine or a container.', 'vm'),
  cpu: optional(integer(1, 512), 'CPU cores.'),
  cpuType: optional(
    names.cpuType,
    'The CPU type of a VM. Defaults to `x86-64-v2-AES`, or to `host` for OKD and on arm64.',
  ),
  arch: optional(
    choice(['amd64', 'arm64'], { x86_64: 'amd64', aarch64: 'arm64' }),
    'The CPU architecture, which determines the hosts and images that can be used.',
    'amd64',
  ),
  memory: optional(memorySize, 'Memory. A bare number is MiB.'),
  disk: optional(diskSize, 'The size of the system disk. A bare number is GiB.'),
  storage: optional(
    names.storage,
    "The storage for the machine's disks. If omitted, Slipway chooses one of the host's storages, and the plan shows which.",
  ),
  extraDisks: optional(
    z.array(extraDisk),
    'Additional disks, which are deleted with the machine. If you append a disk to the list, running machines get it too.',
  ),
  pci: optional(z.array(names.pciMapping), 'PCI devices to pass through to a VM.'),
  network: optional(
    names.shortName(32),
    "The entry of `networks` for the first NIC, which has the node's address. Defaults to the top-level `network`.",
  ),
  nics: optional(
    z.array(names.shortName(32)),
    'Entries of `networks`, each of which adds a NIC. If you add an entry, running machines get the NIC too.',
  ),
  firmware: optional(
    choice(['bios', 'uefi'], { seabios: 'bios', ovmf: 'uefi', efi: 'uefi' }),
    "The firmware of a VM. `uefi` adds an EFI disk, with Secure Boot off. Defaults to BIOS on amd64 and UEFI on arm64. A clone defaults to its template's firmware.",
  ),
  vm: optional(
    vmOptions,
    'Other VM options, by their Proxmox names, such as `numa`, `machine` or `usb0`.',
  ),
  image: optional(
    image,
    "The image to create the machine from: `url` with `checksum`, `template`, or `file`. Defaults to Debian 13, or to the distribution's own image.",
  ),
  packages: optional(
    z.array(names.packageName),
    'Packages to install, also on running machines. Removing a package from the list does not uninstall it.',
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
  tags: optional(z.array(names.tag), "Proxmox tags, in addition to Slipway's own."),
};

export const machineSettings = annotate(z.strictObject(settings), { heading: 'Machine settings' });

export const machine = annotate(
  z.strictObject({
    name: optional(
      names.machineName,
      "The machine's name. Defaults to `<cluster>-<pool>-<number>`.",
    ),
    host: optional(names.hostName, 'The Proxmox host to create the machine on.'),
    address: optional(
      machineAddress,
      "The machine's IP address. You can omit the prefix length if `network.addresses` has it.",
    ),
    mac: optional(
      mac,
      "The machine's MAC address. If omitted, it is derived from the names of the cluster and the machine.",
    ),
    vmid: optional(names.vmid, "The machine's VMID. If omitted, Slipway chooses a free one."),
    ...settings,
  }),
  { heading: 'Machine' },
);

export const pool = annotate(
  z.strictObject({
    count: optional(
      integer(0, MAX_MACHINES),
      'The number of machines. Slipway spreads them over different hosts first, and then places them by free memory.',
    ),
    hosts: optional(
      z.array(names.hostName),
      'Creates one machine on each listed host. You can list a host more than once. With `count`, this lists the hosts to spread the machines over.',
    ),
    machines: optional(z.array(machine), 'A list of individual machines.'),
    ...settings,
  }),
  { heading: 'Pool' },
);
