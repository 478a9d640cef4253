/** Lists the SSH keys that give access to a cluster's machines. It changes nothing. */
import { discoverCluster } from '../../engine/observe/clusterAccess';
import { readOwnKey } from '../../machines/access/home';
import type { Session } from '../../machines/access/session';
import type { AuthorizedKey } from '../../machines/authorizedKeys';
import { isRevoked, revocationsOf } from '../../machines/keyRecord';
import type { ClusterIdentity } from '../../spec/identity';
import type { Activity } from '../../support/activity';
import { SlipwayError } from '../../support/errors';
import { readMachineKeys, unmanagedNodes } from './keys';

export interface ListedKey extends Pick<AuthorizedKey, 'fingerprint' | 'comment' | 'source'> {
  machines: string[];
  isThisComputer: boolean;
  /** The key was revoked, but these machines still have it. */
  isRevoked: boolean;
}

export interface AccessList {
  keys: ListedKey[];
  /** The machines whose keys could not be read. They may have any key, listed or not. */
  unknown: { machine: string; reason: string }[];
  notes: string[];
}

export async function listAccess(
  session: Session,
  cluster: ClusterIdentity,
  activity: Activity,
): Promise<AccessList> {
  const { machines, unverified } = await discoverCluster(session, cluster, activity.signal);
  const readings = await readMachineKeys(session, machines, activity);
  const unmanaged = unmanagedNodes(machines);
  if (readings.length + unverified.length === 0) {
    if (unmanaged) throw new SlipwayError(unmanaged.reason);
    throw new SlipwayError(`There is no cluster ${cluster.name} on this Proxmox.`, {
      hint: 'Apply its spec first.',
    });
  }

  const ownKey = await readOwnKey(session.settings.home);
  const revoked = revocationsOf(machines);
  const listed = new Map<string, ListedKey>();
  for (const { machine, keys = [] } of readings) {
    for (const { fingerprint, comment, source } of keys) {
      const key: ListedKey = listed.get(fingerprint) ?? {
        fingerprint,
        comment,
        source,
        machines: [],
        isThisComputer: fingerprint === ownKey?.fingerprint,
        isRevoked: isRevoked(revoked, fingerprint),
      };
      if (!key.machines.includes(machine.record.name)) key.machines.push(machine.record.name);
      listed.set(fingerprint, key);
    }
  }
  const unknown = [
    ...readings.flatMap(({ machine, fault }) =>
      fault ? { machine: machine.record.name, reason: fault } : [],
    ),
    ...unverified.map(({ guest, reason }) => ({
      machine: guest.name ?? String(guest.vmid),
      reason: `Slipway cannot confirm that it belongs to this cluster, because ${reason}.`,
    })),
  ];
  return { keys: [...listed.values()], unknown, notes: unmanaged ? [unmanaged.reason] : [] };
}
