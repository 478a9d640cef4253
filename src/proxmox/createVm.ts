import { isCancellation, messageOf } from '../support/errors';
import type { Params, ProxmoxClient } from './client';
import { isVmidFree } from './cluster';
import { finishCreating } from './createdGuest';
import { isForbidden, TaskFailedError } from './errors';
import { findConfig, type GuestRef } from './guestState';
import { apiPath } from './request';
import { deleteVolume, hasVolume } from './storage';
import type { TaskOptions } from './tasks';
import { runWrite, type Write } from './write';

export async function hasDescription(
  client: ProxmoxClient,
  guest: GuestRef,
  description: string,
  signal?: AbortSignal,
): Promise<boolean> {
  try {
    const config = await findConfig(client, guest, signal);
    // Proxmox strips trailing white space.
    return config?.lock !== 'create' && config?.description?.trimEnd() === description.trimEnd();
  } catch (error) {
    // With privileges on a pool only, a VMID outside it is forbidden, whether it exists or not.
    if (isForbidden(error)) return false;
    throw error;
  }
}

/**
 * A failed create task frees its disks, unless the storage is still locked. This deletes only the
 * disks that the task's own log names, because any other disk may be someone else's.
 */
async function removeLeftDisks(
  client: ProxmoxClient,
  { host, vmid }: GuestRef,
  failure: TaskFailedError,
  options: TaskOptions,
): Promise<void> {
  for (const line of failure.log) {
    const volid = /^\w+: successfully created disk '([^',]+)/.exec(line)?.[1];
    if (!volid) continue;
    try {
      const isLeft = await hasVolume(client, host, volid, options.signal);
      if (isLeft && (await isVmidFree(client, vmid, options.signal))) {
        await deleteVolume(client, host, volid, options);
      }
    } catch (error) {
      if (isCancellation(error)) throw error;
      options.onWarning?.(
        `The disk ${volid} may have been left behind on ${host}. ${messageOf(error)}`,
      );
    }
  }
}

/**
 * If another guest has the VMID, fails with an error that `isVmidTaken` recognizes. Pass a unique
 * description: after a lost reply, it distinguishes this VM from someone else's.
 */
export function createVm(
  client: ProxmoxClient,
  host: string,
  vmid: number,
  params: Params,
  options: TaskOptions = {},
): Promise<void> {
  const { signal } = options;
  const guest: GuestRef = { host, vmid, type: 'qemu' };
  const { description } = params;
  const write: Write = {
    send: () => client.post(apiPath`/nodes/${host}/qemu`, { ...params, vmid }, signal),
    trace: { host, types: ['qmcreate'], id: String(vmid) },
    async tookEffect(task) {
      if (typeof description !== 'string' || !description.trim()) return task !== undefined;
      return hasDescription(client, guest, description, signal);
    },
    finish: (failure) => finishCreating(client, guest, params, failure, signal),
    // Proxmox refuses to create the same VMID twice, so a retry cannot create a duplicate.
    async mayRepeat(failure) {
      if (failure instanceof TaskFailedError)
        await removeLeftDisks(client, guest, failure, options);
      return true;
    },
  };
  return runWrite(client, write, options);
}
