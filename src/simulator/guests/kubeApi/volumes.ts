/** PersistentVolumes, claims and StorageClasses. Only `volumeName` or `claimRef` binds a claim. */
import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import type { Cluster } from './cluster';
import type { KubernetesObject } from './resources';

const storage = z.looseObject({ storage: z.string().regex(/^\d+(\.\d+)?([KMGTP]i|[kMGTP])?$/) });
const accessModes = z
  .array(z.enum(['ReadWriteOnce', 'ReadWriteOncePod', 'ReadOnlyMany', 'ReadWriteMany']))
  .min(1);
const name = z.string().regex(/^[a-z\d]([a-z\d.-]*[a-z\d])?$/, 'must be an RFC 1123 subdomain');
const metadata = z.looseObject({ name });

export const volumeSchema = z.looseObject({
  metadata,
  spec: z
    .looseObject({
      accessModes,
      claimRef: z.looseObject({ namespace: name, name }).optional(),
      local: z.looseObject({ path: z.string().min(1) }).optional(),
      hostPath: z.looseObject({ path: z.string().min(1) }).optional(),
      nodeAffinity: z
        .looseObject({
          required: z.looseObject({ nodeSelectorTerms: z.array(z.looseObject({})).min(1) }),
        })
        .optional(),
      capacity: storage,
      storageClassName: name.optional(),
      persistentVolumeReclaimPolicy: z.enum(['Retain', 'Delete']).optional(),
      csi: z.looseObject({ driver: name, volumeHandle: z.string().min(1) }).optional(),
    })
    .refine(
      ({ local, nodeAffinity }) => !local || nodeAffinity,
      'Local volume requires node affinity',
    ),
});

export const claimSchema = z.looseObject({
  metadata,
  spec: z.looseObject({
    accessModes,
    resources: z.looseObject({ requests: storage }),
    volumeName: name.optional(),
  }),
});

export const storageClassSchema = z.looseObject({
  metadata,
  provisioner: z.string().min(1),
  parameters: z.record(z.string(), z.string()).optional(),
  volumeBindingMode: z.enum(['Immediate', 'WaitForFirstConsumer']).optional(),
});

export function changedImmutableField(
  before: KubernetesObject,
  after: KubernetesObject,
): string | undefined {
  if (before.kind === 'StorageClass')
    return isDeepStrictEqual(before.parameters, after.parameters) ? undefined : 'parameters';
  if (before.kind !== 'PersistentVolume') return undefined;
  const [old, wanted] = [before, after].map((volume) => volumeSchema.parse(volume).spec.csi);
  return isDeepStrictEqual(old, wanted) ? undefined : 'spec.persistentvolumesource';
}

function areBound(volume: KubernetesObject, claim: KubernetesObject): boolean {
  const { claimRef } = volumeSchema.parse(volume).spec;
  if (!claimRef) return claimSchema.parse(claim).spec.volumeName === volume.metadata.name;
  return claimRef.name === claim.metadata.name && claimRef.namespace === claim.metadata.namespace;
}

export function withBinding(cluster: Cluster, volume: KubernetesObject): KubernetesObject {
  const { spec } = volumeSchema.parse(volume);
  const claim = cluster.list('PersistentVolumeClaim').find((other) => areBound(volume, other));
  if (!claim) return { ...volume, status: { phase: spec.claimRef ? 'Released' : 'Available' } };
  const { namespace, name, uid } = claim.metadata;
  const claimRef = { namespace, name, uid };
  return { ...volume, spec: { ...spec, claimRef }, status: { phase: 'Bound' } };
}

export function withVolume(cluster: Cluster, claim: KubernetesObject): KubernetesObject {
  const volume = cluster.list('PersistentVolume').find((other) => areBound(other, claim));
  if (!volume) return { ...claim, status: { phase: 'Pending' } };
  const spec = { ...claimSchema.parse(claim).spec, volumeName: volume.metadata.name };
  return { ...claim, spec, status: { phase: 'Bound' } };
}

export interface LocalClaim {
  name: string;
  namespace?: string;
  size?: string;
  /** k3s creates `local` volumes. The provisioner's upstream manifest creates `hostPath` ones. */
  type?: 'local' | 'hostPath';
}

/** Adds a claim and the volume that local-path provisions once a pod on this node uses it. */
export function addLocalVolume(cluster: Cluster, node: string, claim: LocalClaim): void {
  const { name, namespace = 'default', size = '1Gi', type = 'local' } = claim;
  const volumeName = `pvc-${randomUUID()}`;
  const shared = { accessModes: ['ReadWriteOnce'], storageClassName: 'local-path' };
  const onNode = { key: 'kubernetes.io/hostname', operator: 'In', values: [node] };
  cluster.put({
    apiVersion: 'v1',
    kind: 'PersistentVolume',
    metadata: { name: volumeName },
    spec: {
      ...shared,
      capacity: { storage: size },
      claimRef: { namespace, name },
      [type]: { path: `/var/lib/rancher/k3s/storage/${volumeName}_${namespace}_${name}` },
      nodeAffinity: { required: { nodeSelectorTerms: [{ matchExpressions: [onNode] }] } },
      persistentVolumeReclaimPolicy: 'Delete',
    },
  });
  cluster.put({
    apiVersion: 'v1',
    kind: 'PersistentVolumeClaim',
    metadata: { name, namespace },
    spec: { ...shared, resources: { requests: { storage: size } }, volumeName },
  });
}
