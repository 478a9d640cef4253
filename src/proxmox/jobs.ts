/** The backup jobs, replication jobs and HA resources that name a guest by its VMID. */
import { z } from 'zod';
import { MINUTE, NotYet, waitFor } from '../support/wait';
import type { ProxmoxClient } from './client';
import { getVersion } from './cluster';
import { isForbidden, ProxmoxError } from './errors';
import { flag, integer, optionalText, parseReply, text, wordList } from './fields';
import type { GuestRef } from './guestState';
import type { Permissions } from './permissions';
import { apiPath } from './request';
import type { TaskOptions } from './tasks';
import { runWrite } from './write';

/** The parameters needed to recreate a job or an HA resource. */
export type JobSettings = Record<string, string>;

export interface BackupJob {
  id: string;
  vmids: number[];
  pool?: string;
  /** The job backs up every guest except those in `excluded`. */
  all: boolean;
  excluded: number[];
  /** The job runs only on this host. */
  host?: string;
  isEnabled: boolean;
}

const HA_KEYS = [
  'sid',
  'state',
  'group',
  'comment',
  'max_restart',
  'max_relocate',
  'failback',
  'auto-rebalance',
];
const REPLICATION_KEYS = ['id', 'type', 'target', 'schedule', 'rate', 'comment', 'disable'];

const rows = z.array(z.record(z.string(), optionalText));
const backupRows = z.array(
  z.object({
    id: text,
    vmid: wordList,
    pool: optionalText,
    all: flag,
    exclude: wordList,
    node: optionalText,
    enabled: flag.default(true),
  }),
);

async function listSettings(
  client: ProxmoxClient,
  path: string,
  keys: string[],
  signal: AbortSignal | undefined,
): Promise<JobSettings[]> {
  const listed = parseReply(rows, await client.get(path, {}, signal), `the list at ${path}`);
  return listed.map((row) => {
    const entries = keys.flatMap((key) => (row[key] ? [[key, row[key]] as const] : []));
    return Object.fromEntries(entries);
  });
}

/** Undefined if the user lacks Sys.Audit on `/`. */
function unlessForbidden<T>(listing: Promise<T>): Promise<T | undefined> {
  return listing.catch((error: unknown) => {
    if (isForbidden(error)) return undefined;
    throw error;
  });
}

export async function listBackupJobs(
  client: ProxmoxClient,
  signal?: AbortSignal,
): Promise<BackupJob[] | undefined> {
  const data = await unlessForbidden(client.get('/cluster/backup', {}, signal));
  if (data === undefined) return undefined;
  return parseReply(backupRows, data, 'its backup jobs').map((row) => ({
    id: row.id,
    vmids: row.vmid.map(Number),
    pool: row.pool,
    all: row.all,
    excluded: row.exclude.map(Number),
    host: row.node,
    isEnabled: row.enabled,
  }));
}

export interface JobCandidate {
  vmid: number;
  host: string;
  pool?: string;
}

/** Whether the job selects the guest, on any host. As in vzdump, a pool overrides a VMID list. */
export function selectsGuest(job: BackupJob, { vmid, pool }: JobCandidate): boolean {
  if (job.pool) return job.pool === pool;
  if (job.vmids.length > 0) return job.vmids.includes(vmid);
  return job.all && !job.excluded.includes(vmid);
}

export function backsUpGuest(job: BackupJob, guest: JobCandidate): boolean {
  return job.isEnabled && (job.host ?? guest.host) === guest.host && selectsGuest(job, guest);
}

export function listHaResources(
  client: ProxmoxClient,
  signal?: AbortSignal,
): Promise<JobSettings[] | undefined> {
  return unlessForbidden(listSettings(client, '/cluster/ha/resources', HA_KEYS, signal));
}

export function listReplicationJobs(
  client: ProxmoxClient,
  signal?: AbortSignal,
): Promise<JobSettings[]> {
  return listSettings(client, '/cluster/replication', REPLICATION_KEYS, signal);
}

export function haResourceId({ type, vmid }: GuestRef): string {
  return `${type === 'qemu' ? 'vm' : 'ct'}:${vmid}`;
}

/** A replication job's ID is its guest's VMID and a number. */
export function replicates({ id = '' }: JobSettings, vmid: number): boolean {
  return integer.safeParse(id.split('-')[0]).data === vmid;
}

export function mayChangeHa(permissions: Permissions): boolean {
  return permissions.has('Sys.Console', '/');
}

/** Proxmox VE 9 has a dedicated privilege for replication. */
export function mayChangeReplication(
  permissions: Permissions,
  vmid: number,
  major: number,
): boolean {
  if (major >= 9) return permissions.has('VM.Replicate', `/vms/${vmid}`);
  return permissions.has('Datastore.Allocate', '/storage');
}

async function hasHaResource(
  client: ProxmoxClient,
  sid: string | undefined,
  signal: AbortSignal | undefined,
): Promise<boolean> {
  const resources = await listSettings(client, '/cluster/ha/resources', HA_KEYS, signal);
  return resources.some((resource) => resource.sid === sid);
}

async function hasReplicationJob(
  client: ProxmoxClient,
  id: string | undefined,
  signal: AbortSignal | undefined,
): Promise<boolean> {
  return (await listReplicationJobs(client, signal)).some((job) => job.id === id);
}

/** The guest keeps running, and keeps its place in HA rules. */
export async function removeHaResource(
  client: ProxmoxClient,
  sid: string,
  options: TaskOptions,
): Promise<void> {
  const { signal } = options;
  const tookEffect = async (): Promise<boolean> => !(await hasHaResource(client, sid, signal));
  if (await tookEffect()) return;
  const path = apiPath`/cluster/ha/resources/${sid}`;
  // Since Proxmox VE 9, the default also removes the guest from its HA rules.
  const params = (await getVersion(client, signal)).major >= 9 ? { purge: false } : {};
  const send = (): Promise<unknown> =>
    client.delete(path, params, signal).catch((error: unknown) => {
      // Before pve-ha-manager 5.0.7 there is no `purge`, and rules are left alone anyway.
      if (!(error instanceof ProxmoxError && error.status === 400)) throw error;
      return client.delete(path, {}, signal);
    });
  await runWrite(client, { send, tookEffect }, options);
}

export async function addHaResource(
  client: ProxmoxClient,
  settings: JobSettings,
  options: TaskOptions,
): Promise<void> {
  const { signal } = options;
  const tookEffect = (): Promise<boolean> => hasHaResource(client, settings.sid, signal);
  if (await tookEffect()) return;
  const send = (): Promise<unknown> => client.post('/cluster/ha/resources', settings, signal);
  await runWrite(client, { send, tookEffect }, options);
}

/** Waits until the job's next run has deleted the replicas, which would collide with a new job. */
export async function removeReplicationJob(
  client: ProxmoxClient,
  id: string,
  options: TaskOptions,
): Promise<void> {
  const { signal, onLog } = options;
  const isGone = async (): Promise<boolean> => !(await hasReplicationJob(client, id, signal));
  if (await isGone()) return;
  const send = (): Promise<unknown> =>
    client.delete(apiPath`/cluster/replication/${id}`, {}, signal);
  await runWrite(client, { send, tookEffect: isGone }, options);
  const wait = {
    what: `Proxmox to delete the replicas of the replication job ${id}`,
    timeoutMs: 10 * MINUTE,
    hint: "Check the job's log under Datacenter > Replication, then run the command again.",
  };
  await waitFor({ ...wait, signal, onWait: onLog }, async () =>
    (await isGone()) ? undefined : new NotYet(),
  );
}

export async function addReplicationJob(
  client: ProxmoxClient,
  settings: JobSettings,
  options: TaskOptions,
): Promise<void> {
  const { signal } = options;
  const tookEffect = (): Promise<boolean> => hasReplicationJob(client, settings.id, signal);
  if (await tookEffect()) return;
  const send = (): Promise<unknown> => client.post('/cluster/replication', settings, signal);
  await runWrite(client, { send, tookEffect }, options);
}
