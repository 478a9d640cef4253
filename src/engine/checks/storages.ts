/** A storage that cannot be listed blocks only the clusters that use it. */
import { drivesOf } from '../../machines/drives';
import type { Storage } from '../../proxmox/cluster';
import type { Volume } from '../../spec/addons';
import type { ClusterSpec, Problem } from '../../spec/model';
import { groupBy } from '../../support/collections';
import type { ObservedMachine } from '../model/machines';
import { describeUnlisted, placeOf, type UnlistedStorage } from '../observe/files';
import { problemsWith } from '../problems';

const { error, warning } = problemsWith({ code: 'storage' });

function storagesOf({ config, record }: ObservedMachine): (string | undefined)[] {
  const drives = drivesOf(config).map(({ storage }) => storage);
  return [...drives, record.clone?.fileStorage, record.unseeded?.fileStorage];
}

function isUsed(storage: Storage, spec: ClusterSpec, machines: ObservedMachine[]): boolean {
  const { name, host, shared } = storage;
  const inReach = machines.filter(({ ref }) => shared || ref.host === host);
  const holdsVolume = Object.values(spec.volumes).some((volume) => {
    return volume.storage === name && (shared || volume.host === host);
  });
  const holdsFiles = spec.proxmox.fileStorage === name && (shared || inReach.length > 0);
  return holdsVolume || holdsFiles || inReach.flatMap(storagesOf).includes(name);
}

export function checkUnlistedStorages(
  spec: ClusterSpec,
  machines: ObservedMachine[],
  unlisted: UnlistedStorage[],
): Problem[] {
  const places = groupBy(unlisted, ({ storage }) => placeOf(storage));
  return [...places.values()].map(([first]) => {
    const fact = describeUnlisted(first);
    if (isUsed(first.storage, spec, machines))
      return error(['name'], `${fact} ${spec.name} uses that storage, so repair it first.`);
    const outcome =
      'Slipway puts nothing on that storage, and cannot delete any files that it left there.';
    return warning(
      ['name'],
      `${fact} ${outcome} Repair or disable the storage under Datacenter > Storage.`,
    );
  });
}

function checkUnseenVolume([name, volume]: [string, Volume], storage: Storage): Problem[] {
  const isInReach = storage.shared || storage.host === (volume.host ?? storage.host);
  if (!storage.content.includes('images') || !isInReach) return [];
  const path = ['volumes', name];
  const place = placeOf(storage);
  // A volume that names a host and no storage goes on a storage of that host.
  const isMeantElsewhere = volume.storage
    ? volume.storage !== storage.name
    : storage.shared && volume.host !== undefined;
  if (isMeantElsewhere) {
    const message = `The volume ${name} will be new and empty. If it has a disk on ${place}, which could not be listed, repair that storage first.`;
    return [warning(path, message)];
  }
  const message = `The volume ${name} may have a disk on ${place}, which could not be listed. Repair that storage, or set a different \`storage\` if the volume is new.`;
  return [error(path, message)];
}

/** Never create an empty disk when the real one may be on a storage that cannot be listed. */
export function checkUnseenVolumes(
  spec: ClusterSpec,
  found: { name: string }[],
  unlisted: UnlistedStorage[],
): Problem[] {
  return Object.entries(spec.volumes)
    .filter(([name]) => !found.some((disk) => disk.name === name))
    .flatMap((volume) => unlisted.flatMap(({ storage }) => checkUnseenVolume(volume, storage)));
}
