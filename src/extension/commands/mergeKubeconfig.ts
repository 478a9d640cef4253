import { clusterChoices, givenCluster, type ClusterTarget } from '../clusters/choose';
import { guestChoices, isRunning, readAll } from '../guests/choose';
import { nodeOf, nodesOf, type GuestNode } from '../inventory/nodes';
import { announceMerge } from '../kubeconfig/announce';
import { mergeOneGuest, mergeSeveral } from '../kubeconfig/guests';
import { mergeCluster } from '../kubeconfig/merge';
import type { Services } from '../services';
import { choose } from '../ui/prompts';
import { mergeKubeconfigFile } from './mergeKubeconfigFile';

type Source = ClusterTarget | GuestNode | 'file';

async function chooseSource(services: Services): Promise<Source> {
  if (services.connections.list().length === 0) return 'file';
  const listed = await readAll(services);
  return choose<Source>('Merge Kubeconfig', 'Choose a cluster, a control-plane node or a file', [
    ...(await clusterChoices(services, listed)),
    { label: 'A kubeconfig file…', icon: 'file', value: 'file' },
    ...guestChoices(services, listed, isRunning),
  ]);
}

export async function mergeKubeconfig(services: Services, argument: unknown): Promise<void> {
  const rows = nodesOf(['cluster', 'guest'], argument);
  if (rows.length > 1) return mergeSeveral(services, rows);
  const source =
    nodeOf('guest', argument) ??
    (await givenCluster(services, argument)) ??
    (await chooseSource(services));
  if (source === 'file') return mergeKubeconfigFile(services, undefined);
  if ('guest' in source) return mergeOneGuest(services, source);
  const { connection, cluster } = source;
  announceMerge(services, await mergeCluster(services, connection, cluster, { asks: true }));
}
