import { z } from 'zod';
import { SlipwayError } from '../support/errors';
import { SECOND } from '../support/wait';
import type { ProxmoxClient } from './client';
import { amount, flag, optionalText, parseReply, text } from './fields';
import { ensureRestart, traceOf, taskType } from './guests';
import { guestPath, type GuestRef } from './guestState';
import { apiPath } from './request';
import type { TaskOptions } from './tasks';
import { runWrite, type Write } from './write';

export interface Snapshot {
  name: string;
  description: string;
  takenAt: Date;
  /** Whether rolling back resumes the VM where it was. */
  hasMemory: boolean;
  /** Whether the guest's current state descends directly from this snapshot. */
  isCurrent: boolean;
  /** Its creation or deletion is in progress, or was interrupted. */
  isIncomplete: boolean;
}

export interface NewSnapshot {
  name: string;
  description?: string;
  /** For a running VM. Ignored for a container. */
  withMemory?: boolean;
}

const snapshotRows = z.array(
  z.object({
    name: text,
    description: optionalText,
    parent: optionalText,
    snaptime: amount,
    vmstate: flag,
    snapstate: optionalText,
  }),
);

/** Why Proxmox would refuse this name, if it would. */
export function snapshotNameProblem(name: string): string | undefined {
  if (!/^[a-z][\w-]{1,39}$/i.test(name)) {
    return 'A snapshot name must have 2 to 40 letters, digits, "-" or "_", and must start with a letter.';
  }
  const isReserved = /^(current|pending|vzdump)$/i.test(name);
  return isReserved ? `Proxmox reserves the name "${name}".` : undefined;
}

/** Newest first. */
export async function listSnapshots(
  client: ProxmoxClient,
  guest: GuestRef,
  signal?: AbortSignal,
): Promise<Snapshot[]> {
  const data = await client.get(`${guestPath(guest)}/snapshot`, {}, signal);
  const rows = parseReply(snapshotRows, data, `the snapshots of guest ${guest.vmid}`);
  // Proxmox lists the current state as an extra snapshot.
  const present = rows.find((row) => row.name === 'current');
  return rows
    .filter((row) => row !== present)
    .sort((a, b) => b.snaptime - a.snaptime)
    .map((row) => ({
      name: row.name,
      description: row.description?.trimEnd() ?? '',
      takenAt: new Date(row.snaptime * SECOND),
      hasMemory: row.vmstate,
      isCurrent: row.name === present?.parent,
      isIncomplete: row.snapstate !== undefined,
    }));
}

export async function createSnapshot(
  client: ProxmoxClient,
  guest: GuestRef,
  { name, description, withMemory }: NewSnapshot,
  options: TaskOptions = {},
): Promise<void> {
  const problem = snapshotNameProblem(name);
  if (problem) throw new SlipwayError(problem, { hint: 'Choose another name.' });
  const vmstate = (guest.type === 'qemu' && withMemory) || undefined;
  const params = { snapname: name, description: description || undefined, vmstate };
  const write: Write = {
    send: () => client.post(`${guestPath(guest)}/snapshot`, params, options.signal),
    trace: traceOf(guest, taskType(guest, 'snapshot')),
    tookEffect: async (task) => task !== undefined,
  };
  await runWrite(client, write, options);
}

/** Discards all later changes. The guest ends up off, unless memory was saved or `start` is set. */
export async function rollBackSnapshot(
  client: ProxmoxClient,
  guest: GuestRef,
  { name, start }: { name: string; start?: boolean },
  options: TaskOptions = {},
): Promise<void> {
  const path = guestPath(guest) + apiPath`/snapshot/${name}/rollback`;
  const write: Write = {
    send: () => client.post(path, { start }, options.signal),
    trace: traceOf(guest, taskType(guest, 'rollback')),
    tookEffect: async (task) => task !== undefined,
  };
  await runWrite(client, write, options);
  if (start) await ensureRestart(client, guest, `rolled back to ${name}`, options);
}

/** The guest's current state and its other snapshots do not change. */
export function deleteSnapshot(
  client: ProxmoxClient,
  guest: GuestRef,
  name: string,
  options: TaskOptions = {},
): Promise<void> {
  const { signal } = options;
  const write: Write = {
    send: () => client.delete(guestPath(guest) + apiPath`/snapshot/${name}`, {}, signal),
    trace: traceOf(guest, taskType(guest, 'delsnapshot')),
    tookEffect: async () =>
      (await listSnapshots(client, guest, signal)).every((other) => other.name !== name),
  };
  return runWrite(client, write, options);
}
