/** Proxmox's check before a migration. It does not report snapshots, or who owns a disk. */
import { z } from 'zod';
import type { ProxmoxClient } from './client';
import { isForbidden, ProxmoxError } from './errors';
import { amount, flag, optionalText, parseReply, text } from './fields';
import { guestPath, type GuestRef } from './guestState';
import { getVersion } from './cluster';
import { apiPath } from './request';

export interface MigrationCheck {
  /** Absent if Proxmox does not report it. */
  allowedHosts?: string[];
  /** For each other host, the storages and mapped devices that it lacks. */
  lacking: Record<string, string[]>;
  /** A VM's volumes that are not on shared storage, those of its snapshots included. */
  localVolumes: { volid: string; sizeBytes: number; isCdrom: boolean }[];
  /** The config keys of the devices that tie the guest to its host. */
  localDevices: string[];
  /** The local devices that come from a resource mapping, which another host may have too. */
  mappedDevices: { key: string; movesLive: boolean }[];
  /** The HA resources that an HA rule would migrate together with the guest. */
  companions: string[];
}

const names = z.array(text).optional();
const refusal = z.object({ unavailable_storages: names, 'unavailable-resources': names });
const checkReply = z.object({
  not_allowed_nodes: z.record(z.string(), refusal).catch({}),
  'mapped-resources': names,
  'mapped-resource-info': z.record(z.string(), z.object({ 'live-migration': flag })).catch({}),
  allowed_nodes: names,
  'allowed-nodes': names,
  local_disks: z.array(z.object({ volid: text, size: amount, cdrom: flag })).default([]),
  local_resources: names,
  'dependent-ha-resources': names,
});
const statusReply = z.object({ cpuinfo: z.object({ model: optionalText }).optional() });

/** Containers have this route only in later releases of Proxmox VE 9. */
async function ask(client: ProxmoxClient, guest: GuestRef, signal?: AbortSignal): Promise<unknown> {
  const isContainer = guest.type === 'lxc';
  if (isContainer && (await getVersion(client, signal)).major < 9) return {};
  return client.get(`${guestPath(guest)}/migrate`, {}, signal).catch((error: unknown) => {
    if (isContainer && error instanceof ProxmoxError && error.status === 501) return {};
    throw error;
  });
}

/** Needs VM.Migrate. */
export async function checkMigration(
  client: ProxmoxClient,
  guest: GuestRef,
  signal?: AbortSignal,
): Promise<MigrationCheck> {
  const data = await ask(client, guest, signal);
  const reply = parseReply(checkReply, data, `the migration check of guest ${guest.vmid}`);
  const lacking = Object.entries(reply.not_allowed_nodes).map(
    ([host, lacks]): [string, string[]] => {
      const { unavailable_storages: storages = [], 'unavailable-resources': devices = [] } = lacks;
      return [host, [...storages, ...devices]];
    },
  );
  return {
    lacking: Object.fromEntries(lacking),
    mappedDevices: (reply['mapped-resources'] ?? []).map((key) => {
      return { key, movesLive: reply['mapped-resource-info'][key]?.['live-migration'] ?? false };
    }),
    allowedHosts: reply.allowed_nodes ?? reply['allowed-nodes'],
    localVolumes: reply.local_disks.map(({ volid, size, cdrom }) => {
      return { volid, sizeBytes: size, isCdrom: cdrom };
    }),
    localDevices: reply.local_resources ?? [],
    companions: reply['dependent-ha-resources'] ?? [],
  };
}

/** Undefined if the user lacks permission to read the host's status. */
export async function getCpuModel(
  client: ProxmoxClient,
  host: string,
  signal?: AbortSignal,
): Promise<string | undefined> {
  try {
    const data = await client.get(apiPath`/nodes/${host}/status`, {}, signal);
    return statusReply.safeParse(data).data?.cpuinfo?.model;
  } catch (error) {
    if (isForbidden(error)) return undefined;
    throw error;
  }
}
