/** Removes the Nodes and etcd members of machines that were deleted outside Slipway. */
import { listNodes, type KubernetesNode } from '../../kubernetes/nodes';
import { retryWhileTransient } from '../../kubernetes/waits';
import { runsKubernetes } from '../../spec/defaults';
import type { Activity } from '../../support/activity';
import { listInWords } from '../../support/format';
import { MINUTE, NotYet } from '../../support/wait';
import { absentPeers, isQuorum, lostControlPlanes } from '../model/controlPlane';
import { hasStarted, inRole, namesOfMachines, type ClusterScope } from '../model/machines';
import { NO_WORK, type Change, type Step, type Work } from '../model/plan';
import type { StepContext } from '../model/stepContext';
import { withCurrentForeignNodes } from './foreign';
import { reachCluster } from './health';
import { timeoutFor } from './quorum';
import { removeFromPeers, removeNode } from './removeNode';

async function requireApi(
  scope: ClusterScope,
  context: StepContext,
  activity: Activity,
): Promise<void> {
  const api = await reachCluster(scope, context, activity);
  const lost = lostControlPlanes(scope);
  const left = inRole(scope, 'control-plane').filter(({ existing }) => existing);
  const wait = {
    what: `the Kubernetes API at ${api.server}`,
    hint: 'Check the control-plane nodes.',
  };
  // Ask the API anyway: the others may never have joined, or a backup may have been restored.
  const withoutQuorum = !isQuorum(scope, left.length, left.length + lost.length) && {
    timeoutMs: timeoutFor({ ...scope, desiredMachines: left }),
    hint: `Without ${listInWords(lost)}, etcd has lost its quorum, and no new machine can join. Restore those machines and adopt them, or restore a backup of the cluster with \`slipway restore\`.`,
  };
  await retryWhileTransient({ ...wait, ...withoutQuorum }, activity, () =>
    api.checkReady(activity.signal),
  );
}

/** A node that still reports has a machine, even if Proxmox does not show it as Slipway's. */
export async function awaitSilentNodes(
  scope: ClusterScope,
  hint: string,
  context: StepContext,
  activity: Activity,
): Promise<string[]> {
  const api = await context.api(scope, activity);
  const { spec } = scope.cluster;
  const present = namesOfMachines(scope);
  const wanted = scope.desiredMachines.map(({ machine }) => machine.name);
  const wait = {
    what: "the deleted machines' nodes to stop reporting",
    timeoutMs: 2 * MINUTE,
    hint,
  };
  return retryWhileTransient(wait, activity, async () => {
    const orphans = (await listNodes(api, activity.signal)).filter(({ name, owner }) => {
      const [isMarked, isWanted] = [owner === spec.name, wanted.includes(name)];
      // In a cluster with foreign nodes, neither the owner mark nor the name is proof by itself.
      const isOurs = spec.join ? isMarked && isWanted : isMarked || isWanted;
      return isOurs && !present.includes(name);
    });
    const alive = orphans.find(({ isAlive }) => isAlive);
    if (alive) return new NotYet(`${alive.name} still reports to the cluster.`);
    return orphans.map(({ name }) => name);
  });
}

/** The Nodes whose machines are missing from Proxmox and are no longer in the spec. */
function abandonedNodes(scope: ClusterScope, nodes: KubernetesNode[]): string[] {
  if (scope.cluster.spec.join) return [];
  const known = [
    ...namesOfMachines(scope),
    ...scope.desiredMachines.map((one) => one.machine.name),
  ];
  return nodes
    .filter(({ name, owner, isAlive }) => {
      return owner === scope.cluster.spec.name && !isAlive && !known.includes(name);
    })
    .map(({ name }) => name);
}

async function removeOrphans(
  planned: ClusterScope,
  context: StepContext,
  activity: Activity,
): Promise<void> {
  await requireApi(planned, context, activity);
  const hint =
    'If that machine was restored under another VMID, adopt it. Otherwise stop it, then apply again.';
  const orphans = await awaitSilentNodes(planned, hint, context, activity);
  const absent = absentPeers(planned);
  // The plan may not have seen the foreign nodes.
  const scope =
    absent.length > 0 ? await withCurrentForeignNodes(planned, context, activity) : planned;
  const lost = lostControlPlanes(scope);
  for (const name of new Set([...lost, ...orphans])) {
    activity.log(`Removing ${name}`);
    await removeNode(scope, { name, isControlPlane: lost.includes(name) }, context, activity);
  }
  for (const name of absent.filter((peer) => !lost.includes(peer)))
    await removeFromPeers(scope, name, context, activity);
}

export function orphanedNodeWork(scope: ClusterScope, nodes: KubernetesNode[] = []): Work {
  const { desiredMachines, toRemove } = scope;
  const lost = lostControlPlanes(scope);
  const abandoned = abandonedNodes(scope, nodes).filter((name) => !lost.includes(name));
  const namesakes = absentPeers(scope).filter((name) => !lost.includes(name));
  const addsNode = desiredMachines.some((one) => !one.existing && runsKubernetes(one.machine.role));
  const hasOrphans = !scope.isLimited && lost.length + abandoned.length + namesakes.length > 0;
  if (!hasStarted(scope) || !(addsNode || hasOrphans || toRemove.length > 0)) return NO_WORK;

  const step: Step = {
    key: { kind: 'remove-lost-nodes' },
    title: 'Remove the nodes of deleted machines',
    run: (context, activity) => removeOrphans(scope, context, activity),
  };
  const changes = [...lost, ...abandoned].map((name): Change => {
    const role = lost.includes(name) ? 'control-plane node' : 'worker';
    const summary = `The cluster's leftover entries for a ${role} whose machine is missing`;
    return { action: 'delete', target: `node/${name}`, summary };
  });
  for (const name of namesakes) {
    const summary = `Forget the control-plane machine ${name}, which never joined. The existing node with that name is kept`;
    changes.push({ action: 'update', target: 'cluster', summary });
  }
  return { changes, steps: [step] };
}
