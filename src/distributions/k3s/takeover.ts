/** A k3s node discovers all servers after joining, so it does not depend on the first one. */
import type { Problem, RawConfig } from '../../spec/model';
import { error } from '../../spec/problems';
import { toYaml } from '../../support/config';
import type { ClusterNode } from '../distribution';
import { apiUrl } from '../endpoint';
import { compareCidrs } from '../foreignCidrs';
import { documentsIn } from '../nodeConfigs';
import type { Takeover } from '../takeover';
import { k3sConfig } from './config';
import { joinExternal } from './external';
import { concealToken, CONFIG, TOKEN } from './service';

/** k3s removes an etcd member along with its Node, so every member has a Node with this label. */
const ETCD_LABEL = 'node-role.kubernetes.io/etcd';

/** Maps `network` keys to k3s keys. k3s rejects a server whose values differ from the cluster's. */
const NETWORK_KEYS = {
  podCidr: 'cluster-cidr',
  serviceCidr: 'service-cidr',
  cni: 'flannel-backend',
  kubeProxy: 'disable-kube-proxy',
};

async function configOf({ shell }: ClusterNode): Promise<RawConfig | undefined> {
  return documentsIn(await shell.readFile(CONFIG))[0];
}

export const k3sTakeover: Takeover = {
  async join({ cluster, node, activity }, member) {
    const token = await member.shell.readFile(TOKEN);
    await joinExternal(cluster, node, { server: apiUrl(member.machine.address), token }, activity);
  },

  etcdMembers: async (_controlPlane, nodes) =>
    nodes.filter(({ labels }) => ETCD_LABEL in labels).map(({ name }) => name),

  async compare({ cluster, node }) {
    const has = (await configOf(node)) ?? {};
    const [wanted = {}] = documentsIn(k3sConfig(cluster, node.machine));
    return Object.entries(NETWORK_KEYS).flatMap(([key, own]): Problem[] => {
      const stored = has[own];
      if (stored === wanted[own]) return [];
      if ((key === 'podCidr' || key === 'serviceCidr') && typeof stored === 'string')
        return compareCidrs(cluster.spec.network, key, { name: own, value: stored });
      const value = stored === undefined ? `no ${own}` : `${own} ${JSON.stringify(stored)}`;
      const message = `The cluster runs with ${value}, which cannot change. Revert \`network.${key}\` to the value that it had when ${node.machine.name} joined.`;
      return [error(['network', key], message)];
    });
  },

  /** An agent may have joined with a token that expires. */
  async prepare({ node, activity }, member) {
    const token = (await member.shell.readFile(TOKEN)).trim();
    concealToken(token, activity);
    const has = await configOf(node);
    if (!has || has.token === token) return;
    await node.shell.writeFile({ path: CONFIG, content: toYaml({ ...has, token }), mode: '0600' });
  },
};
