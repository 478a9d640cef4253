/** A run may die after a control plane joins another cluster's etcd, before recording the join. */
import { distributionCalled } from '../../distributions/registry';
import type { Session } from '../../machines/access/session';
import type { Problem } from '../../spec/model';
import type { Activity } from '../../support/activity';
import { throwIfCancelled } from '../../support/errors';
import { withLinks } from '../connections/guestLinks';
import { isJoinedControlPlane } from '../model/controlPlane';
import type { ObservedMachine } from '../model/machines';
import { error } from '../problems';
import { mayHaveFinishedFirstBoot } from './unjoined';

/** Also true when the machine cannot be queried. */
async function mayBeMember(
  session: Session,
  machine: ObservedMachine,
  activity: Activity,
): Promise<boolean> {
  const { record, running } = machine;
  const { role, stage, cluster } = record;
  if (!running || !cluster.joins || role !== 'control-plane' || stage !== 'created') return false;
  if (!(await mayHaveFinishedFirstBoot(session, machine, activity))) return false;
  const { lifecycle } = distributionCalled(cluster.distribution);
  return withLinks(session, async (links) => {
    return (await lifecycle?.mayBeEtcdMember?.(links.guest(record, activity))) ?? false;
  }).catch(() => {
    throwIfCancelled(activity.signal);
    return true;
  });
}

/** Refuses nothing if a joined control plane in `others` can remove such an etcd member. */
export async function checkUnfinishedJoins(
  session: Session,
  { deleted, others }: Record<'deleted' | 'others', ObservedMachine[]>,
  activity: Activity,
): Promise<Problem[]> {
  if (others.some(isJoinedControlPlane)) return [];
  const problems: Problem[] = [];
  for (const machine of deleted) {
    if (!(await mayBeMember(session, machine, activity))) continue;
    const { name, cluster } = machine.record;
    const message = `${name} may already be an etcd member of the cluster at ${cluster.joins}, which could lose quorum without it. To finish the join, apply a spec that includes the machine. Otherwise, remove it from that cluster yourself, and shut it down in Proxmox.`;
    problems.push(error(['join'], message));
  }
  return problems;
}
