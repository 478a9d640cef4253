/** Building blocks that the add-ons' manifests share. */
import type { KubernetesObject } from '../kubernetes/objects';

export interface Rule {
  apiGroups: string[];
  resources: string[];
  verbs: string[];
}

/** A service account with cluster-wide permissions. */
export function accountWithRules(
  name: string,
  namespace: string,
  rules: Rule[],
): KubernetesObject[] {
  const apiGroup = 'rbac.authorization.k8s.io';
  const apiVersion = `${apiGroup}/v1`;
  return [
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name, namespace } },
    { apiVersion, kind: 'ClusterRole', metadata: { name }, rules },
    {
      apiVersion,
      kind: 'ClusterRoleBinding',
      metadata: { name },
      roleRef: { apiGroup, kind: 'ClusterRole', name },
      subjects: [{ kind: 'ServiceAccount', name, namespace }],
    },
  ];
}

/** A host-network DaemonSet that tolerates every taint and runs before any CNI. */
export function hostDaemonSet(name: string, namespace: string, pod: object): KubernetesObject {
  const labels = { 'app.kubernetes.io/name': name };
  const spec = {
    hostNetwork: true,
    priorityClassName: 'system-node-critical',
    tolerations: [{ operator: 'Exists' }],
    ...pod,
  };
  return {
    apiVersion: 'apps/v1',
    kind: 'DaemonSet',
    metadata: { name, namespace, labels },
    spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec } },
  };
}

export function fromField(name: string, fieldPath: string): object {
  return { name, valueFrom: { fieldRef: { fieldPath } } };
}

export const NETWORK_CAPABILITIES = { capabilities: { add: ['NET_ADMIN', 'NET_RAW'] } };

/** A namespace whose pods may use the host network. */
export function privilegedNamespace(name: string): KubernetesObject {
  const labels = { 'pod-security.kubernetes.io/enforce': 'privileged' };
  return { apiVersion: 'v1', kind: 'Namespace', metadata: { name, labels } };
}
