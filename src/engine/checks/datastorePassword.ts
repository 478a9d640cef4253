import type { Problem } from '../../spec/model';
import { formatPath } from '../../spec/problems';
import { inRole, type ClusterScope } from '../model/machines';
import { datastoreSecret, withOldPassword } from '../model/secrets';
import { error } from '../problems';

/** A control plane that missed the change would be locked out of its database. */
export function checkDatastorePassword(scope: ClusterScope): Problem[] {
  const path = datastoreSecret(scope.cluster.spec)?.path;
  if (!path || withOldPassword(scope).length === 0) return [];
  const refuse = (reason: string): Problem[] => [
    error(
      path,
      `\`${formatPath(path)}\` has changed, and the database and all control planes must get the new value in the same run. ${reason}`,
    ),
  ];
  if (scope.isLimited) return refuse('Apply the spec to all machines first.');
  const missed = [
    ...scope.untouched
      .filter(({ role }) => role === 'control-plane' || role === 'database')
      .map(({ name }) => name),
    ...[...inRole(scope, 'database'), ...inRole(scope, 'control-plane')]
      .filter(
        ({ existing }) => existing && !existing.running && existing.record.stage !== 'created',
      )
      .map(({ machine }) => machine.name),
  ];
  if (missed.length === 0) return [];
  return refuse(`${missed[0]} is not running. Start the cluster, or revert the secret.`);
}
