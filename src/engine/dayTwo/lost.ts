/** Clears out what a cluster still holds of machines that were deleted behind our back. */
import { listNodes, type KubernetesNode } from '../../kubernetes/nodes';
import { patiently } from '../../kubernetes/waits';
import { runsKubernetes } from '../../spec/defaults';
import type { Activity } from '../../support/activity';
import { listInWords } from '../../support/format';
import { MINUTE, NotYet } from '../../support/wait';
import { inRole, stageOf, type Blueprint } from '../plan/members';
import type { Change, Step, Work } from '../plan/types';
import type { RunContext } from '../run/context';
import { depart } from './departure';
import { afterClusterStarts, reachCluster } from './health';
import { isQuorum, patienceFor } from './quorum';

export const CLEAR_STEP = 'clear';

function namesOfMachines({ members, leavers }: Blueprint): string[] {
  const existing = members.flatMap((member) => member.existing ?? []);
  return [...existing, ...leavers].map(({ record }) => record.name);
}

/** Those that another control plane's record names, and that Proxmox does not have. */
export function lostControlPlanes(blueprint: Blueprint): string[] {
  const joined = blueprint.members.filter((member) => stageOf(member) !== 'created');
  const peers = joined.flatMap((member) => member.existing?.record.peers ?? []);
  const present = namesOfMachines(blueprint);
  return [...new Set(peers)].filter((name) => !present.includes(name));
}

async function requireApi(
  blueprint: Blueprint,
  context: RunContext,
  activity: Activity,
): Promise<void> {
  const api = await reachCluster(blueprint, context, activity);
  const lost = lostControlPlanes(blueprint);
  const left = inRole(blueprint, 'control-plane').filter(({ existing }) => existing);
  const wait = { what: `the Kubernetes API at ${api.server}`, hint: 'Check the control planes.' };
  // Only the API can tell: the others may never have joined, or a backup may have been restored.
  const doubt = !isQuorum(blueprint, left.length, left.length + lost.length) && {
    timeoutMs: patienceFor({ ...blueprint, members: left }),
    hint: `Without ${listInWords(lost)}, etcd has lost its quorum, and no new machine can join. Restore those machines and adopt them, or restore a backup of the cluster.`,
  };
  await patiently({ ...wait, ...doubt }, activity, () => api.checkReady(activity.signal));
}

/** A node that still reports has a machine, even if Proxmox does not show it as ours. */
async function awaitSilentNodes(
  blueprint: Blueprint,
  context: RunContext,
  activity: Activity,
): Promise<string[]> {
  const api = await context.api(blueprint, activity);
  const present = namesOfMachines(blueprint);
  const wanted = blueprint.members.map(({ machine }) => machine.name);
  const wait = {
    what: 'the nodes of machines that are gone to fall silent',
    timeoutMs: 2 * MINUTE,
    hint: 'If that machine was restored under another VMID, adopt it. Otherwise stop it, then apply again.',
  };
  return patiently(wait, activity, async () => {
    const orphans = (await listNodes(api, activity.signal)).filter(({ name, owner }) => {
      const isOurs = owner === blueprint.cluster.spec.name || wanted.includes(name);
      return isOurs && !present.includes(name);
    });
    const alive = orphans.find(({ isAlive }) => isAlive);
    if (alive) return new NotYet(`${alive.name} still reports to the cluster.`);
    return orphans.map(({ name }) => name);
  });
}

/** The Nodes of machines that Proxmox does not have, and that the spec does not ask for again. */
function abandonedNodes(blueprint: Blueprint, nodes: KubernetesNode[]): string[] {
  const known = [
    ...namesOfMachines(blueprint),
    ...blueprint.members.map((one) => one.machine.name),
  ];
  return nodes
    .filter(({ name, owner, isAlive }) => {
      return owner === blueprint.cluster.spec.name && !isAlive && !known.includes(name);
    })
    .map(({ name }) => name);
}

export function clearingWork(blueprint: Blueprint, nodes: KubernetesNode[] = []): Work {
  const { members, leavers, seed } = blueprint;
  const lost = lostControlPlanes(blueprint);
  const abandoned = abandonedNodes(blueprint, nodes).filter((name) => !lost.includes(name));
  const addsNode = members.some((one) => !one.existing && runsKubernetes(one.machine.role));
  const isFounded = seed !== undefined && stageOf(seed) !== 'created';
  if (!isFounded || !(addsNode || lost.length + abandoned.length + leavers.length > 0))
    return { changes: [], steps: [] };

  const step: Step = {
    id: CLEAR_STEP,
    title: 'Clear out nodes whose machines are gone',
    after: afterClusterStarts(blueprint),
    async run(context, activity) {
      await requireApi(blueprint, context, activity);
      const orphans = await awaitSilentNodes(blueprint, context, activity);
      for (const name of new Set([...lost, ...orphans])) {
        activity.log(`Clearing out ${name}`);
        await depart(blueprint, { name, isControlPlane: lost.includes(name) }, context, activity);
      }
    },
  };
  const changes = [...lost, ...abandoned].map((name): Change => {
    const role = lost.includes(name) ? 'control plane' : 'worker';
    const summary = `What the cluster still holds of a ${role} that Proxmox does not have`;
    return { action: 'delete', target: `node/${name}`, summary };
  });
  return { changes, steps: [step] };
}
