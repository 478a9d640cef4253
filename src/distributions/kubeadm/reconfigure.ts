/** Applies the spec's settings to a control-plane node and to the cluster-wide ConfigMaps. */
import { KubernetesError, type KubernetesApi } from '../../kubernetes/api';
import { retryWhileTransient } from '../../kubernetes/waits';
import { WORK_FOLDER } from '../../machines/preparation';
import type { Shell } from '../../machines/shell';
import type { Activity } from '../../support/activity';
import { digestOf } from '../../support/config';
import { MINUTE } from '../../support/wait';
import type { Cluster, ClusterNode } from '../distribution';
import type { NodeJob } from '../lifecycle';
import { initConfig } from './config';
import { issueServingCertificate } from './servingCertificate';

const CONFIG = `${WORK_FOLDER}/kubeadm-change.yaml`;
const KUBE_PROXY = '/apis/apps/v1/namespaces/kube-system/daemonsets/kube-proxy';

export async function kubeadm(shell: Shell, ...args: string[]): Promise<void> {
  await shell.run(['kubeadm', ...args], {
    timeoutMs: 20 * MINUTE,
    logOutput: true,
    hint: `See \`journalctl -u kubelet\` on ${shell.machine}. Fix the cause, then apply again.`,
  });
}

function phase(shell: Shell, ...args: string[]): Promise<void> {
  return kubeadm(shell, 'init', 'phase', ...args, '--config', CONFIG);
}

/** kube-proxy reads its config only when it starts, and a changed annotation restarts it. */
export function restartKubeProxy(
  api: KubernetesApi,
  annotations: Record<string, string>,
  activity: Activity,
): Promise<void> {
  const wait = { what: 'the API to restart kube-proxy', hint: 'Apply again.' };
  return retryWhileTransient(wait, activity, () =>
    api
      .patch(KUBE_PROXY, { spec: { template: { metadata: { annotations } } } }, activity.signal)
      .catch((error: unknown) => {
        if (!(error instanceof KubernetesError && error.status === 404)) throw error;
      }),
  );
}

export async function reissueServingCertificate(
  cluster: Cluster,
  { shell, machine }: ClusterNode,
): Promise<void> {
  await shell.writeFile({ path: CONFIG, content: initConfig(cluster, machine), mode: '0600' });
  await issueServingCertificate(cluster, machine, shell);
}

export async function reconfigureControlPlane(job: NodeJob): Promise<void> {
  const { cluster, node, api, activity } = job;
  await reissueServingCertificate(cluster, node);
  // Every control plane uploads, because after a failed run any one may be the last left to update.
  await phase(node.shell, 'upload-config', 'all');
  if (!cluster.spec.network.kubeProxy) return;
  await phase(node.shell, 'addon', 'kube-proxy');
  const digest = digestOf(cluster.spec.kubeadm.kubeProxyConfiguration);
  await restartKubeProxy(api, { 'slipway/config': digest }, activity);
}
