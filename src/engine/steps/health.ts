/** Checks a running cluster's health before and after a disruptive step. */
import { apiUrl } from '../../distributions/endpoint';
import { KubernetesError, type KubernetesApi } from '../../kubernetes/api';
import { listNodes, type KubernetesNode } from '../../kubernetes/nodes';
import { retryWhileTransient } from '../../kubernetes/waits';
import { addressOf, type MachineRecord } from '../../machines/record';
import { runsKubernetes } from '../../spec/defaults';
import type { Activity } from '../../support/activity';
import { MINUTE, NotYet } from '../../support/wait';
import { faultOfNode, type ClusterScope, type DesiredMachine } from '../model/machines';
import type { StepContext } from '../model/stepContext';

/** The API of the join target, which this run may have only just started. */
export async function reachCluster(
  scope: ClusterScope,
  context: StepContext,
  activity: Activity,
): Promise<KubernetesApi> {
  const { joinTarget } = scope;
  if (joinTarget && !joinTarget.existing?.running)
    await joinTarget.system.awaitFirstBoot(context.node(joinTarget, activity), activity);
  return context.api(scope, activity);
}

/** The current records of the nodes that have reached the `ready` stage. */
export function workingRecords(
  desiredMachines: DesiredMachine[],
  context: StepContext,
): MachineRecord[] {
  const records = desiredMachines.flatMap((desired) => context.findGuest(desired)?.record ?? []);
  return records.filter(({ stage, role }) => stage === 'ready' && runsKubernetes(role));
}

/** Probes each control plane at its own address, which also checks its etcd. Returns the faults. */
export async function controlPlaneFaults(
  scope: ClusterScope,
  controlPlanes: MachineRecord[],
  context: StepContext,
  activity: Activity,
): Promise<string[]> {
  const access = await context.access(scope, activity);
  const probes = controlPlanes.map(async (record) => {
    const api = context.links.api({ ...access, server: apiUrl(addressOf(record)) });
    try {
      await api.checkReady(activity.signal);
      return [];
    } catch (error) {
      if (!(error instanceof KubernetesError)) throw error;
      return [`${record.name}: ${error.message}`];
    } finally {
      await api.close();
    }
  });
  return (await Promise.all(probes)).flat();
}

/** Waits until these machines are healthy. A timeout's evidence names the unhealthy machines. */
export async function awaitHealthy(
  scope: ClusterScope,
  desiredMachines: DesiredMachine[],
  context: StepContext,
  activity: Activity,
): Promise<void> {
  const api = await reachCluster(scope, context, activity);
  const records = workingRecords(desiredMachines, context);
  // A control plane that has not been removed yet is still part of the quorum.
  const leaving = scope.toRemove
    .map(({ record }) => record)
    .filter(({ name, stage }) => stage === 'ready' && !context.hasRemoved(name));
  const controlPlanes = [...records, ...leaving].filter(({ role }) => role === 'control-plane');
  const wait = {
    what: 'the cluster to be healthy',
    timeoutMs: 5 * MINUTE,
    hint: 'Slipway stopped before the next machine. Repair, replace or remove the unhealthy machine, then apply again.',
  };
  let shown: string | undefined;
  await retryWhileTransient(wait, { ...activity, status: () => {} }, async () => {
    const faults = await controlPlaneFaults(scope, controlPlanes, context, activity);
    if (faults.length === 0) {
      const nodes = await listNodes(api, activity.signal);
      const nodeOf = (name: string): KubernetesNode | undefined =>
        nodes.find((node) => node.name === name);
      faults.push(...records.flatMap(({ name }) => faultOfNode(scope, name, nodeOf(name)) ?? []));
    }
    if (faults.length === 0) return undefined;
    if (faults[0] !== shown) activity.status(`Waiting for a healthy cluster. ${faults[0]}`);
    shown = faults[0];
    return new NotYet(faults.join('\n'));
  });
}
