/** Finds a running cluster from Proxmox alone, and fetches its credentials. */
import { apiUrl } from '../../distributions/endpoint';
import { distributionCalled } from '../../distributions/registry';
import type { ClusterAccess } from '../../kubernetes/kubeconfig/access';
import { readOwnKey } from '../../machines/access/home';
import { isTurnedAway } from '../../machines/access/machineSsh';
import { isRevoked, revocationsOf } from '../../machines/keyRecord';
import type { Session } from '../../machines/access/session';
import type { MachineRecord } from '../../machines/record';
import { listResources } from '../../proxmox/cluster';
import type { ClusterIdentity } from '../../spec/identity';
import type { Activity } from '../../support/activity';
import { describeError, messageOf, SlipwayError, throwIfCancelled } from '../../support/errors';
import type { GuestLinks } from '../connections/guestLinks';
import { isJoinedControlPlane } from '../model/controlPlane';
import type { ObservedMachine } from '../model/machines';
import { Discovery } from './discovery';

export async function discoverCluster(
  { client }: Pick<Session, 'client'>,
  cluster: ClusterIdentity,
  signal: AbortSignal | undefined,
): Promise<Discovery> {
  const discovery = new Discovery(client, cluster, await listResources(client, signal), signal);
  await discovery.readLikely();
  return discovery;
}

/** The API URL that clients use, from a control plane's record. */
export function serverOf(record: MachineRecord): string | undefined {
  const { joins, apiHostname, apiAddress } = record.cluster;
  const host = apiHostname ?? apiAddress ?? record.address;
  // The address in `join.server` may disappear with the nodes created outside Slipway.
  if (joins && !isJoinedControlPlane({ record })) return joins;
  return host && apiUrl(host);
}

export interface FetchedAccess {
  /** Points to the control plane that supplied the credentials. */
  access: ClusterAccess;
  record: MachineRecord;
}

/** Falls back to Proxmox if this computer's key is not installed, so that plans are complete. */
async function readAccess(
  links: GuestLinks,
  controlPlane: ObservedMachine,
  activity: Activity,
): Promise<ClusterAccess> {
  const { record } = controlPlane;
  const distribution = distributionCalled(record.cluster.distribution);
  try {
    return await links.access(distribution, record, activity);
  } catch (refusal) {
    if (!isTurnedAway(refusal)) throw refusal;
    const ownKey = await readOwnKey(links.workstation.home);
    if (ownKey && isRevoked(revocationsOf([controlPlane]), ownKey.fingerprint))
      throw new SlipwayError(`This computer's SSH key was revoked. ${messageOf(refusal)}`);
    return links
      .accessThroughProxmox(distribution, controlPlane, activity)
      .catch((error: unknown) => {
        throwIfCancelled(activity.signal);
        throw new SlipwayError(
          `${messageOf(refusal)} Reading the kubeconfig through Proxmox also failed: ${messageOf(error)}`,
        );
      });
  }
}

/** Tries the running control planes in turn, until one responds. */
export async function fetchAccess(
  links: GuestLinks,
  cluster: string,
  machines: ObservedMachine[],
  activity: Activity,
): Promise<FetchedAccess> {
  const foreign = machines[0]?.record.cluster.joins;
  if (foreign && !machines.some(isJoinedControlPlane)) {
    throw new SlipwayError(
      `The machines of ${cluster} joined ${foreign}, and Slipway has no credentials for that cluster.`,
      {
        hint: "Use that cluster's own kubeconfig, or add a control plane to the spec.",
      },
    );
  }
  const controlPlanes = machines.filter((one) => one.running && isJoinedControlPlane(one));
  const failures: string[] = [];
  for (const controlPlane of controlPlanes) {
    const { record } = controlPlane;
    try {
      activity.status(`Reading the kubeconfig from ${record.name}`);
      return { access: await readAccess(links, controlPlane, activity), record };
    } catch (error) {
      throwIfCancelled(activity.signal);
      failures.push(`${record.name}: ${describeError(error)}`);
    }
  }
  if (failures.length > 0) {
    throw new SlipwayError(
      `Slipway could not read the kubeconfig from any control plane of ${cluster}.`,
      {
        evidence: failures.join('\n'),
        hint: 'Check that this computer can reach the control planes over SSH. Applying the spec installs its SSH key.',
      },
    );
  }
  const fault =
    machines.length === 0
      ? `There is no cluster ${cluster} on this Proxmox.`
      : `${cluster} has no running control plane.`;
  throw new SlipwayError(fault, { hint: 'Apply its spec first.' });
}
