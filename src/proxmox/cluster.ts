import { z } from 'zod';
import { mapInTurns } from '../support/turns';
import type { ProxmoxClient } from './client';
import { isVmidTaken } from './errors';
import { amount, flag, integer, optionalText, parseReply, text, wordList } from './fields';
import { completeUnknownHosts } from './unknownHosts';

export interface Version {
  major: number;
  minor: number;
  text: string;
}

/** A host's metrics are 0 while it is offline, or if the user lacks Sys.Audit on it. */
export interface Host {
  name: string;
  online: boolean;
  cpus: number;
  /** From 0 to 1. */
  cpuLoad: number;
  memoryBytes: number;
  usedMemoryBytes: number;
  uptimeSeconds: number;
}

/** Name, status, template and metrics lag by about 10 s, so a new guest has no name yet. */
export interface Guest {
  vmid: number;
  type: 'qemu' | 'lxc';
  host: string;
  name?: string;
  status: string;
  template: boolean;
  lock?: string;
  tags: string[];
  pool?: string;
  cpus: number;
  cpuLoad: number;
  memoryBytes: number;
  usedMemoryBytes: number;
  diskBytes: number;
  uptimeSeconds: number;
}

/** A storage as one host sees it. A shared storage is listed once for each host. */
export interface Storage {
  name: string;
  host: string;
  type: string;
  content: string[];
  shared: boolean;
  available: boolean;
  totalBytes: number;
  usedBytes: number;
}

export interface Resources {
  hosts: Host[];
  guests: Guest[];
  storages: Storage[];
  pools: string[];
}

const loadFields = { maxcpu: amount, cpu: amount, maxmem: amount, mem: amount, uptime: amount };

function loadOf(row: Record<keyof typeof loadFields, number>): Omit<Host, 'name' | 'online'> {
  return {
    cpus: row.maxcpu,
    cpuLoad: row.cpu,
    memoryBytes: row.maxmem,
    usedMemoryBytes: row.mem,
    uptimeSeconds: row.uptime,
  };
}

const hostRow = z
  .object({ node: text, status: optionalText, ...loadFields })
  .transform((row): Host => ({ name: row.node, online: row.status === 'online', ...loadOf(row) }));

const guestRow = z
  .object({
    vmid: integer,
    type: z.enum(['qemu', 'lxc']),
    node: text,
    name: optionalText,
    status: optionalText,
    template: flag,
    lock: optionalText,
    tags: wordList,
    pool: optionalText,
    maxdisk: amount,
    ...loadFields,
  })
  .transform((row): Guest => {
    const { vmid, type, node: host, name, status = 'unknown', template, lock, tags, pool } = row;
    const identity = { vmid, type, host, name, status, template, lock, tags, pool };
    return { ...identity, ...loadOf(row), diskBytes: row.maxdisk };
  });

const storageRow = z
  .object({
    storage: text,
    node: text,
    plugintype: optionalText,
    content: wordList,
    shared: flag,
    status: optionalText,
    maxdisk: amount,
    disk: amount,
  })
  .transform((row): Storage => ({
    name: row.storage,
    host: row.node,
    type: row.plugintype ?? 'unknown',
    content: row.content,
    shared: row.shared,
    available: row.status === 'available',
    totalBytes: row.maxdisk,
    usedBytes: row.disk,
  }));

const anyList = z.array(z.unknown());
const anyResource = z.looseObject({ type: text });
const poolRow = z.object({ pool: text }).transform((row) => row.pool);

export async function getVersion(client: ProxmoxClient, signal?: AbortSignal): Promise<Version> {
  const schema = z.object({ version: z.string().regex(/^\d+\.\d+/) });
  const { version } = parseReply(schema, await client.get('/version', {}, signal), 'its version');
  const [major = 0, minor = 0] = version.split(/\D/).map(Number);
  return { major, minor, text: version };
}

/** Everything that the user may see, sorted. One request, unless a host's status is unknown. */
export async function listResources(
  client: ProxmoxClient,
  signal?: AbortSignal,
): Promise<Resources> {
  const data = await client.get('/cluster/resources', {}, signal);
  const rows = await mapInTurns(parseReply(anyList, data, 'its resources'), (row) =>
    parseReply(anyResource, row, 'its resources'),
  );
  await completeUnknownHosts(client, rows, signal);
  const read = <T>(schema: z.ZodType<T>, ...types: string[]): Promise<T[]> =>
    mapInTurns(
      rows.filter(({ type }) => types.includes(type)),
      (row) => parseReply(schema, row, `a ${row.type} resource`),
    );
  const { compare } = new Intl.Collator('en', { numeric: true });
  return {
    hosts: (await read(hostRow, 'node')).sort((a, b) => compare(a.name, b.name)),
    guests: (await read(guestRow, 'qemu', 'lxc')).sort((a, b) => a.vmid - b.vmid),
    storages: (await read(storageRow, 'storage')).sort(
      (a, b) => compare(a.host, b.host) || compare(a.name, b.name),
    ),
    pools: (await read(poolRow, 'pool')).sort(compare),
  };
}

/** The lowest free VMID. Nothing reserves it. */
export async function nextVmid(client: ProxmoxClient, signal?: AbortSignal): Promise<number> {
  return parseReply(integer, await client.get('/cluster/nextid', {}, signal), 'a free VMID');
}

/** Also detects guests that the user may not see. */
export async function isVmidFree(
  client: ProxmoxClient,
  vmid: number,
  signal?: AbortSignal,
): Promise<boolean> {
  try {
    await client.get('/cluster/nextid', { vmid }, signal);
    return true;
  } catch (error) {
    if (isVmidTaken(error)) return false;
    throw error;
  }
}

export function onlineHosts({ hosts }: Resources): string[] {
  return hosts.filter((host) => host.online).map((host) => host.name);
}
