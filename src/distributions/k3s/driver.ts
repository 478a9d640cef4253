import { readGuestKubeconfig } from '../../kubernetes/kubeconfig/access';
import { debianSystem } from '../../machines/debian';
import { pointName } from '../../machines/hostsFile';
import { MASKED } from '../../machines/system';
import { trustDatastore } from '../../services/datastore';
import type { Distribution } from '../distribution';
import { apiName, floatingAddress, reachApi } from '../endpoint';
import { ciliumIfChosen } from '../podNetwork';
import { k3sBackup } from './backup';
import { k3sBackupScript } from './backupScript';
import { k3sCertificates } from './certificates';
import {
  externalK3sConfig,
  featuresIn,
  k3sConfig,
  rawSettings,
  SECRETS_ENCRYPTION,
} from './config';
import { k3sDescriptor, KUBECONFIG } from './descriptor';
import { joinExternal } from './external';
import { k3sFootprint } from './footprint';
import { k3sPreparation } from './install';
import { checkK3sRelease, newestK3s, releaseUrl } from './releases';
import { k3sRestore } from './restore';
import { concealToken, CONFIG, startWith, TOKEN } from './service';
import { k3sLifecycle } from './lifecycle';

export const k3s: Distribution = {
  ...k3sDescriptor,
  backup: k3sBackup,
  backupScript: k3sBackupScript,
  restore: k3sRestore,
  footprint: k3sFootprint,
  certificates: k3sCertificates,
  healthPath: '/ping',
  lifecycle: k3sLifecycle,
  rawSettings: (spec, { role }) => rawSettings(spec, role),

  features: {
    // All servers must agree on this setting, and an external cluster has already chosen it.
    ofNewCluster: (spec) => (spec.join ? [] : [SECRETS_ENCRYPTION]),

    read: async ({ shell }) => featuresIn(await shell.readFile(CONFIG)),
  },

  releases: {
    newest: newestK3s,
    check: checkK3sRelease,
  },

  addNeeds: ({ version }, needs) =>
    needs.determine('images', "k3s's own images", async () => {
      const list = await needs.download(`${releaseUrl(version)}/k3s-images.txt`);
      for (const image of list.split(/\s+/).filter(Boolean)) needs.addImage(image, 'k3s');
    }),

  system(cluster, machine) {
    return debianSystem(cluster.spec, machine, k3sPreparation(cluster, machine));
  },

  preview(cluster, machine, initializes) {
    const { spec } = cluster;
    const content = spec.join
      ? externalK3sConfig(spec, machine, { server: spec.join.server, token: MASKED })
      : k3sConfig(cluster, machine, initializes ? undefined : MASKED);
    return [{ path: CONFIG, content }];
  },

  async init(cluster, node, activity) {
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

  joinExternal,

  addons(cluster) {
    // Every k3s node runs a local load balancer on this port, in front of all servers.
    const network = ciliumIfChosen(cluster.spec, { apiHost: '127.0.0.1', apiPort: 6444 });
    return [...floatingAddress(cluster), ...network];
  },

  async readAccess({ shell }) {
    return readGuestKubeconfig(await shell.readFile(KUBECONFIG), shell.machine);
  },
};
