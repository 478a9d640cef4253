/** Finds a cluster's machines among the guests of a Proxmox. */
import { readOwnership } from '../../distributions/ownership';
import type { GuestConfig } from '../../machines/owned';
import type { LostHosts, Ownership } from '../../machines/record';
import type { ProxmoxClient } from '../../proxmox/client';
import { onlineHosts, type Guest, type Resources } from '../../proxmox/cluster';
import { isMissing } from '../../proxmox/errors';
import { faultOf } from '../../proxmox/faults';
import { getConfig, getStatus, type GuestRef } from '../../proxmox/guests';
import { isPaused } from '../../proxmox/guestState';
import { readWherever } from '../../proxmox/locate';
import type { ClusterIdentity } from '../../spec/identity';
import { isGivenUp, isOnLostHost, lostHostsIn } from '../model/lostHosts';
import type { ObservedMachine, OutOfReach, UnreachableMachine } from '../model/machines';
import { isNameless } from './newGuests';
import { hasLostItsRecord, looksOurs, mayBeOurs } from './recognition';

/** With more guests than this, only those that look like Slipway's are read. */
export const MAX_GUESTS_READ = 1000;

export interface Reading {
  guest: Guest;
  config: GuestConfig;
  ownership: Ownership;
}

/** A guest that looks like one of the cluster's machines, but cannot be verified. */
export interface UnverifiedGuest {
  guest: Guest;
  reason: string;
  /** `no-record`: it has a machine's name and MAC, so its notes were overwritten. */
  cause: 'host-offline' | 'unreadable' | 'newer-record' | 'no-record';
}

export class Discovery {
  private readonly read = new Map<number, Reading>();
  private readonly running = new Set<number>();
  private readonly paused = new Set<number>();
  /** Why Proxmox did not return these guests' configs. */
  private readonly faults = new Map<number, string>();
  private readonly onlineHosts: Set<string>;
  private readonly replaced = new Set<number>();
  private decided: OutOfReach = {};

  constructor(
    private readonly client: ProxmoxClient,
    readonly cluster: ClusterIdentity,
    readonly resources: Resources,
    private readonly signal: AbortSignal | undefined,
  ) {
    this.onlineHosts = new Set(onlineHosts(resources));
  }

  /** Reads the guests whose tag or name suggests that they are the cluster's. */
  readLikely(): Promise<void> {
    return this.readWhere((guest) => isNameless(guest) || looksOurs(this.cluster, guest));
  }

  /** Also reads the other guests, to learn their addresses and to find renamed machines. */
  readAll(): Promise<void> {
    const readsAll = this.resources.guests.length <= MAX_GUESTS_READ;
    return this.readWhere(
      (guest) => readsAll || guest.tags.some((tag) => tag.startsWith('slipway')),
    );
  }

  /** These machines are to be deleted, and recreated if the spec has them. */
  replace(machines: ObservedMachine[]): void {
    for (const { ref } of machines) this.replaced.add(ref.vmid);
  }

  /** Treats a running guest as if it were already adopted. */
  assumeAdopted(reading: Reading): void {
    this.read.set(reading.guest.vmid, reading);
    this.running.add(reading.guest.vmid);
  }

  get readings(): Reading[] {
    return [...this.read.values()].sort((a, b) => a.guest.vmid - b.guest.vmid);
  }

  /** Sets the cluster's machines on offline hosts, and its lost hosts. */
  assume(outOfReach: OutOfReach): void {
    this.decided = outOfReach;
  }

  get unreachable(): UnreachableMachine[] {
    return this.decided.unreachable ?? [];
  }

  get lostHosts(): LostHosts | undefined {
    return this.decided.lostHosts ?? lostHostsIn(this.owned.map(({ record }) => record));
  }

  get machines(): ObservedMachine[] {
    const { lostHosts } = this;
    return this.owned.filter(({ record }) => !isGivenUp(record, lostHosts));
  }

  /** Old guests of lost hosts that came back. The cluster owns them, but no longer uses them. */
  get returned(): ObservedMachine[] {
    const { lostHosts } = this;
    return this.owned.filter(({ record }) => isGivenUp(record, lostHosts));
  }

  get unverified(): UnverifiedGuest[] {
    const { lostHosts } = this;
    return this.resources.guests
      .flatMap((guest) => this.whyUnverified(guest) ?? [])
      .filter(({ guest, cause }) => cause !== 'host-offline' || !isOnLostHost(guest, lostHosts));
  }

  private get owned(): ObservedMachine[] {
    return this.readings.flatMap((reading) => this.machineIn(reading) ?? []);
  }

  private whyUnverified(guest: Guest): UnverifiedGuest | undefined {
    if (!this.onlineHosts.has(guest.host)) {
      const isListed = this.resources.hosts.some(({ name }) => name === guest.host);
      const reason = isListed ? 'its host is offline' : 'its host was removed from Proxmox';
      const offline = { guest, reason, cause: 'host-offline' } as const;
      return mayBeOurs(this, guest) ? offline : undefined;
    }
    const fault = this.faults.get(guest.vmid);
    if (fault && (mayBeOurs(this, guest) || !guest.name))
      return { guest, reason: `it could not be read: ${fault}`, cause: 'unreadable' };

    const reading = this.read.get(guest.vmid);
    if (!reading) return undefined;
    const { ownership } = reading;
    // The name in the resource list can be stale.
    const named = { ...guest, name: reading.config.name ?? reading.config.hostname };
    if (ownership.kind === 'foreign' && hasLostItsRecord(this, named, reading.config))
      return { guest: named, reason: 'its record is missing from its notes', cause: 'no-record' };
    if (ownership.kind !== 'unreadable') return undefined;
    const { cluster, reason, isNewer } = ownership;
    if (cluster === undefined ? !looksOurs(this.cluster, named) : cluster !== this.cluster.name)
      return;
    return { guest: named, reason, cause: isNewer ? 'newer-record' : 'no-record' };
  }

  private machineIn({ guest, config, ownership }: Reading): ObservedMachine | undefined {
    if (ownership.kind !== 'ours' || ownership.record.cluster.name !== this.cluster.name) return;
    const { vmid, host, type } = guest;
    const running = this.running.has(vmid);
    const { record } = ownership;
    const isReplaced = record.leaving === true || this.replaced.has(vmid);
    const isPaused = this.paused.has(vmid) || undefined;
    return { ref: { vmid, host, type }, record, config, running, isPaused, isReplaced };
  }

  private async readWhere(isWanted: (guest: Guest) => boolean): Promise<void> {
    const unread = this.resources.guests.filter((guest) => {
      return !guest.template && this.onlineHosts.has(guest.host) && !this.read.has(guest.vmid);
    });
    await Promise.all(unread.filter(isWanted).map((guest) => this.readGuest(guest)));
  }

  private async readGuest(listed: Guest): Promise<void> {
    const { client, signal } = this;
    const readAt = async (ref: GuestRef): Promise<void> => {
      const guest = { ...listed, host: ref.host };
      const config = await getConfig(client, ref, signal);
      const reading = { guest, config, ownership: readOwnership(ref.vmid, config.description) };
      // The resource list lags behind both starts and stops.
      const state = this.machineIn(reading) && (await getStatus(client, ref, signal));
      if (state?.status === 'running') this.running.add(ref.vmid);
      if (state && isPaused(state)) this.paused.add(ref.vmid);
      this.read.set(ref.vmid, reading);
    };
    try {
      await readWherever(client, listed, readAt, signal);
      this.faults.delete(listed.vmid);
    } catch (error) {
      if (!isMissing(error)) this.faults.set(listed.vmid, faultOf(error).replace(/\.$/, ''));
    }
  }
}
