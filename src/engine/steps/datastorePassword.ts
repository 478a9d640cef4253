/** Gives the database and the control planes a new password for the datastore. */
import { CHANGED_SECRET } from '../../machines/maskedDifferences';
import { MASKED } from '../../machines/system';
import { setDatastorePassword } from '../../services/postgres';
import { formatPath } from '../../spec/problems';
import { secretsGivenTo } from '../model/givenSecrets';
import type { ClusterScope, MatchedMachine } from '../model/machines';
import type { Step, Work } from '../model/plan';
import { datastoreSecret, withOldPassword } from '../model/secrets';
import { recordBegun, recordDelivered } from './secrets';
import { stepOf } from './stepOf';

function updateStep(scope: ClusterScope, desired: MatchedMachine): Step {
  const { cluster, distribution } = scope;
  const secrets = secretsGivenTo(cluster.spec, distribution, desired.machine).filter(
    ({ use }) => use === 'datastore' || use === 'server',
  );
  const delivery = { desired, secrets, uses: secrets.map(({ use }) => use) };
  const step = stepOf(
    desired,
    'update-datastore',
    "Change the datastore's password",
    {},
    async (context, activity) => {
      const node = context.node(desired, activity);
      const { datastorePassword } = await context.secrets(cluster.spec, activity);
      const passwords = secrets.filter(({ use }) => use === 'datastore');
      await recordBegun({ desired, secrets: passwords, uses: ['datastore'] }, context, activity);
      if (desired.machine.role === 'database') {
        await setDatastorePassword(node.shell, datastorePassword, activity);
      } else {
        const datastore = await context.datastore(scope, activity);
        const running = { ...cluster, apiAddress: context.apiAddress(scope), datastore };
        await distribution.lifecycle?.updateDatastore?.(running, node, activity);
      }
      await recordDelivered(delivery, context, activity);
    },
  );
  return { ...step, secrets };
}

/**
 * This is not a rolling update. A control plane with the old password cannot open new connections,
 * so it would never pass the health check that lets another node be updated.
 */
export function datastorePasswordWork(scope: ClusterScope): Work {
  const machines = withOldPassword(scope);
  const key = formatPath(datastoreSecret(scope.cluster.spec)?.path ?? []);
  return {
    changes: machines.map(({ machine: { name, role } }) => ({
      action: 'update',
      target: name,
      summary:
        role === 'database'
          ? "Change the datastore's password"
          : "Restart it with the datastore's new password. The API may be briefly unavailable",
      effect: role === 'database' ? 'live' : 'restart',
      details: [{ key, from: MASKED, to: CHANGED_SECRET }],
    })),
    steps: machines.map((desired) => updateStep(scope, desired)),
  };
}
