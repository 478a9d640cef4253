import { drivesOf, systemDisk, type Drive } from '../drives';
import type { GuestConfig } from '../owned';
import type { MachineSetting } from './setting';

export function rootDiskOf(config: GuestConfig): Drive | undefined {
  return drivesOf(config).find(({ slot }) => slot === 'rootfs') ?? systemDisk(config);
}

/** A disk is created from its image, and grown afterwards. It never shrinks. */
export const disk: MachineSetting = {
  diff({ record, config }, { settings: { diskGiB: to } }) {
    // The setup of a new machine grows its disk to the size in its record.
    const actual = record.stage === 'created' ? undefined : rootDiskOf(config)?.sizeGiB;
    // The record has the old size until the file system has grown too.
    const from = Math.min(record.settings.diskGiB, actual ?? Infinity);
    if (from >= to) return [];
    const summary = `grow its disk to ${to} GiB`;
    return [{ setting: 'disk', from, to, impact: 'live', privileges: ['VM.Config.Disk'], summary }];
  },
};
