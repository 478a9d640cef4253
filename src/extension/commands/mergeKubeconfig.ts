import { mergeGuestKubeconfig } from '../../operations/kubeconfig/guest';
import { clusterChoices, givenCluster, type ClusterTarget } from '../clusters/choose';
import { guestChoices, isRunning, readAll } from '../guests/choose';
import { withRemedies } from '../guests/remedies';
import { nameOf, titleOf } from '../inventory/guestText';
import { nodeOf, type GuestNode } from '../inventory/nodes';
import { announceMerge } from '../kubeconfig/announce';
import { mergeAndOfferTerminal, mergeFrom } from '../kubeconfig/merge';
import type { Services } from '../services';
import { choose } from '../ui/prompts';
import { mergeKubeconfigFile } from './mergeKubeconfigFile';

type Source = ClusterTarget | GuestNode | 'file';

async function mergeGuest(services: Services, node: GuestNode, user?: string): Promise<void> {
  const { connection, guest } = node;
  const session = await services.connections.session(connection);
  const merging = mergeFrom(services, {
    label: titleOf(guest),
    otherName: `${nameOf(guest)}@${connection.name}`,
    merge: (choices, activity) =>
      mergeGuestKubeconfig(session, guest, { ...choices, user }, activity),
  });
  const retry = (other?: string): Promise<void> => mergeGuest(services, node, other);
  const result = await withRemedies(services, node, merging, retry);
  announceMerge(services, { result, env: session.settings.env, connection });
}

async function chooseSource(services: Services): Promise<Source> {
  if (services.connections.list().length === 0) return 'file';
  const listed = await readAll(services);
  return choose<Source>('Merge Kubeconfig', 'Choose a cluster, a control plane or a file', [
    ...(await clusterChoices(services, listed)),
    { label: 'A kubeconfig file…', icon: 'file', value: 'file' },
    ...guestChoices(services, listed, isRunning),
  ]);
}

export async function mergeKubeconfig(services: Services, argument: unknown): Promise<void> {
  const source =
    nodeOf('guest', argument) ??
    (await givenCluster(services, argument)) ??
    (await chooseSource(services));
  if (source === 'file') await mergeKubeconfigFile(services, undefined);
  else if ('guest' in source) await mergeGuest(services, source);
  else await mergeAndOfferTerminal(services, source.connection, source.cluster);
}
