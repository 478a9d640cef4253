/** Checks that need the user's DNS server or the distribution's own program. */
import type { PlannedCluster } from '../../distributions/distribution';
import type { Session } from '../../machines/access/session';
import type { Problem } from '../../spec/model';
import type { Activity } from '../../support/activity';
import { workstationOf } from '../connections/tools';
import { isInitialized, plannedApiAddress } from '../model/assignment';
import { recordWithSecrets } from '../model/machines';
import { checkConfigs, type KnownMachines } from './configs';
import { checkNames } from './names';

export async function inspectInstallation(
  session: Session,
  cluster: PlannedCluster,
  known: KnownMachines,
  activity: Activity,
): Promise<Problem[]> {
  const { distribution, machines, assigned } = known;
  const { spec } = cluster;
  const problems: Problem[] = [];
  const builds = !isInitialized(machines) || assigned.some(({ existingName }) => !existingName);
  const needs = builds && spec.api.external && distribution.networkServices?.needs(spec, assigned);
  if (needs) {
    activity.status("Asking the DNS server for the cluster's names");
    problems.push(...(await checkNames(session.guestDialer, needs, activity.signal)));
  }
  const secretsId = recordWithSecrets(machines)?.secretsId;
  if (distribution.bootstrapMachine && secretsId && !isInitialized(machines)) {
    const workstation = workstationOf(session);
    const begun = { ...cluster, secretsId };
    problems.push(
      ...(await distribution.bootstrapMachine.checkResuming(begun, workstation, activity)),
    );
  }
  const planned = { ...cluster, secretsId, plannedApiAddress: plannedApiAddress(spec, assigned) };
  return [...problems, ...(await checkConfigs(session, planned, known, activity))];
}
