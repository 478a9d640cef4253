/** Steps for a cluster that Slipway did not create. Its other nodes are counted, never changed. */
import type { TakeoverJob } from '../../distributions/takeover';
import type { KubernetesNode } from '../../kubernetes/nodes';
import type { NamedSecret } from '../../spec/secrets';
import type { Activity } from '../../support/activity';
import { SlipwayError } from '../../support/errors';
import { isQuorum } from '../model/controlPlane';
import { foreignMembers, type ForeignNode } from '../model/foreign';
import {
  inRole,
  matchedIn,
  type ClusterScope,
  type DesiredMachine,
  type ObservedMachine,
} from '../model/machines';
import type { StepContext } from '../model/stepContext';
import { listForeignNodes } from '../observe/foreign';
import { askApi } from './cordon';
import { workingRecords } from './health';

export async function takeoverJob(
  scope: ClusterScope,
  desired: DesiredMachine,
  context: StepContext,
  activity: Activity,
): Promise<TakeoverJob> {
  const cluster = await context.cluster(scope, desired, activity);
  const api = await context.api(scope, activity);
  return { cluster, node: context.node(desired, activity), api, activity };
}

/** Reads the nodes again, because the plan may be out of date. */
export async function currentForeignNodes(
  scope: ClusterScope,
  context: StepContext,
  activity: Activity,
): Promise<ForeignNode[]> {
  const { joinTarget, desiredMachines, toRemove, untouched } = scope;
  if (!joinTarget) return [];
  const api = await context.api(scope, activity);
  const machines = [...desiredMachines.flatMap((one) => context.findGuest(one) ?? []), ...toRemove];
  const nodes = await askApi('list the nodes', activity, () =>
    listForeignNodes(api, context.node(joinTarget, activity), machines, activity),
  );
  return nodes.filter(({ name }) => !untouched.some((machine) => machine.name === name));
}

export async function withCurrentForeignNodes(
  scope: ClusterScope,
  context: StepContext,
  activity: Activity,
): Promise<ClusterScope> {
  if (!scope.cluster.spec.join) return scope;
  return { ...scope, foreign: { nodes: await currentForeignNodes(scope, context, activity) } };
}

/** Call this before a control plane stops, once Slipway's others are known to be healthy. */
export async function requireForeignQuorum(
  planned: ClusterScope,
  { machine }: DesiredMachine,
  context: StepContext,
  activity: Activity,
): Promise<void> {
  if (machine.role !== 'control-plane') return;
  const scope = await withCurrentForeignNodes(planned, context, activity);
  if (foreignMembers(scope.foreign?.nodes).members === 0) return;
  const own = workingRecords(inRole(scope, 'control-plane'), context).length;
  const untouched = scope.untouched.filter(({ role }) => role === 'control-plane').length;
  if (isQuorum(scope, own - 1, own + untouched)) return;
  throw new SlipwayError(`${machine.name} was left running, because etcd would lose its quorum.`, {
    hint: 'Repair the control-plane nodes that Slipway did not create, then run the same command again.',
  });
}

/** A machine needs the token only if it cannot join through one of Slipway's control planes. */
export function joinTokenFor(scope: ClusterScope, desired: DesiredMachine): NamedSecret[] {
  const { join } = scope.cluster.spec;
  const hasMember = scope.joinTarget !== undefined && scope.joinTarget !== desired;
  return join && !hasMember ? [{ path: ['join', 'token'], reference: join.token }] : [];
}

export function requireOwnNode(
  { name, address }: Pick<KubernetesNode, 'name' | 'address'>,
  own: string,
): void {
  if (!address || address === own) return;
  throw new SlipwayError(
    `The cluster already has a node ${name} at ${address}, which Slipway did not create.`,
    {
      hint: 'Give this machine another name, then apply again.',
    },
  );
}

export async function joinForeign(
  scope: ClusterScope,
  desired: DesiredMachine,
  context: StepContext,
  activity: Activity,
): Promise<void> {
  const { distribution, joinTarget, cluster } = scope;
  const { takeover } = distribution.lifecycle ?? {};
  const node = context.node(desired, activity);
  const [secret] = joinTokenFor(scope, desired);
  let foreign: ForeignNode[] = [];
  if (secret && cluster.spec.join) {
    const token = await context.secretReader.read(secret, activity);
    const spec = await context.reveal(cluster.spec, activity);
    const credentials = { server: cluster.spec.join.server, token };
    await distribution.joinExternal?.({ ...cluster, spec }, node, credentials, activity);
  } else if (joinTarget) {
    foreign = await currentForeignNodes(scope, context, activity);
    const namesake = foreign.find(({ name }) => name === desired.machine.name);
    if (namesake) requireOwnNode(namesake, node.machine.address);
    const job = await takeoverJob(scope, desired, context, activity);
    await takeover?.join(job, context.node(joinTarget, activity));
  }
  if (!joinTarget) return;
  // The node must keep working after the machine at the cluster's API address is removed.
  const from = foreign.flatMap(({ address }) => address ?? []);
  const isControlPlane = desired.machine.role === 'control-plane';
  const move = isControlPlane
    ? { to: node.machine.address }
    : { from, to: context.address(joinTarget) };
  await takeover?.repoint?.(node, move, activity);
}

/** Workers may use a control plane's own address, so they must switch before it is removed. */
export async function repointWorkers(
  scope: ClusterScope,
  { record }: ObservedMachine,
  context: StepContext,
  activity: Activity,
): Promise<void> {
  const { joinTarget, cluster, distribution } = scope;
  if (!cluster.spec.join || !joinTarget || record.role !== 'control-plane' || !record.address)
    return;
  const move = { from: [record.address], to: context.address(joinTarget) };
  for (const worker of matchedIn({ desiredMachines: inRole(scope, 'worker') })) {
    if (worker.existing.record.stage === 'created') continue;
    const node = context.node(worker, activity);
    if (!worker.existing.running) await worker.system.awaitFirstBoot(node, activity);
    await distribution.lifecycle?.takeover?.repoint?.(node, move, activity);
  }
}
