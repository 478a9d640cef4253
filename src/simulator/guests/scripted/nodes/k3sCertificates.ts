import { dayMs, yearMs } from '../../../certificates';
import type { Cluster } from '../../kubeApi/cluster';
import { adminKubeconfig } from '../../kubeApi/server';
import type { Files } from '../files';
import { type Program, requireRoot, withoutArguments } from '../shell/process';
import { certificateIn, k3sData, timeLeft } from './certificateFiles';
import { apiPort } from './membership';

const kubeconfigFile = '/etc/rancher/k3s/k3s.yaml';
const renewalWindowMs = 120 * dayMs;

function pathsOf(folder: string, names: string): string[] {
  return names.split(/\s+/).map((name) => `${k3sData}/${folder}/${name}.crt`);
}

const serverFiles = pathsOf(
  'server/tls',
  `client-admin client-auth-proxy client-controller client-k3s-cloud-controller
  client-kube-apiserver client-scheduler client-supervisor serving-kube-apiserver
  etcd/client etcd/peer-server-client etcd/server-client`,
);
const authorityFiles = pathsOf(
  'server/tls',
  'server-ca client-ca request-header-ca etcd/server-ca etcd/peer-ca',
);
const agentFiles = pathsOf(
  'agent',
  'client-kubelet serving-kubelet client-kube-proxy client-k3s-controller',
);

/** Runs at each start. Each file holds the leaf certificate, followed by the CA's. */
export async function issueAgentCertificates({ authority }: Cluster, files: Files): Promise<void> {
  const { cert } = await authority.issueClient('CN=system:node, O=system:nodes', yearMs);
  for (const path of agentFiles) files.put(path, cert + authority.cert);
}

/** At each start, a server reissues certificates that are missing or expire within 120 days. */
export async function issueServerCertificates(cluster: Cluster, files: Files): Promise<void> {
  const { authority } = cluster;
  await issueAgentCertificates(cluster, files);
  const isKept = (path: string): boolean => timeLeft(files, path) > renewalWindowMs;
  const isSameCluster = authorityFiles.every((path) => files.readOptional(path) === authority.cert);
  if (isSameCluster && [kubeconfigFile, ...serverFiles].every(isKept)) return;
  const names = { cluster: 'default', user: 'default', context: 'default' };
  const kubeconfig = await adminKubeconfig(cluster, `https://127.0.0.1:${apiPort}`, names);
  files.put(kubeconfigFile, kubeconfig, { mode: 0o600 });
  for (const path of serverFiles) files.put(path, certificateIn(kubeconfig) + authority.cert);
  for (const path of authorityFiles) files.put(path, authority.cert);
}

export function hasValidAgentCertificates(files: Files): boolean {
  return timeLeft(files, agentFiles[0] ?? '') > 0;
}

/** Only deletes the certificates. The next start issues new ones. */
export const rotateCertificates: Program = withoutArguments((_args, process) => {
  requireRoot(process, 'permission denied');
  for (const path of [...serverFiles, ...agentFiles]) process.files.remove(path);
  process.stderr('level=info msg="please restart k3s server or agent to rotate certificates"\n');
});
