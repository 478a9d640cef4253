/** Starts and joins the nodes of a cluster that is restored from a backup. */
import { z } from 'zod';
import { forgetLogin } from '../../addons/csi/plugin';
import { forgetAttachments } from '../../addons/csi/restore';
import type { Cluster } from '../../distributions/distribution';
import type { KubernetesApi } from '../../kubernetes/api';
import { findNode, listNodes, markSilent } from '../../kubernetes/nodes';
import { awaitApi } from '../../kubernetes/waits';
import { restorePostgres } from '../../services/postgresRestore';
import type { Activity } from '../../support/activity';
import { SlipwayError } from '../../support/errors';
import { inRole, type ClusterScope, type DesiredMachine } from '../model/machines';
import { needsReset, type Restore } from '../model/restore';
import type { StepContext } from '../model/stepContext';
import { askApi } from './cordon';
import { deleteNode } from './removeNode';
import { startOf } from './restore';

interface Job {
  scope: ClusterScope;
  restore: Restore;
  desired: DesiredMachine;
  context: StepContext;
  activity: Activity;
}

const createdSchema = z.object({ metadata: z.object({ creationTimestamp: z.coerce.date() }) });

/** On an empty database, Kubernetes silently starts a new cluster. */
async function requireOwnData(api: KubernetesApi, { restore, activity }: Job): Promise<void> {
  const namespace = await askApi('show kube-system', activity, () =>
    api.get('/api/v1/namespaces/kube-system', activity.signal),
  );
  const { creationTimestamp } = createdSchema.parse(namespace).metadata;
  if (creationTimestamp <= new Date(restore.backup.facts.takenAt)) return;
  throw new SlipwayError("The database at `datastore.url` does not hold this cluster's data.", {
    hint: 'Stop the control plane, and restore the database with its own tools or correct the URL. Then run the same command again.',
  });
}

/** The Nodes come from the backup, so a Ready status says nothing about the machine. */
async function correctNodes(api: KubernetesApi, { scope, context, activity }: Job): Promise<void> {
  const { signal } = activity;
  const nodes = await askApi('list the Nodes', activity, () => listNodes(api, signal));
  const ours: string[] = [];
  for (const { name, owner, address: known } of nodes) {
    const desired = scope.desiredMachines.find(({ machine }) => machine.name === name);
    if (!desired && owner !== scope.cluster.spec.name) continue;
    ours.push(name);
    if (desired) {
      const { address = known } = context.findGuest(desired)?.record ?? desired.record;
      const node = { name, address: address === known ? undefined : address };
      await askApi(`update the status of ${name}`, activity, () => markSilent(api, node, signal));
    } else {
      activity.log(`Removing the Node ${name}, whose machine no longer exists`);
      await deleteNode(api, name, activity);
    }
  }
  await askApi('clear the volume attachments', activity, () =>
    forgetAttachments(api, ours, signal),
  );
}

async function correctObjects(job: Job): Promise<void> {
  const { scope, restore, context, activity } = job;
  const { signal } = activity;
  const api = await context.api(scope, activity);
  await awaitApi(api, 'Check the control plane, then run the same command again.', activity);
  if (restore.backup.facts.holds === 'keys') await requireOwnData(api, job);
  if (scope.cluster.spec.addons.proxmoxCsi)
    await askApi("delete the CSI plugin's credentials", activity, () => forgetLogin(api, signal));
  const names = scope.desiredMachines.map(({ machine }) => machine.name);
  await askApi('let the machines join under their names', activity, async () => {
    await restore.method.releaseNames?.(api, names, signal);
  });
  await correctNodes(api, job);
}

/** Whether an earlier run of this restore may have been interrupted on this machine. */
function mayHaveBegun({ existing }: DesiredMachine): boolean {
  return existing !== undefined && !needsReset(existing);
}

/** Starts the first control plane from the backup, instead of starting a new cluster. */
export async function initFromBackup(job: Job, cluster: Cluster): Promise<void> {
  const { scope, restore, desired, context, activity } = job;
  const { method, backup } = restore;
  const node = context.node(desired, activity);
  if (mayHaveBegun(desired)) await method.reset({ spec: cluster.spec, node, activity });

  const data = await context.stagedData(backup, activity);
  const [database] = inRole(scope, 'database');
  if (database && data) {
    activity.status(`Restoring PostgreSQL on ${database.machine.name}`);
    const hadData = database.existing?.record.restoring?.stage === 'planned';
    const keepAs = hadData ? `before_restore_${startOf(restore).toLowerCase()}` : undefined;
    await restorePostgres(context.node(database, activity).shell, data.open(), keepAs);
  }
  await method.writeKeys?.(node.shell, backup.keys);
  await method.init({
    cluster,
    node,
    keys: backup.keys,
    snapshot: data && !database ? () => data.open() : undefined,
    mayHaveMoved: !desired.existing?.rejoins || cluster.spec.network.dhcp,
    correctObjects: () => correctObjects(job),
    activity,
  });
}

/** For every other node, before it joins through `member`. */
export async function prepareJoin(job: Job, member: DesiredMachine): Promise<void> {
  const { scope, restore, desired, context, activity } = job;
  const { method, backup } = restore;
  const { name, role } = desired.machine;
  const node = context.node(desired, activity);
  if (mayHaveBegun(desired) && (await method.isHalfJoined?.(node))) {
    activity.status('Cleaning up an unfinished earlier attempt');
    const removal = { name, survivor: context.node(member, activity), isRegistered: false };
    if (role === 'control-plane')
      await scope.distribution.lifecycle?.removeEtcdMember?.(removal, activity);
    await method.reset({ spec: scope.cluster.spec, node, activity });
    const api = await context.api(scope, activity);
    await askApi(`update the status of ${name}`, activity, async () => {
      if (await findNode(api, name, activity.signal))
        await markSilent(api, { name }, activity.signal);
    });
  }
  if (role === 'control-plane') await method.writeKeys?.(node.shell, backup.keys);
}
