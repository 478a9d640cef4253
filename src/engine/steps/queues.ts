/** How much disk work runs at once on one storage. A task waits 10 s for the storage's lock. */
import type { Storage } from '../../proxmox/cluster';
import type { Step } from '../model/plan';
import { placeOf } from '../observe/files';

// These hold the lock only for a command or two that allocate the volume, and not during the copy.
const QUICK_TYPES = ['lvmthin', 'lvm', 'dir', 'btrfs'];
const QUICK_WIDTH = 8;
const CAUTIOUS_WIDTH = 2;

/** A shared storage's lock is polled once a second, and ZFS holds its lock until udev is done. */
export function creationQueue(storage: Storage): Step['queue'] {
  const isQuick = !storage.shared && QUICK_TYPES.includes(storage.type);
  return { name: `disks:${placeOf(storage)}`, width: isQuick ? QUICK_WIDTH : CAUTIOUS_WIDTH };
}

/** After a lock timeout, Proxmox deletes the guest anyway and leaves its disk behind. */
export function deletionQueue(storage: Storage): Step['queue'] {
  return { name: `disks:${placeOf(storage)}`, width: CAUTIOUS_WIDTH };
}
