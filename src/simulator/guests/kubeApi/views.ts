import type { Cluster } from './cluster';
import type { KubernetesObject } from './resources';
import { serviceStatus } from './services';
import { withBinding, withVolume } from './volumes';

const rolePrefix = 'node-role.kubernetes.io/';
const nodeColumns = ['Name', 'Status', 'Roles', 'Age', 'Version'];
const wideNodeColumns = [
  'Internal-IP',
  'External-IP',
  'OS-Image',
  'Kernel-Version',
  'Container-Runtime',
];

/** Adds the status that the kubelet or the controller currently reports. */
export function withStatus(cluster: Cluster, object: KubernetesObject): KubernetesObject {
  if (object.kind === 'Service') return { ...object, status: serviceStatus(cluster, object) };
  if (object.kind === 'PersistentVolume') return withBinding(cluster, object);
  if (object.kind === 'PersistentVolumeClaim') return withVolume(cluster, object);
  const kubelet = object.kind === 'Node' ? cluster.kubelet(object.metadata.name) : undefined;
  if (!kubelet) return object;
  const status = {
    addresses: [
      { type: 'InternalIP', address: kubelet.address },
      { type: 'Hostname', address: kubelet.name },
    ],
    conditions: [{ type: 'Ready', ...kubelet.condition() }],
    nodeInfo: kubelet.nodeInfo,
  };
  return { ...object, status };
}

function ageOf({ metadata }: KubernetesObject): string {
  const seconds = Math.floor((Date.now() - Date.parse(metadata.creationTimestamp ?? '')) / 1000);
  return seconds < 120 ? `${seconds}s` : `${Math.floor(seconds / 60)}m`;
}

function nodeCells(cluster: Cluster, node: KubernetesObject): (string | undefined)[] {
  const { name, labels = {} } = node.metadata;
  const kubelet = cluster.kubelet(name);
  const roles = Object.keys(labels)
    .filter((label) => label.startsWith(rolePrefix))
    .map((label) => label.slice(rolePrefix.length));
  return [
    name,
    kubelet?.condition().status === 'True' ? 'Ready' : 'NotReady',
    roles.sort().join(',') || '<none>',
    ageOf(node),
    kubelet?.nodeInfo.kubeletVersion,
    kubelet?.address,
    '<none>',
    kubelet?.nodeInfo.osImage,
    kubelet?.nodeInfo.kernelVersion,
    kubelet?.nodeInfo.containerRuntimeVersion,
  ];
}

/** The Table format that `kubectl get` prints. Priority 1 columns appear with `-o wide`. */
export function asTable(cluster: Cluster, kind: string, objects: KubernetesObject[]): object {
  const isNode = kind === 'Node';
  const columns = isNode ? [...nodeColumns, ...wideNodeColumns] : ['Name', 'Age'];
  return {
    apiVersion: 'meta.k8s.io/v1',
    kind: 'Table',
    metadata: {},
    columnDefinitions: columns.map((name) => ({
      name,
      type: 'string',
      format: name === 'Name' ? 'name' : '',
      priority: Number(wideNodeColumns.includes(name)),
    })),
    rows: objects.map((object) => ({
      cells: isNode ? nodeCells(cluster, object) : [object.metadata.name, ageOf(object)],
      object: {
        apiVersion: 'meta.k8s.io/v1',
        kind: 'PartialObjectMetadata',
        metadata: object.metadata,
      },
    })),
  };
}
