/** A kubeadm cluster writes its API's address into every kubeconfig, and into three ConfigMaps. */
import { pointName } from '../../machines/hostsFile';
import { INTERNAL_DOMAIN } from '../../machines/proxy';
import type { Shell } from '../../machines/shell';
import type { GuestHandle } from '../../machines/system';
import { startUnit } from '../../machines/systemd';
import { isIpv4 } from '../../spec/addresses';
import type { Activity } from '../../support/activity';
import { toYaml } from '../../support/config';
import { API_PORT } from '../apiServer';
import { apiName, apiUrl } from '../endpoint';
import { documentsIn } from '../nodeConfigs';
import type { Takeover, TakeoverJob } from '../takeover';
import { kubeadmBackup } from './backup';
import { initConfig, joinConfig } from './config';
import { CLUSTER_CONFIG, CLUSTER_INFO, editEntry, readEntry } from './configMaps';
import { KUBECONFIG } from './descriptor';
import { listEtcdMembers } from './etcd';
import { learnApiName } from './external';
import { compareSettings } from './foreignSettings';
import { issueJoinSecrets } from './joinSecrets';
import { reissueServingCertificate, restartKubeProxy } from './reconfigure';
import { JOINED_MARKER, runKubeadm } from './runKubeadm';

const KUBELET_CONF = '/etc/kubernetes/kubelet.conf';
const SERVER = /(?<=\bserver: )https:\/\/\S+/;

async function sharedServer(job: TakeoverJob): Promise<string> {
  return SERVER.exec((await readEntry(job, CLUSTER_INFO)) ?? '')?.[0] ?? '';
}

/** The controller manager and the scheduler already use their local API server. */
async function useServer(node: GuestHandle, server: string, activity: Activity): Promise<void> {
  const { shell, record } = node;
  for (const path of [KUBELET_CONF, ...(record.role === 'control-plane' ? [KUBECONFIG] : [])]) {
    const content = (await shell.readFile(path)).replace(SERVER, server);
    // Renamed into place, since the file may hold the only copy of a key.
    await shell.writeFile({ path: `${path}.new`, content, mode: '0600' });
    await shell.run(['mv', `${path}.new`, path]);
  }
  await startUnit(shell, 'kubelet', activity);
}

async function addressAskedBy(shell: Shell): Promise<string> {
  const host = URL.parse(SERVER.exec(await shell.readFile(KUBELET_CONF))?.[0] ?? '')?.hostname;
  if (!host || isIpv4(host)) return host ?? '';
  return (await shell.attempt(['getent', 'ahostsv4', host])).stdout.split(/\s/)[0] ?? '';
}

export const kubeadmTakeover: Takeover = {
  async join(job, member) {
    const { cluster, node, activity } = job;
    const { shell, machine } = node;
    if (await shell.exists(JOINED_MARKER)) return;
    const { join } = cluster.spec;
    if (join && (await sharedServer(job)).includes(`.${INTERNAL_DOMAIN}:`))
      await learnApiName(shell, new URL(join.server));
    // The cluster's own config determines whether external etcd certificates are uploaded too.
    const [init] = documentsIn(initConfig(cluster, member.machine));
    const config = `${toYaml(init)}---\n${(await readEntry(job, CLUSTER_CONFIG)) ?? ''}`;
    const secrets = await issueJoinSecrets(cluster, member, machine.role, activity, config);
    const endpoint = `${member.machine.address}:${API_PORT}`;
    await runKubeadm(shell, ['join'], joinConfig(cluster, machine, secrets, endpoint), activity);
  },

  async etcdMembers(controlPlane, _nodes, at) {
    const runsEtcd = await kubeadmBackup.runsEtcd?.(controlPlane);
    return runsEtcd ? listEtcdMembers(controlPlane.shell, at) : [];
  },

  async endpoint(job) {
    const server = await sharedServer(job);
    const probe = ['curl', '-ksS', '--max-time', '5', '--noproxy', '*', `${server}/livez`];
    return { server, answers: (await job.node.shell.attempt(probe)).exitCode === 0 };
  },

  async repoint(node, { from, to }, activity) {
    // An earlier attempt may have ended before the kubelet restarted.
    if (from && ![...from, to].includes(await addressAskedBy(node.shell))) return;
    await useServer(node, apiUrl(to), activity);
  },

  compare: compareSettings,
  comparesFixedSettings: true,

  async prepare(job, member) {
    const { cluster, node, activity } = job;
    const name = apiName(cluster);
    const isControlPlane = node.machine.role === 'control-plane';
    // No node holds `api.address` yet. A worker switches to it when it is reconfigured.
    await pointName(node.shell, name, (isControlPlane ? node : member).machine.address);
    if (isControlPlane) {
      await reissueServingCertificate(cluster, node);
      await editEntry(job, CLUSTER_INFO, (text) => text.replace(SERVER, apiUrl(name)));
      await editEntry(job, CLUSTER_CONFIG, (text) =>
        toYaml({ ...documentsIn(text)[0], controlPlaneEndpoint: `${name}:${API_PORT}` }),
      );
    }
    await useServer(node, apiUrl(name), activity);
  },

  // A pod keeps the hosts file that its node had when it started.
  finish: (api, activity) =>
    restartKubeProxy(
      api,
      { 'kubectl.kubernetes.io/restartedAt': new Date().toISOString() },
      activity,
    ),
};
