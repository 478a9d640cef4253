/** Approves the certificate signing requests (CSRs) of one of Slipway's machines, and no others. */
import { z } from 'zod';
import type { KubernetesApi } from '../../kubernetes/api';
import type { Activity } from '../../support/activity';
import type { Hint } from '../../support/hints';
import { MINUTE } from '../../support/wait';
import { conditionsSchema, find, findCondition, Pending, watch } from './clusterApi';

const REQUESTS = '/apis/certificates.k8s.io/v1/certificatesigningrequests';
const CLIENT_SIGNER = 'kubernetes.io/kube-apiserver-client-kubelet';
const SERVING_SIGNER = 'kubernetes.io/kubelet-serving';
const NEW_NODES = 'system:serviceaccount:openshift-machine-config-operator:node-bootstrapper';
const ALTERNATIVE_NAMES = '2.5.29.17';
// The cluster deletes an approved request after an hour.
const MEMORY_MS = 50 * MINUTE;

const requestSchema = z.object({
  metadata: z.object({
    name: z.string(),
    resourceVersion: z.string().optional(),
    creationTimestamp: z.string(),
  }),
  spec: z.object({ request: z.string(), signerName: z.string(), username: z.string().optional() }),
  status: z.object({ conditions: conditionsSchema }).default({ conditions: [] }),
});
const nodeSchema = z.object({
  metadata: z.object({ creationTimestamp: z.string() }),
  status: z.object({ conditions: conditionsSchema }).default({ conditions: [] }),
});

type Request = z.infer<typeof requestSchema>;

interface UnplacedMachine {
  name: string;
  address: string;
}

async function claimsOf(
  request: Request,
): Promise<{ user: string; groups: string; names: string[] } | undefined> {
  // Loaded lazily, because the library is large and only this function needs it.
  const x509 = await import('@peculiar/x509');
  try {
    const parsed = new x509.Pkcs10CertificateRequest(atob(request.spec.request));
    const names = parsed
      .getExtensions(ALTERNATIVE_NAMES)
      .flatMap(({ rawData }) => new x509.SubjectAlternativeNameExtension(rawData).names.items)
      .map(({ type, value }) => `${type}:${value}`);
    const { subjectName: subject } = parsed;
    return { user: subject.getField('CN').join(), groups: subject.getField('O').join(), names };
  } catch {
    return undefined;
  }
}

async function isFrom(request: Request, { name, address }: UnplacedMachine): Promise<boolean> {
  const { signerName, username } = request.spec;
  const user = `system:node:${name}`;
  const isClient = signerName === CLIENT_SIGNER && (username === NEW_NODES || username === user);
  const isServing = signerName === SERVING_SIGNER && username === user;
  const claims = isClient || isServing ? await claimsOf(request) : undefined;
  if (claims?.user !== user || claims.groups !== 'system:nodes') return false;
  const allowed = isServing ? [`dns:${name}`, `ip:${address}`] : [];
  return claims.names.every((claimed) => allowed.includes(claimed));
}

function approve(api: KubernetesApi, { metadata }: Request, activity: Activity): Promise<void> {
  const approval = { type: 'Approved', status: 'True', reason: 'SlipwayApprove' };
  // The resource version prevents approving a different request that has since taken this name.
  const patch = {
    metadata: { resourceVersion: metadata.resourceVersion },
    status: { conditions: [{ ...approval, message: 'A machine that Slipway made' }] },
  };
  const path = `${REQUESTS}/${encodeURIComponent(metadata.name)}/approval`;
  return api.patch(path, patch, activity.signal);
}

/** A kubelet sends two requests: one to register its node, then one to serve logs and `exec`. */
export function admitNode(
  api: KubernetesApi,
  node: UnplacedMachine,
  activity: Activity,
): Promise<void> {
  const wait = {
    what: `${node.name} to request its certificates`,
    minutes: 40,
    hint: [
      { action: 'logs', machine: node.name },
      ' shows how far it got. Check that it resolves api-int and can pull images, then apply again to resume.',
    ] satisfies Hint,
  };
  return watch(wait, activity, async () => {
    const found = await find(api, `/api/v1/nodes/${node.name}`, activity);
    const registered = found ? nodeSchema.parse(found) : undefined;
    const since = Date.parse(registered?.metadata.creationTimestamp ?? '');
    const isReady = findCondition(registered?.status.conditions ?? [], 'Ready') !== undefined;
    const list = await api.get(REQUESTS, activity.signal);
    let serves = false;
    for (const request of z.object({ items: z.array(requestSchema) }).parse(list).items) {
      // Anyone who reaches the config server can pose as a new node, and a Ready node is not new.
      if (isReady && request.spec.username === NEW_NODES) continue;
      if (!(await isFrom(request, node))) continue;
      const { conditions } = request.status;
      const isOpen = conditions.length === 0;
      if (isOpen) {
        await approve(api, request, activity);
        activity.log(`Approved the certificate request ${request.metadata.name}`);
      }
      const isApproved = isOpen || findCondition(conditions, 'Approved') !== undefined;
      // A kubelet may ask just before it registers. Older requests are from an earlier machine.
      const isCurrent = Date.parse(request.metadata.creationTimestamp) >= since - MINUTE;
      serves ||= isApproved && isCurrent && request.spec.signerName === SERVING_SIGNER;
    }
    if (!registered) return new Pending('it is updating its OS, and will then reboot');
    return serves || Date.now() - since > MEMORY_MS ? undefined : new Pending('it has registered');
  });
}
