/** Notes on the remaining steps of a takeover. */
import { listInWords } from '../../support/format';
import { describeRetiring } from '../checks/takeover';
import { beginsTakeover, describeForeignNode, type ForeignCluster } from '../model/foreign';
import { hasStarted, type ClusterScope } from '../model/machines';
import type { Observation } from '../observe/observe';

function remainingWork({ nodes, endpoint, obstacles = [] }: ForeignCluster): string[] {
  const retiring = `Retire the nodes that were created elsewhere: ${listInWords(nodes.map(describeForeignNode))}. ${describeRetiring(nodes)} Slipway never touches them.`;
  const urgency = `Retire whatever serves ${endpoint?.server} last. Do the next step immediately afterwards, because kube-proxy depends on that address.`;
  return [
    ...(nodes.length > 0 ? [retiring] : []),
    ...(nodes.length > 0 && endpoint ? [urgency] : []),
    'Remove `join` and apply. With several control planes, add `api.address` too.',
    ...obstacles.map(({ message }) => `In that same edit: ${message}`),
  ];
}

export function notesOnTakeover(scope: ClusterScope, { machines }: Observation): string[] {
  const { cluster, joinTarget, foreign } = scope;
  const { join } = cluster.spec;
  if (beginsTakeover(cluster.spec, machines)) {
    return [
      "Clients need the API's new address afterwards. To keep a DNS name that they use, set it as `api.hostname` and point it to the new address.",
    ];
  }
  if (!join) return [];
  if (!joinTarget) {
    return [
      `Slipway has no credentials for the cluster at ${join.server}. To get credentials, or to take that cluster over, add \`controlPlane\`.`,
    ];
  }
  if (!hasStarted(scope)) {
    return [
      `Once ${joinTarget.machine.name} has joined, Slipway has credentials for the cluster, and a plan lists the remaining steps of a takeover.`,
    ];
  }
  if (!foreign) return [];
  const lines = remainingWork(foreign).map((line) => `  - ${line}`);
  return [[`To take over the cluster at ${join.server}:`, ...lines].join('\n')];
}
