/** Has the distribution's own program judge every config that a run will need. */
import type { Distribution, PlannedCluster } from '../../distributions/distribution';
import type { Session } from '../../machines/access/session';
import type { AssignedMachine } from '../../spec/assign';
import { runsKubernetes } from '../../spec/defaults';
import type { Machine, Problem } from '../../spec/model';
import type { Activity } from '../../support/activity';
import { workstationOf } from '../connections/tools';
import { matchMachines, type MachineMatch } from '../model/assignment';
import { hasEditedConfig } from '../model/firstBootSettings';
import type { ObservedMachine } from '../model/machines';
import { needsReconfiguring } from '../model/nodes';
import { compare } from '../model/systems';

export interface KnownMachines {
  distribution: Distribution;
  machines: ObservedMachine[];
  assigned: AssignedMachine[];
}

/** Whether a node is new, replaced, yet to join, or to be reconfigured. */
export function getsConfig(
  cluster: PlannedCluster,
  distribution: Distribution,
  { machine, existing }: MachineMatch,
): boolean {
  if (!runsKubernetes(machine.role)) return false;
  if (!existing || existing.record.stage === 'created') return true;
  const desired = compare(cluster, distribution, machine, existing);
  const { lifecycle } = distribution;
  return (
    needsReconfiguring(desired, lifecycle) || hasEditedConfig(cluster.spec, desired, lifecycle)
  );
}

/** A computer that lacks the program checks nothing here. Its run does so after the download. */
export async function checkConfigs(
  session: Session,
  cluster: PlannedCluster,
  known: KnownMachines,
  activity: Activity,
): Promise<Problem[]> {
  const { distribution } = known;
  if (!distribution.checkConfigs || !cluster.plannedApiAddress) return [];
  const machines: Machine[] = matchMachines(known.assigned, known.machines)
    .filter((candidate) => getsConfig(cluster, distribution, candidate))
    .map(({ machine }) => machine);
  if (machines.length === 0) return [];

  const workstation = workstationOf(session);
  for (const need of distribution.tools?.(cluster) ?? [])
    if (!(await workstation.toolbox.find(need, activity.signal))) return [];
  activity.status("Checking the machines' configs");
  return distribution.checkConfigs(cluster, machines, workstation, activity);
}
