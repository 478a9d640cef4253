import type { z } from 'zod';
import type { ReadyCondition } from '../../kubeApi/cluster';
import { withStatus } from '../../kubeApi/views';
import { parseFlags } from '../shell/flags';
import { type Process, type Program, ProgramError, spend } from '../shell/process';
import { KubeadmCluster } from './kubeadmCluster';
import { joinSchema, readKubeadmConfig } from './kubeadmConfig';
import { nodeNameOf, phaseError, preflight, prepareNode, startKubelet } from './kubeadmNode';
import { reachCluster } from './membership';

type JoinConfiguration = z.infer<typeof joinSchema>;

function discover({ discovery }: JoinConfiguration, { system }: Process): KubeadmCluster {
  const { apiServerEndpoint, token, caCertHashes } = discovery.bootstrapToken;
  try {
    const cluster = reachCluster(system, apiServerEndpoint);
    if (!(cluster instanceof KubeadmCluster) || !cluster.acceptsToken(token)) {
      const id = token.slice(0, 6);
      throw new ProgramError(
        `could not find a JWS signature in the cluster-info ConfigMap for token ID "${id}"`,
      );
    }
    if (caCertHashes.length > 0 && !caCertHashes.includes(cluster.caCertHash)) {
      throw new ProgramError(
        'cluster CA found in cluster-info ConfigMap is invalid: none of the public keys are pinned',
      );
    }
    return cluster;
  } catch (error) {
    if (!(error instanceof ProgramError)) throw error;
    throw phaseError(
      'preflight',
      `couldn't validate the identity of the API Server: ${error.message}`,
    );
  }
}

function checkControlPlane(cluster: KubeadmCluster, certificateKey: string | undefined): void {
  if (!cluster.config.controlPlaneEndpoint) {
    throw phaseError(
      'preflight',
      "unable to add a new control plane instance to a cluster that doesn't have a stable controlPlaneEndpoint address",
    );
  }
  const phase = 'control-plane-prepare/download-certs';
  if (!cluster.certificateKey) {
    throw phaseError(phase, 'Secret "kubeadm-certs" was not found in the "kube-system" Namespace');
  }
  if (cluster.certificateKey !== certificateKey) {
    throw phaseError(
      phase,
      'error decoding secret data with provided key: cipher: message authentication failed',
    );
  }
  if (![...cluster.etcdMembers.values()].every((isUp) => isUp())) {
    throw phaseError('check-etcd', 'etcd cluster is not healthy: context deadline exceeded');
  }
}

function isReady(cluster: KubeadmCluster, name: string): boolean {
  const node = cluster.get('Node', name);
  const status = node && (withStatus(cluster, node).status as { conditions?: ReadyCondition[] });
  return status?.conditions?.[0]?.status === 'True';
}

export const join: Program = async (args, process) => {
  const { system, files, stdout } = process;
  const file = parseFlags(args, ['config=']).value('config');
  const config = readKubeadmConfig(files, file, 'JoinConfiguration', joinSchema);
  const { controlPlane } = config;
  preflight(config, process);
  const cluster = discover(config, process);
  if (controlPlane) checkControlPlane(cluster, controlPlane.certificateKey);
  const name = nodeNameOf(config, process);
  if (isReady(cluster, name)) {
    throw phaseError(
      'kubelet-start',
      `a Node with name "${name}" and status "Ready" already exists in the cluster`,
    );
  }

  const joinsEtcd = controlPlane && !cluster.config.etcd.external;
  const isEtcdBusy = joinsEtcd && cluster.learner?.isRunning;
  if (joinsEtcd && !isEtcdBusy) cluster.learner = system;
  try {
    const membership = await prepareNode(cluster, config, process);
    if (isEtcdBusy)
      throw phaseError('etcd-join', 'etcdserver: too many learner members in cluster');
    await spend(process, 'kubeadmJoin');
    await startKubelet(cluster, membership, process);
  } finally {
    if (cluster.learner === system) cluster.learner = undefined;
  }
  stdout('\nThis node has joined the cluster.\n');
};
