/** Destroying machines that joined another cluster must leave that cluster healthy. */
import type { ClusterSpec, Problem } from '../../spec/model';
import { listInWords } from '../../support/format';
import { isJoinedControlPlane } from '../model/controlPlane';
import { foreignMembers, hasBegunTakeover, joinedServer } from '../model/foreign';
import { NO_WORK, type Change, type Work } from '../model/plan';
import type { DestroyState } from '../observe/destroy';
import { error, warning } from '../problems';
import { leaveStep, leavingNodes, lostMembers } from '../steps/leave';

type Leaving = Work & { problems: Problem[] };

function refusal(message: string): Leaving {
  return { ...NO_WORK, problems: [error(['join'], message)] };
}

export function planLeaving(spec: ClusterSpec, state: DestroyState): Leaving {
  const { machines, wayOut, unfinishedJoins } = state;
  if (unfinishedJoins.length > 0) return { ...NO_WORK, problems: unfinishedJoins };
  const server = joinedServer(machines);
  const names = machines.filter(isJoinedControlPlane).map(({ record }) => record.name);
  if (!server || names.length === 0 || hasBegunTakeover(machines))
    return { ...NO_WORK, problems: [] };
  const own = listInWords(names);
  if (!wayOut) {
    const message = `No control plane of ${spec.name} is running, so Slipway removes no nodes from the cluster at ${server}. Check that its etcd member list no longer includes ${own}.`;
    return { ...NO_WORK, problems: [warning(['join'], message)] };
  }
  if (!wayOut.value) {
    return refusal(
      `Without ${own}, the cluster at ${server} could lose quorum, and Slipway could not query it. Repair that cluster, or remove these control planes from it yourself and shut them down. Then destroy again. ${wayOut.fault}`,
    );
  }
  const { nodes, staying } = wayOut.value;
  if (nodes.length === 0 && !spec.join) return { ...NO_WORK, problems: [] };
  if (!staying) {
    return refusal(
      `The cluster at ${server} has no working control plane except ${own}, so destroying these machines would destroy that cluster too. If you intend that, retire its other nodes, remove \`join\`, and destroy again.`,
    );
  }
  const { working, members } = foreignMembers(nodes);
  if (members > 0 && working <= members / 2) {
    return refusal(
      `Without ${own}, the cluster at ${server} would lose quorum, with only ${working} of ${members} etcd members working. Repair the other members first.`,
    );
  }
  const leaving = leavingNodes(machines, wayOut.value);
  const summary = `Drain ${listInWords(leaving.map(({ record }) => record.name))}, and remove them from the cluster at ${server}, which keeps running`;
  const lost = lostMembers(machines, wayOut.value);
  const remains =
    'The leftover cluster membership of a control-plane node whose machine is missing';
  return {
    changes: [
      ...lost.map((name): Change => ({
        action: 'delete',
        target: `node/${name}`,
        summary: remains,
      })),
      { action: 'update', target: 'cluster', summary },
    ],
    steps: [leaveStep(leaving, lost, { ...wayOut.value, staying })],
    problems: [],
  };
}
