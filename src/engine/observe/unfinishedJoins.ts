/** A run may die after a control plane has entered another cluster's etcd, and before it records that. */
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

/** True also when the machine cannot be asked. */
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

/** A joined control plane among `others` can take such a member out, so then nothing is refused. */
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
    const message = `${name} may have joined etcd of the cluster at ${cluster.joins}, which could lose its quorum without it. Apply a spec that has it, to finish its join. Or take it out of that cluster yourself, and shut it down in Proxmox.`;
    problems.push(error(['join'], message));
  }
  return problems;
}
