/** Nodes reach the API by a name that Slipway manages, so that the address can change later. */
import type { Addon } from '../addons/addon';
import { kubeVip } from '../addons/kubeVip';
import { pointName } from '../machines/hostsFile';
import { INTERNAL_DOMAIN } from '../machines/proxy';
import type { Shell } from '../machines/shell';
import type { Activity } from '../support/activity';
import { MINUTE, NotYet, waitFor } from '../support/wait';
import { API_PORT, balancerKind } from './apiServer';
import type { Cluster, PlannedCluster } from './distribution';

export function apiUrl(host: string): string {
  return `https://${host}:${API_PORT}`;
}

export function apiName({ spec }: Pick<PlannedCluster, 'spec'>): string {
  return `api.${spec.name}.${INTERNAL_DOMAIN}`;
}

/** What the API's certificate must cover, besides each control plane's own address. */
export function certificateNames(cluster: Cluster): string[] {
  const { hostname } = cluster.spec.api;
  return [apiName(cluster), cluster.apiAddress, ...(hostname ? [hostname] : [])];
}

/** Without a load balancer, the control planes hold the API address as a virtual IP. */
export function floatingAddress({ spec }: PlannedCluster): Addon[] {
  const { api, addons } = spec;
  if (!api.address || balancerKind(spec)) return [];
  return [kubeVip(api.address, API_PORT, addons.kubeVip?.version)];
}

/** Points the API's name at its address on a machine, and waits until the API responds there. */
export async function reachApi(
  cluster: Cluster,
  shell: Shell,
  healthPath: string,
  activity: Activity,
): Promise<void> {
  await pointName(shell, apiName(cluster), cluster.apiAddress);
  const wait = {
    what: `${shell.machine} to reach the API at ${cluster.apiAddress}`,
    timeoutMs: 5 * MINUTE,
    hint: `Check that no firewall blocks port ${API_PORT} between the machines, then apply again.`,
    signal: activity.signal,
    onWait: activity.status,
  };
  // This sends nothing secret; the join itself checks the cluster's CA.
  const probe = ['curl', '-ksS', '--max-time', '5', apiUrl(apiName(cluster)) + healthPath];
  await waitFor(wait, async () => {
    const result = await shell.attempt(probe);
    return result.exitCode === 0 ? undefined : new NotYet(result.stderr);
  });
}
