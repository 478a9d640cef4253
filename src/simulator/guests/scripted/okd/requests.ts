/** The kubelets' CertificateSigningRequests, and the subresource that approves them. */
import { randomBytes, webcrypto } from 'node:crypto';
import * as x509 from '@peculiar/x509';
import { z } from 'zod';
import type { Cluster } from '../../kubeApi/cluster';
import { ApiError, json, type ApiRequest, type ApiResponse } from '../../kubeApi/messages';
import { notFound } from '../../kubeApi/patch';

const kind = 'CertificateSigningRequest';
const algorithm = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
const approvalPath =
  /^\/apis\/certificates\.k8s\.io\/v1\/certificatesigningrequests\/([^/]+)\/approval$/;
const newNodes = 'system:serviceaccount:openshift-machine-config-operator:node-bootstrapper';

const approvalSchema = z.object({
  status: z.object({
    conditions: z
      .array(z.object({ type: z.literal('Approved'), status: z.literal('True') }))
      .min(1),
  }),
});

export interface Application {
  node: string;
  /** If set, the request is for a serving certificate. */
  address?: string;
  /** Overrides the user who sends the request. */
  username?: string;
  group?: string;
}

/** Returns the request's name. */
export async function requestCertificate(
  cluster: Cluster,
  application: Application,
): Promise<string> {
  const { node, address, group = 'system:nodes' } = application;
  const user = `system:node:${node}`;
  const names = address && [
    { type: 'dns' as const, value: node },
    { type: 'ip' as const, value: address },
  ];
  const request = await x509.Pkcs10CertificateRequestGenerator.create({
    name: `O=${group}, CN=${user}`,
    keys: await webcrypto.subtle.generateKey(algorithm, false, ['sign', 'verify']),
    signingAlgorithm: algorithm,
    extensions: names ? [new x509.SubjectAlternativeNameExtension(names)] : [],
  });
  const name = `csr-${randomBytes(4).toString('hex')}`;
  const spec = {
    request: btoa(request.toString('pem')),
    signerName: `kubernetes.io/${address ? 'kubelet-serving' : 'kube-apiserver-client-kubelet'}`,
    username: application.username ?? (address ? user : newNodes),
  };
  cluster.put({ apiVersion: 'certificates.k8s.io/v1', kind, metadata: { name }, spec, status: {} });
  return name;
}

export function isApproved(cluster: Cluster, name: string): boolean {
  return approvalSchema.safeParse(cluster.get(kind, name)).success;
}

export function serveApproval(cluster: Cluster, request: ApiRequest): ApiResponse | undefined {
  const [, name] = approvalPath.exec(request.url) ?? [];
  if (!name || request.contentType !== 'application/merge-patch+json') return undefined;
  const object = cluster.get(kind, name);
  if (!object) throw notFound('certificatesigningrequests', name);
  const approval = approvalSchema.safeParse(JSON.parse(request.body ?? '{}')).data;
  if (!approval) throw new ApiError(422, 'only an approval is simulated');
  return json(cluster.put({ ...object, ...approval }));
}
