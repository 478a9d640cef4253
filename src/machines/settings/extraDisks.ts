/** Which `extraDisks` can be added to an existing machine. The list can only grow at its end. */
import { formatProperties } from '../../proxmox/properties';
import type { ExtraDisk, MachineSettings } from '../../spec/model';
import { extraDisksDigest } from '../digests';
import { drivesOf, type Drive } from '../drives';
import { UNKNOWN, type GivenSettings } from '../givenSettings';
import { diskSlotOf } from '../hardware';
import type { GuestConfig } from '../owned';

/** A key among the settings' digests. It holds a disk's claim from attaching until mounting. */
export const NEXT_DISK = 'nextDisk';

export interface AddedDisk extends ExtraDisk {
  index: number;
  slot: string;
  /** The digest of the list up to and including this disk. */
  digest: string;
  /** An earlier run has already created the disk. */
  isAttached: boolean;
}

export type DiskComparison = { added: AddedDisk[]; obstacle?: undefined } | { obstacle: string };

const NOT_AT_THE_END = 'For an existing machine, you can only add disks at the end of the list.';

/** Ignores `STORAGE:SIZE`, which stays pending if Proxmox fails to hot-plug a container's disk. */
export function driveIn(config: GuestConfig, slot: string): Drive | undefined {
  return drivesOf(config).find((drive) => drive.slot === slot && !/:[\d.]+$/.test(drive.volid));
}

/** How the record identifies a disk that is being added. */
export function claimOf({ slot, digest }: Pick<AddedDisk, 'slot' | 'digest'>): string {
  return `${slot} ${digest}`;
}

export function compareDisks(
  given: GivenSettings,
  config: GuestConfig,
  settings: MachineSettings,
): DiskComparison {
  const disks = settings.extraDisks.map((disk, index) => {
    const slot = diskSlotOf(settings, index);
    const digest = extraDisksDigest(settings.extraDisks.slice(0, index + 1));
    const fits = driveIn(config, slot)?.sizeGiB === disk.sizeGiB;
    const isAttached = fits && given[NEXT_DISK] === claimOf({ slot, digest });
    return { ...disk, index, slot, digest, fits, isAttached };
  });
  const [claimedSlot = ''] = given[NEXT_DISK]?.split(' ') ?? [];
  if (driveIn(config, claimedSlot) && !disks.some(({ isAttached }) => isAttached))
    return {
      obstacle: `An earlier apply added a disk as ${claimedSlot}, and Slipway never removes a disk from a machine.`,
    };

  const lists = [extraDisksDigest([]), ...disks.map(({ digest }) => digest)];
  const first =
    given.extraDisks === UNKNOWN
      ? disks.findIndex(({ fits, isAttached }) => !fits || isAttached)
      : lists.indexOf(given.extraDisks ?? '');
  if (first < 0) return given.extraDisks === UNKNOWN ? { added: [] } : { obstacle: NOT_AT_THE_END };

  const added = disks.slice(first);
  const taken = added.find(({ slot, isAttached }) => !isAttached && driveIn(config, slot));
  if (!taken) return { added };
  return {
    obstacle: `${taken.slot} holds another disk, which Slipway leaves alone. Move that disk to another slot.`,
  };
}

/** The config value that makes Proxmox create the disk. */
export function newDiskValue(
  { sizeGiB, mount }: ExtraDisk,
  place: { type: MachineSettings['type']; storage: string; format?: string },
): string {
  const options =
    place.type === 'vm' ? { format: place.format, discard: 'on' } : { mp: mount, backup: 1 };
  return `${place.storage}:${sizeGiB},${formatProperties(options)}`;
}
