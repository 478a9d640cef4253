/** Starts a cluster on its first control plane from a backup, in place of a new one. */
import type { Cluster } from '../../distributions/distribution';
import { listNodes, markSilent } from '../../kubernetes/nodes';
import { awaitApi } from '../../kubernetes/waits';
import { restorePostgres } from '../../services/postgresRestore';
import type { Activity } from '../../support/activity';
import { inRole, type ClusterScope, type DesiredMachine } from '../model/machines';
import { needsReset, type Restore } from '../model/restore';
import type { StepContext } from '../model/stepContext';
import { askApi } from './cordon';
import { deleteNode } from './removeNode';
import { startOf } from './restore';

interface Job {
  scope: ClusterScope;
  restore: Restore;
  context: StepContext;
  activity: Activity;
}

/** The Nodes are as the backup saw them, so one that is Ready says nothing of its machine. */
async function correctNodes({ scope, restore, context, activity }: Job): Promise<void> {
  const { signal } = activity;
  const api = await context.api(scope, activity);
  await awaitApi(api, 'Look at the control plane, then run the same command again.', activity);
  const names = scope.desiredMachines.map(({ machine }) => machine.name);
  await askApi('let the machines join under their names', activity, async () => {
    await restore.method.releaseNames?.(api, names, signal);
  });
  const nodes = await askApi('list the Nodes', activity, () => listNodes(api, signal));
  for (const { name, owner } of nodes) {
    if (names.includes(name)) {
      await askApi(`take the status of ${name}`, activity, () => markSilent(api, name, signal));
    } else if (owner === scope.cluster.spec.name) {
      activity.log(`Removing the Node ${name}, whose machine is gone`);
      await deleteNode(api, name, activity);
    }
  }
}

export async function initFromBackup(
  job: Job,
  desired: DesiredMachine,
  cluster: Cluster,
): Promise<void> {
  const { scope, restore, context, activity } = job;
  const { method, backup } = restore;
  const node = context.node(desired, activity);
  const mayHaveBegun = desired.existing !== undefined && !needsReset(desired.existing);
  if (mayHaveBegun && !method.erasesControlPlanes)
    await method.reset({ spec: cluster.spec, node, activity });

  const data = await context.stagedData(backup, activity);
  const [database] = inRole(scope, 'database');
  if (database && data) {
    activity.status(`Restoring PostgreSQL on ${database.machine.name}`);
    const hadData = database.existing?.record.restoring?.stage === 'planned';
    const keepAs = hadData ? `before_restore_${startOf(restore).toLowerCase()}` : undefined;
    await restorePostgres(context.node(database, activity).shell, data.open(), keepAs);
  }
  await method.writeKeys?.(node.shell, backup.keys);
  const snapshot = data && !database ? () => data.open() : undefined;
  await method.init({ cluster, node, keys: backup.keys, snapshot, activity });
  await correctNodes(job);
}
