/** A cluster's entry in the user's kubeconfig. */
import { apiUrl } from '../../distributions/endpoint';
import { distributionCalled } from '../../distributions/registry';
import { withLinks } from '../../engine/connections/guestLinks';
import { workstationOf } from '../../engine/connections/tools';
import { discoverCluster, fetchAccess, serverOf } from '../../engine/observe/clusterAccess';
import { warning } from '../../engine/problems';
import type { Certificate } from '../../kubernetes/certificates';
import type { ClusterAccess } from '../../kubernetes/kubeconfig/access';
import { mergedCertificate } from '../../kubernetes/kubeconfig/clientCertificate';
import {
  inspectKubeconfig,
  locateEntry,
  mergeKubeconfig,
  removeKubeconfig,
  type MergeOptions,
  type MergeResult,
} from '../../kubernetes/kubeconfig/merge';
import { standaloneKubeconfig } from '../../kubernetes/kubeconfig/standalone';
import type { Session } from '../../machines/access/session';
import type { MachineRecord } from '../../machines/record';
import type { ClusterIdentity } from '../../spec/identity';
import type { Problem } from '../../spec/model';
import type { Activity } from '../../support/activity';
import { messageOf, throwIfCancelled } from '../../support/errors';

export type MergedKubeconfig = MergeResult;

export interface MergeChoices extends Pick<MergeOptions, 'mayReplace'> {
  /** The context's name. Defaults to its existing name, or else to the cluster's name. */
  name?: string;
  separateFile?: boolean;
  switchContext?: boolean;
}

/** Identifies an entry as belonging to this cluster on this Proxmox. */
function ownerOf(session: Session, cluster: string): string {
  return `${session.client.endpoint}/${cluster}`;
}

interface Fetched {
  access: ClusterAccess;
  /** The node that supplied the kubeconfig comes first. */
  controlPlanes: [MachineRecord, ...MachineRecord[]];
}

async function fetchForKubectl(
  session: Session,
  cluster: ClusterIdentity,
  activity: Activity,
): Promise<Fetched> {
  const { route } = session.settings;
  const { machines } = await discoverCluster(session, cluster, activity.signal);
  const fetched = await withLinks(session, (links) =>
    fetchAccess(links, cluster.name, machines, activity),
  );
  const server = serverOf(fetched.record) ?? fetched.access.server;
  if (route.jumpHost && !route.guestProxy) {
    activity.warn(`kubectl does not use the jump host, so it needs its own route to ${server}.`);
  }
  const others = machines
    .map(({ record }) => record)
    .filter((record) => record.role === 'control-plane' && record !== fetched.record);
  const access = { ...fetched.access, server, proxyUrl: route.guestProxy };
  return { access, controlPlanes: [fetched.record, ...others] };
}

/**
 * The API's earlier URLs, from before `api.address` or `api.hostname` was set, or before DHCP
 * changed the address.
 */
function formerServersOf(controlPlanes: MachineRecord[]): string[] {
  const hosts = controlPlanes.flatMap(({ founder, address, formerAddress, cluster }) => [
    ...(founder ? [address, formerAddress] : []),
    cluster.apiAddress,
  ]);
  return hosts.flatMap((host) => (host ? apiUrl(host) : []));
}

export async function mergeClusterKubeconfig(
  session: Session,
  cluster: ClusterIdentity,
  choices: MergeChoices,
  activity: Activity,
): Promise<MergedKubeconfig> {
  const { access, controlPlanes } = await fetchForKubectl(session, cluster, activity);
  const ownConfig = distributionCalled(controlPlanes[0].cluster.distribution).ownConfig;
  await ownConfig
    ?.merge(workstationOf(session), controlPlanes, activity)
    .catch((error: unknown) => {
      throwIfCancelled(activity.signal);
      activity.warn(`Only the kubeconfig was merged. ${messageOf(error)}`);
    });
  const entry = {
    ...choices,
    name: choices.name ?? cluster.name,
    owner: ownerOf(session, cluster.name),
    access,
    formerServers: formerServersOf(controlPlanes),
    env: session.settings.env,
  };
  const place = choices.name === undefined ? await locateEntry(entry) : {};
  return mergeKubeconfig({ ...entry, ...place, signal: activity.signal });
}

/** A kubeconfig for another program to merge or save. It keeps the name of the merged context. */
export async function clusterKubeconfigText(
  session: Session,
  cluster: ClusterIdentity,
  activity: Activity,
): Promise<string> {
  const { access } = await fetchForKubectl(session, cluster, activity);
  const owner = ownerOf(session, cluster.name);
  const entry = { name: cluster.name, owner, access, env: session.settings.env };
  // A damaged local kubeconfig must not prevent printing the fetched one.
  const { name } = await locateEntry(entry).catch(() => entry);
  return standaloneKubeconfig(name, owner, access);
}

export function removeClusterKubeconfig(
  session: Session,
  cluster: string,
): Promise<{ file: string } | undefined> {
  return removeKubeconfig({
    name: cluster,
    owner: ownerOf(session, cluster),
    env: session.settings.env,
  });
}

export function kubeconfigCertificate(
  session: Session,
  cluster: string,
): Promise<Certificate | undefined> {
  const { env } = session.settings;
  return mergedCertificate({ name: cluster, owner: ownerOf(session, cluster), env });
}

async function inspectEntry(
  session: Session,
  cluster: string,
): ReturnType<typeof inspectKubeconfig> {
  const entry = { name: cluster, owner: ownerOf(session, cluster), env: session.settings.env };
  return inspectKubeconfig({ ...entry, ...(await locateEntry(entry)) });
}

export async function hasKubeconfigEntry(session: Session, cluster: string): Promise<boolean> {
  return (await inspectEntry(session, cluster).catch(() => 'absent')) === 'ours';
}

/** Warns before a new cluster is built if its kubeconfig could not be merged afterwards. */
export async function checkKubeconfig(session: Session, cluster: string): Promise<Problem[]> {
  try {
    if ((await inspectEntry(session, cluster)) !== 'foreign') return [];
    const message = `Your kubeconfig already uses the name ${cluster} for another cluster, and that entry will not be replaced. Choose another \`name\`, or merge this cluster under another context name afterwards.`;
    return [warning(['name'], message)];
  } catch (error) {
    return [warning(['name'], `The kubeconfig will not be merged: ${messageOf(error)}`)];
  }
}
