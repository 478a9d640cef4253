/** The Kubernetes objects that tie volumes to Proxmox. The region is the cluster's name. */
import type { KubernetesObject } from '../../kubernetes/objects';
import { quantityOf } from '../../support/volumeSizes';

export const REGION_LABEL = 'topology.kubernetes.io/region';
export const ZONE_LABEL = 'topology.kubernetes.io/zone';
export const DRIVER = 'csi.proxmox.sinextra.dev';

export interface VolumeDisk {
  name: string;
  storage: string;
  /** Absent on shared storage. */
  host?: string;
  volid: string;
  sizeGiB: number;
}

/** Storage IDs may have capitals and underscores, which an object's name may not. */
export function storageClassName(storage: string): string {
  return `proxmox-${storage.toLowerCase().replace(/[^a-z0-9]+/g, '-')}`;
}

export function storageClass(storage: string, backup?: string): KubernetesObject {
  return {
    apiVersion: 'storage.k8s.io/v1',
    kind: 'StorageClass',
    metadata: { name: storageClassName(storage) },
    provisioner: DRIVER,
    parameters: { storage, 'csi.storage.k8s.io/fstype': 'ext4', ...(backup && { backup }) },
    allowVolumeExpansion: true,
    volumeBindingMode: 'WaitForFirstConsumer',
  };
}

export function persistentVolume(
  cluster: string,
  { name, storage, host, volid, sizeGiB }: VolumeDisk,
  backup?: string,
): KubernetesObject {
  const isIn = (key: string, value: string): object => ({ key, operator: 'In', values: [value] });
  const matchExpressions = [isIn(REGION_LABEL, cluster), ...(host ? [isIn(ZONE_LABEL, host)] : [])];
  const volumeHandle = [cluster, host ?? '', storage, volid.slice(storage.length + 1)].join('/');
  const volumeAttributes = { storage, ...(backup && { backup }) };
  return {
    apiVersion: 'v1',
    kind: 'PersistentVolume',
    metadata: { name },
    spec: {
      accessModes: ['ReadWriteOnce'],
      capacity: { storage: quantityOf(sizeGiB) },
      persistentVolumeReclaimPolicy: 'Retain',
      storageClassName: storageClassName(storage),
      csi: { driver: DRIVER, fsType: 'ext4', volumeHandle, volumeAttributes },
      nodeAffinity: { required: { nodeSelectorTerms: [{ matchExpressions }] } },
    },
  };
}
