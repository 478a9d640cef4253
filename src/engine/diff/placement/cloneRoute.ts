/** Decides how to clone a template to a given host and storage. */
import { drivesOf, systemDisk, type Drive } from '../../../machines/drives';
import { extraDiskSlot } from '../../../machines/vm/extraDisks';
import type { Resources, Storage } from '../../../proxmox/cluster';
import type { MachineEntry, Problem } from '../../../spec/model';
import { best } from '../../../support/collections';
import { listInWords } from '../../../support/format';
import type { CloneRoute, Template } from '../../model/placement';
import { isTemplateCalled } from '../../observe/placementFacts';
import { offering, problemsWith } from '../../problems';

const { error } = problemsWith({ code: 'placement' });

export interface TemplateSource {
  template: Template;
  /** The storage of the template's system disk. */
  storage: Storage;
  /** Whether every host can read all of its volumes. */
  isShared: boolean;
}

function sourceOf(template: Template, { storages }: Resources): TemplateSource | undefined {
  const onItsHost = storages.filter(({ host }) => host === template.guest.host);
  const storageCalled = (name?: string): Storage | undefined =>
    onItsHost.find((storage) => storage.name === name);
  const storage = storageCalled(systemDisk(template.config)?.storage);
  const volumes = drivesOf(template.config).filter(
    (drive) => drive.storage !== '' && !drive.slot.startsWith('unused'),
  );
  return (
    storage && {
      template,
      storage,
      isShared: volumes.every((drive) => storageCalled(drive.storage)?.shared),
    }
  );
}

function checkFit(
  { config, guest }: Template,
  { settings, origins, path }: MachineEntry,
): Problem | undefined {
  const leastGiB = Math.ceil(systemDisk(config)?.sizeGiB ?? 0);
  if (settings.diskGiB < leastGiB) {
    const message = `The template ${guest.name} has a disk larger than \`disk\`, and disks cannot shrink. Set \`disk\` to at least ${leastGiB}GiB.`;
    return error(origins.diskGiB ?? path, message);
  }
  const taken = settings.extraDisks
    .map((_, index) => extraDiskSlot(index))
    .find((slot) => slot in config);
  if (!taken) return undefined;
  return error(
    origins.extraDisks ?? path,
    `The template ${guest.name} uses ${taken}, which an extra disk needs. Move that drive to a lower slot.`,
  );
}

/** Only root@pam, never a token, can clone a VM that passes a host device through by address. */
function checkDevices({ config, guest }: Template, entry: MachineEntry): Problem | undefined {
  const [slot] =
    Object.entries(config).find(([key, value]) => {
      return /^(hostpci|usb)\d+$/.test(key) && !/(^|,)(mapping=|(host=)?spice)/.test(value);
    }) ?? [];
  if (!slot) return undefined;
  const message = `The template ${guest.name} passes through a host device as ${slot}, so Proxmox does not let a token clone it. Remove the device from the template, and use \`pci\` for a mapped device.`;
  return error(entry.origins.image ?? entry.path, message);
}

/** Without shared storage, each host often has its own copy of a template under the same name. */
export function findTemplate(
  name: string | number,
  host: string,
  entry: MachineEntry,
  known: { templates: Template[]; resources: Resources },
): TemplateSource | Problem {
  const path = entry.origins.image ?? entry.path;
  const named = known.templates.filter(({ guest }) => isTemplateCalled(guest, name));
  if (named.length === 0) {
    const all = known.resources.guests.filter((guest) => guest.template && guest.type === 'qemu');
    const names = [...new Set(all.map((guest) => guest.name ?? String(guest.vmid)))];
    const remedy =
      names.length > 0 ? `Use ${listInWords(names, 'or')}.` : 'Leave `image` out to use Debian 13.';
    const message = `No online host has a VM template "${name}" that the Proxmox user or token can see. ${remedy}`;
    return offering(error([...path, 'template'], message), String(name), names);
  }

  const sources = named.flatMap((template) => sourceOf(template, known.resources) ?? []);
  const source = best(sources, ({ template, isShared }) => [
    template.guest.host === host,
    isShared,
  ]);
  if (!source)
    return error(
      path,
      `The template "${name}" has no disk on a storage that the Proxmox user or token can see. Grant Datastore.Audit on the template's storage.`,
    );
  const twins = named.filter(({ guest }) => guest.host === source.template.guest.host);
  if (twins.length > 1) {
    const vmids = twins.map(({ guest }) => String(guest.vmid));
    return error(
      path,
      `Several templates are called "${name}". Select one by its VMID: ${listInWords(vmids, 'or')}.`,
    );
  }
  return checkDevices(source.template, entry) ?? checkFit(source.template, entry) ?? source;
}

/** Offline migration streams the disks, and ZFS and Btrfs support only their own formats. */
function canSend(from: Storage, to: Storage): boolean {
  return (
    from.type === to.type ||
    ![from.type, to.type].some((type) => ['zfspool', 'btrfs'].includes(type))
  );
}

// Plain LVM and iSCSI have no linked clones, and support in third-party plugins is unknown.
const TYPES_THAT_LINK = [
  'dir',
  'nfs',
  'cifs',
  'glusterfs',
  'btrfs',
  'lvmthin',
  'zfspool',
  'zfs',
  'rbd',
];

/** Proxmox links only to base volumes, and only on their own storage. It copies a TPM's state. */
function canLink({ config }: Template, destination: Storage): boolean {
  const disks = drivesOf(config).filter(
    ({ isCdrom, slot }) => !isCdrom && !slot.startsWith('unused'),
  );
  const isBase = ({ slot, volid }: Drive): boolean =>
    slot.startsWith('tpmstate') || /[:/]base-\d+-[^/]+$/.test(volid);
  return (
    TYPES_THAT_LINK.includes(destination.type) &&
    disks.every((disk) => disk.storage === destination.name && isBase(disk))
  );
}

export function cloneRoute(
  source: TemplateSource,
  destination: Storage,
  entry: MachineEntry,
  { storages }: Resources,
): CloneRoute | Problem {
  const { template, isShared } = source;
  const { host } = template.guest;
  const isOnHost = host === destination.host;
  if (isOnHost || (isShared && destination.shared)) {
    const isLinked = canLink(template, destination);
    return { template, isLinked, firstStorage: destination, isMoved: false };
  }

  const stops = storages.filter(
    (stop) => stop.host === host && stop.available && stop.content.includes('images'),
  );
  const usable = stops.filter(
    (stop) => stop.name === destination.name || (!stop.shared && canSend(stop, destination)),
  );
  const firstStorage = best(usable, ({ name, type }) => [
    name === destination.name,
    type === destination.type,
  ]);
  if (firstStorage) return { template, isLinked: false, firstStorage, isMoved: true };
  const message = `A clone cannot be moved from any storage on ${host} to ${destination.name} on ${destination.host}. Copy the template to that host under the same name, or choose a different \`storage\`.`;
  return error(entry.origins.storage ?? entry.path, message);
}
