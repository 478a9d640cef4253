import { SlipwayError } from '../support/errors';

/** The fields of a task's ID (UPID). */
export interface Task {
  upid: string;
  host: string;
  type: string;
  /** What the task works on, such as a VMID. May be empty. */
  id: string;
  /** `user@realm`, or `user@realm!id` for a token. */
  user: string;
}

export function parseUpid(upid: string): Task {
  const pattern = /^UPID:([^:]+):[\da-f]{8}:[\da-f]{8,9}:[\da-f]{8}:([^:]+):([^:]*):([^:]+):$/i;
  const [, host, type, id = '', user] = pattern.exec(upid) ?? [];
  if (!host || !type || !user) {
    throw new SlipwayError(`Proxmox sent ${JSON.stringify(upid)}, which is not the ID of a task.`);
  }
  return { upid, host, type, id, user };
}

/** "task qmcreate 100 on pve1". */
export function describeTask({ type, id, host }: Task): string {
  return ['task', type, id, 'on', host].filter(Boolean).join(' ');
}
