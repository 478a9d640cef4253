/** Cordons, drains and uncordons a node. */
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
    'Check the control-plane nodes with ',
    { action: 'status' },
    ', then apply again.',
  ];
  return retryWhileTransient({ what: `the API to ${what}`, hint }, activity, call);
}

/** Records that Slipway set the cordon, so that it never lifts a cordon that the user set. */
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

/** Skips a node that does not report, whose pods never terminate, and a cluster's only node. */
export async function drain(api: KubernetesApi, name: string, activity: Activity): Promise<void> {
  const nodes = await askApi('list the nodes', activity, () => listNodes(api, activity.signal));
  const isAlive = nodes.some((node) => node.name === name && node.isAlive);
  if (isAlive && nodes.length > 1) await drainNode(api, name, activity);
}
