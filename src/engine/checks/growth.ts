/** Checks that the hosts and storages have capacity for machines that grow. */
import { rootDiskOf } from '../../machines/settings/disk';
import { memoryMiBOf } from '../../machines/settings/memory';
import type { Host } from '../../proxmox/cluster';
import type { Problem } from '../../spec/model';
import { groupBy, sumOf } from '../../support/collections';
import { formatBytes, GIB, MIB } from '../../support/format';
import { checkExtraDiskStorages, freeBytes } from '../diff/placement/storageChoice';
import { addedDisks, hasChange, mutableChanges } from '../model/changes';
import type { MatchedMachine } from '../model/machines';
import type { ClusterState } from '../observe/clusterState';
import { placeOf } from '../observe/files';
import { problemsWith } from '../problems';
import { checkCpus } from './capacity';

/** A machine that is shut down and resized beyond its host's capacity would not start again. */
function checkHostCapacity(host: Host, group: MatchedMachine[]): Problem[] {
  const problems = group.flatMap(({ machine }) => checkCpus({ host, machine }));
  const more = sumOf(group, (desired) =>
    Math.max(0, desired.record.settings.memoryMiB - memoryMiBOf(desired.existing.config)),
  );
  const entry = group[0]?.machine.entry;
  const free = host.memoryBytes - host.usedMemoryBytes;
  if (!entry || !host.memoryBytes || more * MIB <= free) return problems;
  // The ZFS cache is reported as used memory, so only growth that can never fit is refused.
  const reports = problemsWith({ code: 'capacity', subject: `growth on ${host.name}` });
  const report = more * MIB > host.memoryBytes ? reports.error : reports.warning;
  const message = `${host.name} has ${formatBytes(free)} of memory free, and its machines would need ${formatBytes(more * MIB)} more. A machine may fail to start again. Lower \`memory\`, or stop some guests.`;
  return [...problems, report(entry.origins.memoryMiB ?? entry.path, message)];
}

function checkDiskCapacity(desired: MatchedMachine, { resources }: ClusterState): Problem[] {
  const { config, ref } = desired.existing;
  const disk = rootDiskOf(config);
  const storage = resources.storages.find(
    ({ name, host }) => name === disk?.storage && host === ref.host,
  );
  if (!hasChange(desired, 'disk') || !disk || !storage) return [];
  const more = (desired.record.settings.diskGiB - disk.sizeGiB) * GIB;
  if (more <= freeBytes(storage)) return [];
  const { origins, path } = desired.machine.entry;
  const message = `The storage ${storage.name} on ${ref.host} has ${formatBytes(freeBytes(storage))} free, and the disk of ${desired.machine.name} would grow by ${formatBytes(more)}. Lower \`disk\`, or free some space.`;
  const reports = problemsWith({ code: 'capacity', subject: desired.machine.name });
  const report = storage.type === 'lvm' ? reports.error : reports.warning;
  return [report(origins.diskGiB ?? path, message)];
}

function checkDiskStorages(desired: MatchedMachine, { resources }: ClusterState): Problem[] {
  const { entry } = desired.machine;
  const { host } = desired.existing.ref;
  const added = addedDisks(desired);
  // Checks only new disks, because an existing disk may have moved to another storage.
  const extraDisks = entry.settings.extraDisks.map((disk, index) => {
    const isAdded = added.some((one) => one.index === index);
    return {
      ...disk,
      storage: isAdded ? (disk.storage ?? desired.record.settings.storage) : undefined,
    };
  });
  const storages = resources.storages.filter((storage) => storage.host === host);
  return checkExtraDiskStorages(host, storages, {
    ...entry,
    settings: { ...entry.settings, extraDisks },
  });
}

function checkRoomForDisks(machines: MatchedMachine[], { resources }: ClusterState): Problem[] {
  const disks = machines.flatMap(({ machine, existing, record, changes }) =>
    addedDisks({ changes }).flatMap(
      ({ storage: named = record.settings.storage, sizeGiB, isAttached }) => {
        const storage = resources.storages.find(
          ({ name, host }) => name === named && host === existing.ref.host,
        );
        return storage?.available && !isAttached
          ? [{ storage, sizeGiB, entry: machine.entry }]
          : [];
      },
    ),
  );
  return [...groupBy(disks, ({ storage }) => placeOf(storage))].flatMap(([place, group]) => {
    const [first] = group;
    const more = sumOf(group, ({ sizeGiB }) => sizeGiB * GIB);
    if (!first || more <= freeBytes(first.storage)) return [];
    const { storage, entry } = first;
    const message = `The storage ${storage.name} on ${storage.host} has ${formatBytes(freeBytes(storage))} free, and the new \`extraDisks\` would need ${formatBytes(more)}. Make the disks smaller, or free some space.`;
    const reports = problemsWith({ code: 'capacity', subject: `extra disks on ${place}` });
    const report = storage.type === 'lvm' ? reports.error : reports.warning;
    return [report(entry.origins.extraDisks ?? entry.path, message)];
  });
}

export function checkCapacityToGrow(machines: MatchedMachine[], state: ClusterState): Problem[] {
  const changed = machines.filter(
    (desired) =>
      hasChange(desired, 'disk', 'labelsAndTaints') ||
      mutableChanges(desired).some(({ params, disruptions }) => params ?? disruptions),
  );
  const byHost = groupBy(changed, (desired) => desired.existing.ref.host);
  return [
    ...state.resources.hosts.flatMap((host) =>
      checkHostCapacity(host, byHost.get(host.name) ?? []),
    ),
    ...machines.flatMap((one) => checkDiskCapacity(one, state)),
    ...machines.flatMap((one) => checkDiskStorages(one, state)),
    ...checkRoomForDisks(machines, state),
  ];
}
