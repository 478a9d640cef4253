/** Taking a node's pods off it, and letting pods back. */
import type { KubernetesApi } from '../../kubernetes/api';
import { drainNode } from '../../kubernetes/drain';
import { findNode, listNodes, setCordon } from '../../kubernetes/nodes';
import { retryWhileTransient } from '../../kubernetes/waits';
import { editOwned, type OwnedGuest } from '../../machines/owned';
import type { Activity } from '../../support/activity';
import type { Hint } from '../../support/hints';
import type { StepContext } from '../model/stepContext';

export function askApi<T>(what: string, activity: Activity, call: () => Promise<T>): Promise<T> {
  const hint: Hint = [
    'Check the control planes with ',
    { action: 'status' },
    ', then apply again.',
  ];
  return retryWhileTransient({ what: `the API to ${what}`, hint }, activity, call);
}

/** The record says that the cordon is ours, so that one by the user is never lifted. */
export async function cordon(
  api: KubernetesApi,
  guest: OwnedGuest,
  { session }: StepContext,
  activity: Activity,
): Promise<void> {
  const { name } = guest.record;
  const { signal } = activity;
  const node = await askApi(`show ${name}`, activity, () => findNode(api, name, signal));
  if (!node || node.isCordoned) return;
  await editOwned(
    session.client,
    guest,
    ({ record }) => ({
      record: { unfinished: [...new Set([...(record.unfinished ?? []), 'cordon' as const])] },
    }),
    signal,
  );
  await askApi(`cordon ${name}`, activity, () => setCordon(api, name, true, signal));
}

export function uncordon(api: KubernetesApi, name: string, activity: Activity): Promise<void> {
  return askApi(`uncordon ${name}`, activity, () => setCordon(api, name, false, activity.signal));
}

/** The pods of a silent node never end, and those of the only node have nowhere to go. */
export async function drain(api: KubernetesApi, name: string, activity: Activity): Promise<void> {
  const nodes = await askApi('list the nodes', activity, () => listNodes(api, activity.signal));
  const isAlive = nodes.some((node) => node.name === name && node.isAlive);
  if (isAlive && nodes.length > 1) await drainNode(api, name, activity);
}
