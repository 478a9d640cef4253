/** Persistent volumes whose data is on a node's own disks, as with local-path, OpenEBS and TopoLVM. */
import { z } from 'zod';
import type { KubernetesApi } from './api';

export interface LocalVolume {
  name: string;
  /** As `namespace/name`. */
  claim: string;
  size?: string;
  /** The volume's folder on the node, unless a CSI driver does not expose it. */
  path?: string;
  /** The values that its node affinity accepts. Provisioners use the node's name, under any key. */
  nodes: string[];
}

const requirements = z
  .array(z.object({ operator: z.string(), values: z.array(z.string()).default([]) }))
  .default([]);
const term = z.object({ matchExpressions: requirements, matchFields: requirements });
const volumeSchema = z.object({
  metadata: z.object({ name: z.string() }),
  spec: z.object({
    claimRef: z.object({ namespace: z.string(), name: z.string() }).optional(),
    capacity: z.object({ storage: z.coerce.string().optional() }).optional(),
    local: z.object({ path: z.string() }).optional(),
    hostPath: z.object({ path: z.string() }).optional(),
    persistentVolumeReclaimPolicy: z.string().optional(),
    nodeAffinity: z
      .object({ required: z.object({ nodeSelectorTerms: z.array(term) }).optional() })
      .optional(),
  }),
  status: z.object({ phase: z.string().optional() }).optional(),
});

/** The bound local volumes, and those whose data was retained after their claim was deleted. */
export async function listLocalVolumes(
  api: KubernetesApi,
  signal?: AbortSignal,
): Promise<LocalVolume[]> {
  const reply = await api.get('/api/v1/persistentvolumes', signal);
  const { items } = z.object({ items: z.array(volumeSchema) }).parse(reply);
  return items.flatMap(({ metadata, spec, status }) => {
    const { claimRef, nodeAffinity, capacity } = spec;
    const isDiscarded =
      status?.phase === 'Released' && spec.persistentVolumeReclaimPolicy === 'Delete';
    if (!claimRef || isDiscarded) return [];
    const nodes = (nodeAffinity?.required?.nodeSelectorTerms ?? [])
      .flatMap(({ matchExpressions, matchFields }) => [...matchExpressions, ...matchFields])
      .flatMap(({ operator, values }) => (operator === 'In' ? values : []));
    if (nodes.length === 0) return [];
    const claim = `${claimRef.namespace}/${claimRef.name}`;
    const path = (spec.local ?? spec.hostPath)?.path;
    return { name: metadata.name, claim, size: capacity?.storage, path, nodes };
  });
}
