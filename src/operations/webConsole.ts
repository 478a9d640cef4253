/** The web console that some distributions include, and its administrator's password. */
import { distributionCalled } from '../distributions/registry';
import { recordWithSecrets } from '../engine/model/machines';
import { discoverCluster } from '../engine/observe/clusterAccess';
import type { Session } from '../machines/access/session';
import type { ClusterIdentity } from '../spec/identity';
import type { ClusterSpec } from '../spec/model';
import type { Activity } from '../support/activity';
import { SlipwayError } from '../support/errors';

export function webConsoleOf(spec: ClusterSpec): { url: string; user: string } | undefined {
  const webConsole = distributionCalled(spec.distribution).webConsole;
  return webConsole && { url: webConsole.url(spec), user: webConsole.user };
}

export async function adminPassword(
  session: Session,
  cluster: ClusterIdentity,
  activity: Activity,
): Promise<string> {
  const { machines } = await discoverCluster(session, cluster, activity.signal);
  const record = recordWithSecrets(machines);
  const webConsole = record && distributionCalled(record.cluster.distribution).webConsole;
  if (!record || !webConsole) {
    throw new SlipwayError(`${cluster.name} has no web console, so there is no console password.`, {
      hint: 'Only some distributions include a web console, and it exists only after the spec is applied.',
    });
  }
  const password = await webConsole.password(session.settings.home, record);
  activity.conceal(password);
  return password;
}
