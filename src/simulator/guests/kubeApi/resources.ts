import { definitionSchema } from './validation';

export interface KubernetesObject {
  apiVersion: string;
  kind: string;
  metadata: {
    name: string;
    namespace?: string;
    labels?: Record<string, string>;
    uid?: string;
    creationTimestamp?: string;
    deletionTimestamp?: string;
  };
  [field: string]: unknown;
}

export interface Resource {
  apiVersion: string;
  kind: string;
  /** The plural, as in a URL. */
  name: string;
  namespaced: boolean;
  shortNames: string[];
}

function resource(
  apiVersion: string,
  kind: string,
  scope: 'cluster' | 'namespace',
  ...shortNames: string[]
): Resource {
  const name = `${kind.toLowerCase().replace(/y$/, 'ie').replace(/s$/, 'se')}s`;
  return { apiVersion, kind, name, namespaced: scope === 'namespace', shortNames };
}

export const builtInResources: Resource[] = [
  resource('v1', 'Node', 'cluster', 'no'),
  resource('v1', 'Namespace', 'cluster', 'ns'),
  resource('v1', 'ConfigMap', 'namespace', 'cm'),
  resource('v1', 'LimitRange', 'namespace', 'limits'),
  resource('v1', 'PersistentVolume', 'cluster', 'pv'),
  resource('v1', 'PersistentVolumeClaim', 'namespace', 'pvc'),
  resource('v1', 'Pod', 'namespace', 'po'),
  resource('v1', 'ResourceQuota', 'namespace', 'quota'),
  resource('v1', 'Secret', 'namespace'),
  resource('v1', 'Service', 'namespace', 'svc'),
  resource('v1', 'ServiceAccount', 'namespace', 'sa'),
  resource('admissionregistration.k8s.io/v1', 'MutatingWebhookConfiguration', 'cluster'),
  resource('admissionregistration.k8s.io/v1', 'ValidatingAdmissionPolicy', 'cluster'),
  resource('admissionregistration.k8s.io/v1', 'ValidatingAdmissionPolicyBinding', 'cluster'),
  resource('admissionregistration.k8s.io/v1', 'ValidatingWebhookConfiguration', 'cluster'),
  resource('apiextensions.k8s.io/v1', 'CustomResourceDefinition', 'cluster', 'crd'),
  resource('apiregistration.k8s.io/v1', 'APIService', 'cluster'),
  resource('apps/v1', 'DaemonSet', 'namespace', 'ds'),
  resource('apps/v1', 'Deployment', 'namespace', 'deploy'),
  resource('apps/v1', 'StatefulSet', 'namespace', 'sts'),
  resource('autoscaling/v2', 'HorizontalPodAutoscaler', 'namespace', 'hpa'),
  resource('batch/v1', 'CronJob', 'namespace', 'cj'),
  resource('batch/v1', 'Job', 'namespace'),
  resource('certificates.k8s.io/v1', 'CertificateSigningRequest', 'cluster', 'csr'),
  resource('discovery.k8s.io/v1', 'EndpointSlice', 'namespace'),
  resource('networking.k8s.io/v1', 'Ingress', 'namespace', 'ing'),
  resource('networking.k8s.io/v1', 'IngressClass', 'cluster'),
  resource('networking.k8s.io/v1', 'NetworkPolicy', 'namespace', 'netpol'),
  resource('policy/v1', 'PodDisruptionBudget', 'namespace', 'pdb'),
  resource('rbac.authorization.k8s.io/v1', 'ClusterRole', 'cluster'),
  resource('rbac.authorization.k8s.io/v1', 'ClusterRoleBinding', 'cluster'),
  resource('rbac.authorization.k8s.io/v1', 'Role', 'namespace'),
  resource('rbac.authorization.k8s.io/v1', 'RoleBinding', 'namespace'),
  resource('scheduling.k8s.io/v1', 'PriorityClass', 'cluster', 'pc'),
  resource('storage.k8s.io/v1', 'CSIDriver', 'cluster'),
  resource('storage.k8s.io/v1', 'StorageClass', 'cluster', 'sc'),
  resource('storage.k8s.io/v1', 'VolumeAttachment', 'cluster'),
];

/** The built-in kinds, and those that a cluster's CustomResourceDefinitions add. */
export function servedResources(definitions: KubernetesObject[]): Resource[] {
  const custom = definitions.flatMap((definition) => {
    const { group, names, scope, versions } = definitionSchema.parse(definition).spec;
    return versions
      .filter((version) => version.served)
      .map((version) => ({
        apiVersion: `${group}/${version.name}`,
        kind: names.kind,
        name: names.plural,
        namespaced: scope === 'Namespaced',
        shortNames: [],
      }));
  });
  return [...builtInResources, ...custom];
}

export function groupOf(apiVersion: string): string {
  return apiVersion.replace(/\/?[^/]*$/, '');
}

export function basePath(apiVersion: string): string {
  return apiVersion.includes('/') ? `/apis/${apiVersion}` : `/api/${apiVersion}`;
}

/** The API discovery document at a path. kubectl reads these to learn the kinds. */
export function discoveryDocument(resources: Resource[], path: string): object | undefined {
  const apiVersions = [...new Set(resources.map(({ apiVersion }) => apiVersion))];
  if (path === '/api') return { kind: 'APIVersions', versions: ['v1'] };
  if (path === '/apis') {
    const groups = [...new Set(apiVersions.map(groupOf))].filter(Boolean).map((name) => {
      const versions = apiVersions
        .filter((groupVersion) => groupOf(groupVersion) === name)
        .map((groupVersion) => ({ groupVersion, version: groupVersion.split('/')[1] }));
      return { name, versions, preferredVersion: versions[0] };
    });
    return { kind: 'APIGroupList', apiVersion: 'v1', groups };
  }

  const groupVersion = apiVersions.find((apiVersion) => basePath(apiVersion) === path);
  if (!groupVersion) return undefined;
  const served = resources
    .filter(({ apiVersion }) => apiVersion === groupVersion)
    .map(({ name, kind, namespaced, shortNames }) => {
      const verbs = ['create', 'delete', 'get', 'list', 'patch'];
      return { name, singularName: kind.toLowerCase(), kind, namespaced, shortNames, verbs };
    });
  return { kind: 'APIResourceList', apiVersion: 'v1', groupVersion, resources: served };
}
