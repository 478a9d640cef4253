/** Finds every Slipway cluster using only Proxmox, without a spec. */
import { readOwnership } from '../distributions/ownership';
import { isGivenUp, isOnLostHost, lostHostsIn } from '../engine/model/lostHosts';
import type { Session } from '../machines/access/session';
import { clusterTag, SLIPWAY_TAG, type MachineRecord, type Ownership } from '../machines/record';
import type { Guest, Resources } from '../proxmox/cluster';
import { getConfig } from '../proxmox/guests';
import type { ClusterIdentity } from '../spec/identity';
import { groupBy } from '../support/collections';
import { messageOf, throwIfCancelled } from '../support/errors';
import { MINUTE } from '../support/wait';

export interface FoundMachine {
  guest: Guest;
  /** Absent if the record could not be read. Only the guest's tag then identifies its cluster. */
  record?: MachineRecord;
  /** Why there is no record. */
  problem?: string;
}

/** `clusterStatus` and `mergeClusterKubeconfig` take one of these. */
export interface FoundCluster extends ClusterIdentity {
  distribution?: string;
  version?: string;
  /** Control planes first. */
  machines: FoundMachine[];
}

interface Remembered {
  /** What the resource list showed for the guest when the record was read. */
  look: string;
  readAt: number;
  ownership: Ownership;
}

const REMEMBER_MS = 5 * MINUTE;
const TAG_PREFIX = clusterTag('');

const memories = new WeakMap<Session, Map<number, Remembered>>();

/** Makes the next `findClusters` read every record again. */
export function forgetRecords(session: Session): void {
  for (const known of memories.get(session)?.values() ?? []) known.readAt = 0;
}

function isTagged({ tags }: Guest): boolean {
  return tags.some((tag) => tag === SLIPWAY_TAG || tag.startsWith(TAG_PREFIX));
}

async function ownershipOf(
  session: Session,
  guest: Guest,
  isOnline: boolean,
  signal?: AbortSignal,
): Promise<Ownership> {
  const memory = memories.get(session) ?? new Map<number, Remembered>();
  memories.set(session, memory);
  const known = memory.get(guest.vmid);
  if (!isOnline) return known?.ownership ?? { kind: 'unreadable', reason: 'its host is offline' };

  const look = [guest.name, guest.status, guest.lock, guest.tags].join();
  const isBeingBuilt = known?.ownership.kind === 'ours' && known.ownership.record.stage !== 'ready';
  const isFresh = known?.look === look && Date.now() - known.readAt < REMEMBER_MS;
  if (isFresh && !isBeingBuilt) return known.ownership;
  try {
    const { description } = await getConfig(session.client, guest, signal);
    const ownership = readOwnership(guest.vmid, description);
    memory.set(guest.vmid, { look, readAt: Date.now(), ownership });
    return ownership;
  } catch (error) {
    throwIfCancelled(signal);
    return { kind: 'unreadable', reason: messageOf(error) };
  }
}

function clusterNameOf({ guest, record }: FoundMachine): string | undefined {
  const tag = guest.tags.find((candidate) => candidate.startsWith(TAG_PREFIX));
  return record?.cluster.name ?? tag?.slice(TAG_PREFIX.length);
}

function clusterOf(name: string, found: FoundMachine[]): FoundCluster {
  const rank = ({ record }: FoundMachine): number => (record?.role === 'control-plane' ? 0 : 1);
  const lost = lostHostsIn(found.flatMap(({ record }) => record ?? []));
  const isMember = ({ guest, record }: FoundMachine): boolean =>
    !(record ? isGivenUp(record, lost) : isOnLostHost(guest, lost));
  const machines = found.filter(isMember).toSorted((a, b) => rank(a) - rank(b));
  const { distribution, version } = machines.find(({ record }) => record)?.record?.cluster ?? {};
  const machineNames = machines.flatMap(({ guest }) => guest.name ?? []);
  return { name, machineNames, distribution, version, machines };
}

/** Whether the name could belong to another machine in these machines' clusters. */
function isNamedAfter(name: string, machines: FoundMachine[]): boolean {
  return machines.some(({ record }) => {
    return record && (name.startsWith(`${record.cluster.name}-`) || record.peers?.includes(name));
  });
}

/**
 * Sorted by name. Reads only guests that are tagged or named like machines. Their records are
 * cached for the session, so refreshing a view usually needs no request except the one that
 * fetched `resources`.
 */
export async function findClusters(
  session: Session,
  resources: Resources,
  signal?: AbortSignal,
): Promise<FoundCluster[]> {
  const online = new Set(resources.hosts.filter((host) => host.online).map((host) => host.name));
  async function machinesAmong(guests: Guest[]): Promise<FoundMachine[]> {
    const found = guests.map(async (guest): Promise<FoundMachine[]> => {
      const ownership = await ownershipOf(session, guest, online.has(guest.host), signal);
      if (ownership.kind === 'ours') return [{ guest, record: ownership.record }];
      return ownership.kind === 'unreadable' ? [{ guest, problem: ownership.reason }] : [];
    });
    return (await Promise.all(found)).flat();
  }

  // If Proxmox refused the tags, the names of the control-plane nodes still reveal the cluster.
  const isLikely = (guest: Guest): boolean => isTagged(guest) || /-cp-\d+$/.test(guest.name ?? '');
  const guests = resources.guests.filter(({ template }) => !template);
  const likely = await machinesAmong(guests.filter(isLikely));
  const untagged = likely.filter(({ guest }) => !isTagged(guest));
  const others = await machinesAmong(
    guests.filter((guest) => !isLikely(guest) && isNamedAfter(guest.name ?? '', untagged)),
  );
  return [...groupBy([...likely, ...others], clusterNameOf)]
    .flatMap(([name, machines]) => (name ? clusterOf(name, machines) : []))
    .sort((a, b) => a.name.localeCompare(b.name));
}
