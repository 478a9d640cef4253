import { randomUUID } from 'node:crypto';
import type { CertificateAuthority } from '../../certificates';
import { deniesNode } from './admissionPolicies';
import type { ApiRequest, ApiResponse } from './messages';
import type { KubernetesObject } from './resources';

export interface ReadyCondition {
  status: 'True' | 'False' | 'Unknown';
  reason: string;
  message: string;
}

/** The kubelet that backs a Node object. */
export interface Kubelet {
  name: string;
  address: string;
  labels: Record<string, string>;
  taints: object[];
  nodeInfo: Record<
    'kubeletVersion' | 'osImage' | 'kernelVersion' | 'containerRuntimeVersion',
    string
  >;
  condition(): ReadyCondition;
}

/** The state that a cluster's API servers share. It knows nothing of how its nodes run. */
export class Cluster {
  /** Each etcd member's name, and whether it is up. */
  readonly etcdMembers = new Map<string, () => boolean>();
  private readonly objects = new Map<string, KubernetesObject>();
  private readonly kubelets = new Map<string, Kubelet>();

  constructor(
    readonly distribution: 'k3s' | 'kubeadm' | 'talos',
    public version: string,
    readonly authority: CertificateAuthority,
  ) {
    for (const name of ['default', 'kube-node-lease', 'kube-public', 'kube-system']) {
      this.put({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } });
    }
  }

  get hasQuorum(): boolean {
    const up = [...this.etcdMembers.values()].filter((isUp) => isUp()).length;
    return this.etcdMembers.size === 0 || up > this.etcdMembers.size / 2;
  }

  /** Labels and taints apply only when the Node is new. */
  register(kubelet: Kubelet): void {
    const { name, taints } = kubelet;
    if (!this.get('Node', name) && deniesNode(this, name)) return;
    this.kubelets.set(name, kubelet);
    if (this.objects.has(keyOf('Node', name))) return;
    const labels = {
      'kubernetes.io/hostname': name,
      'kubernetes.io/os': 'linux',
      ...kubelet.labels,
    };
    const spec = taints.length > 0 ? { taints } : {};
    this.put({ apiVersion: 'v1', kind: 'Node', metadata: { name, labels }, spec });
  }

  /** A hook for clusters that simulate their own controllers or subresources. */
  intercept?(request: ApiRequest): ApiResponse | undefined;

  /** Extra data that a distribution keeps in its datastore. API clients never request it. */
  storedBeside?(objects: KubernetesObject[]): object;

  kubelet(name: string): Kubelet | undefined {
    return this.kubelets.get(name);
  }

  readyKubelets(): Kubelet[] {
    return [...this.kubelets.values()].filter((kubelet) => kubelet.condition().status === 'True');
  }

  get(kind: string, name: string, namespace?: string): KubernetesObject | undefined {
    return this.objects.get(keyOf(kind, name, namespace));
  }

  list(kind: string, namespace?: string): KubernetesObject[] {
    return [...this.objects.values()]
      .filter((object) => object.kind === kind)
      .filter(({ metadata }) => namespace === undefined || metadata.namespace === namespace)
      .sort((a, b) => (a.metadata.name < b.metadata.name ? -1 : 1));
  }

  /** Loads the objects unchanged, keeping their UIDs and creation timestamps. */
  load(objects: KubernetesObject[]): void {
    for (const object of objects)
      this.objects.set(keyOf(object.kind, object.metadata.name, object.metadata.namespace), object);
  }

  all(): KubernetesObject[] {
    return [...this.objects.values()];
  }

  put(object: KubernetesObject): KubernetesObject {
    const key = keyOf(object.kind, object.metadata.name, object.metadata.namespace);
    const old = this.objects.get(key)?.metadata;
    const creationTimestamp = old?.creationTimestamp ?? new Date().toISOString();
    const uid = old?.uid ?? object.metadata.uid ?? randomUUID();
    const stored = { ...object, metadata: { ...object.metadata, creationTimestamp, uid } };
    this.objects.set(key, stored);
    return stored;
  }

  delete({ kind, metadata }: KubernetesObject): void {
    this.objects.delete(keyOf(kind, metadata.name, metadata.namespace));
    // A kubelet registers only when it starts.
    if (kind === 'Node') this.kubelets.delete(metadata.name);
  }
}

function keyOf(kind: string, name: string, namespace = ''): string {
  return `${kind}/${namespace}/${name}`;
}
