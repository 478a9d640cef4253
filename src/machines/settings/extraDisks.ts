/** Which of a spec's `extraDisks` a machine that exists can still get. Only the list's end can grow. */
import { formatProperties } from '../../proxmox/properties';
import type { ExtraDisk, MachineSettings } from '../../spec/model';
import { extraDisksDigest } from '../digests';
import { drivesOf, type Drive } from '../drives';
import { UNKNOWN, type GivenSettings } from '../givenSettings';
import { diskSlotOf } from '../hardware';
import type { GuestConfig } from '../owned';

/** Beside the settings' digests, from attaching a disk until it is mounted: its claim. */
export const NEXT_DISK = 'nextDisk';

export interface AddedDisk extends ExtraDisk {
  index: number;
  slot: string;
  /** Of the list up to and with this disk. */
  digest: string;
  /** An earlier run has made it. */
  isAttached: boolean;
}

export type DiskComparison = { added: AddedDisk[]; obstacle?: undefined } | { obstacle: string };

const NOT_AT_THE_END = 'A machine in use can only get more disks at the end of the list.';

/** `STORAGE:SIZE` is what Proxmox leaves pending when it fails to plug in a container's new disk. */
export function driveIn(config: GuestConfig, slot: string): Drive | undefined {
  return drivesOf(config).find((drive) => drive.slot === slot && !/:[\d.]+$/.test(drive.volid));
}

/** What the record holds of a disk that is being added. */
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
      obstacle: `An earlier apply added a disk as ${claimedSlot}, and a disk is never taken away.`,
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
    obstacle: `${taken.slot} holds another disk, which Slipway leaves alone. Move that to another slot.`,
  };
}

/** The config's value that has Proxmox make the disk. */
export function newDiskValue(
  { sizeGiB, mount }: ExtraDisk,
  place: { type: MachineSettings['type']; storage: string; format?: string },
): string {
  const options =
    place.type === 'vm' ? { format: place.format, discard: 'on' } : { mp: mount, backup: 1 };
  return `${place.storage}:${sizeGiB},${formatProperties(options)}`;
}
