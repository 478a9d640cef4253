/** Guesses from its name, tags and MAC whether a guest without a readable record is ours. */
import { clusterTag } from '../../machines/record';
import { macOf } from '../../machines/settings/nic';
import type { Guest } from '../../proxmox/cluster';
import type { GuestConfig } from '../../machines/owned';
import { derivedMac } from '../../spec/allocate';
import type { ClusterIdentity } from '../../spec/identity';
import type { ObservedMachine } from '../model/machines';

interface KnownCluster {
  cluster: ClusterIdentity;
  machines: ObservedMachine[];
}

/** For a guest whose record cannot be read. Another cluster's name may begin with ours. */
export function mayBeOurs(known: KnownCluster, guest: Guest): boolean {
  if (hasOurTag(known.cluster, guest)) return true;
  const hasOtherTag = guest.tags.some((tag) => tag.startsWith(clusterTag('')));
  return !hasOtherTag && (hasMachineName(known.cluster, guest) || isUnmarked(known, guest));
}

/** Checks the MAC, which differs for a clone or for a guest that only has a similar name. */
export function hasLostItsRecord(known: KnownCluster, guest: Guest, config: GuestConfig): boolean {
  const { name = '' } = guest;
  if (!looksOurs(known.cluster, guest) || known.machines.some(({ record }) => record.name === name))
    return false;
  const mac = macOf(config);
  const entries = known.cluster.spec?.pools.flatMap((pool) => pool.entries) ?? [];
  const isWritten = mac !== undefined && entries.some((entry) => entry.mac === mac);
  return isWritten || mac === derivedMac(known.cluster.name, name);
}

function hasOurTag(cluster: ClusterIdentity, guest: Guest): boolean {
  return guest.tags.includes(clusterTag(cluster.name));
}

/** Tags are set late or may be refused, and guests on an offline host may show no name. */
function isUnmarked(known: KnownCluster, { name, tags, pool }: Guest): boolean {
  if (name) return false;
  const tag = clusterTag(known.cluster.name);
  const isTagRefused = known.machines.some(({ record }) => record.refusedTags?.includes(tag));
  if (isTagRefused) return pool === known.cluster.pool;
  return tags.length === 0 && pool !== undefined && pool === known.cluster.pool;
}

function hasMachineName(cluster: ClusterIdentity, { name = '' }: Guest): boolean {
  const isGenerated = name.startsWith(`${cluster.name}-`) && /-\d+$/.test(name);
  return isGenerated || cluster.machineNames.includes(name);
}

export function looksOurs(cluster: ClusterIdentity, guest: Guest): boolean {
  const { name = '' } = guest;
  const hasOurName = name.startsWith(`${cluster.name}-`) || cluster.machineNames.includes(name);
  return hasOurName || hasOurTag(cluster, guest);
}
