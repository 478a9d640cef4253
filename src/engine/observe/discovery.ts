/** Finds a cluster's machines among the guests of a Proxmox. */
import { readOwnership } from '../../distributions/ownership';
import type { KubernetesNode } from '../../kubernetes/nodes';
import type { GuestConfig, OwnedState } from '../../machines/owned';
import { clusterTag, type Ownership } from '../../machines/record';
import { macOf } from '../../machines/settings/disk';
import type { ProxmoxClient } from '../../proxmox/client';
import { listResources, type Guest, type Resources } from '../../proxmox/cluster';
import { isMissing } from '../../proxmox/errors';
import { getConfig, getStatus, type GuestRef } from '../../proxmox/guests';
import { readWherever } from '../../proxmox/locate';
import { listRecentTasks } from '../../proxmox/taskHistory';
import { derivedMac } from '../../spec/allocate';
import type { ClusterSpec } from '../../spec/model';
import type { Activity } from '../../support/activity';
import { MINUTE, NotYet, waitFor } from '../../support/wait';
import { faultOf } from '../../proxmox/faults';
import { onlineHosts } from './hosts';

/** With more guests than this, only those that look like Slipway's are read. */
export const MAX_GUESTS_READ = 1000;

export interface ObservedMachine extends OwnedState {
  running: boolean;
  /** It is to be deleted, and made anew if the spec has it. */
  isReplaced: boolean;
  /** Null when Kubernetes has no Node for it. Undefined when Kubernetes was not asked. */
  node?: KubernetesNode | null;
}

export interface Reading {
  guest: Guest;
  config: GuestConfig;
  ownership: Ownership;
}

/** A guest that looks like one of the cluster's, but cannot be told for certain. */
export interface UnverifiedGuest {
  guest: Guest;
  reason: string;
  /** `no-record`: it has a machine's name and MAC, so its notes were overwritten. */
  cause: 'host-offline' | 'unreadable' | 'newer-record' | 'no-record';
}

/** A cluster's name, and the names that its machines were given outside the usual pattern. */
export interface ClusterIdentity {
  name: string;
  machineNames: string[];
  pool?: string;
  /** Absent for a cluster that was found in Proxmox alone. */
  spec?: ClusterSpec;
}

export function identityOf(spec: ClusterSpec): ClusterIdentity {
  const entries = spec.pools.flatMap((pool) => pool.entries);
  const machineNames = entries.flatMap((entry) => entry.name ?? []);
  return { name: spec.name, machineNames, pool: spec.proxmox.pool, spec };
}

/** The list may go on showing a guest like this for some seconds after it has got its name. */
function isNameless({ name, vmid }: Guest): boolean {
  return !name || name === `VM ${vmid}` || name === `CT${vmid}`;
}

/** Proxmox writes a new guest's name and record last, so one that has no name yet may be ours. */
function unfinishedGuests(resources: Resources): Guest[] {
  const online = onlineHosts(resources);
  return resources.guests.filter((guest) => {
    const { lock, host } = guest;
    return (lock === 'create' || lock === 'clone') && isNameless(guest) && online.includes(host);
  });
}

export function unfinishedGuest(resources: Resources): Guest | undefined {
  return unfinishedGuests(resources)[0];
}

/** A run that was killed leaves its tasks running. Other locked guests are someone else's. */
async function isBeingCreatedByUs(
  client: ProxmoxClient,
  { host, vmid, lock }: Guest,
  signal: AbortSignal | undefined,
): Promise<boolean> {
  // A clone's task goes under the VMID of its template.
  const filter = lock === 'create' ? { host, vmid } : { host };
  const tasks = await listRecentTasks(client, filter, signal);
  return tasks.some(({ state, user, type }) => {
    return state === 'running' && user === client.user && type.endsWith(lock ?? '');
  });
}

export function awaitNewGuests(client: ProxmoxClient, activity: Activity): Promise<Resources> {
  const { signal } = activity;
  const wait = {
    what: 'Proxmox to finish creating guests',
    timeoutMs: 10 * MINUTE,
    hint: 'Look at that task in Proxmox, and stop it if it hangs.',
    signal,
  };
  let shown: number | undefined;
  return waitFor(wait, async () => {
    const resources = await listResources(client, signal);
    const unfinished = unfinishedGuests(resources);
    for (const guest of unfinished) {
      if (!(await isBeingCreatedByUs(client, guest, signal))) continue;
      const subject = `guest ${guest.vmid} on ${guest.host}`;
      if (shown !== guest.vmid)
        activity.status(`Waiting for Proxmox to finish creating ${subject}`);
      shown = guest.vmid;
      return new NotYet(`This login's task that creates ${subject} is still running.`);
    }
    // A task may have ended since the list was read.
    return unfinished.length > 0 ? listResources(client, signal) : resources;
  });
}

export class Discovery {
  private readonly read = new Map<number, Reading>();
  private readonly running = new Set<number>();
  /** Why Proxmox did not give these guests' settings. */
  private readonly faults = new Map<number, string>();
  private readonly onlineHosts: Set<string>;
  /** The name of a machine that the user wants made anew. */
  replacing: string | undefined;
  /** Tells the machines that must be made anew, though the user did not ask. */
  isUnusable: ((machine: OwnedState & { running: boolean }) => boolean) | undefined;

  constructor(
    private readonly client: ProxmoxClient,
    private readonly cluster: ClusterIdentity,
    readonly resources: Resources,
    private readonly signal: AbortSignal | undefined,
  ) {
    this.onlineHosts = new Set(onlineHosts(resources));
  }

  /** Reads the guests whose tag or name suggests that they are the cluster's. */
  readLikely(): Promise<void> {
    return this.readWhere((guest) => isNameless(guest) || this.looksOurs(guest));
  }

  /** Reads the other guests too: for their addresses, and for ours that were renamed. */
  readAll(): Promise<void> {
    const readsAll = this.resources.guests.length <= MAX_GUESTS_READ;
    return this.readWhere(
      (guest) => readsAll || guest.tags.some((tag) => tag.startsWith('slipway')),
    );
  }

  get readings(): Reading[] {
    return [...this.read.values()].sort((a, b) => a.guest.vmid - b.guest.vmid);
  }

  get machines(): ObservedMachine[] {
    return this.readings.flatMap((reading) => this.machineIn(reading) ?? []);
  }

  get unverified(): UnverifiedGuest[] {
    return this.resources.guests.flatMap((guest) => this.whyUnverified(guest) ?? []);
  }

  private whyUnverified(guest: Guest): UnverifiedGuest | undefined {
    if (!this.onlineHosts.has(guest.host)) {
      const doubt = { guest, reason: 'its host is offline', cause: 'host-offline' } as const;
      return this.mayBeOurs(guest) ? doubt : undefined;
    }
    const fault = this.faults.get(guest.vmid);
    if (fault && (this.mayBeOurs(guest) || !guest.name))
      return { guest, reason: `it could not be read: ${fault}`, cause: 'unreadable' };

    const reading = this.read.get(guest.vmid);
    if (!reading) return undefined;
    const { ownership } = reading;
    // The list's name lags.
    const named = { ...guest, name: reading.config.name ?? reading.config.hostname };
    if (ownership.kind === 'foreign' && this.hasLostItsRecord(named, reading.config))
      return { guest: named, reason: 'its notes have lost its record', cause: 'no-record' };
    if (ownership.kind !== 'unreadable') return undefined;
    const { cluster, reason, isNewer } = ownership;
    if (cluster === undefined ? !this.looksOurs(named) : cluster !== this.cluster.name) return;
    return { guest: named, reason, cause: isNewer ? 'newer-record' : 'no-record' };
  }

  /** For a guest whose record cannot be read. Another cluster's name may begin with ours. */
  private mayBeOurs(guest: Guest): boolean {
    if (this.hasOurTag(guest)) return true;
    const hasOtherTag = guest.tags.some((tag) => tag.startsWith(clusterTag('')));
    return !hasOtherTag && (this.hasMachineName(guest) || this.isUnmarked(guest));
  }

  /** A clone has other MACs, and a guest that merely has a similar name does too. */
  private hasLostItsRecord(guest: Guest, config: GuestConfig): boolean {
    const { name = '' } = guest;
    if (!this.looksOurs(guest) || this.machines.some(({ record }) => record.name === name))
      return false;
    const mac = macOf(config);
    const entries = this.cluster.spec?.pools.flatMap((pool) => pool.entries) ?? [];
    const isWritten = mac !== undefined && entries.some((entry) => entry.mac === mac);
    return isWritten || mac === derivedMac(this.cluster.name, name);
  }

  private hasOurTag(guest: Guest): boolean {
    return guest.tags.includes(clusterTag(this.cluster.name));
  }

  /** A machine gets its tags late, or never if they are refused, and an offline host's guests may show no name. */
  private isUnmarked({ name, tags, pool }: Guest): boolean {
    if (name) return false;
    const tag = clusterTag(this.cluster.name);
    const isTagRefused = this.machines.some(({ record }) => record.refusedTags?.includes(tag));
    if (isTagRefused) return pool === this.cluster.pool;
    return tags.length === 0 && pool !== undefined && pool === this.cluster.pool;
  }

  private hasMachineName({ name = '' }: Guest): boolean {
    const isGenerated = name.startsWith(`${this.cluster.name}-`) && /-\d+$/.test(name);
    return isGenerated || this.cluster.machineNames.includes(name);
  }

  private looksOurs(guest: Guest): boolean {
    const { name = '' } = guest;
    const hasOurName =
      name.startsWith(`${this.cluster.name}-`) || this.cluster.machineNames.includes(name);
    return hasOurName || this.hasOurTag(guest);
  }

  private machineIn({ guest, config, ownership }: Reading): ObservedMachine | undefined {
    if (ownership.kind !== 'ours' || ownership.record.cluster.name !== this.cluster.name) return;
    const { vmid, host, type } = guest;
    const running = this.running.has(vmid);
    const { record } = ownership;
    const machine = { ref: { vmid, host, type }, record, config, running };
    const isReplaced = record.leaving === true || record.name === this.replacing;
    return { ...machine, isReplaced: isReplaced || this.isUnusable?.(machine) === true };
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
      // The list's status lags, in both directions.
      if (this.machineIn(reading) && (await getStatus(client, ref, signal)).status === 'running')
        this.running.add(ref.vmid);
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
