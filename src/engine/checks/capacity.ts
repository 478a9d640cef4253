/** Checks that the hosts and storages have capacity for the new machines. */
import type { Guest, Resources, Storage } from '../../proxmox/cluster';
import type { Machine, Problem } from '../../spec/model';
import { groupBy, sumOf } from '../../support/collections';
import { formatBytes, GIB, listInWords, MIB } from '../../support/format';
import { freeBytes } from '../diff/placement/storageChoice';
import type { Placement } from '../model/placement';
import { placeOf } from '../observe/files';
import { problemsWith } from '../problems';

const { error, warning } = problemsWith({ code: 'capacity' });

const HOST_RESERVE = 2 * GIB;
// Roughly how much a node has written to its disk by the time it has joined.
const FIRST_USE = 5 * GIB;
const IMAGE_FILE_SIZE = GIB;

type Group = [Placement, ...Placement[]];

interface Disk {
  machine: Machine;
  storage: Storage;
  sizeGiB: number;
}

function namesOf(group: { machine: Machine }[]): string {
  const names = [...new Set(group.map(({ machine }) => machine.name))];
  return names.length > 4 ? `${names.length} machines` : listInWords(names);
}

function checkMemory(group: Group, guests: Guest[]): Problem[] {
  const [{ host, machine }] = group;
  const path = machine.entry.origins.memoryMiB ?? machine.entry.path;
  if (!host.memoryBytes) {
    return [
      warning(
        path,
        `The memory of ${host.name} was not checked. To check it, the Proxmox user or token needs Sys.Audit on /nodes/${host.name}.`,
      ),
    ];
  }
  const needed = sumOf(group, (placement) => placement.machine.entry.settings.memoryMiB * MIB);
  const free = host.memoryBytes - host.usedMemoryBytes;
  if (needed <= free) return [];

  const report = problemsWith({ code: 'capacity', subject: host.name });
  const shortfall = `${host.name} has ${formatBytes(free)} of memory free, and needs ${formatBytes(needed)} for ${namesOf(group)}.`;
  // The ZFS cache is reported as used memory, but ZFS releases it when guests need it.
  const running = guests.filter(
    (guest) => guest.host === host.name && guest.status !== 'stopped' && !guest.template,
  );
  const unpromised = host.memoryBytes - HOST_RESERVE - sumOf(running, (guest) => guest.memoryBytes);
  if (needed <= unpromised)
    return [
      report.warning(
        path,
        `${shortfall} The machines fit only if enough of the used memory is cache, as with ZFS.`,
      ),
    ];
  return [
    report.error(path, `${shortfall} Lower \`memory\`, use other hosts, or stop some guests.`),
  ];
}

export function checkCpus({ host, machine }: Pick<Placement, 'host' | 'machine'>): Problem[] {
  const { settings, origins, path } = machine.entry;
  if (settings.type === 'lxc' || !host.cpus || settings.cpu <= host.cpus) return [];
  const message = `${host.name} has ${host.cpus} CPUs, so it cannot start a VM with ${settings.cpu}. Lower \`cpu\`.`;
  return [error(origins.cpu ?? path, message)];
}

function disksOf({ machine, diskStorage, host }: Placement, storages: Storage[]): Disk[] {
  const { diskGiB, extraDisks } = machine.entry.settings;
  return [{ sizeGiB: diskGiB, storage: undefined }, ...extraDisks].map(
    ({ sizeGiB, storage: name }) => {
      const named = storages.find((storage) => storage.host === host.name && storage.name === name);
      return { machine, sizeGiB, storage: named ?? diskStorage };
    },
  );
}

function checkDiskSpace(group: [Disk, ...Disk[]]): Problem[] {
  const [{ storage, machine }] = group;
  const path = machine.entry.origins.diskGiB ?? machine.entry.path;
  const promised = sumOf(group, (disk) => disk.sizeGiB * GIB);
  const free = freeBytes(storage);
  if (promised <= free) return [];

  const report = problemsWith({ code: 'capacity', subject: placeOf(storage) });
  const shortfall = `The storage ${placeOf(storage)} has ${formatBytes(free)} free, and the disks of ${namesOf(group)} need ${formatBytes(promised)}.`;
  const isThin = storage.type !== 'lvm';
  if (isThin && group.length * FIRST_USE <= free) {
    return [
      report.warning(
        path,
        `${shortfall} The disks fit at first, but the storage can run out of space as they fill up.`,
      ),
    ];
  }
  return [report.error(path, `${shortfall} Lower \`disk\`, or choose a different \`storage\`.`)];
}

function checkImageSpace({ source, fileStorage }: Placement): Problem[] {
  if (!source || source.volid || freeBytes(fileStorage) >= IMAGE_FILE_SIZE) return [];
  const message = `The storage ${placeOf(fileStorage)} has too little free space to download ${source.image.title}. Free ${formatBytes(IMAGE_FILE_SIZE)}, or choose a different \`proxmox.fileStorage\`.`;
  return [error(['proxmox', 'fileStorage'], message)];
}

export function checkCapacity(placements: Placement[], { guests, storages }: Resources): Problem[] {
  const byHost = groupBy(placements, ({ host }) => host.name);
  const disks = placements.flatMap((placement) => disksOf(placement, storages));
  const byStorage = groupBy(disks, ({ storage }) => placeOf(storage));
  return [
    ...[...byHost.values()].flatMap((group) => checkMemory(group, guests)),
    ...placements.flatMap(checkCpus),
    ...[...byStorage.values()].flatMap(checkDiskSpace),
    ...placements.flatMap(checkImageSpace),
  ];
}
