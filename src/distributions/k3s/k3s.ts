import { readGuestKubeconfig } from '../../kubernetes/kubeconfig/access';
import { debianSystem } from '../../machines/debian';
import { pointName } from '../../machines/hostsFile';
import { MASKED } from '../../machines/system';
import { trustDatastore } from '../../services/datastore';
import type { Distribution } from '../distribution';
import { apiName, floatingAddress, reachApi } from '../endpoint';
import { ciliumIfChosen } from '../podNetwork';
import { foreignK3sConfig, k3sConfig, rawSettings, SECRETS_ENCRYPTION } from './config';
import { joinForeign } from './foreign';
import { k3sPreparation } from './install';
import { checkK3sRelease, newestK3s } from './releases';
import { concealToken, CONFIG, startWith } from './service';
import { k3sUpkeep } from './upkeep';

const KUBECONFIG = '/etc/rancher/k3s/k3s.yaml';
const TOKEN = '/var/lib/rancher/k3s/server/token';

export const k3s: Distribution = {
  healthPath: '/ping',
  upkeep: k3sUpkeep,
  rawSettings: (spec, { role }) => rawSettings(spec, role),
  // All servers must agree on it, and a cluster that was made elsewhere has chosen already.
  features: (spec) => (spec.join ? [] : [SECRETS_ENCRYPTION]),
  newestRelease: newestK3s,
  checkRelease: checkK3sRelease,

  system(cluster, machine) {
    return debianSystem(cluster.spec, machine, k3sPreparation(cluster, machine));
  },

  preview(cluster, machine, founds) {
    const { spec } = cluster;
    const content = spec.join
      ? foreignK3sConfig(spec, machine, { server: spec.join.server, token: MASKED })
      : k3sConfig(cluster, machine, founds ? undefined : MASKED);
    return [{ path: CONFIG, content }];
  },

  async found(cluster, node, activity) {
    if (cluster.datastore) await trustDatastore(node.shell, cluster.datastore);
    await pointName(node.shell, apiName(cluster), cluster.apiAddress);
    await startWith(node, k3sConfig(cluster, node.machine), activity);
  },

  async join(cluster, node, member, activity) {
    const token = (await member.shell.readFile(TOKEN)).trim();
    concealToken(token, activity);
    if (cluster.datastore) await trustDatastore(node.shell, cluster.datastore);
    await reachApi(cluster, node.shell, '/ping', activity);
    await startWith(node, k3sConfig(cluster, node.machine, token), activity);
  },

  joinForeign,

  addons(cluster) {
    // Every k3s node has a load balancer of its own there, in front of all servers.
    const network = ciliumIfChosen(cluster.spec, { apiHost: '127.0.0.1', apiPort: 6444 });
    return [...floatingAddress(cluster), ...network];
  },

  async readFeatures({ shell }) {
    const encrypts = (await shell.readFile(CONFIG)).includes(`${SECRETS_ENCRYPTION}: true`);
    return encrypts ? [SECRETS_ENCRYPTION] : [];
  },

  async readAccess({ shell }) {
    return readGuestKubeconfig(await shell.readFile(KUBECONFIG), shell.machine);
  },
};
