/**
 * The resource list shows what each host's pvestatd last reported. When that daemon hangs, as on a
 * dead NFS mount, a running host and all its guests and storages have the status `unknown`.
 */
import { z } from 'zod';
import { throwIfCancelled } from '../support/errors';
import { MINUTE, SECOND } from '../support/wait';
import type { Params, ProxmoxClient } from './client';
import { amount, flag, integer, text } from './fields';
import { apiPath } from './request';

/** An entry of `/cluster/resources`. */
export type ResourceRow = Record<string, unknown>;

const ANSWER_MS = 5 * SECOND;
// A hung call occupies one of the host's three API workers, so wait before repeating it.
const HUNG_STORAGE_PAUSE_MS = 5 * MINUTE;

const hostStatus = z
  .object({
    cpu: amount,
    uptime: amount,
    cpuinfo: z.object({ cpus: amount }),
    memory: z.object({ total: amount, used: amount }),
  })
  .transform(({ cpu, uptime, cpuinfo, memory }): ResourceRow => {
    return { cpu, uptime, maxcpu: cpuinfo.cpus, maxmem: memory.total, mem: memory.used };
  });
const guestList = z.array(z.looseObject({ vmid: integer, cpus: amount }));
const storageList = z.array(z.object({ storage: text, active: flag, total: amount, used: amount }));

/** For each client, when each storage last failed to respond in time. */
const hungStorages = new WeakMap<ProxmoxClient, Map<string, number>>();

class HostReader {
  constructor(
    private readonly client: ProxmoxClient,
    private readonly host: string,
    private readonly signal: AbortSignal | undefined,
  ) {}

  /** Fills in the rows of the host, its guests and its storages with whatever the host reports. */
  async complete(rows: ResourceRow[]): Promise<void> {
    const ofType = (type: string): ResourceRow[] =>
      rows.filter((row) => row.type === type && row.node === this.host);
    // Reading a host's version needs no privilege, unlike reading its status.
    if (!(await this.ask('/version', z.object({ version: text })))) return;
    const figures = await this.ask('/status', hostStatus);
    for (const row of ofType('node')) Object.assign(row, figures, { status: 'online' });
    for (const type of ['qemu', 'lxc']) await this.completeGuests(type, ofType(type));
    for (const row of ofType('storage')) await this.completeStorage(row);
  }

  private async completeGuests(type: string, rows: ResourceRow[]): Promise<void> {
    if (rows.length === 0) return;
    const guests = (await this.ask(`/${type}`, guestList)) ?? [];
    for (const row of rows) {
      const guest = guests.find(({ vmid }) => vmid === Number(row.vmid));
      if (guest) Object.assign(row, guest, { type, maxcpu: guest.cpus });
    }
  }

  /** One storage per call, because the storage that hung pvestatd would block the whole list. */
  private async completeStorage(row: ResourceRow): Promise<void> {
    const hung = hungStorages.get(this.client) ?? new Map<string, number>();
    hungStorages.set(this.client, hung);
    const storage = String(row.storage);
    const key = `${this.host}/${storage}`;
    const askedAt = Date.now();
    if (askedAt - (hung.get(key) ?? 0) < HUNG_STORAGE_PAUSE_MS) return;
    const listed = await this.ask('/storage', storageList, { storage });
    if (Date.now() - askedAt > ANSWER_MS / 2 && !listed) hung.set(key, askedAt);
    const state = listed?.find((entry) => entry.storage === storage);
    if (state?.active)
      Object.assign(row, { status: 'available', maxdisk: state.total, disk: state.used });
  }

  /** Undefined if the call fails, so that the row stays `unknown`. */
  private async ask<T>(
    path: string,
    schema: z.ZodType<T>,
    params?: Params,
  ): Promise<T | undefined> {
    const deadline = AbortSignal.timeout(ANSWER_MS);
    const signal = this.signal ? AbortSignal.any([this.signal, deadline]) : deadline;
    try {
      return schema.parse(
        await this.client.get(apiPath`/nodes/${this.host}` + path, params, signal),
      );
    } catch {
      throwIfCancelled(this.signal);
      return undefined;
    }
  }
}

/** Queries each host whose status is `unknown` directly, and writes the results into the rows. */
export async function completeUnknownHosts(
  client: ProxmoxClient,
  rows: ResourceRow[],
  signal: AbortSignal | undefined,
): Promise<void> {
  const unknown = rows.filter(({ type, status }) => type === 'node' && status === 'unknown');
  await Promise.all(
    unknown.map(({ node }) => new HostReader(client, String(node), signal).complete(rows)),
  );
}
