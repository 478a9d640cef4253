/** What the CSI plugin needs to know of the cluster's machines and volumes. */
import { applyObjects } from '../../kubernetes/apply';
import { labelNode, listNodes, type KubernetesNode } from '../../kubernetes/nodes';
import { digestOf } from '../../support/config';
import { listInWords } from '../../support/format';
import { manifestAddon, type Addon } from '../addon';
import {
  persistentVolume,
  REGION_LABEL,
  storageClass,
  storageClassName,
  ZONE_LABEL,
  type VolumeDisk,
} from './objects';

export function hasTopology(node: KubernetesNode, cluster: string, host: string): boolean {
  return node.labels[REGION_LABEL] === cluster && node.labels[ZONE_LABEL] === host;
}

/** `hosts` maps each node that is a VM to the host that it runs on now. */
export function topology(cluster: string, hosts: Record<string, string>): Addon {
  return {
    name: 'csi-topology',
    summary: 'Label each node with the host that its VM runs on',
    digest: digestOf(hosts),
    phase: 'workload',
    tools: [],
    async install({ api }, activity) {
      const registered = (await listNodes(api, activity.signal)).map(({ name }) => name);
      for (const [node, host] of Object.entries(hosts)) {
        const labels = { [REGION_LABEL]: cluster, [ZONE_LABEL]: host };
        if (registered.includes(node)) await labelNode(api, node, labels, activity.signal);
        else activity.warn(`${node} has no Node to label. Apply again once it has registered.`);
      }
    },
  };
}

export function storageClasses(storages: string[]): Addon {
  const summary = `The storage classes ${listInWords(storages.map(storageClassName))}`;
  return {
    ...manifestAddon('csi-classes', summary, storages.map(storageClass)),
    phase: 'workload',
  };
}

export function persistentVolumes(cluster: string, disks: VolumeDisk[]): Addon {
  const objects = disks.map((disk) => persistentVolume(cluster, disk));
  return {
    name: 'csi-volumes',
    summary: `PersistentVolumes for ${listInWords(disks.map(({ name }) => name)) || 'no disk'}`,
    // Kubernetes keeps the size up to date by itself.
    digest: digestOf(disks.map(({ volid, host }) => [volid, host])),
    phase: 'workload',
    tools: [],
    install: ({ api }, activity) => applyObjects(api, objects, activity),
  };
}
