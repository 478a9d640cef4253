import { z } from 'zod';
import { quantityOf } from '../support/volumeSizes';
import { KubernetesError, type KubernetesApi } from './api';

export interface Claim {
  namespace: string;
  name: string;
}

const volumeSchema = z.object({
  spec: z.object({
    claimRef: z.object({ namespace: z.string(), name: z.string() }).optional(),
    csi: z.object({ volumeHandle: z.string() }).optional(),
  }),
  status: z.object({ phase: z.string().optional() }).optional(),
});

export function volumePath(name: string): string {
  return `/api/v1/persistentvolumes/${name}`;
}

/** Undefined if there is no such PersistentVolume. `claim` is the claim that is bound to it. */
export async function findVolume(
  api: KubernetesApi,
  name: string,
  signal?: AbortSignal,
): Promise<{ claim?: Claim; handle?: string } | undefined> {
  try {
    const { spec, status } = volumeSchema.parse(await api.get(volumePath(name), signal));
    return {
      claim: status?.phase === 'Bound' ? spec.claimRef : undefined,
      handle: spec.csi?.volumeHandle,
    };
  } catch (error) {
    if (error instanceof KubernetesError && error.status === 404) return undefined;
    throw error;
  }
}

export function requestSize(
  api: KubernetesApi,
  { namespace, name }: Claim,
  sizeGiB: number,
  signal?: AbortSignal,
): Promise<void> {
  const spec = { resources: { requests: { storage: quantityOf(sizeGiB) } } };
  return api.patch(
    `/api/v1/namespaces/${namespace}/persistentvolumeclaims/${name}`,
    { spec },
    signal,
  );
}
