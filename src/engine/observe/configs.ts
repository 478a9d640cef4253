/** Validates every config that a run will need, using the distribution's own program. */
import type { Distribution, PlannedCluster } from '../../distributions/distribution';
import type { Session } from '../../machines/access/session';
import type { AssignedMachine } from '../../spec/assign';
import { runsKubernetes } from '../../spec/defaults';
import type { ClusterSpec, Machine, Problem } from '../../spec/model';
import type { Activity } from '../../support/activity';
import { Redactor } from '../../support/redactor';
import type { SecretReader } from '../../tools/secretReader';
import { workstationOf } from '../connections/tools';
import { matchMachines, type MachineMatch } from '../model/assignment';
import { hasEditedConfig } from '../model/firstBootSettings';
import type { ObservedMachine } from '../model/machines';
import { needsReconfiguring } from '../model/nodes';
import { embeddedSecrets, revealedParts } from '../model/secrets';
import { compare } from '../model/systems';

export interface KnownMachines {
  distribution: Distribution;
  machines: ObservedMachine[];
  assigned: AssignedMachine[];
  secretReader?: SecretReader;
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

/** A config cannot be validated without its secrets. A run that needs them fails reading them. */
async function revealIfReadable(
  spec: ClusterSpec,
  reader: SecretReader | undefined,
  activity: Activity,
): Promise<ClusterSpec | undefined> {
  for (const secret of embeddedSecrets(spec))
    if (typeof (await reader?.peek(secret, activity)) !== 'string') return undefined;
  return { ...spec, ...(await reader?.reveal(revealedParts(spec), [], activity)) };
}

/** Skipped if this computer lacks the program. The run validates after downloading it. */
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

  // The program may quote a secret, and a plan has no redactor of its own.
  const redactor = new Redactor();
  const concealing = { ...activity, conceal: (secret: string) => redactor.conceal(secret) };
  const spec = await revealIfReadable(cluster.spec, known.secretReader, concealing);
  if (!spec) return [];
  activity.status("Checking the machines' configs");
  const revealed = { ...cluster, spec };
  const problems = await distribution.checkConfigs(revealed, machines, workstation, concealing);
  return problems.map((problem) => ({ ...problem, message: redactor.clean(problem.message) }));
}
