/** Takes one machine out of service, changes it, and waits until it is healthy again. */
import type { KubernetesApi } from '../../kubernetes/api';
import { findNode, getNode, type KubernetesNode } from '../../kubernetes/nodes';
import { retryWhileTransient } from '../../kubernetes/waits';
import type { Disruption } from '../../machines/record';
import type { Activity } from '../../support/activity';
import { NotYet } from '../../support/wait';
import type { ClusterScope, DesiredMachine } from '../model/machines';
import { isJoinedNode } from '../model/nodes';
import type { NodeUpdate } from '../model/nodeUpdates';
import type { Step } from '../model/plan';
import { secretKeysOf } from '../model/secretKeys';
import type { StepContext } from '../model/stepContext';
import { askApi, cordon, drain, uncordon } from './cordon';
import { requireForeignQuorum } from './foreign';
import { awaitHealthy, controlPlaneFaults, reachCluster } from './health';
import { stepOf } from './stepOf';
import { afterUpdate } from './writtenConfigs';

export interface UpdateJob extends NodeUpdate {
  scope: ClusterScope;
  /** The nodes that are out of service together, including this one. */
  batch: NodeUpdate[];
  api: KubernetesApi;
  context: StepContext;
  activity: Activity;
}

/** What is done to each machine while it is out of service. */
export interface NodeAction {
  title(node: NodeUpdate): string;
  /** Disruptions that only the machine can report. Called before it is taken out of service. */
  furtherDisruptions?(job: UpdateJob): Promise<Disruption[]>;
  run(job: UpdateJob): Promise<void>;
}

/** Skips half-updated workers, which the run repairs after the control planes. */
function othersInService({ scope, batch, context }: UpdateJob): DesiredMachine[] {
  const awaitsRepair = (other: DesiredMachine): boolean =>
    other.machine.role === 'worker' && context.findGuest(other)?.record.unfinished !== undefined;
  const outOfService = new Set<DesiredMachine>(batch.map(({ desired }) => desired));
  return scope.desiredMachines.filter((other) => !outOfService.has(other) && !awaitsRepair(other));
}

/** A control plane that is already down needs no safety checks, and the change may repair it. */
async function isDown({ scope, desired, context, activity }: UpdateJob): Promise<boolean> {
  if (desired.machine.role !== 'control-plane' || !desired.existing.running) return false;
  const { record } = context.guest(desired);
  return (await controlPlaneFaults(scope, [record], context, activity)).length > 0;
}

/** Returns the Node as it was before the change, if the API could report it. */
async function takeOutOfService(job: UpdateJob): Promise<KubernetesNode | undefined> {
  const { scope, desired, disruptions, api, context, activity } = job;
  const { name } = desired.machine;
  if (await isDown(job)) return undefined;
  await awaitHealthy(scope, othersInService(job), context, activity);
  if (!isJoinedNode(desired)) return undefined;
  await requireForeignQuorum(scope, desired, context, activity);
  if (disruptions.includes('reboot') || disruptions.includes('upgrade')) {
    await cordon(api, context.guest(desired), context, activity);
    await drain(api, name, activity);
  }
  return askApi(`show ${name}`, activity, () => findNode(api, name, activity.signal));
}

/** A node stays Ready for a while after it goes down, so this waits for a new boot ID. */
function awaitReturn(job: UpdateJob, before: KubernetesNode | undefined): Promise<void> {
  const { scope, desired, disruptions, api, activity } = job;
  const { name } = desired.machine;
  const { version } = scope.cluster;
  const { lifecycle } = scope.distribution;
  const wait = {
    what: `the node ${name} to come back online`,
    hint: 'Slipway stopped before the next machine. Check the console of this node, repair or replace it, then apply again.',
  };
  return retryWhileTransient(wait, activity, async () => {
    const node = await getNode(api, name, activity.signal);
    const runsVersion = (lifecycle?.upgrades?.releaseOf?.(node) ?? node.version) === version;
    if (disruptions.includes('upgrade') && !runsVersion)
      return new NotYet(`The node does not report version ${version}.`);
    const isSameBoot = before?.bootId !== undefined && before.bootId === node.bootId;
    return disruptions.includes('reboot') && isSameBoot
      ? new NotYet('The node has not reported since the reboot.')
      : undefined;
  });
}

export async function disrupt(job: UpdateJob, action: NodeAction): Promise<void> {
  const { scope, desired, disruptions, context, activity } = job;
  const before = await takeOutOfService(job);
  // From here on, the next run repeats the whole update even if the spec is reverted.
  await context.edit(desired, activity, ({ record }) => ({
    record: {
      unfinished: [...new Set([...(record.unfinished ?? []), ...disruptions])],
      secretKeys: disruptions.includes('settings')
        ? secretKeysOf(scope.cluster.spec, [record])
        : record.secretKeys,
    },
  }));
  await action.run(job);
  if (isJoinedNode(desired)) await awaitReturn(job, before);
  await awaitHealthy(scope, [desired, ...othersInService(job)], context, activity);
}

async function returnToService(job: UpdateJob): Promise<void> {
  const { desired, disruptions, api, context, activity } = job;
  if (context.guest(desired).record.unfinished?.includes('cordon'))
    await uncordon(api, desired.machine.name, activity);
  const { cluster, digests } = desired.record;
  const written = await afterUpdate(job);
  await context.edit(desired, activity, ({ record }) => {
    const reconfigured = disruptions.includes('settings') && {
      cluster: { ...record.cluster, ...cluster, version: record.cluster.version },
      digests: { ...record.digests, distribution: digests.distribution, fixed: digests.fixed },
    };
    return { record: { ...reconfigured, ...written, unfinished: undefined } };
  });
}

export function updateNodeStep(
  scope: ClusterScope,
  node: NodeUpdate,
  batch: NodeUpdate[],
  action: NodeAction,
): Step {
  const { desired, disruptions } = node;
  const run: Step['run'] = async (context, activity) => {
    const api = await reachCluster(scope, context, activity);
    if (!desired.existing.running)
      await desired.system.awaitFirstBoot(context.node(desired, activity), activity);
    const job = { desired, disruptions, scope, batch, api, context, activity };
    job.disruptions = [...disruptions, ...((await action.furtherDisruptions?.(job)) ?? [])];
    if (disruptions.some((disruption) => disruption !== 'cordon')) await disrupt(job, action);
    await returnToService(job);
  };
  return stepOf(
    desired,
    'update-node',
    action.title(node),
    {
      after: [
        'update-config',
        'configure',
        'grow-disk',
        'add-disks',
        'add-nics',
        'update-system',
        'update-ssh-keys',
      ],
    },
    run,
  );
}
