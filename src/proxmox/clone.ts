import type { ProxmoxClient } from './client';
import { finishCreating } from './createdGuest';
import { hasDescription } from './createVm';
import { guestPath, type GuestRef } from './guestState';
import type { TaskOptions } from './tasks';
import { runWrite, type Write } from './write';

export interface CloneRequest {
  newid: number;
  name: string;
  /** After a lost reply, this distinguishes our clone from someone else's. */
  description: string;
  pool?: string;
  /** Another host. All of the template's volumes must then be on shared storage. */
  target?: string;
  /** Creates a full clone on this storage. Without it, the clone is linked. */
  storage?: string;
  format?: string;
}

export async function cloneVm(
  client: ProxmoxClient,
  template: GuestRef,
  order: CloneRequest,
  options: TaskOptions = {},
): Promise<GuestRef> {
  const { signal } = options;
  const clone: GuestRef = { vmid: order.newid, host: order.target ?? template.host, type: 'qemu' };
  const params = { ...order, full: order.storage !== undefined };
  const write: Write = {
    send: () => client.post(`${guestPath(template)}/clone`, params, signal),
    // The task has the template's VMID, so it looks the same for every clone of that template.
    trace: { host: template.host, types: ['qmclone'], id: String(template.vmid), ambiguous: true },
    tookEffect: () => hasDescription(client, clone, order.description, signal),
    finish: (failure) => finishCreating(client, clone, params, failure, signal),
  };
  await runWrite(client, write, options);
  return clone;
}
