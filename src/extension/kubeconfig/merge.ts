import { NameTakenError } from '../../kubernetes/kubeconfig/merge';
import {
  mergeCheckedCluster,
  type CheckedMerge,
  type KubeconfigChoices,
} from '../../operations/kubeconfig/guest';
import type { ClusterIdentity } from '../../spec/identity';
import type { Activity } from '../../support/activity';
import { SlipwayError } from '../../support/errors';
import type { Connection } from '../connections/connections';
import type { Services } from '../services';
import { setting } from '../settings';
import { withActivity } from '../ui/progress';
import { ask } from '../ui/prompts';
import { announceMerge, type Merge } from './announce';

interface Source {
  /** Such as "homelab on rack". */
  label: string;
  /** Offered when the first name is taken. */
  otherName: string;
  merge(choices: KubeconfigChoices, activity: Activity): Promise<CheckedMerge>;
}

export function askContextName(prompt: string, suggestion: string): Promise<string> {
  return ask({
    title: 'Merge Kubeconfig',
    prompt,
    value: suggestion,
    accept(text) {
      if (text.trim() === '') throw new SlipwayError('Give the context a name.');
      return text.trim();
    },
  });
}

/** Asks for another name for as long as the one at hand belongs to another cluster. */
export async function mergeFrom(
  services: Services,
  source: Source,
  name?: string,
): Promise<CheckedMerge> {
  const choices = { name, separateFile: setting('kubeconfig.separateFile') };
  const title = `Merging the kubeconfig of ${source.label}`;
  try {
    return await withActivity(services.log, title, (activity) => source.merge(choices, activity));
  } catch (error) {
    if (!(error instanceof NameTakenError)) throw error;
    const prompt = `${error.message} Choose another name for this one.`;
    return mergeFrom(services, source, await askContextName(prompt, source.otherName));
  }
}

export async function mergeCluster(
  services: Services,
  connection: Connection,
  cluster: ClusterIdentity,
): Promise<Merge> {
  const session = await services.connections.session(connection);
  const result = await mergeFrom(services, {
    label: `${cluster.name} on ${connection.name}`,
    otherName: `${cluster.name}@${connection.name}`,
    merge: (choices, activity) => mergeCheckedCluster(session, cluster, choices, activity),
  });
  return { result, env: session.settings.env, connection };
}

/** Merges, says so after the sentences in `lead`, and offers a terminal. */
export async function mergeAndOfferTerminal(
  services: Services,
  connection: Connection,
  cluster: ClusterIdentity,
  lead: string[] = [],
): Promise<void> {
  announceMerge(services, await mergeCluster(services, connection, cluster), lead);
}
