import { pointName } from '../../machines/hostsFile';
import { installOverSsh } from '../../machines/prepareOverSsh';
import { startUnit } from '../../machines/systemd';
import { apiName } from '../endpoint';
import type { Lifecycle } from '../lifecycle';
import { kubeadmBackup } from './backup';
import { removeEtcdMember } from './etcd';
import { kubeadmRepositories, kubeadmUpgrade, kubeletUpgrade } from './install';
import { startKine } from './kine';
import { kubeadmConfigs } from './nodeConfigs';
import { kubeadm, reconfigureControlPlane } from './reconfigure';
import { containerdRuntime } from './registries';
import { kubeadmTakeover } from './takeover';

export const kubeadmLifecycle: Lifecycle = {
  settings: {
    join: ({ kubeadm }) => [kubeadm.initConfiguration, kubeadm.joinConfiguration],

    fixed({ kubeadm }) {
      const { networking, certificatesDir, controlPlaneEndpoint } = kubeadm.clusterConfiguration;
      return { networking, certificatesDir, controlPlaneEndpoint };
    },
  },

  async removeEtcdMember({ name, survivor, at }, activity) {
    if (await kubeadmBackup.runsEtcd?.(survivor))
      await removeEtcdMember(survivor.shell, name, activity, at);
  },

  takeover: kubeadmTakeover,
  mayBeEtcdMember: async (controlPlane) => (await kubeadmBackup.runsEtcd?.(controlPlane)) ?? false,

  updateDatastore: (cluster, { shell }, activity) => startKine(cluster, shell, activity),

  reconfiguration: {
    configs: kubeadmConfigs,

    async apply(job) {
      const { cluster, node, activity } = job;
      if (node.machine.role === 'control-plane') await reconfigureControlPlane(job);
      else await pointName(node.shell, apiName(cluster), cluster.apiAddress);
      // At an unchanged version, this applies the uploaded config to the node. It also reverts
      // a control plane's manifests if the new ones do not work.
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
      // Dry run first, so that a failed check does not commit the cluster to the new version.
      if (leads) await kubeadm(shell, ...command, '--dry-run');
      await commit();
      await kubeadm(shell, ...command);
      await installOverSsh(shell, cluster.spec, machine, kubeletUpgrade(cluster));
      await startUnit(shell, 'kubelet', activity);
    },
  },
};
