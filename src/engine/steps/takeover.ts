/** The steps before and after the reconfiguration that takes over a joined cluster. */
import { SlipwayError } from '../../support/errors';
import { listInWords } from '../../support/format';
import { hasChange } from '../model/changes';
import { beginsTakeover, hasBegunTakeover, joinedServer } from '../model/foreign';
import { matchedIn, type ClusterScope, type MatchedMachine } from '../model/machines';
import { NO_WORK, type Step, type Work } from '../model/plan';
import { currentForeignNodes, takeoverJob } from './foreign';
import { reachCluster } from './health';
import { stepOf } from './stepOf';

function controlPlanesOf(scope: ClusterScope): MatchedMachine[] {
  return matchedIn(scope).filter(({ machine }) => machine.role === 'control-plane');
}

function beginStep(scope: ClusterScope): Step {
  return {
    key: { kind: 'begin-takeover' },
    title: 'Check that Slipway created every remaining node',
    async run(context, activity) {
      const names = (await currentForeignNodes(scope, context, activity)).map(({ name }) => name);
      if (names.length > 0) {
        throw new SlipwayError(
          `The takeover has not begun, because the cluster contains ${listInWords(names)} again.`,
          {
            hint: 'Shut down each machine that Slipway did not create and delete its Node, then apply again.',
          },
        );
      }
      for (const desired of controlPlanesOf(scope))
        await context.edit(desired, activity, () => ({ record: { takingOver: true } }));
    },
  };
}

/** Does not wait for a healthy cluster, because this step may restore the node's API access. */
function prepareStep(scope: ClusterScope, desired: MatchedMachine, member: MatchedMachine): Step {
  const order = { after: ['start' as const, 'lease' as const] };
  return stepOf(
    desired,
    'take-over',
    'Prepare the node for the takeover',
    order,
    async (context, activity) => {
      await reachCluster(scope, context, activity);
      const job = await takeoverJob(scope, desired, context, activity);
      if (!desired.existing.running) await desired.system.awaitFirstBoot(job.node, activity);
      await scope.distribution.lifecycle?.takeover?.prepare(job, context.node(member, activity));
    },
  );
}

function finishStep(scope: ClusterScope): Step {
  return {
    key: { kind: 'finish-takeover' },
    title: 'Finish the takeover',
    async run(context, activity) {
      const api = await reachCluster(scope, context, activity);
      await scope.distribution.lifecycle?.takeover?.finish?.(api, activity);
      for (const desired of controlPlanesOf(scope))
        await context.edit(desired, activity, () => ({ record: { takingOver: undefined } }));
    },
  };
}

export function takeoverWork(scope: ClusterScope): Work {
  const { cluster, joinTarget, isLimited, untouched, toRemove } = scope;
  const machines = [...matchedIn(scope).map(({ existing }) => existing), ...toRemove];
  const begins = beginsTakeover(cluster.spec, machines);
  if (scope.restore || !joinTarget?.existing || !(begins || hasBegunTakeover(machines)))
    return NO_WORK;
  const due = matchedIn(scope).filter(
    (one) => one.existing.record.cluster.joins && hasChange(one, 'distributionSettings'),
  );
  const steps = [
    ...(begins ? [beginStep(scope)] : []),
    ...due.map((desired) => prepareStep(scope, desired, joinTarget)),
    ...(isLimited || untouched.length > 0 ? [] : [finishStep(scope)]),
  ];
  const address = cluster.plannedApiAddress ?? joinTarget.existing.record.address;
  const summary = begins
    ? `Take over the cluster at ${joinedServer(machines)}. Its API will be at ${address}`
    : 'Finish the takeover that an earlier run began';
  return steps.length > 0
    ? { changes: [{ action: 'update', target: 'cluster', summary }], steps }
    : NO_WORK;
}
