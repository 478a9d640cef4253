import * as vscode from 'vscode';
import { describeEdits, type Edit } from '../../kubernetes/kubeconfig/edits';
import { NameTakenError } from '../../kubernetes/kubeconfig/merge';
import {
  mergeCheckedCluster,
  type CheckedMerge,
  type KubeconfigChoices,
} from '../../operations/kubeconfig/guest';
import type { ClusterIdentity } from '../../spec/identity';
import type { Activity } from '../../support/activity';
import { CancelledError, SlipwayError } from '../../support/errors';
import type { Connection } from '../connections/connections';
import type { Services } from '../services';
import { setting } from '../settings';
import { withActivity } from '../ui/progress';
import { ask } from '../ui/prompts';
import { plain } from '../ui/text';
import { announceMerge } from './announce';
import type { Merge } from './undo';

interface Source {
  /** Such as "homelab on rack". */
  label: string;
  /** Offered when the first name is taken. */
  otherName: string;
  /**
   * Set for a merge that is a side effect of another command, and so must not prompt about edits.
   */
  keepsEdits?: boolean;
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

async function askToReplace(edits: Edit[]): Promise<boolean> {
  const question = 'Replace the values in your kubeconfig that Slipway did not write?';
  const options = { modal: true, detail: plain(describeEdits(edits)) };
  // Enter selects the first button.
  const answer = await vscode.window.showWarningMessage(question, options, 'Keep Mine', 'Replace');
  if (!answer) throw new CancelledError();
  return answer === 'Replace';
}

/** Keeps asking for a new context name while the current name belongs to another cluster. */
export async function mergeFrom(
  services: Services,
  source: Source,
  name?: string,
): Promise<CheckedMerge> {
  const mayReplace = source.keepsEdits ? undefined : askToReplace;
  const choices = { name, mayReplace, separateFile: setting('kubeconfig.separateFile') };
  const title = `Merging the kubeconfig of ${source.label}`;
  try {
    return await withActivity(services.log, title, (activity) => source.merge(choices, activity));
  } catch (error) {
    if (!(error instanceof NameTakenError)) throw error;
    const prompt = `${error.message} Choose another name for the new context.`;
    return mergeFrom(services, source, await askContextName(prompt, source.otherName));
  }
}

/** Keeps the user's edits to the entry. With `asks`, it asks whether to replace them. */
export async function mergeCluster(
  services: Services,
  connection: Connection,
  cluster: ClusterIdentity,
  { asks = false } = {},
): Promise<Merge> {
  const session = await services.connections.session(connection);
  const result = await mergeFrom(services, {
    label: `${cluster.name} on ${connection.name}`,
    otherName: `${cluster.name}@${connection.name}`,
    keepsEdits: !asks,
    merge: (choices, activity) => mergeCheckedCluster(session, cluster, choices, activity),
  });
  const review = async (): Promise<void> =>
    announceMerge(services, await mergeCluster(services, connection, cluster, { asks: true }));
  return { result, env: session.settings.env, connection, review: asks ? undefined : review };
}
