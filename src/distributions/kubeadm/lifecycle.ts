import { KubernetesError } from '../../kubernetes/api';
import { retryWhileTransient } from '../../kubernetes/waits';
import { pointName } from '../../machines/hostsFile';
import { WORK_FOLDER } from '../../machines/preparation';
import { installOverSsh } from '../../machines/prepareOverSsh';
import type { Shell } from '../../machines/shell';
import { startUnit } from '../../machines/systemd';
import { digestOf } from '../../support/config';
import { MINUTE } from '../../support/wait';
import { apiName } from '../endpoint';
import type { Lifecycle, NodeJob } from '../lifecycle';
import { initConfig } from './config';
import { removeEtcdMember } from './etcd';
import { kubeadmRepositories, kubeadmUpgrade, kubeletUpgrade } from './install';
import { startKine } from './kine';
import { kubeadmConfigs } from './nodeConfigs';
import { containerdRuntime } from './registries';

const CONFIG = `${WORK_FOLDER}/kubeadm-change.yaml`;
const SERVING_FILES = ['crt', 'key'].map((type) => `/etc/kubernetes/pki/apiserver.${type}`);
const KUBE_PROXY = '/apis/apps/v1/namespaces/kube-system/daemonsets/kube-proxy';

async function kubeadm(shell: Shell, ...args: string[]): Promise<void> {
  await shell.run(['kubeadm', ...args], {
    timeoutMs: 20 * MINUTE,
    logOutput: true,
    hint: `See \`journalctl -u kubelet\` on ${shell.machine}. Fix the cause, then apply again.`,
  });
}

/** kube-proxy reads its config only when it starts, and a changed annotation restarts it. */
function restartKubeProxy({ cluster, api, activity }: NodeJob): Promise<void> {
  const annotations = { 'slipway/config': digestOf(cluster.spec.kubeadm.kubeProxyConfiguration) };
  const wait = { what: 'the API to restart kube-proxy', hint: 'Apply again.' };
  return retryWhileTransient(wait, activity, () =>
    api
      .patch(KUBE_PROXY, { spec: { template: { metadata: { annotations } } } }, activity.signal)
      .catch((error: unknown) => {
        if (!(error instanceof KubernetesError && error.status === 404)) throw error;
      }),
  );
}

async function reconfigureControlPlane(job: NodeJob): Promise<void> {
  const { cluster } = job;
  const { shell, machine } = job.node;
  const phase = (...args: string[]): Promise<void> =>
    kubeadm(shell, 'init', 'phase', ...args, '--config', CONFIG);
  await shell.writeFile({ path: CONFIG, content: initConfig(cluster, machine), mode: '0600' });
  // kubeadm keeps a certificate that exists. The API server notices the new one by itself.
  await shell.run(['rm', '-f', ...SERVING_FILES]);
  await phase('certs', 'apiserver');
  // Every control plane uploads, since after a failed try any of them may be the only one to change.
  await phase('upload-config', 'all');
  if (!cluster.spec.network.kubeProxy) return;
  await phase('addon', 'kube-proxy');
  await restartKubeProxy(job);
}

export const kubeadmLifecycle: Lifecycle = {
  settings: {
    join: ({ kubeadm }) => [kubeadm.initConfiguration, kubeadm.joinConfiguration],

    fixed({ kubeadm }) {
      const { networking, certificatesDir, controlPlaneEndpoint } = kubeadm.clusterConfiguration;
      return { networking, certificatesDir, controlPlaneEndpoint };
    },
  },

  async removeEtcdMember({ name, survivor }, activity) {
    if (!survivor.record.cluster.datastore) await removeEtcdMember(survivor.shell, name, activity);
  },

  updateDatastore: (cluster, { shell }, activity) => startKine(cluster, shell, activity),

  reconfiguration: {
    configs: kubeadmConfigs,

    async apply(job) {
      const { cluster, node, activity } = job;
      if (node.machine.role === 'control-plane') await reconfigureControlPlane(job);
      else await pointName(node.shell, apiName(cluster), cluster.apiAddress);
      // At an unchanged version, this brings the node in line with the config that was uploaded,
      // and puts a control plane's old manifests back if the new ones do not work.
      await kubeadm(node.shell, 'upgrade', 'node');
      await startUnit(node.shell, 'kubelet', activity);
    },
  },

  runtime: containerdRuntime,
  repositories: kubeadmRepositories,

  upgrades: {
    async node({ cluster, node: { machine, shell }, leads, activity, commit }) {
      await installOverSsh(shell, cluster.spec, machine, kubeadmUpgrade(cluster));
      const command = leads ? ['upgrade', 'apply', cluster.version, '--yes'] : ['upgrade', 'node'];
      activity.status('Waiting for kubeadm upgrade');
      // What its checks refuse must not bind the cluster to the new version.
      if (leads) await kubeadm(shell, ...command, '--dry-run');
      await commit();
      await kubeadm(shell, ...command);
      await installOverSsh(shell, cluster.spec, machine, kubeletUpgrade(cluster));
      await startUnit(shell, 'kubelet', activity);
    },
  },
};
