import { z } from 'zod';
import type { ProxmoxClient } from './client';
import { isMissing } from './errors';
import { amount, flag, optionalText, parseReply, text } from './fields';
import { apiPath } from './request';

export interface GuestRef {
  vmid: number;
  host: string;
  type: 'qemu' | 'lxc';
}

/** Includes `digest`, and shows pending changes as if they had taken effect. */
export type GuestConfig = Record<string, string>;

export interface GuestStatus {
  status: string;
  /** QEMU's own state of a VM, which also distinguishes `paused` and `io-error`. */
  runState?: string;
  lock?: string;
  uptimeSeconds: number;
  /** The PID of QEMU, or of a container's init. */
  pid?: string;
  isHaManaged: boolean;
}

// A container's raw `lxc` settings come as pairs.
const rawSettings = z
  .array(z.array(text))
  .transform((pairs) => pairs.map((pair) => pair.join(': ')).join('\n'));
const configReply = z.record(z.string(), z.union([text, rawSettings]).catch(''));
const statusReply = z.object({
  status: text,
  qmpstatus: optionalText,
  lock: optionalText,
  uptime: amount,
  pid: optionalText,
  ha: z.object({ managed: flag }).optional(),
});

/** Proxmox reports a paused VM as running. A locked VM belongs to a task, which will resume it. */
export function isPaused({ runState = '', lock }: GuestStatus): boolean {
  return ['paused', 'suspended', 'io-error'].includes(runState) && !lock;
}

export function guestPath({ host, type, vmid }: GuestRef): string {
  return apiPath`/nodes/${host}/${type}/${vmid}`;
}

function parseConfig(guest: GuestRef, data: unknown): GuestConfig {
  return parseReply(configReply, data, `the settings of guest ${guest.vmid}`);
}

export async function getConfig(
  client: ProxmoxClient,
  guest: GuestRef,
  signal?: AbortSignal,
): Promise<GuestConfig> {
  return parseConfig(guest, await client.get(`${guestPath(guest)}/config`, {}, signal));
}

/** The config without the changes that are pending until the next start. */
export async function getRunningConfig(
  client: ProxmoxClient,
  guest: GuestRef,
  signal?: AbortSignal,
): Promise<GuestConfig> {
  const data = await client.get(`${guestPath(guest)}/config`, { current: true }, signal);
  return parseConfig(guest, data);
}

export async function getSnapshotConfig(
  client: ProxmoxClient,
  guest: GuestRef,
  snapshot: string,
  signal?: AbortSignal,
): Promise<GuestConfig> {
  return parseConfig(guest, await client.get(`${guestPath(guest)}/config`, { snapshot }, signal));
}

/** Undefined if the guest is not on that host. It may be on another host. */
export async function findConfig(
  client: ProxmoxClient,
  guest: GuestRef,
  signal?: AbortSignal,
): Promise<GuestConfig | undefined> {
  try {
    return await getConfig(client, guest, signal);
  } catch (error) {
    if (isMissing(error)) return undefined;
    throw error;
  }
}

export async function getStatus(
  client: ProxmoxClient,
  guest: GuestRef,
  signal?: AbortSignal,
): Promise<GuestStatus> {
  const data = await client.get(`${guestPath(guest)}/status/current`, {}, signal);
  const { status, qmpstatus, lock, uptime, pid, ha } = parseReply(
    statusReply,
    data,
    `the status of guest ${guest.vmid}`,
  );
  const isHaManaged = ha?.managed ?? false;
  return { status, runState: qmpstatus, lock, uptimeSeconds: uptime, pid, isHaManaged };
}
