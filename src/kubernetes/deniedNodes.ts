/** Blocks lost nodes, whose kubelets could register again with their unrevocable certificates. */
import { KubernetesError, type KubernetesApi } from './api';
import type { KubernetesObject } from './objects';

const API_VERSION = 'admissionregistration.k8s.io/v1';
const NAME = 'slipway-lost-nodes';
const POLICIES = `/apis/${API_VERSION}/validatingadmissionpolicies`;
const BINDINGS = `/apis/${API_VERSION}/validatingadmissionpolicybindings`;

export function deniedNodeObjects(names: string[]): KubernetesObject[] {
  const metadata = { name: NAME };
  const rule = {
    apiGroups: [''],
    apiVersions: ['v1'],
    operations: ['CREATE'],
    resources: ['nodes'],
  };
  const validation = {
    expression: `!(object.metadata.name in ${JSON.stringify(names)})`,
    message: 'This machine was given up with its Proxmox host, and may not join again.',
  };
  return [
    {
      apiVersion: API_VERSION,
      kind: 'ValidatingAdmissionPolicy',
      metadata,
      spec: { matchConstraints: { resourceRules: [rule] }, validations: [validation] },
    },
    {
      apiVersion: API_VERSION,
      kind: 'ValidatingAdmissionPolicyBinding',
      metadata,
      spec: { policyName: NAME, validationActions: ['Deny'] },
    },
  ];
}

/** False if the API has nothing at that path. */
async function isFound(call: Promise<unknown>): Promise<boolean> {
  try {
    await call;
    return true;
  } catch (error) {
    if (error instanceof KubernetesError && error.status === 404) return false;
    throw error;
  }
}

/** Makes the API reject exactly these Nodes. Returns false before Kubernetes 1.30, which cannot. */
export async function denyNodes(
  api: KubernetesApi,
  names: string[],
  signal: AbortSignal | undefined,
): Promise<boolean> {
  if (names.length === 0) {
    for (const path of [BINDINGS, POLICIES]) await isFound(api.delete(`${path}/${NAME}`, signal));
    return true;
  }
  if (!(await isFound(api.get(POLICIES, signal)))) return false;
  for (const object of deniedNodeObjects(names)) await api.apply(object, signal);
  return true;
}
