import { flannel } from '../../addons/flannel';
import { readGuestKubeconfig } from '../../kubernetes/kubeconfig/access';
import { debianSystem } from '../../machines/debian';
import { pointName } from '../../machines/hostsFile';
import { MASKED } from '../../machines/system';
import { API_PORT } from '../apiServer';
import type { Distribution } from '../distribution';
import { apiName, floatingAddress, reachApi } from '../endpoint';
import { ciliumIfChosen } from '../podNetwork';
import { newestKubernetes } from '../releases';
import { checkKubeadmRelease } from './archive';
import { kubeadmBackup } from './backup';
import { kubeadmBackupScript } from './backupScript';
import { kubeadmCertificates } from './certificates';
import { initConfig, joinConfig, rawSettings } from './config';
import { kubeadmDescriptor, KUBECONFIG } from './descriptor';
import { learnApiName, parseJoinSecret } from './external';
import { PROGRAMS, kubeadmPreparation } from './install';
import { issueJoinSecrets } from './joinSecrets';
import { kineFeaturesOf, readKineFeatures, startKine } from './kine';
import { kubeadmLifecycle } from './lifecycle';
import { addKubeadmNeeds } from './needs';
import { kubeadmRestore } from './restore';
import { CONFIG, JOINED_MARKER, runKubeadm } from './runKubeadm';
import { certifyIpv6 } from './servingCertificate';

function endpointOf(server: URL): string {
  return `${server.hostname}:${server.port || 443}`;
}

export const kubeadm: Distribution = {
  ...kubeadmDescriptor,
  backup: kubeadmBackup,
  backupScript: kubeadmBackupScript,
  restore: kubeadmRestore,
  certificates: kubeadmCertificates,
  heldPackages: { names: PROGRAMS, archive: 'pkgs.k8s.io' },
  healthPath: '/readyz',
  lifecycle: kubeadmLifecycle,
  addNeeds: addKubeadmNeeds,
  rawSettings: (spec, { role }) => rawSettings(spec, role),

  features: {
    ofNewCluster: kineFeaturesOf,
    read: ({ shell }) => readKineFeatures(shell),
  },

  releases: {
    newest: newestKubernetes,
    check: checkKubeadmRelease,
  },

  system(cluster, machine) {
    return debianSystem(cluster.spec, machine, kubeadmPreparation(cluster, machine));
  },

  preview(cluster, machine, initializes) {
    const { join } = cluster.spec;
    const secrets = {
      token: MASKED,
      caCertHash: "<hash of the cluster's CA>",
      certificateKey: MASKED,
    };
    const content = initializes
      ? initConfig(cluster, machine)
      : joinConfig(cluster, machine, secrets, join && endpointOf(new URL(join.server)));
    return [{ path: CONFIG, content }];
  },

  async init(cluster, { machine, shell }, activity) {
    if (!(await shell.exists(JOINED_MARKER))) {
      await startKine(cluster, shell, activity);
      // A control plane uses its own API server, so it can start before the virtual IP is up.
      await pointName(shell, apiName(cluster), machine.address);
      await runKubeadm(
        shell,
        ['init', '--skip-token-print'],
        initConfig(cluster, machine),
        activity,
      );
    }
    await certifyIpv6(cluster, machine, shell);
  },

  async join(cluster, { machine, shell }, member, activity) {
    if (!(await shell.exists(JOINED_MARKER))) {
      await startKine(cluster, shell, activity);
      await reachApi(cluster, shell, '/livez', activity);
      const secrets = await issueJoinSecrets(cluster, member, machine.role, activity);
      await runKubeadm(shell, ['join'], joinConfig(cluster, machine, secrets), activity);
    }
    if (machine.role === 'control-plane') await pointName(shell, apiName(cluster), machine.address);
    await certifyIpv6(cluster, machine, shell);
  },

  async joinExternal(cluster, { machine, shell }, joinCredentials, activity) {
    if (await shell.exists(JOINED_MARKER)) return;
    const secrets = parseJoinSecret(joinCredentials.token, machine.role, activity);
    const server = new URL(joinCredentials.server);
    await learnApiName(shell, server);
    const endpoint = endpointOf(server);
    await runKubeadm(shell, ['join'], joinConfig(cluster, machine, secrets, endpoint), activity);
  },

  async readAccess({ shell }) {
    return readGuestKubeconfig(await shell.readFile(KUBECONFIG), shell.machine);
  },

  addons(cluster) {
    const { cni, podCidr, ipv6 } = cluster.spec.network;
    return [
      ...floatingAddress(cluster),
      ...(cni === 'flannel' ? [flannel(podCidr, ipv6?.podCidr)] : []),
      ...ciliumIfChosen(cluster.spec, { apiHost: apiName(cluster), apiPort: API_PORT }),
    ];
  },
};
