import type { ClusterTarget } from '../clusters/choose';
import type { Services } from '../services';
import { showKubectlTerminal } from '../terminals/kubectl';
import { announceMerge } from './announce';
import { mergeCluster } from './merge';

export async function openKubectlTerminalOn(
  services: Services,
  { connection, cluster }: ClusterTarget,
): Promise<void> {
  const merge = await mergeCluster(services, connection, cluster);
  await showKubectlTerminal(services.storageFolder, connection, merge.result);
  if (merge.result.outcome !== 'unchanged' || merge.result.problem) announceMerge(services, merge);
}
