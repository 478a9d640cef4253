import type { Storage } from '../../proxmox/cluster';
import { placeOf } from '../observe/files';
import type { Step } from '../model/plan';

/** With more concurrent disk tasks than this, tasks time out on the storage's lock. */
export function diskQueue(storage: Storage): Step['queue'] {
  return { name: `disks:${placeOf(storage)}`, width: 2 };
}
