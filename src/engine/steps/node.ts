/** The phases that make a booted machine a working node. */
import { awaitNode } from '../../kubernetes/waits';
import type { Activity } from '../../support/activity';
import { applyMarks } from '../dayTwo/inPlace';
import { holdsSecrets, inRole, stageOf, type Blueprint, type Member } from '../plan/members';
import type { Step } from '../plan/types';
import type { RunContext } from '../run/context';
import { alsoAfter, ENDPOINT_STEP, stepId, stepOf } from './stepOf';

/** etcd takes one new member at a time, and after a failed join it must take no more. */
function earlierJoins(blueprint: Blueprint, member: Member): string[] {
  const joining = inRole(blueprint, 'control-plane').filter(
    (other) => other !== blueprint.seed && stageOf(other) === 'created',
  );
  return joining
    .slice(0, Math.max(0, joining.indexOf(member)))
    .map((other) => stepId('join', other));
}

/** Returns the kubelet's version, where the distribution's own does not tell it. */
async function enter(
  blueprint: Blueprint,
  member: Member,
  context: RunContext,
  activity: Activity,
): Promise<string | undefined> {
  const { distribution, seed } = blueprint;
  const node = context.node(member, activity);
  const joinCredentials = await context.joinCredentials(blueprint.cluster.spec, activity);
  if (joinCredentials) {
    await distribution.joinExternal?.(blueprint.cluster, node, joinCredentials, activity);
    return undefined;
  }

  const cluster = await context.cluster(blueprint, member, activity);
  if (seed && seed !== member)
    await distribution.join(cluster, node, context.node(seed, activity), activity);
  else await distribution.init(cluster, node, activity);

  const api = await context.api(blueprint, activity);
  const { version } = await awaitNode(api, member.machine.name, 'registered', activity);
  // The kubelet may not set every label itself, such as a node's role.
  await applyMarks(blueprint, member, context, activity);
  return distribution.lifecycle?.upgrades?.kubernetes && version;
}

export function joinStep(blueprint: Blueprint, member: Member): Step {
  const founds = member === blueprint.seed;
  const title = founds ? 'Start the cluster' : 'Join the cluster';
  const step = stepOf(
    member,
    'join',
    title,
    holdsSecrets(member) ? ['boot', 'eject'] : ['boot'],
    async (context, activity) => {
      const kubeletVersion = await enter(blueprint, member, context, activity);
      const { distribution, fixed, node } = member.record.digests;
      await context.edit(member, activity, ({ record }) => {
        const digests = { ...record.digests, distribution, fixed, node };
        const cluster = { ...record.cluster, ...member.record.cluster };
        return { record: { stage: 'joined', cluster, digests, kubeletVersion } };
      });
    },
  );
  const databases = inRole(blueprint, 'database').map((database) => stepId('serve', database));
  return alsoAfter(
    step,
    ...databases,
    ...(founds ? [] : [ENDPOINT_STEP, ...earlierJoins(blueprint, member)]),
  );
}

export function readyStep(blueprint: Blueprint, member: Member): Step {
  // Without a CNI no node is Ready, and installing one is left to the user.
  const state = blueprint.cluster.spec.network.cni === 'none' ? 'registered' : 'Ready';
  const title = blueprint.seed ? `Wait until the node is ${state}` : 'Record that it joined';
  const step = stepOf(
    member,
    'ready',
    title,
    ['boot', 'eject', 'join', 'grant'],
    async (context, activity) => {
      // We have no login to the API of a cluster that was made elsewhere.
      if (blueprint.seed)
        await awaitNode(
          await context.api(blueprint, activity),
          member.machine.name,
          state,
          activity,
        );
      await context.edit(member, activity, ({ record }) =>
        record.stage === 'ready' ? {} : { record: { stage: 'ready' } },
      );
    },
  );
  return alsoAfter(step, ENDPOINT_STEP);
}
