/** The steps that turn a booted machine into a working node. */
import { awaitNode } from '../../kubernetes/waits';
import type { Activity } from '../../support/activity';
import {
  awaitedNodeState,
  holdsSecrets,
  joinsAtBoot,
  type ClusterScope,
  type DesiredMachine,
} from '../model/machines';
import type { Step } from '../model/plan';
import type { StepContext } from '../model/stepContext';
import { joinForeign, joinTokenFor, requireOwnNode } from './foreign';
import { applyLabelsAndTaints } from './inPlace';
import { initFromBackup, prepareJoin } from './restoreData';
import { stepOf } from './stepOf';
import { afterJoin } from './writtenConfigs';

async function startOrJoin(
  scope: ClusterScope,
  desired: DesiredMachine,
  context: StepContext,
  activity: Activity,
): Promise<void> {
  const { distribution, joinTarget, restore } = scope;
  const node = context.node(desired, activity);
  const cluster = await context.cluster(scope, desired, activity);
  if (joinTarget && joinTarget !== desired) {
    if (restore) await prepareJoin({ scope, restore, desired, context, activity }, joinTarget);
    await distribution.join(cluster, node, context.node(joinTarget, activity), activity);
  } else if (restore) {
    await initFromBackup({ scope, restore, desired, context, activity }, cluster);
  } else {
    await distribution.init(cluster, node, activity);
  }
}

/** Returns the kubelet's version, if the distribution's version does not determine it. */
async function enter(
  scope: ClusterScope,
  desired: DesiredMachine,
  context: StepContext,
  activity: Activity,
): Promise<string | undefined> {
  const { distribution, joinTarget } = scope;
  const { join } = scope.cluster.spec;
  if (join) await joinForeign(scope, desired, context, activity);
  else await startOrJoin(scope, desired, context, activity);
  if (!joinTarget) return undefined;

  const api = await context.api(scope, activity);
  const node = await awaitNode(api, desired.machine.name, 'registered', activity);
  if (join) requireOwnNode(node, context.address(desired));
  // The kubelet is not allowed to set some labels itself, such as a node's role.
  await applyLabelsAndTaints(scope, desired, context, activity);
  return distribution.lifecycle?.upgrades?.kubernetes && node.version;
}

export function joinStep(scope: ClusterScope, desired: DesiredMachine): Step {
  const initializes = desired === scope.joinTarget && !scope.cluster.spec.join;
  const start = scope.restore ? 'Start the cluster from the backup' : 'Start the cluster';
  const title = initializes ? start : 'Join the cluster';
  // A node that joins at boot has its settings in its config, which rejoining does not change.
  const keepsSettings = desired.existing?.rejoins && joinsAtBoot(desired);
  const step = stepOf(
    desired,
    'join',
    title,
    { needs: holdsSecrets(desired) ? ['boot', 'eject'] : ['boot'] },
    async (context, activity) => {
      const kubeletVersion = await enter(scope, desired, context, activity);
      const written = keepsSettings ? {} : await afterJoin({ scope, desired, context, activity });
      const { distribution, fixed, node } = desired.record.digests;
      await context.edit(desired, activity, ({ record }) => {
        const restoring = record.restoring && { ...record.restoring, stage: 'joined' as const };
        const joined = { stage: 'joined' as const, restoring };
        if (keepsSettings) return { record: { ...joined, digests: { ...record.digests, node } } };
        const digests = { ...record.digests, distribution, fixed, node };
        const cluster = { ...record.cluster, ...desired.record.cluster };
        return { record: { ...joined, ...written, cluster, digests, kubeletVersion } };
      });
    },
  );
  return { ...step, secrets: joinTokenFor(scope, desired) };
}

export function readyStep(scope: ClusterScope, desired: DesiredMachine): Step {
  const state = awaitedNodeState(scope.cluster.spec.network);
  const title = scope.joinTarget
    ? `Wait until the node is ${state}`
    : 'Record that the node joined';
  return stepOf(
    desired,
    'ready',
    title,
    { needs: ['boot'], after: ['eject', 'join', 'grant-csi-access'] },
    async (context, activity) => {
      // With only workers, Slipway has no API credentials for a cluster that it did not create.
      if (scope.joinTarget) {
        const { name, role } = desired.machine;
        const api = await context.api(scope, activity);
        await awaitNode(api, name, state, activity, role === 'control-plane');
      }
      await context.edit(desired, activity, ({ record }) =>
        record.stage === 'ready' ? {} : { record: { stage: 'ready' } },
      );
    },
  );
}
