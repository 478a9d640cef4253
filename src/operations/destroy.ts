/** Deletes a cluster's machines, and its entry in the kubeconfig. */
import type { Plan } from '../engine/model/plan';
import { observeForDestroy } from '../engine/observe/destroy';
import { planDeletion } from '../engine/planner/destroy';
import { finishPlan } from '../engine/planner/finish';
import { hasErrors } from '../engine/problems';
import type { Session } from '../machines/access/session';
import type { ClusterSpec } from '../spec/model';
import type { Activity } from '../support/activity';
import { hasKubeconfigEntry } from './kubeconfig/cluster';
import type { Operation } from './operation';

/** Changes nothing. */
export async function planDestroy(
  session: Session,
  spec: ClusterSpec,
  activity: Activity,
  lostHosts: string[] = [],
): Promise<Plan> {
  const state = await observeForDestroy(session, spec, lostHosts, activity);
  const planned = planDeletion(spec, state);
  // Without this change, the kubeconfig entry would be removed with no confirmation.
  const findsNothing = planned.machines.length === 0 && !hasErrors(planned.problems);
  if (findsNothing && (await hasKubeconfigEntry(session, spec.name))) {
    planned.changes.push({
      action: 'delete',
      target: `context/${spec.name}`,
      summary: 'Its entry in your kubeconfig',
    });
  }
  return finishPlan(session, planned, { spec, state }, activity);
}

export const destroy: Operation = {
  wording: {
    verb: 'Destroy',
    doing: 'Destroying',
    finished: (label, { machines }) =>
      `${label} ${machines.length > 0 ? 'is destroyed' : 'has no machines'}.`,
  },
  removesKubeconfig: true,
  plan: ({ session, spec }, activity) => planDestroy(session, spec, activity),
  outcome({ cluster, machines, changes }) {
    const state = machines.length > 0 ? 'is destroyed' : 'has no machines on this Proxmox';
    const title = `${cluster} ${changes.length > 0 ? 'is destroyed' : 'has no machines'}`;
    return { isSuccess: true, report: [`${cluster} ${state}.`], heading: { title } };
  },
};

/** A destroy that skips the guests on permanently lost hosts. */
export function destroyWithout(lostHosts: string[]): Operation {
  return {
    ...destroy,
    plan: ({ session, spec }, activity) => planDestroy(session, spec, activity, lostHosts),
  };
}
