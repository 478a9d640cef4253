import { z } from 'zod';
import { KubernetesError, type KubernetesApi } from './api';

/** Names the Slipway cluster that the node's machine belongs to. */
export const OWNER_ANNOTATION = 'slipway/cluster';

export interface KubernetesNode {
  name: string;
  ready: boolean;
  /** The kubelet's message about the node's state. */
  condition?: string;
  /** Its kubelet reports, whether or not it is ready. */
  isAlive: boolean;
  isCordoned: boolean;
  address?: string;
  version?: string;
  osImage?: string;
  bootId?: string;
  owner?: string;
  labels: Record<string, string>;
}

const conditionSchema = z.object({
  type: z.string(),
  status: z.string(),
  message: z.string().optional(),
});

const nodeSchema = z
  .object({
    metadata: z.object({
      name: z.string(),
      annotations: z.record(z.string(), z.string()).default({}),
      labels: z.record(z.string(), z.string()).default({}),
    }),
    spec: z.object({ unschedulable: z.boolean().optional() }).optional(),
    status: z.object({
      conditions: z.array(conditionSchema).default([]),
      addresses: z.array(z.object({ type: z.string(), address: z.string() })).default([]),
      nodeInfo: z
        .object({ kubeletVersion: z.string(), osImage: z.string(), bootID: z.string() })
        .partial()
        .optional(),
    }),
  })
  .transform(({ metadata, spec, status }): KubernetesNode => {
    const readiness = status.conditions.find((condition) => condition.type === 'Ready');
    return {
      name: metadata.name,
      ready: readiness?.status === 'True',
      condition: readiness?.message,
      isAlive: readiness !== undefined && readiness.status !== 'Unknown',
      isCordoned: spec?.unschedulable === true,
      address: status.addresses.find(({ type }) => type === 'InternalIP')?.address,
      version: status.nodeInfo?.kubeletVersion,
      osImage: status.nodeInfo?.osImage,
      bootId: status.nodeInfo?.bootID,
      owner: metadata.annotations[OWNER_ANNOTATION],
      labels: metadata.labels,
    };
  });

const NODES = '/api/v1/nodes';

export function nodePath(name: string): string {
  return `${NODES}/${name}`;
}

export async function listNodes(
  api: KubernetesApi,
  signal?: AbortSignal,
): Promise<KubernetesNode[]> {
  return z.object({ items: z.array(nodeSchema) }).parse(await api.get(NODES, signal)).items;
}

export async function getNode(
  api: KubernetesApi,
  name: string,
  signal?: AbortSignal,
): Promise<KubernetesNode> {
  return nodeSchema.parse(await api.get(nodePath(name), signal));
}

export function findNode(
  api: KubernetesApi,
  name: string,
  signal?: AbortSignal,
): Promise<KubernetesNode | undefined> {
  return getNode(api, name, signal).catch((error: unknown) => {
    if (error instanceof KubernetesError && error.status === 404) return undefined;
    throw error;
  });
}

export function setCordon(
  api: KubernetesApi,
  name: string,
  isCordoned: boolean,
  signal?: AbortSignal,
): Promise<void> {
  return api.patch(nodePath(name), { spec: { unschedulable: isCordoned || null } }, signal);
}

export function labelNode(
  api: KubernetesApi,
  name: string,
  labels: Record<string, string>,
  signal?: AbortSignal,
): Promise<void> {
  return api.patch(nodePath(name), { metadata: { labels } }, signal);
}

/**
 * Sets the status that the node controller would set after a minute without a heartbeat. A running
 * kubelet corrects it.
 */
export function markSilent(
  api: KubernetesApi,
  { name, address }: Pick<KubernetesNode, 'name' | 'address'>,
  signal?: AbortSignal,
): Promise<void> {
  const condition = {
    type: 'Ready',
    status: 'Unknown',
    reason: 'NodeStatusUnknown',
    message: 'The kubelet has not reported since the cluster was restored.',
  };
  const addresses = address && [{ type: 'InternalIP', address }];
  const patch = { status: { conditions: [condition], addresses } };
  return api.patchStrategically(`${nodePath(name)}/status`, patch, signal);
}
