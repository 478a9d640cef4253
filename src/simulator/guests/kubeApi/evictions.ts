/** The eviction API, with the parts of PodDisruptionBudgets and the scheduler that it needs. */
import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import type { Cluster } from './cluster';
import { ApiError, type ApiResponse, json } from './messages';
import { notFound } from './patch';
import type { KubernetesObject } from './resources';

const podSchema = z.object({
  metadata: z.object({ ownerReferences: z.array(z.unknown()).default([]) }),
  spec: z.looseObject({
    nodeName: z.string().optional(),
    tolerations: z.array(z.looseObject({ key: z.string().optional() })).optional(),
  }),
});
const budgetSchema = z.object({
  spec: z.object({
    minAvailable: z.int(),
    selector: z.object({ matchLabels: z.record(z.string(), z.string()) }),
  }),
});
const cordonedSchema = z.object({ spec: z.object({ unschedulable: z.literal(true) }) });

export function nodeOfPod(pod: KubernetesObject): string | undefined {
  return podSchema.safeParse(pod).data?.spec.nodeName;
}

function checkBudget(cluster: Cluster, budget: KubernetesObject, pod: KubernetesObject): void {
  const spec = budgetSchema.safeParse(budget).data?.spec;
  if (!spec) throw new ApiError(400, 'only a whole `minAvailable` is simulated');
  const isCovered = ({ metadata }: KubernetesObject): boolean =>
    Object.entries(spec.selector.matchLabels).every(([key, is]) => metadata.labels?.[key] === is);
  const running = cluster.list('Pod', pod.metadata.namespace).filter(isCovered).filter(nodeOfPod);
  if (!isCovered(pod) || running.length > spec.minAvailable) return;
  throw new ApiError(429, "Cannot evict pod as it would violate the pod's disruption budget.", [
    `The disruption budget ${budget.metadata.name} needs ${spec.minAvailable} healthy pods and has ${running.length} currently`,
  ]);
}

/**
 * A pod with an owner is recreated immediately on a schedulable node.
 * If it tolerates every taint, it is recreated on the same node.
 */
export function evict(cluster: Cluster, namespace: string, name: string): ApiResponse {
  const pod = cluster.get('Pod', name, namespace);
  if (!pod) throw notFound('pods', name);
  for (const budget of cluster.list('PodDisruptionBudget', namespace))
    checkBudget(cluster, budget, pod);
  cluster.delete(pod);

  const { metadata, spec } = podSchema.parse(pod);
  const takesPods = (node: string): boolean =>
    !cordonedSchema.safeParse(cluster.get('Node', node)).success;
  const toleratesAll = spec.tolerations?.some(({ key }) => key === undefined);
  const nodeName = toleratesAll
    ? spec.nodeName
    : cluster.readyKubelets().find((one) => takesPods(one.name))?.name;
  const successor = { ...pod.metadata, uid: randomUUID() };
  if (metadata.ownerReferences.length > 0)
    cluster.put({ ...pod, metadata: successor, spec: { ...spec, nodeName } });
  return json({ kind: 'Status', apiVersion: 'v1', status: 'Success', code: 201 }, 201);
}
